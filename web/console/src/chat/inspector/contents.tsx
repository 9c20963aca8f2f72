// A session's open requests, files and sub-agents.

import { Bot, Hourglass, Paperclip } from "lucide-react";
import { usePagedQuery, useQuery } from "../../data";
import { useChatPlace } from "../../shell/chatPlace";
import { Loaded, Text } from "../../ui";
import { formatSize } from "../conversation/Files";
import { withoutMarks } from "../preview";
import { SessionStatus } from "../SessionStatus";
import { titleOf } from "../titles";
import {
  InspectorFactsDocument,
  InspectorFilesDocument,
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
  if (request.__typename !== "Approval" && request.__typename !== "QuestionSet")
    return { title: "Keys or connections", detail: "Waits to be set up" };
  const who = request.decider?.name ?? "someone";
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

export function Files({ id }: { id: string }) {
  const query = usePagedQuery(InspectorFilesDocument, { id }, (d) => d.session?.overview.files, {
    refetchInterval: FILES_REFRESH_MS,
  });
  return (
    <PagedGroup title="Files" query={query} empty="No files were sent here.">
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
