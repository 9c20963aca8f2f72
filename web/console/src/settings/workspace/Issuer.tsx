// The identity provider whose JWTs the workspace accepts.

import { useState } from "react";
import { useMutation, useQuery } from "../../data";
import { Button, Card, Checkbox, Facts, Field, Input, Loaded, Row } from "../../ui";
import { DialogButton, useAskFirst } from "../parts/actions";
import { useFields } from "../parts/fields";
import { FormDialog } from "../parts/FormDialog";
import { Copyable } from "../parts/values";
import {
  SettingsIssuerDocument,
  SettingsRemoveIssuerDocument,
  SettingsSetIssuerDocument,
  type SettingsIssuerQuery,
} from "./workspace.generated";

const REMOVAL = {
  title: "Remove the issuer?",
  description: "Its JWTs stop working within seconds. Keys and access tokens go on.",
  action: "Remove",
};

export function Issuer() {
  const query = useQuery(SettingsIssuerDocument, {});
  const remove = useMutation(SettingsRemoveIssuerDocument, { success: "Issuer removed" });
  const askFirst = useAskFirst();
  return (
    <Card
      title="OIDC issuer"
      description="Guests, viewers and members can use your identity provider’s JWTs. Admins, owners and auditors always use keys."
    >
      <Loaded query={query}>
        {({ oidcIssuer: saved }) => (
          <>
            {saved && (
              <Facts
                items={{
                  Issuer: <Copyable label="issuer" value={saved.issuer} />,
                  Audience: <Copyable label="audience" value={saved.audience} />,
                  Keys: saved.jwksUrl,
                  Newcomers: saved.admitsUnknown ? "Join as guests" : "Are refused",
                }}
              />
            )}
            <Row>
              <DialogButton dialog={(close) => <IssuerDialog saved={saved} onClose={close} />}>
                {saved ? "Edit issuer" : "Set an issuer"}
              </DialogButton>
              {saved && (
                <Button onClick={() => askFirst(REMOVAL, () => remove.mutate({}))}>
                  Remove issuer
                </Button>
              )}
            </Row>
          </>
        )}
      </Loaded>
    </Card>
  );
}

function IssuerDialog({
  saved,
  onClose,
}: {
  saved: SettingsIssuerQuery["oidcIssuer"];
  onClose: () => void;
}) {
  const [values, bind] = useFields({
    issuer: saved?.issuer ?? "",
    audience: saved?.audience ?? "",
    jwksUrl: saved?.jwksUrl ?? "",
  });
  const [admitsUnknown, setAdmitsUnknown] = useState(saved?.admitsUnknown ?? true);
  const save = useMutation(SettingsSetIssuerDocument, {
    inlineError: true,
    onSuccess: onClose,
  });
  return (
    <FormDialog
      title="OIDC issuer"
      description="Its keys are fetched now, to check the address."
      action="Save issuer"
      mutation={save}
      onSubmit={() =>
        save.mutate({ input: { ...values, jwksUrl: values.jwksUrl || null, admitsUnknown } })
      }
      onClose={onClose}
    >
      <Field label="Issuer" name="issuer" hint="Exactly the JWTs’ iss, with any final slash.">
        <Input required type="url" placeholder="https://login.example" {...bind("issuer")} />
      </Field>
      <Field label="Audience" name="audience" hint="Their aud.">
        <Input required {...bind("audience")} />
      </Field>
      <Field optional label="JWKS URL" name="jwksUrl" hint="Without it, the issuer is asked.">
        <Input type="url" {...bind("jwksUrl")} />
      </Field>
      <Checkbox
        label="Admit newcomers as guests"
        hint="Switch this off if people who are not yours can get a JWT for this audience."
        checked={admitsUnknown}
        onValue={setAdmitsUnknown}
      />
    </FormDialog>
  );
}
