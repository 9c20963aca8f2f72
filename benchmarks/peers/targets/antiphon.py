"""Antiphon on Postgres and Redis. Streams use SSE."""

import json
import os
import secrets
import subprocess
import sys
from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import cache
from pathlib import Path
from typing import Any

import aiohttp

from benchmarks.peers.targets import Event, Failure, Launch, Setup, Stream, Target

Json = dict[str, Any]

EVENT = """
  __typename
  seq
  ... on TextDelta { messageId text reset }
  ... on MessageStored { message { id role text position clientMessageId } }
  ... on TurnStarted { turn { id } }
  ... on TurnEnded { turn { id outcome error { code message } } }
"""
CONVERSE = (
    f"subscription Converse($input: SendMessageInput!) {{ converse(input: $input) {{{EVENT}}} }}"
)
FOLLOW = f"""subscription Follow($id: ID!, $afterSeq: Int) {{
  sessionEvents(sessionId: $id, afterSeq: $afterSeq) {{{EVENT}}}
}}"""
CREATE_AGENT = """mutation CreateAgent($input: CreateAgentInput!) {
  createAgent(input: $input) { agent { id } }
}"""
CREATE_SESSION = """mutation CreateSession($input: CreateSessionInput!) {
  createSession(input: $input) { session { id } }
}"""
IMPORT_SESSION = """mutation ImportSession($input: ImportSessionInput!) {
  importSession(input: $input) { session { id } }
}"""
STOP = "mutation Stop($input: StopSessionInput!) { stopSession(input: $input) { outcome } }"
HISTORY = """query History($id: ID!, $last: Int!) {
  session(id: $id) { messages(last: $last) { nodes { id role text createdAt } } }
}"""
SESSIONS = """query Sessions($first: Int!) {
  sessions(first: $first) { nodes { id title phase createdAt lastActivityAt } }
}"""


@cache
def program() -> Path:
    """The installed command, which must run on the Python that the peers get."""
    path = Path(os.environ.get("ANTIPHON_BIN") or Path(sys.executable).with_name("antiphon"))
    if not path.exists():
        raise SystemExit(f"There is no {path}. Run `make install-peers`, or set ANTIPHON_BIN.")
    ask = [path.with_name("python"), "-c", "import sys; print(sys.version)"]
    if subprocess.check_output(ask, text=True).strip() != sys.version:
        raise SystemExit(f"{path} runs on another Python than the peers would: {sys.version}")
    return path.absolute()


def only_field(result: Json) -> Any:
    if result.get("errors"):
        raise Failure(json.dumps(result["errors"])[:200])
    (value,) = result["data"].values()
    return value


class Follower:
    """Reduces session events to one turn's new text, as a client that keeps a draft would.

    A cursor is "<seq>:<characters already shown>", since a resumed stream repeats the draft.
    """

    def __init__(self, *, turn: str = "", sent_as: str = "", cursor: str | None = None) -> None:
        self.turn, self.sent_as = turn, sent_as
        self.seq, self.shown = map(int, (cursor or "0:0").split(":"))
        self.following = cursor is not None  # until then, events belong to an earlier turn
        self.ended = False
        self.message = self.draft = ""

    def apply(self, event: Json) -> Event | None:
        self.seq = event["seq"]
        match event["__typename"]:
            case "TurnStarted" if self.turn in ("", event["turn"]["id"]):
                self.turn, self.following = event["turn"]["id"], True
            case "MessageStored" if event["message"]["clientMessageId"] == self.sent_as:
                self.following |= event["message"]["position"] is not None
                return None
            case "MessageStored" if self.following and event["message"]["role"] == "ASSISTANT":
                self.message, self.draft = event["message"]["id"], event["message"]["text"]
            case "TextDelta" if self.following:
                if event["reset"] or event["messageId"] != self.message:
                    self.message, self.draft = event["messageId"], ""
                self.draft += event["text"]
            case "TurnEnded" if self.following:
                if event["turn"]["outcome"] == "FAILED":
                    raise Failure(str(event["turn"]["error"])[:200])
                self.ended = True
                return None
            case _:
                return None
        text = self.draft[self.shown :]
        self.shown += len(text)
        return Event(self.turn, text, f"{self.seq}:{self.shown}")


