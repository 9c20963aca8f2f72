// Triggers that something in Slack fires.

import { Hash } from "lucide-react";
import { integrationKind } from "./integration";

export const SLACK_TRIGGER = integrationKind({
  type: "SLACK",
  label: "Slack",
  icon: <Hash />,
  description: "A message or another event in Slack starts a run, with its thread as input.",
  events: [
    { value: "mention", label: "Mention" },
    { value: "message", label: "Channel message" },
    { value: "direct_message", label: "Direct message" },
    { value: "reaction_added", label: "Reaction added" },
    { value: "reaction_removed", label: "Reaction removed" },
    { value: "member_joined", label: "Member joined" },
    { value: "member_left", label: "Member left" },
  ],
  places: {
    label: "Channels",
    hint: "With none, it listens wherever the bot is. The bot joins a public channel by itself. For a private one, /invite the bot there, then refresh.",
  },
  humans: "People, guests too",
  senderId: "Slack member id",
  thread: "thread",
  examplePath: "payload.event.reaction",
  switches: [
    {
      name: "linkThread",
      label: "Answer in the thread",
      hint: "Anyone in the thread can then reply to the agent, and read what it answers.",
    },
  ],
});
