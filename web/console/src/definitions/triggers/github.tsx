// Triggers that something on GitHub fires.

import { GitBranch } from "lucide-react";
import { integrationKind } from "./integration";

export const GITHUB_TRIGGER = integrationKind({
  type: "GITHUB",
  label: "GitHub",
  icon: <GitBranch />,
  description: "An event on GitHub starts a run. To answer there, the agent must use gh.",
  events: [
    { value: "code", label: "Code" },
    { value: "conversation", label: "Conversation" },
    { value: "ci", label: "CI" },
    { value: "projects", label: "Project items" },
    { value: "activity", label: "Activity" },
  ],
  places: {
    label: "Repositories",
    hint: "With none, it watches all that the app covers. If one is missing, add it to the app on GitHub, then refresh.",
  },
  humans: "Collaborators",
  senderId: "Login or id",
  thread: "issue, pull request or discussion",
  examplePath: "payload.pull_request.base.ref",
});
