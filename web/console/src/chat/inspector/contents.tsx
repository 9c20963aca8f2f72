// A session's open requests, records, documents, files and sub-agents.

import { Bot, Box, FileText, Hourglass, Paperclip } from "lucide-react";
import { usePagedQuery, useQuery } from "../../data";
import { documentPath, recordPath, recordTitle } from "../../records/names";
import { useChatPlace } from "../../shell/chatPlace";
import { Loaded, RelativeTime, Text } from "../../ui";
import { formatSize } from "../conversation/Files";
import { withoutMarks } from "../preview";
import { SessionStatus } from "../SessionStatus";
import { titleOf } from "../titles";
import {
  InspectorDocumentsDocument,
  InspectorFactsDocument,
  InspectorFilesDocument,
  InspectorRecordsDocument,
  InspectorSubAgentsDocument,
  type InspectorFactsQuery,
} from "./inspector.generated";
import { Group, Item, Items, PagedGroup } from "./parts";

/** A file's address is good for at least twice as long. */
const FILES_REFRESH_MS = 5 * 60_000;

type Request = NonNullable<InspectorFactsQuery["session"]>["overview"]["openRequests"][number];

function describe(request: Request) {
  if (request.__typename === "BrowserCall")
    return { title: request.toolCall.name, detail: "Waits for a browser" };
  const who = request.decider?.name ?? "someone";
  if (request.__typename === "SetupRequest") {
    const title = request.items.map(({ name }) => name).join(", ");
    return { title, detail: `Waits for ${who} to set up` };
  }
  return request.__typename === "Approval"
    ? { title: request.toolCall.name, detail: `Waits for ${who} to approve` }
    : { title: request.questions[0]?.text ?? "A question", detail: `Waits for ${who} to answer` };
}

export function OpenRequests({ id }: { id: string }) {
  const query = useQuery(InspectorFactsDocument, { id });
  return (
    <Group title="Open requests">
      <Loaded query={query}>
        {({ session }) =>
          session?.overview.openRequests.length ? (
            <Items label="Open requests">
              {session.overview.openRequests.map((request) => (
                <Item key={request.id} icon={<Hourglass />} {...describe(request)} />
              ))}
            </Items>
          ) : (
            <Text muted>Nothing waits for anyone.</Text>
          )
        }
      </Loaded>
    </Group>
  );
}

export function Records({ id }: { id: string }) {
  const query = usePagedQuery(InspectorRecordsDocument, { id }, (d) => d.session?.overview.records);
  return (
    <PagedGroup title="Records" query={query} empty="The agent has touched no record.">
      {(records) =>
        records.map((record) => (
          <Item
            key={record.id}
            icon={<Box />}
            title={recordTitle(record)}
            detail={record.type.name}
            page={recordPath(record.id)}
          />
        ))
      }
    </PagedGroup>
  );
}

export function Documents({ id }: { id: string }) {
  const query = usePagedQuery(
    InspectorDocumentsDocument,
    { id },
    (d) => d.session?.overview.documents,
  );
  return (
    <PagedGroup title="Documents" query={query} empty="The agent has touched no document.">
      {(documents) =>
        documents.map((document) => (
          <Item
            key={document.id}
            icon={<FileText />}
            title={document.title}
            detail={<RelativeTime value={document.updatedAt} />}
            page={documentPath(document.id)}
          />
        ))
      }
    </PagedGroup>
  );
}

export function Files({ id }: { id: string }) {
  const query = usePagedQuery(InspectorFilesDocument, { id }, (d) => d.session?.overview.files, {
    refetchInterval: FILES_REFRESH_MS,
  });
  return (
    <PagedGroup title="Files" query={query} empty="No files were sent or made here.">
      {(files) =>
        files.map((file) => (
          <Item
            key={file.id}
            icon={<Paperclip />}
            title={file.name}
            detail={file.note ?? formatSize(file.size)}
            href={file.url}
          />
        ))
      }
    </PagedGroup>
  );
}

export function SubAgents({ id }: { id: string }) {
  const query = usePagedQuery(InspectorSubAgentsDocument, { id }, (data) => data.sessions);
  const { openChat } = useChatPlace();
  return (
    <PagedGroup title="Sub-agents" query={query} empty="No work was handed on.">
      {(children) =>
        children.map((child) => (
          <Item
            key={child.id}
            icon={<Bot />}
            title={titleOf(child)}
            detail={child.preview && withoutMarks(child.preview)}
            mark={<SessionStatus {...child} failed={child.lastTurn?.outcome === "FAILED"} />}
            onOpen={() => openChat({ sessionId: child.id })}
          />
        ))
      }
    </PagedGroup>
  );
}
