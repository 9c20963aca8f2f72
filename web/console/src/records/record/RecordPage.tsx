// One record. Its unsaved changes last while the person moves between its tabs.

import { MessageCirclePlus } from "lucide-react";
import { useLocation } from "wouter";
import { useMutation, useQuery, useViewer } from "../../data";
import { MemoryEditor } from "../../memory/MemoryEditor";
import { DeleteItem, RowMenu } from "../../settings/parts/actions";
import { useChatPlace } from "../../shell/chatPlace";
import { useOpenRecord } from "../../shell/pointing";
import { Button, Loaded, NavTabs, Page } from "../../ui";
import { DocumentList } from "../documents/DocumentList";
import { Missing } from "../Missing";
import { recordPath, recordTitle, typePath } from "../names";
import { useEdits } from "../useEdits";
import { toTexts, toValues } from "../values";
import { PrivateBadge, VisibilityItem } from "../visibility";
import { Chats } from "./Chats";
import { Comments } from "./Comments";
import { Details } from "./Details";
import { History } from "./History";
import {
  RecordDeleteDocument,
  RecordPageDocument,
  RecordUpdateDocument,
  type OpenedRecordFragment,
} from "./record.generated";

export function RecordPage({ id, tab }: { id: string; tab?: string }) {
  return (
    <Loaded query={useQuery(RecordPageDocument, { id })}>
      {({ record }) => (record ? <Found record={record} tab={tab} /> : <Missing noun="record" />)}
    </Loaded>
  );
}

function Found({ record, tab }: { record: OpenedRecordFragment; tab?: string }) {
  const { id, type } = record;
  const { can, member } = useViewer();
  const { openChat } = useChatPlace();
  const edits = useEdits(recordPath(id), toTexts(type.attributes, record.values));
  useOpenRecord(id, toValues(type.attributes, edits.changes));
  const memory = <MemoryEditor subjectId={id} description="What agents keep in mind about it." />;
  const tabs = [
    { name: "comments", label: "Comments", view: <Comments recordId={id} /> },
    { name: "documents", label: "Documents", view: <DocumentList recordId={id} /> },
    { name: "chats", label: "Chats", view: member && <Chats recordId={id} /> },
    { name: "memory", label: "Memory", view: can("records:read") && memory },
    {
      name: "history",
      label: "History",
      view: can("records:history") && <History record={record} />,
    },
  ].filter(({ view }) => view);
  return (
    <Page
      width="narrow"
      title={recordTitle(record)}
      back={{ href: typePath(type.key), label: type.name }}
      actions={
        <>
          <PrivateBadge visibility={record.visibility} />
          {member && can("chat") && (
            <Button icon={<MessageCirclePlus />} onClick={() => openChat({ subjectId: id })}>
              Chat about it
            </Button>
          )}
          {can("records:write") && <More record={record} onGone={edits.discard} />}
        </>
      }
    >
      <NavTabs
        label="Sections"
        links={[
          { href: recordPath(id), label: edits.changes.size > 0 ? "Details (unsaved)" : "Details" },
          ...tabs.map(({ name, label }) => ({ href: recordPath(id, name), label })),
        ]}
      />
      {tabs.find(({ name }) => name === tab)?.view ?? <Details record={record} edits={edits} />}
    </Page>
  );
}

function More({ record, onGone }: { record: OpenedRecordFragment; onGone: () => void }) {
  const [, navigate] = useLocation();
  const update = useMutation(RecordUpdateDocument);
  const remove = useMutation(RecordDeleteDocument, {
    onSuccess() {
      onGone();
      navigate(typePath(record.type.key), { replace: true });
    },
  });
  return (
    <RowMenu name={recordTitle(record)}>
      <VisibilityItem
        owner={record.owner}
        value={record.visibility}
        onValue={(visibility) => update.mutate({ input: { recordId: record.id, visibility } })}
      />
      <DeleteItem
        title={`Delete ${recordTitle(record)}?`}
        description="Its comments, documents and memory go with it, for good."
        onDelete={() => remove.mutate({ id: record.id })}
      />
    </RowMenu>
  );
}
