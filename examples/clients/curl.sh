#!/bin/sh
# Opens a session, sends a message, streams the answer and reads the history.
set -eu

# graphql QUERY VARIABLES [CURL OPTIONS]. The query must be one line, without double quotes.
graphql() {
    body="{\"query\": \"$1\", \"variables\": $2}"
    shift 2
    curl "${ANTIPHON_URL:-http://127.0.0.1:8000}/graphql" --silent --show-error --fail-with-body \
        -H "Authorization: Bearer $ANTIPHON_KEY" -H 'Content-Type: application/json' -d "$body" "$@"
}

created=$(graphql 'mutation { createSession(input: {}) { session { id } } }' '{}')
id=$(echo "$created" | grep -o 'ses_[0-9a-f]*') || { echo "$created" >&2; exit 1; }

graphql 'subscription ($input: SendMessageInput!) { converse(input: $input) { __typename ... on TextDelta { text reset } } }' \
    "{\"input\": {\"sessionId\": \"$id\", \"text\": \"Hello\"}}" \
    --no-buffer -H 'Accept: text/event-stream'

graphql 'query ($id: ID!) { session(id: $id) { messages { nodes { role text } } } }' "{\"id\": \"$id\"}"
echo
