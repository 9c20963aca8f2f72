// The agent or routine that an architect proposes, or how it would differ.

import { useQuery } from "../../../data";
import { Callout, Facts, humanize, Stack, Text } from "../../../ui";
import { Disclosure } from "../../../ui/Disclosure";
import { asList, asObject, asText, isObject } from "../json";
import { isBlank, labelOf, Plainly } from "../Plainly";
import { CardToolGroupsDocument } from "./cards.generated";
import styles from "./cards.module.css";

/** These come first. Any other field follows, so that nothing is approved unseen. */
const FIRST = ["name", "description", "instructions", "toolGroups", "schedule", "triggers"];

export function SetupPreview({ preview }: { preview: Record<string, unknown> }) {
  const setup = asObject(preview.setup);
  const keys = [...new Set([...FIRST, ...Object.keys(setup)])];
  const shown = keys.filter((key) => key === "toolGroups" || !isBlank(setup[key]));
  const facts = shown.map(
    (key) => [labelOf(key), <Setting field={key} value={setup[key]} />] as const,
  );
  const whole = <Facts items={Object.fromEntries(facts)} />;
  return (
    <>
      {preview.action === "CREATE" ? (
        whole
      ) : (
        <>
          {asList(preview.changes).map((change, index) => (
            <Difference key={index} {...asObject(change)} />
          ))}
          <Disclosure summary="The whole setup">{whole}</Disclosure>
        </>
      )}
      {preview.takesOver === true && (
        <Callout tone="warning">
          Approving takes over someone else’s trigger or schedule, which then acts with your rights.
          A webhook gets a new address.
        </Callout>
      )}
      {preview.on === true ? (
        <Callout tone="warning">It is on, so this takes effect at once.</Callout>
      ) : (
        <Text muted small>
          It will be off until someone switches it on.
        </Text>
      )}
    </>
  );
}

function Difference({ field, before, after }: Record<string, unknown>) {
  const name = asText(field);
  return (
    <Stack gap={1} role="group" aria-label={labelOf(name)}>
      <Text strong>{labelOf(name)}</Text>
      <div className={styles.side} data-side="before">
        <Text muted>Before</Text>
        <div>
          <Setting field={name} value={before} other={after} />
        </div>
      </div>
      <div className={styles.side} data-side="after">
        <Text muted>After</Text>
        <div>
          <Setting field={name} value={after} other={before} />
        </div>
      </div>
    </Stack>
  );
}

function Setting({ field, value, other }: { field: string; value: unknown; other?: unknown }) {
  if (field === "toolGroups") return <Grants names={asList(value).map(asText)} />;
  if (field === "visibility") return humanize(asText(value));
  if (field === "instructions" && value)
    return <Lines text={asText(value)} other={asText(other)} />;
  if (field === "triggers") return <Plainly value={asList(value).map(trigger)} />;
  if (field === "schedule" && isObject(value)) {
    const { cron, timezone, runFor, ...options } = value;
    const chosen = Object.entries(options).filter(([, each]) => each !== false);
    return (
      <>
        <code>{asText(cron)}</code> in {asText(timezone)}
        <Plainly value={{ runFor: humanize(asText(runFor)), ...Object.fromEntries(chosen) }} />
      </>
    );
  }
  return <Plainly value={value} />;
}

function trigger(value: unknown) {
  const { triggerId, type, ...rest } = asObject(value);
  return { [triggerId ? "when" : "new"]: humanize(asText(type)), ...rest };
}

/** Beside another text, the lines that it lacks are marked. */
function Lines({ text, other }: { text: string; other: string }) {
  const theirs = new Set(other.split("\n"));
  return (
    <div className={styles.lines} role="group" aria-label="Text" tabIndex={0}>
      {text.split("\n").map((line, index) => (
        <div key={index}>{other && !theirs.has(line) ? <mark>{line}</mark> : line}</div>
      ))}
    </div>
  );
}

/** The grant of a server or a login is only an id. */
function Grants({ names }: { names: string[] }) {
  const groups = useQuery(CardToolGroupsDocument, {}).data?.toolCatalog;
  const titled = (name: string) => {
    const title = groups?.find((group) => group.name === name)?.title;
    return title ? `${title} (${name.split(":")[0] ?? ""})` : name;
  };
  return <Plainly value={names.map(titled)} />;
}
