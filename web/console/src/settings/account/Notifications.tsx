// Which notifications reach the inbox, and which are mailed.

import { useState } from "react";
import { useMutation, useQuery, useViewer } from "../../data";
import {
  Button,
  Card,
  Field,
  Form,
  humanize,
  Input,
  Loaded,
  Row,
  Switch,
  Table,
  Text,
  type Column,
} from "../../ui";
import { Titled } from "../parts/values";
import {
  SettingsNotificationsDocument,
  SettingsSetEmailDocument,
  SettingsSetPreferenceDocument,
  type SettingsNotificationsQuery,
} from "./account.generated";

type Settings = SettingsNotificationsQuery["viewer"]["notificationSettings"];
type Preference = Settings["preferences"][number];

const WHEN: Partial<Record<Preference["type"], string>> = {
  SESSION_WAITING: "An agent waits for your approval or answer. Always on.",
  RUN_FAILED: "A run that acts for you fails.",
  ROUTINE_NOTICE: "A routine has something to tell you.",
  INVITATION: "You are added to a session.",
  MENTION: "Someone mentions you.",
  CONNECTION_BROKEN:
    "A connector or integration that you look after, or your linked account, stops working.",
};
const REFRESH = { refresh: [SettingsNotificationsDocument] };

export function Notifications() {
  const query = useQuery(SettingsNotificationsDocument, {});
  return (
    <Card title="Notifications">
      <Loaded query={query}>
        {({ viewer }) => <Preferences {...viewer.notificationSettings} />}
      </Loaded>
    </Card>
  );
}

function Preferences({ emailAvailable, emailAddress, preferences }: Settings) {
  const guest = useViewer().member?.role === "GUEST";
  const mailable = emailAvailable && !guest;
  const save = useMutation(SettingsSetPreferenceDocument, REFRESH);
  const channel = (header: string, name: "inApp" | "email"): Column<Preference> => ({
    header,
    cell: (row) => (
      <Switch
        hideLabel
        label={`${humanize(row.type)}: ${header}`}
        checked={row[name]}
        disabled={row.fixed || (name === "email" && !emailAddress)}
        onValue={(on) => save.mutate({ input: { type: row.type, [name]: on } })}
      />
    ),
  });
  return (
    <>
      {mailable && <EmailAddress saved={emailAddress ?? ""} />}
      <Table
        label="Notification preferences"
        rows={preferences}
        columns={[
          {
            header: "Kind",
            cell: ({ type }) => <Titled title={humanize(type)}>{WHEN[type]}</Titled>,
          },
          channel("Inbox", "inApp"),
          ...(mailable ? [channel("Email", "email")] : []),
        ]}
      />
      {!mailable && !guest && (
        <Text muted small>
          This server sends no email. Its operator can set <code>ANTIPHON_SMTP_URL</code>.
        </Text>
      )}
    </>
  );
}

function EmailAddress({ saved }: { saved: string }) {
  const [address, setAddress] = useState(saved);
  const save = useMutation(SettingsSetEmailDocument, {
    ...REFRESH,
    inlineError: true,
    success: "Email address saved",
  });
  return (
    <Form error={save.error} onSubmit={() => save.mutate({ address: address || null })}>
      <Field
        label="Email address"
        name="address"
        hint="No confirmation is sent, so check it well. Leave it empty to get no email."
      >
        <Row>
          <Input type="email" autoComplete="email" value={address} onValue={setAddress} />
          <Button type="submit" loading={save.isPending}>
            Save
          </Button>
        </Row>
      </Field>
    </Form>
  );
}
