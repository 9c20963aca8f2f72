// How long quiet sessions are kept.

import { useState } from "react";
import { useMutation, useQuery } from "../../data";
import { Callout, Card, Field, Input, Loaded, plural, Row, Text } from "../../ui";
import { DialogButton } from "../parts/actions";
import { FormDialog } from "../parts/FormDialog";
import { SettingsRetentionDocument, SettingsSetRetentionDocument } from "./workspace.generated";

export function Retention() {
  const query = useQuery(SettingsRetentionDocument, {});
  return (
    <Card title="Retention">
      <Loaded query={query}>
        {({ retentionDays: days }) => (
          <Row between wrap>
            <Text muted>
              {days === null
                ? "Sessions are kept until someone deletes them."
                : `Sessions are deleted after ${plural(days, "day")} with no new message.`}
            </Text>
            <DialogButton dialog={(close) => <RetentionDialog saved={days} onClose={close} />}>
              Change retention
            </DialogButton>
          </Row>
        )}
      </Loaded>
    </Card>
  );
}

function RetentionDialog({ saved, onClose }: { saved: number | null; onClose: () => void }) {
  const [days, setDays] = useState(String(saved ?? ""));
  const quietDays = days === "" ? null : Number(days);
  const save = useMutation(SettingsSetRetentionDocument, {
    inlineError: true,
    onSuccess: onClose,
  });
  return (
    <FormDialog
      title="Retention"
      danger={quietDays !== null}
      action={quietDays === null ? "Keep everything" : "Start deleting"}
      mutation={save}
      onSubmit={() => save.mutate({ quietDays })}
      onClose={onClose}
    >
      <Field
        label="Days with no new message"
        name="quietDays"
        hint="Leave it empty to keep everything."
      >
        <Input type="number" min={1} value={days} onValue={setDays} />
      </Field>
      {quietDays !== null && (
        <Callout tone="warning">
          Everyone’s sessions that have been quiet for {plural(quietDays, "day")} are deleted within
          seconds, and older runs lose their input and output. This cannot be undone.
        </Callout>
      )}
    </FormDialog>
  );
}
