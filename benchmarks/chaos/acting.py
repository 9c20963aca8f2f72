"""How the model and the host behave. The last "#name order" in a request says what to do."""

import asyncio
import itertools
import json
import random
import re

import jwt

from benchmarks.chaos.history import ToolRequest
from tests.support.model_server import Call, Gate, Pause

TOOLS = {"look": "READ", "save": "WRITE", "erase": "DESTRUCTIVE"}
GRANTS = {"toolGroups": ["host", "orchestration"], "automaticTools": ["save"]}
_CALLS = {"write": ("look", "save"), "erase": ("erase",)}
_MISSIONS = {"delegate": "write", "relay": "erase"}
_WORDS = {"slow": 20, "endless": 20}


class HeldWrite(Gate):
    server_url = None  # of the one that sent it


class Actors:
    def __init__(self, cluster, history, seed):
        self._cluster, self._history = cluster, history
        self._chance = random.Random(f"{seed} actors")
        self._numbers = itertools.count()
        self._held = {}

    async def start(self):
        self._cluster.model.answer_with(self._answer)
        for name, risk in TOOLS.items():
            await self._cluster.host.register(
                self._cluster.owner, name, risk, self._run_tool, timeoutSeconds=600
            )

    def hold_write(self, name):
        return self._held.setdefault(f"<{name}>", HeldWrite())

    def _answer(self, request):
        """It calls for an order only if it sees no call for it, so a second write is a fault."""
        self._cluster.model.requests.clear()
        said = "\n".join(text for role, text in request.messages if role != "assistant")
        name, order = re.findall(r"#([\w.]+) (\w+)", said)[-1]
        if occurrence := re.search(r"scheduledFor\W+([^\"]+)", said):
            name += re.sub(r"\D", "", occurrence[1])
        about = f"<{name}>"
        calls = [Call(tool, {"about": about}) for tool in _CALLS.get(order, ())]
        if order in _MISSIONS:
            mission = f"#{name}.sub {_MISSIONS[order]}, for {about}"
            calls = [Call("spawn_agent", {"mission": mission})]
        if calls and about not in json.dumps(request.body):
            return [*self._text(2), *calls]
        return self._text(_WORDS.get(order, 6)) + [Gate()] * (order == "endless")

    def _text(self, count):
        title = f"Answer {next(self._numbers)}"
        words = [f"{title}:", *(f" {self._chance.randrange(1000)}" for _ in range(count))]
        self._history.answers[title] = "".join(words)
        return [step for word in words for step in (word, Pause(self._chance.uniform(0, 0.25)))]

    async def _run_tool(self, call, request):
        about = call.arguments["about"]
        if call.tool == "save" and (held := self._held.get(about)):
            token = call.headers["authorization"].removeprefix("Bearer ")
            held.server_url = jwt.decode(token, options={"verify_signature": False})["iss"]
            await held.hold()
        await asyncio.sleep(self._chance.uniform(0, 0.6))
        return "Done."

    def note_what_was_received(self):
        cluster, history = self._cluster, self._history
        history.refusals = cluster.model.refusals
        history.received = [(each.id, json.loads(each.body)) for each in cluster.receiver.requests]
        history.tool_requests = [
            ToolRequest(call.call_id, call.tool, call.arguments["about"])
            for call in cluster.host.calls
        ]
