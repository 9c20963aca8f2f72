"""A send starts from a remembered session, and reads its first step ahead. Neither may show."""

import pytest

from services.recent import RecentSessions
from services.turns.setup import Setups
from tests.support.client import refused
from tests.support.sharing import person, set_visibility
from tests.test_memory import make_records, write


@pytest.fixture
def taken(monkeypatch):
    """What each short cut has given. They give nothing while `off` is set."""
    taken = {"sessions": [], "setups": [], "off": False}
    take, read_ahead = RecentSessions.take, Setups.read_ahead

    def take_if_on(recent, session_id):
        if not taken["off"] and (session := take(recent, session_id)):
            taken["sessions"].append(session)
            return session
        return None

    async def read_if_on(setups, edit):
        if not taken["off"] and (setup := await read_ahead(setups, edit)):
            taken["setups"].append(setup)
            return setup
        return None

    monkeypatch.setattr(RecentSessions, "take", take_if_on)
    monkeypatch.setattr(Setups, "read_ahead", read_if_on)
    return taken


@pytest.mark.parametrize(("agent", "read_ahead"), [({}, 4), ({"historyWindow": 1}, 0)])
async def test_the_model_is_sent_the_same_without_them(owner, model, taken, agent, read_ahead):
    record_id, *_ = await make_records(owner)
    await write(owner, record_id, "Pays late")
    member_id = (await owner.query("{ viewer { member { id } } }"))["member"]["id"]
    await write(owner, member_id, "Likes tea")
    agent_id = await owner.create_agent(toolGroups=["memory"], **agent)

    async def converse():
        session_id = await owner.create_session(agentId=agent_id)
        await owner.ask('Grüße, "[]" \\ 🙂', sessionId=session_id)
        await owner.ask("Here", sessionId=session_id, context=[{"key": "page", "value": "/"}])
        await owner.ask("This one", sessionId=session_id, openRecordId=record_id)
        await owner.ask(f"And {record_id}?", sessionId=session_id)
        steps = [each for each in model.requests if each.tools]  # judging a subject takes none
        return [(each.messages, each.tools) for each in steps[-4:]]

    quick = await converse()
    assert (len(taken["sessions"]), len(taken["setups"])) == (4, read_ahead)
    taken["off"] = True
    assert quick == await converse()
    assert "Pays late" in str(quick[-1]) and "Likes tea" in str(quick[0])


@pytest.mark.parametrize("change", ["pause", "hide"])
async def test_a_remembered_session_is_refused_like_any_other(server, owner, model, taken, change):
    ada, agent_id = await person(server, "Ada"), await owner.create_agent()
    session_id = (await ada.ask("Hi", agentId=agent_id))["sessionId"]
    if change == "pause":
        await owner.update_agent(agent_id, status="INACTIVE")
    else:
        await set_visibility(owner, agent_id, "PRIVATE")
    first, second = [await refused(ada.send("More", sessionId=session_id)) for _ in range(2)]
    assert len(taken["sessions"]) == 1
    assert (first.code, str(first)) == (second.code, str(second))
    assert len(await ada.transcript(session_id)) == 2 and len(model.requests) == 1


async def test_a_session_that_changed_unheard_is_read_again(server, owner, model, taken):
    session_id = (await owner.ask("Hi"))["sessionId"]
    await server.sql("UPDATE sessions SET title = 'Renamed', revision = revision + 1")
    await owner.ask("More", sessionId=session_id)
    assert len(taken["sessions"]) == 1 and len(model.requests) == 2
    assert (await owner.session(session_id, "title"))["title"] == "Renamed"
    assert (await owner.transcript(session_id))[::2] == ["Hi", "More"]
