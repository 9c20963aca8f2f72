// What can be done with a definition, from its card or from its page.

import { Ellipsis, LogOut, MessageCircle, Play, Star, Trash2 } from "lucide-react";
import { useState } from "react";
import { useLocation } from "wouter";
import { useMutation, useViewer } from "../data";
import { useChatPlace } from "../shell/chatPlace";
import { Button, IconButton, Menu, MenuItem, Switch, useConfirm, useToast } from "../ui";
import {
  BringRoutineBackDocument,
  ChooseDefaultAgentDocument,
  GiveUpDefinitionDocument,
  RemoveAgentDocument,
  RemoveRoutineDocument,
  SwitchAgentDocument,
  SwitchRoutineDocument,
} from "./actions.generated";
import { KINDS, type Listed } from "./kinds";
import { RunNowDialog } from "./RunNowDialog";
import { isOn, useIsDefault } from "./status";

/** Chats with an agent, or runs a routine. */
export function UseButton({
  definition,
  size,
  unsaved = false,
}: {
  definition: Listed;
  size?: "sm";
  unsaved?: boolean;
}) {
  const { openChat } = useChatPlace();
  const [asking, setAsking] = useState(false);
  if (!definition.canUse) return null;
  if (definition.__typename === "Agent")
    return (
      isOn(definition) && (
        <Button
          size={size}
          icon={<MessageCircle />}
          onClick={() => openChat({ agentId: definition.id })}
        >
          Chat
        </Button>
      )
    );
  return (
    <>
      <Button size={size} icon={<Play />} onClick={() => setAsking(true)}>
        Run now
      </Button>
      {asking && (
        <RunNowDialog routine={definition} unsaved={unsaved} onClose={() => setAsking(false)} />
      )}
    </>
  );
}

export function OnSwitch({ definition }: { definition: Listed }) {
  const { id, __typename, canEdit, schedule, triggers } = definition;
  const { can } = useViewer();
  const switchAgent = useMutation(SwitchAgentDocument);
  const switchRoutine = useMutation(SwitchRoutineDocument);
  const on = isOn(definition);
  const canFire = schedule !== null || triggers.length > 0;
  if (!canEdit || (__typename === "Routine" && !on && !(canFire && can("agents:manage"))))
    return null;
  return (
    <Switch
      label="Active"
      checked={on}
      onValue={(active) =>
        __typename === "Agent"
          ? switchAgent.mutate({ id, status: active ? "ACTIVE" : "INACTIVE" })
          : switchRoutine.mutate({ id, active })
      }
    />
  );
}

export function MoreMenu({ definition }: { definition: Listed }) {
  const { id, name, __typename, canEdit, canLeave } = definition;
  const { can } = useViewer();
  const [, navigate] = useLocation();
  const confirm = useConfirm();
  const toast = useToast();
  const toList = () => navigate(KINDS[__typename].path, { replace: true });
  const setDefault = useMutation(ChooseDefaultAgentDocument);
  const leave = useMutation(GiveUpDefinitionDocument, { onSuccess: toList });
  const restore = useMutation(BringRoutineBackDocument, { success: "Restored, and switched off" });
  const removeAgent = useMutation(RemoveAgentDocument, { onSuccess: toList });
  const removeRoutine = useMutation(RemoveRoutineDocument, {
    onSuccess() {
      toList();
      const action = { label: "Restore", run: () => restore.mutate({ id }) };
      toast.show({ id, title: `Deleted “${name}”`, sticky: true, action });
    },
  });
  const isDefault = useIsDefault(definition);
  const agent = __typename === "Agent";
  const mayBeDefault =
    agent && isOn(definition) && definition.visibility === "WORKSPACE" && can("definitions:edit");

  async function ask(
    action: string,
    description: string,
    mutation: { mutate: (variables: { id: string }) => void },
  ) {
    if (await confirm({ title: `${action} “${name}”?`, description, action, danger: true }))
      mutation.mutate({ id });
  }
  const remove = () =>
    agent
      ? ask(
          "Delete",
          "Its chats stay readable, but cannot go on. This cannot be undone.",
          removeAgent,
        )
      : ask("Delete", "Its runs are hidden, and those under way are stopped.", removeRoutine);

  if (!canEdit && !canLeave && !mayBeDefault) return null;
  return (
    <Menu trigger={<IconButton label={`More for ${name}`} icon={<Ellipsis />} />}>
      {mayBeDefault && (
        <MenuItem icon={<Star />} onSelect={() => setDefault.mutate({ id: isDefault ? null : id })}>
          {isDefault ? "Stop being the default" : "Make the default"}
        </MenuItem>
      )}
      {canLeave && (
        <MenuItem
          icon={<LogOut />}
          onSelect={() =>
            void ask("Leave", "You lose access, until its owner shares it again.", leave)
          }
        >
          Leave
        </MenuItem>
      )}
      {canEdit && (
        <MenuItem danger icon={<Trash2 />} onSelect={() => void remove()}>
          Delete
        </MenuItem>
      )}
    </Menu>
  );
}
