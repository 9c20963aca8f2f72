export const ROLES = [
  { value: "ASK", label: "Can ask", hint: "They read, post, and ask the agent." },
  { value: "POST", label: "Can post", hint: "They read and post, but cannot ask the agent." },
  { value: "VIEW", label: "Can view", hint: "They only read." },
] as const;

export type ParticipantRole = (typeof ROLES)[number]["value"];

export const describeRole = (role: ParticipantRole) => ROLES.find(({ value }) => value === role);
