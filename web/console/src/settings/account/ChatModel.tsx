// The model of the viewer's general chats.

import { useMutation, useQuery } from "../../data";
import { Card, Loaded, Select } from "../../ui";
import { SettingsChatModelDocument, SettingsSetChatModelDocument } from "./account.generated";

export function ChatModel() {
  const query = useQuery(SettingsChatModelDocument, {});
  const save = useMutation(SettingsSetChatModelDocument, { success: "Default model saved" });
  return (
    <Card title="Default chat model" description="For chats that have no agent.">
      <Loaded query={query}>
        {({ models, viewer: { defaultChatModel: saved } }) => {
          const usual = models.find(({ isDefault }) => isDefault)?.name;
          const names = new Set([...models.map(({ name }) => name), ...(saved ? [saved] : [])]);
          return (
            <Select
              aria-label="Default chat model"
              value={(save.isPending ? save.variables.model : saved) ?? ""}
              options={[
                { value: "", label: `The server’s default${usual ? ` (${usual})` : ""}` },
                ...[...names].map((name) => ({ value: name, label: name })),
              ]}
              onValue={(model) => save.mutate({ model: model || null })}
            />
          );
        }}
      </Loaded>
    </Card>
  );
}
