// Installing a Slack app: from a manifest, or one that exists.

import { Hash } from "lucide-react";
import { useMutation } from "../../data";
import { Callout, Field, Grid, Input, JsonView, Text } from "../../ui";
import { Disclosure } from "../../ui/Disclosure";
import { useFields } from "../parts/fields";
import { SecretInput } from "../parts/SecretInput";
import {
  CreateSlackManifestDocument,
  InstallSlackDocument,
  type CreateSlackManifestMutation,
} from "./integrations.generated";
import styles from "./integrations.module.css";
import { configOf, type Service, type SetUpProps } from "./service";
import { SetUpDialog, useOrigin } from "./SetUpDialog";

export const SLACK: Service = {
  type: "SLACK",
  name: "Slack",
  icon: <Hash />,
  purpose: "Mentions and messages start runs, and agents answer in the thread.",
  accountPurpose: "Link it, and a trigger can fire for your messages alone.",
  cannotLink: (installation) =>
    configOf(installation, "clientId")
      ? undefined
      : "It can be linked once the app’s client id and secret have been given.",
  SetUp,
};

function SetUp({ installation, onClose }: SetUpProps) {
  const origin = useOrigin(installation);
  const [{ name, ...given }, bind] = useFields({
    name: "Antiphon",
    botToken: "",
    signingSecret: "",
    clientId: configOf(installation, "clientId"),
    clientSecret: "",
    webUrl: installation?.webUrl ?? "",
  });
  const begin = useMutation(CreateSlackManifestDocument, { inlineError: true, refresh: [] });
  const install = useMutation(InstallSlackDocument, { inlineError: true, onSuccess: onClose });
  const made = origin.value === "new" ? begin.data?.createSlackManifest : undefined;
  const naming = origin.value === "new" && !made;

  function submit() {
    if (naming) return begin.mutate({ name });
    const { clientId, clientSecret, webUrl } = given;
    const optional = { clientId: clientId || null, clientSecret: clientSecret || null };
    install.mutate({ input: { ...given, ...optional, webUrl: webUrl || null } });
  }
  return (
    <SetUpDialog
      service={SLACK.name}
      installation={installation}
      origin={origin}
      next={naming && "Continue"}
      mutation={naming ? begin : install}
      onSubmit={submit}
      onClose={onClose}
    >
      {naming ? (
        <>
          <Field label="App name" name="name" hint="People mention its bot by this name.">
            <Input required maxLength={35} {...bind("name")} />
          </Field>
          <Callout>
            Slack must reach this server over HTTPS, at <code>ANTIPHON_PUBLIC_URL</code>.
          </Callout>
        </>
      ) : (
        <>
          {made && <Steps {...made} />}
          <Field label="Bot token" name="botToken" hint="Under OAuth & Permissions.">
            <SecretInput required placeholder="xoxb-…" {...bind("botToken")} />
          </Field>
          <Field label="Signing secret" name="signingSecret" hint="Under Basic Information.">
            <SecretInput required {...bind("signingSecret")} />
          </Field>
          <Grid min={180}>
            <Field label="Client id" name="clientId" optional>
              <Input autoComplete="off" {...bind("clientId")} />
            </Field>
            <Field label="Client secret" name="clientSecret" optional>
              <SecretInput required={given.clientId !== ""} {...bind("clientSecret")} />
            </Field>
          </Grid>
          <Text muted small>
            With the client id and secret, members can link their own accounts.
          </Text>
          <Field label="Slack address" name="webUrl" optional hint="For GovSlack.">
            <Input inputMode="url" placeholder="https://slack.com" {...bind("webUrl")} />
          </Field>
        </>
      )}
    </SetUpDialog>
  );
}

function Steps({ createUrl, manifest }: CreateSlackManifestMutation["createSlackManifest"]) {
  return (
    <>
      <ol className={styles.steps}>
        <li>
          <a href={createUrl} target="_blank" rel="noreferrer">
            Create the app in Slack
          </a>
          , and install it to your workspace there.
        </li>
        <li>
          Copy its credentials into this form. If that takes over 30 minutes, press Retry under its
          Event Subscriptions afterwards.
        </li>
      </ol>
      <Disclosure summary="The app’s manifest">
        <JsonView label="manifest" value={manifest} />
      </Disclosure>
    </>
  );
}
