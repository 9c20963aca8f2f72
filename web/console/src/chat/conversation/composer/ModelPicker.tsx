// Chooses the model that answers in a session.

import { ChevronDown } from "lucide-react";
import { Button, Menu, MenuChoices } from "../../../ui";
import { useConversing } from "../context";
import { useDefaults } from "../queries";
import styles from "./Composer.module.css";

interface Props {
  /** Null leaves it to the agent, or to the defaults. */
  value: string | null;
  onValue: (model: string | null) => void;
}

export function ModelPicker({ value, onValue }: Props) {
  const { agent } = useConversing();
  const { data } = useDefaults();
  if (!data || (data.models.length < 2 && !value)) return null;
  const usual =
    (agent ? agent.model : data.viewer.defaultChatModel) ??
    data.models.find(({ isDefault }) => isDefault)?.name;
  const shown = (value ?? usual ?? "Default").replace(/^[^:]*:/, "");
  return (
    <Menu
      side="top"
      trigger={
        <Button className={styles.model} size="sm" variant="ghost" aria-label={`Model: ${shown}`}>
          <span>{shown}</span>
          <ChevronDown />
        </Button>
      }
    >
      <MenuChoices
        value={value ?? ""}
        options={[
          { value: "", label: usual ? `Default (${usual})` : "Default" },
          ...data.models.map(({ name }) => ({ value: name, label: name })),
        ]}
        onChange={(name) => onValue(name || null)}
      />
    </Menu>
  );
}
