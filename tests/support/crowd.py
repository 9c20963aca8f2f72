"""Many turns at once, each held in one phase of its work until its server lets go of it."""

import asyncio
import itertools
import re
import time
from dataclasses import dataclass, field

from tests.support.client import eventually
from tests.support.model_server import Call, Gate

# The calls of a turn's first step, and where the turn is held.
PHASES = {
    "streaming": ((), "model"),
    "reading": (("look",), "look"),
    "writing": (("save",), "save"),
    "answering": (("look", "save"), "model"),
    "half-done": (("look", "save"), "look"),
}


@dataclass
class HeldTurn:
    phase: str
    session_id: str | None = None
    gate: Gate | None = None  # once it is held
    resumed_at: float | None = None
    ran: list[str] = field(default_factory=list)  # the tools that the host was asked to run
    told: list[tuple[str, str]] = field(default_factory=list)  # the results that the model last saw

    def arrive(self, place):
        """The gate to wait at, on a first visit to where the turn is held."""
        if self.gate is None and place == PHASES[self.phase][1]:
            self.gate = Gate()
            return self.gate
        if self.gate and place != "save":
            self.resumed_at = self.resumed_at or time.monotonic()
        return None


class Crowd:
    def __init__(self, model, host):
        self._host = host
        self.turns = []
        model.answer_with(self._answer)

    async def start(self, client, count):
        """Returns once every turn is held."""
        await self._host.register(client, "look", "READ", self._run_tool)
        await self._host.register(client, "save", "WRITE", self._run_tool)
        agent_id = await client.create_agent(automaticTools=["save"])
        self.turns = [HeldTurn(phase) for phase in itertools.islice(itertools.cycle(PHASES), count)]

        async def start_one(number, turn):
            sent = await client.send(f"Turn #{number}", agentId=agent_id)
            turn.session_id = sent["session"]["id"]

            async def is_held():
                if turn.gate and turn.phase == "half-done":
                    return "SUCCEEDED" in [c["state"] for c in await client.calls(turn.session_id)]
                return turn.gate

            await eventually(is_held)

        await asyncio.gather(*itertools.starmap(start_one, enumerate(self.turns)))

    def finish_writes(self):
        for turn in self.turns:
            if turn.phase == "writing":
                turn.gate.open()

    def _answer(self, request):
        number = int(re.search(r"Turn #(\d+)", str(request.messages))[1])
        turn = self.turns[number]
        turn.told, tools = request.results, PHASES[turn.phase][0]
        if tools and not request.results:
            return [Call(tool, {"turn": number}) for tool in tools]
        gate = turn.arrive("model")
        return ["Lost ", gate] if gate else ["Done."]

    async def _run_tool(self, call, request):
        turn = self.turns[call.arguments["turn"]]
        turn.ran.append(call.tool)
        if gate := turn.arrive(call.tool):
            await gate.hold()
        return "ok"
