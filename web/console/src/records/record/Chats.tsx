// The viewer's chats that have a record as their subject.

import { MessageCircle } from "lucide-react";
import { OpenChat, SessionLink } from "../../chat/rail/RailLink";
import { usePagedQuery } from "../../data";
import { useChatPlace } from "../../shell/chatPlace";
import { Empty } from "../../ui";
import { Entries } from "./Entries";
import { RecordChatsDocument } from "./record.generated";

export function Chats({ recordId }: { recordId: string }) {
  const query = usePagedQuery(RecordChatsDocument, { id: recordId }, (data) => data.sessions);
  const empty = (
    <Empty icon={<MessageCircle />} title="No chats about it yet">
      Yours, and those that are shared with you, will show here.
    </Empty>
  );
  return (
    <OpenChat value={useChatPlace().openChat}>
      <Entries label="Chats" query={query} empty={empty}>
        {(row) => <SessionLink row={row} />}
      </Entries>
    </OpenChat>
  );
}
