// Ways to show a tool, wherever it comes from.

import { Badge, humanize, plural, Stack, Text } from "../../ui";
import { Disclosure } from "../../ui/Disclosure";

const TONES = { READ: "neutral", WRITE: "warning", DESTRUCTIVE: "danger" } as const;

export function RiskBadge({ risk }: { risk: keyof typeof TONES }) {
  return <Badge tone={TONES[risk]}>{humanize(risk)}</Badge>;
}

/** The tools that no model is offered, and why. */
export function LeftOut({ tools }: { tools: { name: string; reason: string }[] }) {
  if (tools.length === 0) return null;
  return (
    <Disclosure summary={`${plural(tools.length, "tool")} left out`}>
      <Stack gap={1}>
        {tools.map(({ name, reason }, index) => (
          <Text key={index} small>
            <code>{name}</code>: {reason.replaceAll("`", "")}
          </Text>
        ))}
      </Stack>
    </Disclosure>
  );
}
