"""Cases for subscriptions. The time of a delivery includes the mutation that causes it."""

import json
import uuid
from contextlib import asynccontextmanager
from functools import partial

from benchmarks.everything.cases import Case
from tests.access.documents import ROOTS
from tests.support import inbox
from tests.support.client import FOLLOW, Client, Stream
from tests.support.model_server import DEFAULT_ANSWER

TRANSPORTS = {"sse": "SSE", "multipart": "multipart", "ws": "a new WebSocket"}
REPLAYED_TURNS = 25
PRESENCE = """subscription($id: ID!) { presenceChanged(sessionId: $id) {
  __typename reset people { __typename memberId name here typing } } }"""
ACTIVITY = """subscription { activityChanged { __typename removedDefinitionId
  summary { __typename id definitionId } day { __typename id } run { __typename id status } } }"""
ASIDE = "subscription($input: AsideInput!) { aside(input: $input) { text finishReason } }"


def uncovered():
    """The subscriptions that no case names."""
    return sorted(ROOTS["subscription"].fields.keys() - {case.name.split()[0] for case in CASES})


class _MultipartClient(Client):
    @asynccontextmanager
    async def subscribe(self, query, /, **variables):
        body = {"query": query, "variables": variables}
        headers = self.headers | {"accept": "multipart/mixed;subscriptionSpec=1.0"}
        async with self.http.post(self.endpoint, json=body, headers=headers) as response:
            assert response.content_type == "multipart/mixed", await response.text()
            yield Stream(_Parts(response.content))


class _Parts:
    def __init__(self, content):
        self._content = content

    async def __anext__(self):
        while part := await self._content.readuntil(b"\r\n--graphql"):
            body = part.removesuffix(b"\r\n--graphql").partition(b"\r\n\r\n")[2]
            if body and (result := json.loads(body).get("payload")):
                return result
        raise StopAsyncIteration


def _client(bench, transport):
    owner = bench.owner
    if transport == "multipart":
        return _MultipartClient(owner.http, owner.url, owner.key)
    return owner.using(transport=transport)


def _open(bench, document, transport="sse", **variables):
    """It is closed after the round, so that closing is not timed."""
    subscribing = _client(bench, transport).subscribe(document, **variables)
    return bench.stack.enter_async_context(subscribing)


async def _until(stream, holds):
    while not holds(await stream.next()):
        pass


async def _new_session(bench):
    return await bench.owner.create_session(agentId=bench.ids["open_agent"], title="Timed")


async def _converse(transport, bench, session_id):
    ids = {"sessionId": session_id, "clientMessageId": uuid.uuid4().hex}
    async with _client(bench, transport).converse("Hello", **ids) as stream:
        *_, ended = await stream.rest()
    said = [each["message"]["text"] for each in stream.stored if "message" in each]
    assert (ended["turn"]["outcome"], said[-1]) == ("COMPLETED", DEFAULT_ANSWER)


async def _first_token(bench, session_id):
    conversing = bench.owner.converse("Hello", sessionId=session_id)
    stream = await bench.stack.enter_async_context(conversing)
    await _until(stream, lambda event: "Hello " in event.get("message", event).get("text", ""))


async def _follow(bench, _=None, *, transport="sse"):
    stream = await _open(bench, FOLLOW, transport, id=bench.ids["session"])
    assert (await stream.next())["session"]["id"] == bench.ids["session"]
    return stream


async def _rename(bench, stream):
    await bench.owner.update_session(bench.ids["session"], "id", title="Renamed")
    assert (await stream.until("SessionChanged"))["session"]["title"] == "Renamed"


async def _talked(bench):
    session_id = await _new_session(bench)
    for _ in range(REPLAYED_TURNS):
        await bench.owner.ask("Hello", sessionId=session_id)
    return session_id


async def _replay(bench, session_id):
    stream = await _open(bench, FOLLOW, id=session_id, after=0)
    last = await stream.until("UpToDate")
    assert stream.seqs == list(range(1, last["seq"] + 1))
    assert stream.kinds.count("TurnEnded") == REPLAYED_TURNS


async def _ask_aside(bench):
    return await _open(bench, ASIDE, input={"sessionId": bench.ids["session"], "question": "Why?"})


async def _aside_begins(bench, _):
    stream = await _ask_aside(bench)
    assert (await stream.next())["text"].startswith("Hello")
    bench.stack.push_async_callback(stream.rest)


async def _aside_whole(bench, _):
    frames = await (await _ask_aside(bench)).rest()
    assert "".join(frame["text"] for frame in frames) == DEFAULT_ANSWER
    assert frames[-1]["finishReason"] == "STOP"


async def _be_present(bench, _=None):
    stream = await _open(bench, PRESENCE, id=bench.ids["session"])
    assert (await stream.next())["reset"]
    return stream


async def _type(bench, stream):
    partner = bench.world.clients["partner"]
    typing = partial(partner.mutate, "setTyping", "SetTypingInput", "__typename")
    await typing(sessionId=bench.ids["session"])
    await _until(stream, lambda change: any(each["typing"] for each in change["people"]))
    bench.stack.push_async_callback(typing, sessionId=bench.ids["session"], typing=False)


async def _open_inbox(bench, _=None):
    stream = await _open(bench, inbox.CHANGES)
    assert (await stream.next())["inbox"]["id"] == bench.ids["inbox"]
    return stream


async def _rename_in_inbox(bench, stream):
    await bench.owner.update_session(bench.ids["session"], "id", title="Renamed")
    await _until(stream, lambda change: (change["session"] or {}).get("title") == "Renamed")


async def _watch_activity(bench, _=None):
    stream = await _open(bench, ACTIVITY)
    assert (await stream.next())["run"] is None
    return stream


async def _run(bench, stream):
    run_id = await bench.owner.run_routine(bench.ids["routine"])
    await _until(stream, lambda change: (change["run"] or {}).get("id") == run_id)


CASES = [
    *(
        case
        for transport, name in TRANSPORTS.items()
        for follow in [partial(_follow, transport=transport)]
        for case in (
            Case(f"converse whole, over {name}", partial(_converse, transport), _new_session),
            Case(f"sessionEvents opened, over {name}", follow),
            Case(f"sessionEvents delivering, over {name}", _rename, follow),
        )
    ),
    Case("converse to its first token", _first_token, _new_session),
    Case(f"sessionEvents replaying {REPLAYED_TURNS} turns", _replay, _talked),
    Case("aside to its first token", _aside_begins),
    Case("aside whole", _aside_whole),
    Case("presenceChanged opened", _be_present),
    Case("presenceChanged delivering", _type, _be_present),
    Case("inboxChanged opened", _open_inbox),
    Case("inboxChanged delivering", _rename_in_inbox, _open_inbox),
    Case("activityChanged opened", _watch_activity, grows="Reads every definition's summary"),
    Case("activityChanged delivering", _run, _watch_activity),
]
