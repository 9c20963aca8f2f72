// Chooses the model that answers in a session.

import { ChevronDown } from "lucide-react";
import { useMutation } from "../../../data";
import { SettingsSetChatModelDocument } from "../../../settings/account/account.generated";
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
  const save = useMutation(SettingsSetChatModelDocument);
  const chosen = value ?? (agent ? null : data?.viewer.defaultChatModel);
  if (!data || (data.models.length < 2 && !chosen)) return null;
  const usual = agent?.model ?? data.models.find(({ isDefault }) => isDefault)?.name;
  const unchosen = agent ? "Default" : "Auto";
  const shown = (chosen ?? usual ?? unchosen).replace(/^[^:]*:/, "");

  function choose(name: string) {
    // The server saves a model that is picked in a general chat, but cannot tell Auto from none.
    if (!agent && !name) save.mutate({ model: null });
    onValue(name || null);
  }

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
        value={chosen ?? ""}
        options={[
          { value: "", label: usual ? `${unchosen} (${usual})` : unchosen },
          ...data.models.map(({ name }) => ({ value: name, label: name })),
        ]}
        onChange={choose}
      />
    </Menu>
  );
}
