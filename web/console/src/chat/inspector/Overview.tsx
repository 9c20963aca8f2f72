// A session's settings, usage, context and summary.

import { useQuery } from "../../data";
import {
  CopyField,
  Facts,
  formatCost,
  formatDateTime,
  formatNumber,
  Loaded,
  plural,
  Text,
} from "../../ui";
import { Prose } from "../conversation/Prose";
import type { Details } from "../details";
import { InspectorFactsDocument } from "./inspector.generated";
import { Group } from "./parts";

export function Overview({ session }: { session: Details }) {
  const query = useQuery(InspectorFactsDocument, { id: session.id });
  return (
    <Loaded query={query}>
      {({ session: facts }) => {
        if (!facts) return null;
        const { usage, context, summary } = facts;
        return (
          <>
            <Group title="Session">
              <Facts
                items={{
                  Owner: session.owner?.name,
                  Started: formatDateTime(facts.createdAt),
                  Agent: session.agent?.name,
                  Version: facts.agentVersion,
                  Model: facts.model,
                  Purpose: facts.purpose,
                }}
              />
              <CopyField value={session.id} label="session id" />
            </Group>
            <Group title="Usage">
              <Facts
                items={{
                  Cost: usage.costUsd === null ? "Unknown price" : formatCost(usage.costUsd),
                  "Input tokens": formatNumber(usage.inputTokens),
                  "Of them cached": usage.cachedTokens > 0 && formatNumber(usage.cachedTokens),
                  "Output tokens": formatNumber(usage.outputTokens),
                  "Of them reasoning":
                    usage.reasoningTokens > 0 && formatNumber(usage.reasoningTokens),
                }}
              />
              {usage.estimated && (
                <Text muted>Some tokens went unreported, and are estimated.</Text>
              )}
            </Group>
            <Group title="Context">
              {context.length ? (
                <Facts items={Object.fromEntries(context.map(({ key, value }) => [key, value]))} />
              ) : (
                <Text muted>No application has sent any.</Text>
              )}
            </Group>
            <Group title="Summary">
              <Text muted>
                {summary
                  ? `The model reads this in place of the first ${plural(summary.untilPosition, "message")}.`
                  : "None: the chat has not been compacted."}
              </Text>
              {summary && (
                <Prose
                  text={summary.text ?? "It is hidden from you, because it may quote tool results."}
                />
              )}
            </Group>
          </>
        );
      }}
    </Loaded>
  );
}
