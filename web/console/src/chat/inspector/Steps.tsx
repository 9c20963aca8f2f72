// The agent's steps, each with the request that the model was sent.

import { Braces } from "lucide-react";
import { useState } from "react";
import { usePagedQuery, useQuery } from "../../data";
import { Dialog, Facts, JsonView, Loaded, RelativeTime, Text } from "../../ui";
import { InspectorModelInputDocument, InspectorStepsDocument } from "./inspector.generated";
import { Item, PagedGroup } from "./parts";

export function Steps({ id }: { id: string }) {
  const [shownId, show] = useState<string>();
  const query = usePagedQuery(
    InspectorStepsDocument,
    { id },
    ({ session }) =>
      session && {
        ...session.messages,
        nodes: session.messages.nodes.filter(({ role }) => role === "ASSISTANT").reverse(),
      },
  );
  return (
    <>
      <PagedGroup title="Steps, newest first" query={query} empty="The agent has taken no step.">
        {(steps) =>
          steps.map((step) => {
            const tools = step.parts.flatMap((part) => ("name" in part ? part.name : []));
            return (
              <Item
                key={step.id}
                icon={<Braces />}
                title={step.text.slice(0, 100) || tools.join(", ") || "No text"}
                detail={
                  <>
                    <RelativeTime value={step.createdAt} /> {step.model && `· ${step.model}`}
                  </>
                }
                onOpen={() => show(step.id)}
              />
            );
          })
        }
      </PagedGroup>
      {shownId && <ModelInput messageId={shownId} onClose={() => show(undefined)} />}
    </>
  );
}

function ModelInput({ messageId, onClose }: { messageId: string; onClose: () => void }) {
  const query = useQuery(InspectorModelInputDocument, { messageId });
  return (
    <Dialog
      size="lg"
      title="What the model was sent"
      description="It is built again from the transcript, without headers or the bytes of pictures."
      onClose={onClose}
    >
      <Loaded query={query}>
        {({ modelInput: input }) =>
          input ? (
            <>
              <Facts items={{ Model: input.model, Format: input.format }} />
              <JsonView value={input.body} label="request body" />
            </>
          ) : (
            <Text muted>This message was imported or copied, so no request here wrote it.</Text>
          )
        }
      </Loaded>
    </Dialog>
  );
}
