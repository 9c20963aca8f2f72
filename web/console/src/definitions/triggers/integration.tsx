// What the triggers of Slack and GitHub share: an installation, events, places and a sender.

import { useEffect } from "react";
import { useQuery, useViewer } from "../../data";
import { valueOf } from "../../records/values";
import { InstallationsDocument } from "../../settings/integrations/integrations.generated";
import { Choices } from "../../settings/parts/fields";
import {
  Badge,
  Callout,
  Field,
  humanize,
  Input,
  LinkButton,
  Loaded,
  Row,
  Select,
  Switch,
} from "../../ui";
import { ListEditor } from "../fields";
import { Chosen } from "./Chosen";
import { FilterEditor } from "./FilterEditor";
import { TriggerSettingsSchemasDocument } from "./integration.generated";
import { settingsOf, textOf, textsOf, type TriggerFieldsProps, type TriggerKind } from "./kind";
import { PlaceNames, PlacesField } from "./places";

export interface Integration extends Pick<TriggerKind, "type" | "label" | "icon" | "description"> {
  /** Those with a checkbox. The rest of what the server knows is found by a search. */
  events: { value: string; label: string }[];
  places: { label: string; hint: string };
  /** Who counts as `HUMANS`. */
  humans: string;
  /** What names a sender. */
  senderId: string;
  /** What shares a conversation, as in "thread". */
  thread: string;
  examplePath: string;
  /** Its own settings that are on unless they are false. */
  switches?: { name: string; label: string; hint: string }[];
}

export function integrationKind(integration: Integration): TriggerKind {
  const { type, label, icon, description, events, places, thread } = integration;
  return {
    ...{ type, label, icon, description },
    exampleKey: "sender.id",
    Fields: (props) => <Fields integration={integration} {...props} />,
    isIncomplete: ({ settings }) => watchOf(settings).events.length === 0,
    facts(trigger) {
      const watch = watchOf(settingsOf(trigger));
      const { installationId, sender } = watch;
      return {
        Installation: <InstallationName id={installationId} />,
        Events: watch.events.map((name) => labelIn(events, name)).join(", "),
        [places.label]: watch.places.length ? (
          <PlaceNames installationId={installationId} value={watch.places} />
        ) : (
          "All"
        ),
        Sender: watch.senders.join(", ") || labelIn(sendersOf(integration), sender),
      };
    },
    conversation: (trigger) =>
      settingsOf(trigger).continueConversation === false ? undefined : `One for each ${thread}`,
  };
}

function watchOf(settings: Record<string, unknown>) {
  return {
    installationId: textOf(settings.installationId),
    events: textsOf(settings.events),
    places: textsOf(settings.places),
    sender: textOf(settings.sender) || "HUMANS",
    senders: textsOf(settings.senders),
  };
}

const labelIn = (options: Integration["events"], value: string) =>
  options.find((each) => each.value === value)?.label ?? value;

const sendersOf = ({ humans }: Integration) => [
  { value: "HUMANS", label: humans },
  { value: "ANYONE", label: "Anyone, bots too" },
  { value: "ME", label: "Only the person whom it runs as" },
  { value: "NAMED", label: "Only these senders" },
];

function InstallationName({ id }: { id: string }) {
  const { data } = useQuery(InstallationsDocument, {});
  const found = data?.installations.find((each) => each.id === id);
  return (
    <Row wrap>
      {found?.name ?? id}
      {found?.problem && <Badge tone="warning">{humanize(found.status)}</Badge>}
    </Row>
  );
}

function Fields({ integration, draft, change }: TriggerFieldsProps & { integration: Integration }) {
  const { type, label, thread, switches = [] } = integration;
  const { member } = useViewer();
  const query = useQuery(InstallationsDocument, {});
  const installations = query.data?.installations.filter(({ service }) => service === type) ?? [];
  const { installationId, events, places, sender, senders } = watchOf(draft.settings);
  const installation = installations.find(({ id }) => id === installationId);
  const set = (changes: object) => change({ settings: { ...draft.settings, ...changes } });

  const first = installations[0]?.id;
  useEffect(() => {
    if (first && !installationId) change({ settings: { installationId: first, events: [] } });
  }, [first, installationId, change]);

  if (!installation) {
    const link = (
      <LinkButton size="sm" href="/settings/integrations">
        Integrations
      </LinkButton>
    );
    return (
      <Loaded query={query}>
        {() => <Callout action={link}>The workspace needs a {label} app first.</Callout>}
      </Loaded>
    );
  }
  const continues = {
    name: "continueConversation",
    label: `One conversation for each ${thread}`,
    hint: "Otherwise each event starts afresh.",
  };
  return (
    <>
      <Field label="Installation" name="settings.installationId" hint={installation.problem}>
        <Select
          value={installationId}
          options={installations.map(({ id, name }) => ({ value: id, label: name }))}
          onValue={(installationId) => set({ installationId, places: [] })}
        />
      </Field>
      <Events integration={integration} value={events} onValue={(events) => set({ events })} />
      <PlacesField
        {...integration.places}
        installationId={installationId}
        value={places}
        onValue={(places) => set({ places })}
      />
      <Field
        label="Sender"
        name="settings.senders"
        hint={
          sender === "ME" &&
          !installation.myAccount &&
          "It fires for nobody until you link your account, under Settings → Integrations."
        }
      >
        <Select
          value={sender}
          options={sendersOf(integration).filter(({ value }) => value !== "ME" || member)}
          onValue={(sender) => set({ sender, senders: sender === "NAMED" ? [""] : [] })}
        />
      </Field>
      {sender === "NAMED" && (
        <ListEditor
          noun="sender"
          blank=""
          max={100}
          value={senders}
          onValue={(senders) => set({ senders })}
        >
          {(value, onValue, number) => (
            <Field label={`${integration.senderId} ${number}`}>
              <Input required mono value={value} onValue={(text) => onValue(text.trim())} />
            </Field>
          )}
        </ListEditor>
      )}
      {[...switches, continues].map(({ name, ...words }) => (
        <Switch
          key={name}
          {...words}
          checked={draft.settings[name] !== false}
          onValue={(on) => set({ [name]: on })}
        />
      ))}
      <FilterEditor
        examplePath={integration.examplePath}
        value={draft.filter}
        onValue={(filter) => change({ filter })}
      />
    </>
  );
}

interface EventsProps {
  integration: Integration;
  value: string[];
  onValue: (events: string[]) => void;
}

function Events({ integration: { type, events }, value, onValue }: EventsProps) {
  const { data, error, refetch } = useQuery(TriggerSettingsSchemasDocument, {});
  const schema = data?.triggerKinds.find((kind) => kind.type === type)?.settingsSchema;
  const all = textsOf(["properties", "events", "items", "enum"].reduce(valueOf, schema));
  const hasBox = (name: string) => events.some((each) => each.value === name);
  const rest = all.filter((name) => !hasBox(name)).map((id) => ({ id, name: id, detail: "" }));
  return (
    <>
      <Choices
        compact
        legend="Events (at least one)"
        options={events}
        value={value}
        onValue={onValue}
      />
      {rest.length > 0 && (
        <Chosen
          noun="single events"
          choices={{ data: rest, error, refetch }}
          value={value.filter((name) => !hasBox(name))}
          onValue={(others) => onValue([...value.filter(hasBox), ...others])}
        />
      )}
    </>
  );
}
