// The commands that are worth finding without typing a slash.

import { Ellipsis, GitFork, MessageCircleQuestion, ScrollText } from "lucide-react";
import { IconButton, Menu, MenuItem } from "../../../ui";
import { useConversing } from "../context";
import { useCommands } from "./commands";

const ITEMS = [
  { name: "aside", label: "Ask on the side", icon: <MessageCircleQuestion /> },
  { name: "recap", label: "Recap", icon: <ScrollText /> },
  { name: "fork", label: "Fork", icon: <GitFork /> },
];

export function MoreMenu() {
  const { commands } = useConversing();
  const { run } = useCommands();
  const items = ITEMS.flatMap(({ name, label, icon }) => {
    const command = commands.find((each) => each.name === name);
    return command ? (
      <MenuItem key={name} icon={icon} onSelect={() => run(command, "")}>
        {label}
      </MenuItem>
    ) : (
      []
    );
  });
  return (
    items.length > 0 && (
      <Menu
        side="top"
        align="start"
        trigger={<IconButton size="sm" label="Aside, recap or fork" icon={<Ellipsis />} />}
      >
        {items}
      </Menu>
    )
  );
}
