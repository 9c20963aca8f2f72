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
];
