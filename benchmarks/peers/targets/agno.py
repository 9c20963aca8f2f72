"""Agno AgentOS on Postgres, in its default mode: a turn runs inside its HTTP request."""

import json
from collections.abc import AsyncGenerator
from contextlib import aclosing

from benchmarks.peers.targets import Event, Failure, Launch, Stream, Target


class Agno(Target):
    background = False
    durable = False

    def start(self) -> Launch:
        self.copy("agno/app.py")
        options = f"app:app --host 127.0.0.1 --port {self.setup.port} --no-access-log"
        options += " --log-level warning"
        env = {
            "AGNO_TELEMETRY": "false",
            "AGNO_BACKGROUND_MAX_CONCURRENCY": "600",  # default 32
            "MODEL_URL": self.setup.model_url,
            "DATABASE_URL": self.setup.postgres_url,
            "QUEUE_REDIS_URL": self.setup.redis_url if self.durable else "",
        }
        return Launch([str(self.install("agno") / "uvicorn"), *options.split()], env)

    async def create_conversation(self) -> str:
        session = await self.call("POST", "/sessions?type=agent", json={"agent_id": "chat"})
        return str(session["session_id"])

    def send(self, conversation: str, text: str) -> Stream:
        form = {"message": text, "session_id": conversation, "stream": "true"}
        form["background"] = str(self.background).lower()
        return self.read(self.events("POST", "/agents/chat/runs", data=form))

    async def read(self, events: AsyncGenerator[dict[str, str], None]) -> Stream:
        async with aclosing(events):
            async for event in events:
                kind, data = event.get("event"), json.loads(event["data"])
                if kind in ("RunError", "error"):
                    raise Failure(str(data.get("content") or data)[:200])
                if kind in ("RunStarted", "RunContent"):
                    index = data.get("event_index")
                    cursor = None if index is None else str(index)
                    yield Event(data["run_id"], data.get("content") or "", cursor)

    async def cancel(self, conversation: str, turn: str) -> None:
        await self.call("POST", f"/agents/chat/runs/{turn}/cancel?session_id={conversation}")

    async def history(self, conversation: str, limit: int) -> list[str]:
        # Runs are not paged: all of them come back.
        runs = await self.call("GET", f"/sessions/{conversation}/runs?type=agent")
        texts = [text for run in runs for key in ("run_input", "content") if (text := run.get(key))]
        return texts[-limit:]

    async def list_conversations(self, limit: int) -> list[str]:
        page = await self.call("GET", f"/sessions?type=agent&limit={limit}")
        return [session["session_id"] for session in page["data"]]

    async def seed(self, exchanges: list[tuple[str, str]]) -> str:
        conversation = await self.create_conversation()
        for question, _ in exchanges:
            form = {"message": question, "session_id": conversation, "stream": "false"}
            await self.call("POST", "/agents/chat/runs", data=form)
        return conversation


TARGET = Agno
