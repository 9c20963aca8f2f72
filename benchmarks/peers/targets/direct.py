"""The floor: a second model stub stands in for the server. Shows what the driver can take."""

import json
import sys
import uuid
from collections.abc import AsyncGenerator
from contextlib import aclosing

from benchmarks.peers.targets import PEERS, Event, Launch, Stream, Target


class Direct(Target):
    health_path = "/stats"

    def start(self) -> Launch:
        stub = str(PEERS.parent / "model_stub.py")
        return Launch([sys.executable, stub, "--port", str(self.setup.port)], {})

    async def create_conversation(self) -> str:
        return uuid.uuid4().hex

    def send(self, conversation: str, text: str) -> Stream:
        body = {"stream": True, "messages": [{"role": "user", "content": text}]}
        path = f"/v1/chat/completions?{conversation}"
        return self.read(conversation, self.events("POST", path, json=body))

    async def read(self, turn: str, events: AsyncGenerator[dict[str, str], None]) -> Stream:
        async with aclosing(events):
            async for event in events:
                if event["data"] != "[DONE]":
                    delta = json.loads(event["data"])["choices"][0]["delta"]
                    yield Event(turn, delta.get("content", ""))


TARGET = Direct
