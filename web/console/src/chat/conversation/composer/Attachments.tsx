// The files of the message being written.

import { CircleAlert, X } from "lucide-react";
import { IconButton, Spinner } from "../../../ui";
import { Chip, FileChip } from "../Files";
import styles from "./Composer.module.css";
import type { useDraft } from "./useDraft";

export function Attachments({ draft }: { draft: ReturnType<typeof useDraft> }) {
  const remove = (name: string, onClick: () => void) => (
    <IconButton size="sm" label={`Remove ${name}`} icon={<X />} onClick={onClick} />
  );
  return (
    <div className={styles.attachments}>
      {draft.files.map((file) => (
        <FileChip key={file.id} file={file}>
          {remove(file.name, () => draft.detach(file.id))}
        </FileChip>
      ))}
      {draft.uploads.map((upload) => (
        <Chip
          key={upload.key}
          name={upload.name}
          failed={Boolean(upload.error)}
          icon={upload.error ? <CircleAlert /> : <Spinner />}
          detail={
            upload.error ??
            (upload.progress < 1 ? (
              <progress value={upload.progress} aria-label={`Uploading ${upload.name}`} />
            ) : (
              "Reading…"
            ))
          }
        >
          {remove(upload.name, () => draft.cancel(upload))}
        </Chip>
      ))}
    </div>
  );
}
