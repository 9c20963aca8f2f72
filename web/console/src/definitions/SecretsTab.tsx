// A definition's own variables, and whether the viewer's secrets reach it.

import { useMutation, useQuery, useRefresh, useViewer } from "../data";
import { Variables } from "../settings/secrets/Variables";
import { Card, Loaded, Switch } from "../ui";
import { nounOf, type Definition } from "./kinds";
import { DefinitionConsentDocument, SetDefinitionConsentDocument } from "./secrets.generated";
import { useTakeOverWarning } from "./takeOver";

/** Which parts of the tab are the viewer's. With neither, there is no tab. */
export function useSecretParts({ canEdit, isSystem }: Definition) {
  const { can, member } = useViewer();
  return {
    variables: isSystem ? can("definitions:edit") && can("keys:workspace") : canEdit,
    consent: member !== null && can("secrets:personal"),
  };
}

export function SecretsTab({ definition }: { definition: Definition }) {
  const { variables, consent } = useSecretParts(definition);
  const warning = useTakeOverWarning(definition);
  return (
    <>
      {variables && (
        <Variables
          canEdit
          owner={{ scope: "DEFINITION", definitionId: definition.id }}
          description={`Its commands get these, whomever it acts for. Anyone who uses or edits this ${nounOf(definition)} can make it reveal them.`}
          warning={warning}
        />
      )}
      {consent && <Consent definition={definition} />}
    </>
  );
}

function Consent({ definition: { id, version } }: { definition: Definition }) {
  const query = useQuery(DefinitionConsentDocument, { id });
  const save = useMutation(SetDefinitionConsentDocument);
  const refresh = useRefresh();
  const decide = (given: boolean) =>
    save.mutate(
      // Consent is to the version on screen. Withdrawing it must never be refused.
      { input: { definitionId: id, given, expectedVersion: given ? version : undefined } },
      { onError: () => void refresh() },
    );
  return (
    <Card title="Your own secrets">
      <Loaded query={query}>
        {({ secretConsent }) => (
          <Switch
            label="Let it use my variables and logins"
            hint="Only when it acts for you. Its instructions can make it reveal them, so your consent ends when someone else changes how it works."
            checked={secretConsent.given}
            onValue={decide}
          />
        )}
      </Loaded>
    </Card>
  );
}
