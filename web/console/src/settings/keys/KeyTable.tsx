// Live keys, each of which can be revoked.

import { KeyRound } from "lucide-react";
import { useMutation } from "../../data";
import { Button, Empty, RelativeTime, Table } from "../../ui";
import { useAskFirst } from "../parts/actions";
import { Titled } from "../parts/values";
import { SettingsRevokeKeyDocument, type SettingsKeysQuery } from "./keys.generated";

type Key = SettingsKeysQuery["apiKeys"][number];

export function KeyTable({ label, keys }: { label: string; keys: Key[] }) {
  const revoke = useMutation(SettingsRevokeKeyDocument, { success: "Key revoked" });
  const askFirst = useAskFirst();
  const ask = ({ id, name }: Key) =>
    askFirst(
      {
        title: `Revoke “${name}”?`,
        description:
          "It stops working at once, with the tokens that it minted. Whoever is signed in with it, you included, will need another key.",
        action: "Revoke",
      },
      () => revoke.mutate({ apiKeyId: id }),
    );
  return (
    <Table
      label={label}
      rows={keys}
      columns={[
        {
          header: "Key",
          cell: ({ name, hint }) => <Titled title={name}>{hint && <code>…{hint}</code>}</Titled>,
        },
        {
          header: "Made",
          hideOnPhone: true,
          cell: (key) => <RelativeTime value={key.createdAt} />,
        },
        {
          header: "Actions",
          kind: "actions",
          cell: (key) => (
            <Button size="sm" aria-label={`Revoke ${key.name}`} onClick={() => ask(key)}>
              Revoke
            </Button>
          ),
        },
      ]}
      empty={<Empty icon={<KeyRound />} title="No keys" />}
    />
  );
}
