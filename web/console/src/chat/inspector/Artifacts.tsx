// The documents that the agent published, each with its revisions.

import { FileText } from "lucide-react";
import { useState } from "react";
import { usePagedQuery, useQuery } from "../../data";
import { CopyButton, Dialog, formatDateTime, Loaded, Row, Select, Text } from "../../ui";
import { Prose } from "../conversation/Prose";
import {
  InspectorArtifactDocument,
  InspectorArtifactsDocument,
  type InspectorArtifactsQuery,
} from "./inspector.generated";
import { Item, PagedGroup } from "./parts";

type Revision = NonNullable<InspectorArtifactsQuery["session"]>["artifacts"]["nodes"][number];

const label = ({ revision, createdAt }: Revision) =>
  `Revision ${String(revision)} · ${formatDateTime(createdAt)}`;

export function Artifacts({ id }: { id: string }) {
  const query = usePagedQuery(InspectorArtifactsDocument, { id }, (d) => d.session?.artifacts);
  const [shownId, show] = useState<string>();
  const all = query.data ?? [];
  const shown = all.find((each) => each.id === shownId);
  const newest = all.filter((each) => each === all.find(({ name }) => name === each.name));
  return (
    <>
      <PagedGroup title="Artifacts" query={query} empty="The agent has published nothing.">
        {() =>
          newest.map((each) => (
            <Item
              key={each.name}
              icon={<FileText />}
              title={each.title}
              detail={label(each)}
              onOpen={() => show(each.id)}
            />
          ))
        }
      </PagedGroup>
      {shown && (
        <Reader
          shown={shown}
          revisions={all.filter(({ name }) => name === shown.name)}
          show={show}
        />
      )}
    </>
  );
}

interface ReaderProps {
  shown: Revision;
  revisions: Revision[];
  show: (id: string | undefined) => void;
}

function Reader({ shown, revisions, show }: ReaderProps) {
  const query = useQuery(InspectorArtifactDocument, { id: shown.id }, { staleTime: Infinity });
  const node = query.data?.node;
  const content = node?.__typename === "Artifact" ? node.content : null;
  return (
    <Dialog size="lg" title={shown.title} onClose={() => show(undefined)}>
      <Row between>
        <Select
          aria-label="Revision"
          value={shown.id}
          options={revisions.map((each) => ({ value: each.id, label: label(each) }))}
          onValue={show}
        />
        {content !== null && <CopyButton text={content} label="Copy as Markdown" />}
      </Row>
      <Loaded query={query}>
        {() =>
          content === null ? <Text muted>This revision is gone.</Text> : <Prose text={content} />
        }
      </Loaded>
    </Dialog>
  );
}
