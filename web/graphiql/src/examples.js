// The tabs that GraphiQL first opens with. Lines are short, to fit a narrow editor.

export const examples = [
  `# Send a message and wait for the reply.
# Press Ctrl-Enter to run it. To go on,
# add the session's id as sessionId.
mutation Ask {
  sendMessageAndWait(
    input: { text: "Hello!" }
  ) {
    turn {
      outcome
      text
      error { code message }
      usage { inputTokens outputTokens }
    }
    session { id }
  }
}
`,
  `# Send a message and watch the reply.
# This page lists events newest first.
subscription Stream {
  converse(
    input: { text: "Tell me a story." }
  ) {
    __typename
    ... on TextDelta { text }
    ... on TurnEnded {
      sessionId
      turn {
        outcome
        text
        error { code message }
      }
    }
  }
}
`,
  `# Your most recent conversations.
query Sessions {
  sessions(orderBy: LAST_ACTIVITY) {
    nodes {
      id
      title
      phase
      messages(last: 2) {
        nodes { role text }
      }
    }
    pageInfo { hasNextPage endCursor }
  }
}
`,
  `# Make an agent. To talk to it, give
# its id to Ask as agentId.
mutation NewAgent {
  createAgent(
    input: {
      name: "Editor"
      instructions: "Tighten my text."
      starters: ["Shorten this email"]
    }
  ) {
    agent { id name status }
  }
}
`,
  `# Make a routine. Its schedule starts
# switched off: see setRoutineActive,
# or try it once with runRoutine.
mutation NewRoutine {
  createRoutine(
    input: {
      name: "Morning tip"
      instructions: "Give a writing tip."
      schedule: {
        cron: "0 9 * * mon-fri"
        timezone: "Europe/Berlin"
      }
    }
  ) {
    routine { id active }
  }
}
`,
  `# Routines' latest runs, and their ends.
query Runs {
  runs(
    filter: { definitionKind: ROUTINE }
    first: 10
  ) {
    nodes {
      id
      source
      status
      error { code message }
      usage { costUsd }
    }
  }
}
`,
  `# Follow your sessions and notices.
# Leave it running, and chat elsewhere.
subscription Inbox {
  inboxChanged {
    inbox { attentionCount }
    session { id title phase unread }
    notification { type title body }
  }
}
`,
  `# What your backend calls for each of
# its users. The browser gets the token.
# A new externalId adds a guest.
mutation Token {
  createAccessToken(
    input: { externalId: "test-user" }
  ) {
    token
    expiresAt
    member { id role }
  }
}
`,
  `# Who you are, and what you can use.
query Me {
  viewer {
    member { id name role }
    workspace { name }
    permissions
  }
  models { name isDefault }
  allowances { unit period limit spent }
}
`,
];
