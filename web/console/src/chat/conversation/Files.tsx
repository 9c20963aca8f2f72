// Files, as they show in a message and in the composer.

import type { Attachment, Message } from "@antiphon/client";
import { AudioLines, FileText, Image } from "lucide-react";
import { useState, type ReactNode } from "react";
import { useQuery } from "../../data";
import { cx, formatNumber, Spinner } from "../../ui";
import { ConversationFileDocument } from "./conversation.generated";
import styles from "./Files.module.css";

/** An address is good for ten minutes at least. */
const FRESH = { staleTime: 4 * 60_000, refetchInterval: 5 * 60_000 };
const ICONS = { DOCUMENT: <FileText />, PICTURE: <Image />, RECORDING: <AudioLines /> };

export function formatSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  const large = bytes >= 1024 ** 2;
  return `${formatNumber(bytes / 1024 ** (large ? 2 : 1))} ${large ? "MB" : "KB"}`;
}

function useAddress(id: string): string | undefined {
  const node = useQuery(ConversationFileDocument, { id }, FRESH).data?.node;
  if (node?.__typename !== "File") return undefined;
  // The policy admits only this origin, and the server may know itself by another name.
  const { pathname, search } = new URL(node.url, location.href);
  return pathname + search;
}

interface ChipProps {
  name: ReactNode;
  icon?: ReactNode;
  detail: ReactNode;
  failed?: boolean;
  children?: ReactNode;
}

export function Chip({ name, icon = ICONS.DOCUMENT, detail, failed, children }: ChipProps) {
  return (
    <div className={cx(styles.chip, failed && styles.failed)}>
      <span className={styles.icon}>{icon}</span>
      <div className={styles.words}>
        <div className={styles.name}>{name}</div>
        <div className={styles.detail} role={failed ? "alert" : undefined}>
          {detail}
        </div>
      </div>
      {children}
    </div>
  );
}

export function FileChip({
  file,
  children,
}: {
  file: Omit<Attachment, "url">;
  children?: ReactNode;
}) {
  const address = useAddress(file.id);
  return (
    <Chip
      name={
        <a href={address} download={file.name} title={file.name}>
          {file.name}
        </a>
      }
      icon={file.kind === "PICTURE" && address ? <img src={address} alt="" /> : ICONS[file.kind]}
      detail={file.note ?? formatSize(file.size)}
    >
      {children}
    </Chip>
  );
}

function SentFile({ file }: { file: Omit<Attachment, "url"> }) {
  const address = useAddress(file.id);
  const [undrawable, setUndrawable] = useState(false);
  // A renewed address would start the recording over.
  const [playing, setPlaying] = useState<string>();
  if (file.kind === "PICTURE" && !file.note && !undrawable) {
    return (
      <a className={styles.picture} href={address} download={file.name} title={file.name}>
        {address && <img src={address} alt={file.name} onError={() => setUndrawable(true)} />}
      </a>
    );
  }
  return (
    <div className={styles.file}>
      <FileChip file={file} />
      {file.kind === "RECORDING" && (
        <audio
          controls
          preload="none"
          aria-label={file.name}
          src={playing ?? address}
          onPlay={() => setPlaying(playing ?? address)}
          onError={() => setPlaying(undefined)}
        />
      )}
    </div>
  );
}

/** A tool's result only names its file, so the server is asked what it is. */
export function MadeFile({ id, name }: { id: string; name: string }) {
  const { data, isPending } = useQuery(ConversationFileDocument, { id }, FRESH);
  if (data?.node?.__typename === "File") return <SentFile file={data.node} />;
  if (isPending) return <Chip name={name} icon={<Spinner />} detail="Loading…" />;
  return <Chip name={name} detail="Not available" />;
}

export function MessageFiles({ message }: { message: Message }) {
  const parts = message.parts.filter((part) => part.__typename === "FilePart");
  return (
    parts.length > 0 && (
      <div className={styles.files}>
        {parts.map(({ name, file }, index) =>
          file ? (
            <SentFile key={index} file={file} />
          ) : (
            <Chip key={index} name={name} detail="Not available" />
          ),
        )}
      </div>
    )
  );
}
