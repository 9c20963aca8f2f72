"""A model that plays a parent and its sub-agents at once."""

from collections import defaultdict

from tests.support.client import eventually
from tests.support.model_server import Call

GROUPS = ["orchestration", "host"]


def delegate(mission, **arguments):
    return Call("spawn_agent", {"mission": mission, **arguments})


class Cast:
    """Answers by who asks: a sub-agent is known by its mission, and any other is "parent"."""

    def __init__(self, model, **answers):
        self.answers = {name: list(each) for name, each in answers.items()}
        self.requests = defaultdict(list)
        model.answer_with(self._answer)

    def _answer(self, request):
        briefs = [text for _, text in request.messages if "You are a sub-agent" in text]
        name = briefs[0].rpartition("\n\n")[2] if briefs else "parent"
        self.requests[name].append(request)
        waiting = self.answers.get(name)
        return waiting.pop(0) if waiting else [f"{name} is done"]


async def children(client, session_id, selection="id title phase", **filter):
    query = f"query($f: SessionFilter) {{ sessions(filter: $f) {{ nodes {{ {selection} }} }} }}"
    found = await client.query(query, f=filter or {"parentId": session_id})
    return sorted(found["nodes"], key=lambda row: row["id"])


async def idle(client, session_id):
    async def reached():
        session = await client.at_rest(session_id)
        return session["phase"] == "IDLE" and session

    return await eventually(reached)
