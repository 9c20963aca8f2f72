// The editor's form, and the bar that saves it.

import { Button, Callout, Form, Row, Text } from "../ui";
import styles from "./definitions.module.css";
import { nounOf, type Definition } from "./kinds";
import { SettingsFields } from "./SettingsFields";
import { useTakeOverWarning } from "./takeOver";
import type { Editor } from "./useEditor";

export function SetupTab({ definition, editor }: { definition: Definition; editor: Editor }) {
  const { draft, change, dirty, stale } = editor;
  const version = String(definition.version);
  const takesOver = useTakeOverWarning(definition);
  return (
    <Form error={editor.error} onSubmit={() => dirty && editor.save()}>
      {!definition.canEdit && (
        <Callout>
          {definition.isSystem
            ? `This ${nounOf(definition)} comes from a file of the server’s operator, and can be changed only there.`
            : `You can read this ${nounOf(definition)}, but not change it.`}
        </Callout>
      )}
      <SettingsFields readOnly={!definition.canEdit} {...{ definition, draft, change }} />
      {dirty && (
        <div className={styles.saveBar}>
          <div role="status" className={styles.grow}>
            <Text strong>
              {stale ? `Version ${version} was saved while you were editing` : "Unsaved changes"}
            </Text>
            {stale && (
              <p>The fields that you changed will replace that version’s. The rest stay.</p>
            )}
            {editor.error && <p>Not saved: {editor.error.message}</p>}
            {takesOver && <p>{takesOver}</p>}
          </div>
          <Row>
            <Button variant="ghost" onClick={editor.discard}>
              Discard
            </Button>
            {stale ? (
              <Button
                key="anyway"
                variant="primary"
                onClick={({ currentTarget }) =>
                  currentTarget.form?.reportValidity() && editor.save(definition.version)
                }
              >
                Save anyway
              </Button>
            ) : (
              <Button type="submit" variant="primary" loading={editor.saving}>
                Save
              </Button>
            )}
          </Row>
        </div>
      )}
    </Form>
  );
}
