// What can be done with a whole session.

import {
  Archive,
  ArchiveRestore,
  Braces,
  Ellipsis,
  FileText,
  FoldVertical,
  Hash,
  Pencil,
  Trash2,
  UserPlus,
} from "lucide-react";
import { useMutation } from "../../data";
import { useDownload } from "../../data/http";
import { useChatPlace } from "../../shell/chatPlace";
import { Button, Menu, MenuItem, MenuSeparator, useConfirm } from "../../ui";
import { useRights, useUpdate, type Details } from "../details";
import { ChatDetailsDocument } from "../details.generated";
import { titleOf } from "../titles";
import { HeaderCompactDocument, HeaderDeleteDocument } from "./header.generated";
import styles from "./Header.module.css";

interface Props {
  session: Details;
  onRename: () => void;
  onShare: () => void;
}

export function SessionMenu({ session, onRename, onShare }: Props) {
  const { id: sessionId, archived, isSpace } = session;
  const { owns, manages, edits } = useRights(session);
  const { openChat } = useChatPlace();
  const confirm = useConfirm();
  const update = useUpdate(sessionId);
  const download = useDownload();
  const save = (format: string) => download.mutate(`/exports/sessions/${sessionId}.${format}`);
  const compact = useMutation(HeaderCompactDocument, { refresh: [ChatDetailsDocument] });
  const remove = useMutation(HeaderDeleteDocument, {
    success: "The chat was deleted",
    onSuccess: () => openChat(),
  });

  async function askToDelete() {
    const description = `“${titleOf(session)}” will be gone for good, for everyone in it.`;
    if (await confirm({ title: "Delete this chat?", description, action: "Delete", danger: true }))
      remove.mutate({ sessionId });
  }

  if (!owns) return null;
  return (
    <Menu
      trigger={
        <Button
          variant="ghost"
          size="sm"
          className={styles.chip}
          aria-label="Chat menu"
          icon={<Ellipsis />}
          loading={download.isPending}
        />
      }
    >
      {edits && (
        <>
          <MenuItem icon={<Pencil />} onSelect={onRename}>
            Rename
          </MenuItem>
          <MenuItem icon={<UserPlus />} onSelect={onShare}>
            Share
          </MenuItem>
          {(isSpace || session.participantCount > 1) && (
            <MenuItem icon={<Hash />} onSelect={() => update({ isSpace: !isSpace })}>
              {isSpace ? "Unmark as a space" : "Mark as a space"}
            </MenuItem>
          )}
          <MenuItem
            icon={<FoldVertical />}
            disabled={session.compacting}
            onSelect={() => compact.mutate({ sessionId })}
          >
            {session.compacting ? "Compacting…" : "Compact"}
          </MenuItem>
          <MenuSeparator />
        </>
      )}
      <MenuItem icon={<FileText />} onSelect={() => save("md")}>
        Export as Markdown
      </MenuItem>
      <MenuItem icon={<Braces />} onSelect={() => save("json")}>
        Export as JSON
      </MenuItem>
      {manages && (
        <>
          <MenuSeparator />
          <MenuItem
            icon={archived ? <ArchiveRestore /> : <Archive />}
            onSelect={() => update({ archived: !archived })}
          >
            {archived ? "Restore" : "Archive"}
          </MenuItem>
          <MenuItem danger icon={<Trash2 />} onSelect={() => void askToDelete()}>
            Delete
          </MenuItem>
        </>
      )}
    </Menu>
  );
}
