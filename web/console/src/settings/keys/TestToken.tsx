// Mints an access token by hand, as a host application's backend would.

import { useMutation } from "../../data";
import { Card, Field, formatDateTime, Input, Secret, Select, Text } from "../../ui";
import { DialogButton } from "../parts/actions";
import { useFields } from "../parts/fields";
import { FormDialog } from "../parts/FormDialog";
import { SettingsMintTokenDocument } from "./keys.generated";

const LIFETIMES = [
  { value: "300", label: "5 minutes" },
  { value: "3600", label: "1 hour" },
  { value: "86400", label: "1 day" },
];

export function TestToken() {
  return (
    <Card
      title="Access tokens"
      description="Your backend mints one for each of your users. To try the widget or the client without a backend, mint one here."
      actions={
        <DialogButton dialog={(close) => <Mint onClose={close} />}>Mint a test token</DialogButton>
      }
    />
  );
}

function Mint({ onClose }: { onClose: () => void }) {
  const [{ externalId, name, seconds }, bind] = useFields({
    externalId: "",
    name: "",
    seconds: "3600",
  });
  const mint = useMutation(SettingsMintTokenDocument, { inlineError: true });
  const minted = mint.data?.createAccessToken;
  return (
    <FormDialog
      title="Mint a test token"
      description="It lets you act as that user, so a person’s minting goes in the audit log."
      action="Mint"
      mutation={mint}
      onSubmit={() =>
        mint.mutate({ input: { externalId, name: name || null, ttlSeconds: Number(seconds) } })
      }
      onClose={onClose}
      result={
        minted && (
          <>
            <Text>
              It acts for {minted.member.name} until {formatDateTime(minted.expiresAt)}.
            </Text>
            <Secret label="token" value={minted.token} />
          </>
        )
      }
    >
      <Field label="External id" name="externalId" hint="A new id adds a guest.">
        <Input required mono placeholder="test-user" {...bind("externalId")} />
      </Field>
      <Field optional label="Name" name="name">
        <Input {...bind("name")} />
      </Field>
      <Field label="Lasts" name="ttlSeconds">
        <Select options={LIFETIMES} {...bind("seconds")} />
      </Field>
    </FormDialog>
  );
}
