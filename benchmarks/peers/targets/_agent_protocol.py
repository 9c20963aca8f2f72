"""The HTTP API that Aegra and the LangGraph server share."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from benchmarks.peers.targets import Event, Failure, Stream, Target

NO_TRACING = {"LANGSMITH_TRACING": "false", "LANGCHAIN_TRACING_V2": "false"}


class AgentProtocol(Target):
    async def create_conversation(self) -> str:
        return str((await self.call("POST", "/threads", json={}))["thread_id"])

    def send(self, conversation: str, text: str) -> Stream:
        body = {
            "assistant_id": "chat",
            "input": {"messages": [{"role": "user", "content": text}]},
            "stream_mode": ["messages-tuple"],  # deltas; "messages" resends the whole reply
            "stream_resumable": True,
            "on_disconnect": "continue",
            "multitask_strategy": "enqueue",
        }
        return self.read("", self.events("POST", f"/threads/{conversation}/runs/stream", json=body))

    def watch(self, conversation: str, turn: str, cursor: str | None = None) -> Stream:
        path = f"/threads/{conversation}/runs/{turn}/stream"
        headers = {"Last-Event-ID": cursor} if cursor else {}
        return self.read(turn, self.events("GET", path, headers=headers))

    async def read(self, turn: str, events: AsyncGenerator[dict[str, str], None]) -> Stream:
        async with aclosing(events):
            async for event in events:
                kind, data = event.get("event"), json.loads(event["data"] or "null")
                if kind == "metadata":
                    turn = data["run_id"]
                    yield Event(turn, "", event.get("id"))
                elif kind == "messages":
                    yield Event(turn, data[0]["content"], event.get("id"))
                elif kind == "error":
                    raise Failure(event["data"][:200])

    async def cancel(self, conversation: str, turn: str) -> None:
        await self.call("POST", f"/threads/{conversation}/runs/{turn}/cancel")

    async def history(self, conversation: str, limit: int) -> list[str]:
        # Messages are not paged: the whole state comes back.
        state = await self.call("GET", f"/threads/{conversation}/state")
        return [message["content"] for message in state["values"].get("messages", [])[-limit:]]

    async def list_conversations(self, limit: int) -> list[str]:
        body = {"limit": limit, "sort_by": "created_at", "sort_order": "desc"}
        return [t["thread_id"] for t in await self.call("POST", "/threads/search", json=body)]

    async def seed(self, exchanges: list[tuple[str, str]]) -> str:
        """One run carries every message as its input, and writes the last answer itself."""
        messages = [
            {"role": role, "content": text}
            for exchange in exchanges
            for role, text in zip(("user", "assistant"), exchange, strict=True)
        ]
        body = {"assistant_id": "chat", "input": {"messages": messages[:-1]}}
        conversation = await self.create_conversation()
        await self.call("POST", f"/threads/{conversation}/runs/wait", json=body)
        return conversation