class Antiphon(Target):
    def __init__(self, setup: Setup, http: aiohttp.ClientSession) -> None:
        super().__init__(setup, http)
        self.key = secrets.token_hex(24)
        self.headers = {"authorization": f"Bearer {self.key}"}
        self.agent = ""

    def start(self) -> Launch:
        options = ["--port", str(self.setup.port), "--data-dir", str(self.setup.workdir / "data")]
        env = {
            "ANTIPHON_DATABASE_URL": self.setup.postgres_url,
            "ANTIPHON_REDIS_URL": self.setup.redis_url,
            "ANTIPHON_BOOTSTRAP_KEY": self.key,
            "ANTIPHON_MODEL": "openai:stub",
            "ANTIPHON_RATE_LIMIT": "0",
            "OPENAI_BASE_URL": self.setup.model_url,
            "OPENAI_API_KEY": "unused",
        }
        return Launch([str(program()), "serve", *options], env)

    async def execute(self, query: str, **variables: Any) -> Any:
        body = {"query": query, "variables": variables}
        return only_field(await self.call("POST", "/graphql", json=body, headers=self.headers))

    async def subscribe(self, query: str, **variables: Any) -> AsyncGenerator[Json, None]:
        body = {"query": query, "variables": variables}
        headers = self.headers | {"accept": "text/event-stream"}
        async with aclosing(self.events("POST", "/graphql", json=body, headers=headers)) as events:
            async for event in events:
                if event.get("event") == "next":
                    yield only_field(json.loads(event["data"]))

    async def prepare(self) -> None:
        agent = {"name": "chat", "instructions": "Be brief.", "toolGroups": []}
        self.agent = (await self.execute(CREATE_AGENT, input=agent))["agent"]["id"]

    async def create_conversation(self) -> str:
        created = await self.execute(CREATE_SESSION, input={"agentId": self.agent})
        return str(created["session"]["id"])

    def send(self, conversation: str, text: str) -> Stream:
        follower = Follower(sent_as=secrets.token_hex(8))
        message = {"sessionId": conversation, "text": text, "clientMessageId": follower.sent_as}
        return self.read(follower, self.subscribe(CONVERSE, input=message))

    def watch(self, conversation: str, turn: str, cursor: str | None = None) -> Stream:
        follower = Follower(turn=turn, cursor=cursor)
        return self.read(follower, self.subscribe(FOLLOW, id=conversation, afterSeq=follower.seq))

    async def read(self, follower: Follower, events: AsyncGenerator[Json, None]) -> Stream:
        async with aclosing(events):
            async for event in events:
                if update := follower.apply(event):
                    yield update
                if follower.ended and not follower.sent_as:  # converse must complete by itself
                    break
        if not follower.ended:
            raise Failure("the stream closed before the turn ended")

    async def cancel(self, conversation: str, turn: str) -> None:
        await self.execute(STOP, input={"sessionId": conversation, "turnId": turn})

    async def history(self, conversation: str, limit: int) -> list[str]:
        session = await self.execute(HISTORY, id=conversation, last=limit)
        return [message["text"] for message in session["messages"]["nodes"]]

    async def list_conversations(self, limit: int) -> list[str]:
        return [session["id"] for session in (await self.execute(SESSIONS, first=limit))["nodes"]]

    async def seed(self, exchanges: list[tuple[str, str]]) -> str:
        messages = [
            {"role": role, "text": text}
            for exchange in exchanges
            for role, text in zip(("USER", "ASSISTANT"), exchange, strict=True)
        ]
        transcript = {"agentId": self.agent, "messages": messages}
        return str((await self.execute(IMPORT_SESSION, input=transcript))["session"]["id"])


TARGET = Antiphon
