"""Sends a message, streams the answer and reads the history, with the standard library alone."""

import json
import os
import sys
from collections.abc import Iterator
from typing import Any
from urllib.request import Request, urlopen

URL = os.environ.get("ANTIPHON_URL", "http://127.0.0.1:8000")

CONVERSE = """
subscription ($input: SendMessageInput!) {
  converse(input: $input) {
    __typename
    ... on TextDelta { text reset }
    ... on TurnEnded { sessionId turn { error { message } } }
  }
}"""
HISTORY = "query ($id: ID!) { session(id: $id) { messages { nodes { role text } } } }"


def results(query: str, **variables: object) -> Iterator[Any]:
    """Over server-sent events a query has one result, and a subscription has many."""
    headers = {
        "Authorization": f"Bearer {os.environ['ANTIPHON_KEY']}",
        "Content-Type": "application/json",
        "Accept": "text/event-stream",
    }
    body = json.dumps({"query": query, "variables": variables}).encode()
    with urlopen(Request(f"{URL}/graphql", body, headers), timeout=60) as response:
        for line in response:
            if line.startswith(b"data: "):
                result = json.loads(line.removeprefix(b"data: "))
                if errors := result.get("errors"):
                    sys.exit(f"{errors[0]['extensions']['code']}: {errors[0]['message']}")
                yield result["data"]


def ask(text: str) -> str:
    """Prints the answer as it is written, and returns the session's id."""
    for data in results(CONVERSE, input={"text": text}):
        event = data["converse"]
        if event["__typename"] == "TextDelta":
            # `reset` starts the text afresh, as after a provider's retry.
            print("\n" if event["reset"] else "", event["text"], sep="", end="", flush=True)
        elif event["__typename"] == "TurnEnded":
            if error := event["turn"]["error"]:
                sys.exit(error["message"])
            return str(event["sessionId"])
    sys.exit("The connection ended before the turn did.")


if __name__ == "__main__":
    [history] = results(HISTORY, id=ask(sys.argv[1]))
    print("\n")
    for message in history["session"]["messages"]["nodes"]:
        print(f"{message['role']}: {message['text']}")
