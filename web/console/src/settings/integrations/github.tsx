// Installing a GitHub app: from a manifest, or one that exists.

import { GitBranch } from "lucide-react";
import { useMutation } from "../../data";
import { Callout, Field, Grid, Input, Row, Text } from "../../ui";
import { useFields } from "../parts/fields";
import { FileButton } from "../parts/FileButton";
import { SecretInput } from "../parts/SecretInput";
import { AddGitHubAppDocument, CreateGitHubAppDocument } from "./integrations.generated";
import { configOf, type Service, type SetUpProps } from "./service";
import { SetUpDialog, useOrigin } from "./SetUpDialog";

export const GITHUB: Service = {
  type: "GITHUB",
  name: "GitHub",
  icon: <GitBranch />,
  purpose: "Issues, pull requests and pushes start runs, and agents use git and gh.",
  accountPurpose: "Link it, and agents that work for you can act on GitHub as you.",
  SetUp,
  facts: (installation) => ({
    Repositories: (
      <a href={configOf(installation, "installUrl")} target="_blank" rel="noreferrer">
        Choose on GitHub which ones the app covers
      </a>
    ),
  }),
};

function SetUp({ installation, onClose }: SetUpProps) {
  const origin = useOrigin(installation);
  const [{ name, organization, webUrl, apiUrl, ...credentials }, bind] = useFields({
    name: "",
    organization: "",
    webUrl: installation?.webUrl ?? "",
    apiUrl: installation?.apiUrl ?? "",
    appId: configOf(installation, "appId"),
    privateKey: "",
    webhookSecret: "",
    clientId: "",
    clientSecret: "",
  });
  const create = useMutation(CreateGitHubAppDocument, {
    inlineError: true,
    refresh: [],
    onSuccess: ({ createGitHubApp }) => location.assign(createGitHubApp.url),
  });
  const add = useMutation(AddGitHubAppDocument, { inlineError: true, onSuccess: onClose });
  const isNew = origin.value === "new";

  function submit() {
    const urls = { webUrl: webUrl || null, apiUrl: apiUrl || null };
    if (isNew) create.mutate({ input: { ...urls, name, organization: organization || null } });
    else add.mutate({ input: { ...urls, ...credentials } });
  }
  return (
    <SetUpDialog
      service={GITHUB.name}
      installation={installation}
      origin={origin}
      next={isNew && "Continue on GitHub"}
      mutation={isNew ? create : add}
      onSubmit={submit}
      onClose={onClose}
    >
      {isNew ? (
        <>
          <Callout>
            You confirm the app on GitHub, come back here, and then choose its repositories. GitHub
            must reach this server, at <code>ANTIPHON_PUBLIC_URL</code>.
          </Callout>
          <Field label="App name" name="name" hint="No other app on GitHub may have it.">
            <Input required maxLength={34} placeholder="Acme Agents" {...bind("name")} />
          </Field>
          <Field
            label="Organization"
            name="organization"
            optional
            hint="Its login. Without one, the app belongs to your own account."
          >
            <Input autoComplete="off" {...bind("organization")} />
          </Field>
        </>
      ) : (
        <>
          <Grid min={180}>
            <Field label="App id" name="appId">
              <Input required inputMode="numeric" autoComplete="off" {...bind("appId")} />
            </Field>
            <Field label="Webhook secret" name="webhookSecret">
              <SecretInput required {...bind("webhookSecret")} />
            </Field>
            <Field label="Client id" name="clientId">
              <Input required autoComplete="off" {...bind("clientId")} />
            </Field>
            <Field label="Client secret" name="clientSecret">
              <SecretInput required {...bind("clientSecret")} />
            </Field>
          </Grid>
          <Field label="Private key" name="privateKey">
            <Row>
              <FileButton
                label="Choose its .pem file"
                maxBytes={10_000}
                onText={bind("privateKey").onValue}
              />
              <Text muted small role="status">
                {credentials.privateKey && "The key has been read."}
              </Text>
            </Row>
          </Field>
        </>
      )}
      <Grid min={180}>
        <Field label="GitHub address" name="webUrl" optional hint="For GitHub Enterprise.">
          <Input inputMode="url" placeholder="https://github.com" {...bind("webUrl")} />
        </Field>
        <Field label="API address" name="apiUrl" optional hint="If it is not the usual one.">
          <Input inputMode="url" {...bind("apiUrl")} />
        </Field>
      </Grid>
    </SetUpDialog>
  );
}
