// An MCP server's credentials, as they are typed and as they are sent.

import { ListEditor } from "../../definitions/fields";
import { Field, Grid, Input, Select, Stack } from "../../ui";
import { Disclosure } from "../../ui/Disclosure";
import { wordsOf } from "../parts/fields";
import { SecretInput } from "../parts/SecretInput";
import type { SettingsMcpServersQuery } from "./mcp.generated";

export type Server = SettingsMcpServersQuery["mcpServers"][number];
type Kind = Server["credential"];

const KINDS = [
  { value: "NONE", label: "None" },
  { value: "HEADERS", label: "Headers, such as an API key" },
  { value: "OAUTH", label: "OAuth" },
] as const;

/** Everything but the secrets, which have to be typed. */
export function blankCredentials(kind: Kind, known?: Partial<Server["connection"]>) {
  const names = known?.headerNames?.length ? known.headerNames : ["Authorization"];
  return {
    kind,
    headers: names.map((name) => ({ name, value: "" })),
    issuer: known?.oauthIssuer ?? "",
    clientId: known?.oauthClientId ?? "",
    clientSecret: "",
    scopes: known?.oauthScopes?.join(" ") ?? "",
  };
}

type Credentials = ReturnType<typeof blankCredentials>;

export function credentialsInput({ kind, headers, ...client }: Credentials) {
  const oauth = {
    issuer: client.issuer || undefined,
    clientId: client.clientId || undefined,
    clientSecret: client.clientSecret || undefined,
    scopes: client.scopes.trim() ? wordsOf(client.scopes) : undefined,
  };
  return { headers: kind === "HEADERS" ? headers : [], oauth: kind === "OAUTH" ? oauth : null };
}

interface Props {
  value: Credentials;
  onValue: (value: Credentials) => void;
  /** The catalogue has settled the kind. */
  fixed?: boolean;
}

export function CredentialFields({ value, onValue, fixed }: Props) {
  const bind = <Name extends keyof Credentials>(name: Name) => ({
    value: value[name],
    onValue: (next: Credentials[Name]) => onValue({ ...value, [name]: next }),
  });
  return (
    <>
      {!fixed && (
        <Field label="Credentials">
          <Select options={KINDS} {...bind("kind")} />
        </Field>
      )}
      {value.kind === "HEADERS" && (
        <ListEditor noun="header" blank={{ name: "", value: "" }} max={10} {...bind("headers")}>
          {(header, onHeader, number) => (
            <Grid gap={2} min={170}>
              <Field label={`Header ${number}`}>
                <Input
                  required
                  mono
                  autoComplete="off"
                  value={header.name}
                  onValue={(name) => onHeader({ ...header, name })}
                />
              </Field>
              <Field label={`Value ${number}`}>
                <SecretInput
                  required
                  placeholder={header.name === "Authorization" ? "Bearer …" : ""}
                  value={header.value}
                  onValue={(value) => onHeader({ ...header, value })}
                />
              </Field>
            </Grid>
          )}
        </ListEditor>
      )}
      {value.kind === "OAUTH" && (
        <Disclosure summary="Use a client that you have registered, or other scopes">
          <Stack>
            <Field label="Issuer" name="oauth.issuer" optional>
              <Input placeholder="https://login.example.com" {...bind("issuer")} />
            </Field>
            <Grid min={180}>
              <Field label="Client id" name="oauth.clientId" optional>
                <Input autoComplete="off" {...bind("clientId")} />
              </Field>
              <Field label="Client secret" name="oauth.clientSecret" optional>
                <SecretInput {...bind("clientSecret")} />
              </Field>
            </Grid>
            <Field label="Scopes" name="oauth.scopes" optional hint="With spaces between them.">
              <Input mono {...bind("scopes")} />
            </Field>
          </Stack>
        </Disclosure>
      )}
    </>
  );
}
