// Makes an agent or a routine, blank or from a template.

import { RadioGroup } from "radix-ui";
import { useState } from "react";
import { useLocation } from "wouter";
import { useMutation, useQuery, useViewer } from "../data";
import { Actions, Button, Checkbox, Dialog, ErrorState, Field, Form, Input, Text } from "../ui";
import { SaveDefinitionDocument } from "./definition.generated";
import styles from "./definitions.module.css";
import { KINDS, pathOf, type Kind } from "./kinds";
import { DefinitionTemplatesDocument } from "./lists.generated";

const BLANK = { id: "blank", name: "Blank", description: "Write your own instructions." };

export function CreateDialog({ kind, onClose }: { kind: Kind; onClose: () => void }) {
  const { api, noun } = KINDS[kind];
  const [, navigate] = useLocation();
  const { member } = useViewer();
  const templates = useQuery(DefinitionTemplatesDocument, { kind: api });
  const [chosen, choose] = useState(BLANK.id);
  const [name, setName] = useState("");
  const [secret, setSecret] = useState(false);
  const create = useMutation(SaveDefinitionDocument, {
    inlineError: true,
    onSuccess: ({ applySetup }) =>
      navigate(pathOf({ __typename: kind, id: applySetup.definition.id })),
  });
  const offered = templates.data?.templates ?? [];
  const template = offered.find(({ id }) => id === chosen);
  const submit = () =>
    create.mutate({
      input: {
        ...(template ? { templateId: template.id } : { kind: api }),
        name: name.trim() || template?.name,
        visibility: secret ? "PRIVATE" : "WORKSPACE",
      },
    });
  return (
    <Dialog
      size="lg"
      title={`New ${noun}`}
      description="It does nothing until you switch it on."
      onClose={onClose}
    >
      <Form error={create.error} onSubmit={submit}>
        <Field label="Name" name="name">
          <Input required={!template} placeholder={template?.name} value={name} onValue={setName} />
        </Field>
        <RadioGroup.Root
          aria-label="Start from"
          className={styles.templates}
          value={chosen}
          onValueChange={choose}
        >
          {[BLANK, ...offered].map(({ id, name, description }) => (
            <RadioGroup.Item key={id} value={id}>
              <Text strong>{name}</Text>
              <Text muted small>
                {description}
              </Text>
            </RadioGroup.Item>
          ))}
        </RadioGroup.Root>
        {templates.error && (
          <ErrorState
            title="The templates could not be loaded"
            error={templates.error}
            onRetry={templates.refetch}
          />
        )}
        {member && (
          <Checkbox
            label="Private"
            hint="Only you see it, until you share it."
            checked={secret}
            onValue={setSecret}
          />
        )}
        <Actions>
          <Button onClick={onClose}>Cancel</Button>
          <Button type="submit" variant="primary" loading={create.isPending}>
            Create
          </Button>
        </Actions>
      </Form>
    </Dialog>
  );
}
