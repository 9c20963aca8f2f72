// Stores or edits a login. A secret that is left blank stays as it is.

import { useState } from "react";
import { useMutation } from "../../data";
import { Checkbox, Field, Grid, Input, Switch } from "../../ui";
import { useFields, wordsOf } from "../parts/fields";
import { FormDialog } from "../parts/FormDialog";
import { SecretInput } from "../parts/SecretInput";
import {
  SettingsCreateLoginDocument,
  SettingsUpdateLoginDocument,
  type SettingsLoginsQuery,
} from "./secrets.generated";

export type Login = SettingsLoginsQuery["logins"][number];

interface Props {
  scope: Login["scope"];
  login?: Login;
  onClose: () => void;
}

export function LoginDialog({ scope, login, onClose }: Props) {
  const [{ sites, password, totp, ...rest }, bind] = useFields({
    name: login?.name ?? "",
    sites: login?.origins.join(", ") ?? "",
    username: login?.username ?? "",
    password: "",
    totp: "",
    exposeToSandbox: login?.exposeToSandbox ?? false,
  });
  const [dropTotp, setDropTotp] = useState(false);
  const options = { inlineError: true, onSuccess: onClose };
  const create = useMutation(SettingsCreateLoginDocument, options);
  const update = useMutation(SettingsUpdateLoginDocument, options);

  function submit() {
    const input = { ...rest, origins: wordsOf(sites), totp: dropTotp ? null : totp || undefined };
    if (!login) create.mutate({ input: { ...input, scope, password } });
    else update.mutate({ input: { ...input, loginId: login.id, password: password || undefined } });
  }
  return (
    <FormDialog
      title={login ? `Edit ${login.name}` : "New login"}
      action="Save login"
      mutation={login ? update : create}
      onSubmit={submit}
      onClose={onClose}
    >
      <Field label="Name" name="name">
        <Input required maxLength={100} autoComplete="off" {...bind("name")} />
      </Field>
      <Field label="Sites" name="origins" hint="One or more, with commas between them.">
        <Input required placeholder="https://shop.example.com" {...bind("sites")} />
      </Field>
      <Grid min={180}>
        <Field label="User name" name="username">
          <Input required autoComplete="off" {...bind("username")} />
        </Field>
        <Field label="Password" name="password">
          <SecretInput required={!login} placeholder={login && "Unchanged"} {...bind("password")} />
        </Field>
      </Grid>
      {!dropTotp && (
        <Field
          label="Key for one-time codes"
          name="totp"
          optional
          hint="The base32 key or otpauth:// address that an authenticator app would take."
        >
          <SecretInput placeholder={login?.hasTotp ? "Unchanged" : ""} {...bind("totp")} />
        </Field>
      )}
      {login?.hasTotp && (
        <Checkbox label="Remove its one-time codes" checked={dropTotp} onValue={setDropTotp} />
      )}
      <Switch
        label="Give it to commands"
        hint="As variables, which a command can send to any site. Otherwise the model learns only that it exists."
        checked={rest.exposeToSandbox}
        onValue={bind("exposeToSandbox").onValue}
      />
    </FormDialog>
  );
}
