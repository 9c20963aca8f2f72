"""Selections that are read directly give what stock graphql-core gives."""

import asyncio
import json
import math
import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache
from inspect import isawaitable

import pytest
import strawberry
from graphql import (
    execute,
    get_named_type,
    is_abstract_type,
    is_leaf_type,
    is_required_argument,
    parse,
)
from strawberry.permission import BasePermission
from structlog.testing import capture_logs

from app import build_schema
from schema.context import RequestContext
from schema.events import EVENT_TYPES, present
from server.errors import format_error
from server.operations import Operations
from server.requests import read_request
from server.selections import LONG_LIST
from services import events
from services.authentication import Authenticator
from services.monitoring.monitor import Monitor
from tests.support.client import eventually
from tests.support.model_server import Call, Gate, Refuse, Think
from tests.test_browser_tools import use_every_kind_of_tool

SCHEMA = build_schema()._schema
AT_REST = """SELECT WHERE NOT EXISTS (
  SELECT FROM runs WHERE ended_at IS NULL
  UNION ALL SELECT FROM turns WHERE outcome IS NULL
  UNION ALL SELECT FROM pgqueuer WHERE execute_after <= now())"""
SWITCHES = [{"a": a, "b": b} for a in (True, False) for b in (True, False)]
DIRECTIVES = ["", "", "", "@skip(if: $a)", "@include(if: $b)", "@skip(if: $b) @include(if: $a)"]
USES_BOTH = "__typename @skip(if: $a) @include(if: $b)"
parsed = lru_cache(maxsize=1)(parse)  # each document is executed many times in a row


def clashing_names():
    """Of fields that two members of a union or an interface have with different types."""
    for abstract in filter(is_abstract_type, SCHEMA.type_map.values()):
        types = {}
        for member in SCHEMA.get_possible_types(abstract):
            for name, field in member.fields.items():
                if types.setdefault(name, str(field.type)) != str(field.type):
                    yield name


CLASHING = set(clashing_names())


class Writer:
    """Random valid selections. An alias names its type and field, so that any two can merge."""

    def __init__(self, seed):
        self._random = random.Random(seed)
        self._fragments = []

    def document(self, operation):
        fragments = [f"fragment {name} on {kind} {body}" for name, kind, body in self._fragments]
        return " ".join([operation, *fragments])

    def selection(self, kind, depth):
        parts = [self._part(kind, depth) for _ in range(self._random.randint(1, 4))]
        return f"{{ {' '.join(parts)} }}"

    def _part(self, kind, depth):
        choose, directive = self._random.choice, self._random.choice(DIRECTIVES)
        if depth and self._random.random() < (0.7 if is_abstract_type(kind) else 0.25):
            if is_abstract_type(kind):
                kind = choose(SCHEMA.get_possible_types(kind))
            known = [name for name, on, _ in self._fragments if on is kind]
            if known and choose([True, False]):
                return f"...{choose(known)} {directive}"
            body = self.selection(kind, depth - 1)
            if choose([True, False]):
                return f"... on {kind} {directive} {body}"
            self._fragments.append((f"F{len(self._fragments)}", kind, body))
            return f"...{self._fragments[-1][0]} {directive}"
        fields = {
            name: get_named_type(field.type)
            for name, field in getattr(kind, "fields", {}).items()
            if not any(map(is_required_argument, field.args.values()))
            and (depth or is_leaf_type(get_named_type(field.type)))
        }
        name = choose([*fields, "__typename"])
        alias = (
            f"{kind}_{name}: "
            if name in CLASHING or (name != "id" and choose([True, False]))
            else ""
        )
        if name == "__typename" or is_leaf_type(fields[name]):
            return f"{alias}{name} {directive}"
        copies = [self.selection(fields[name], depth - 1) for _ in range(choose([1, 1, 2]))]
        return " ".join(f"{alias}{name} {directive} {body}" for body in copies)


@dataclass
class Comparison:
    operations: Operations
    context: RequestContext
    schema: object = SCHEMA

    async def prepare(self, query, variables):
        request = read_request({"query": query, "variables": variables}, 0)
        return await self.operations.prepare(request, self.context)

    async def stock(self, query, variables, root=None):
        result = execute(self.schema, parsed(query), root, self.context, variables)
        result = await result if isawaitable(result) else result
        errors = {"errors": list(map(format_error, result.errors))} if result.errors else {}
        return json.dumps({"data": result.data} | errors)

    async def check_query(self, query, variables):
        ours = await (await self.prepare(query, variables)).result()
        assert in_order(ours) == await self.stock(query, variables), query

    async def check_events(self, query, variables, batch):
        ours = [
            body
            async for frames in (await self.prepare(query, variables)).frames(lambda _: False)
            for body, _ in frames
        ]
        assert list(map(in_order, ours)) == [
            await self.stock(query, variables, event) for event in batch
        ], query


def in_order(body):
    """As text, so that the order of fields is compared too."""
    return json.dumps(json.loads(body))


@pytest.fixture
async def compare(server, owner, monkeypatch):
    # Each new field reshuffles the random documents, and any of them may come out this large.
    monkeypatch.setattr("server.limits.MAX_ALIASES", 10_000)
    monkeypatch.setattr("server.limits.MAX_COST", 10**12)
    caller = await Authenticator(server.app.ctx).authenticate(owner.headers["authorization"])
    return Comparison(Operations(SCHEMA, Monitor()), RequestContext(server.app.ctx, caller))


@pytest.fixture
async def every_event(server, owner, model, compare, monkeypatch):
    """The events of two eventful turns, which `sessionEvents` then gives to each subscriber."""
    gate = Gate()
    model.script(Refuse(503), [Think("Hm."), "One ", gate, "twö"])
    routine_id = await owner.create_routine(model="offline:demo")
    agent_id = await owner.create_agent(
        starters=["Hi"],
        toolGroups=["host", f"routine:{routine_id}"],
        automaticTools=[f"run_{routine_id}"],
    )
    session_id = await owner.create_session(agentId=agent_id, metadata={"z": [1.5, None], "a": {}})
    stream = await events.session_events(
        compare.context.services, compare.context.caller, session_id, 0
    )
    seen = []

    async def read_until(typename):
        while not any(type(event).__name__ == typename for event in present(seen)):
            seen.extend(await anext(stream))

    await read_until("UpToDate")
    await owner.send("Hi", sessionId=session_id, context=[{"key": "page", "value": "home"}])
    await read_until("TextDelta")
    await owner.send("Never mind", sessionId=session_id, clientMessageId="withdrawn")
    await owner.stop(session_id, clientMessageId="withdrawn")
    gate.open()
    await read_until("TurnEnded")
    first_turn = len(seen)
    await use_every_kind_of_tool(owner, sessionId=session_id)
    await read_until("PlanChanged")
    model.script([Call(f"run_{routine_id}", {})])
    await owner.ask("Launch", sessionId=session_id, model="openai:other")
    await read_until("RunLaunched")
    await owner.update_session(session_id, workMode="ARCHITECT")
    deal = {"key": "deal", "attributes": [{"key": "name", "type": "TEXT"}]}
    model.script([Call("change_draft", {"types": [deal]})])
    await owner.ask("Draft", sessionId=session_id, model="openai:other")
    await read_until("SchemaDraftChanged")
    items = [{"key": "TOKEN", "scope": "workspace"}]
    model.script([Call("request_setup", {"reason": "To deploy", "items": items})])
    await owner.ask("Ask", sessionId=session_id, model="openai:other")
    await read_until("SetupRequestChanged")
    await owner.mutate("compactSession", "SessionIdInput", "session { id }", sessionId=session_id)
    await read_until("CompactionFinished")
    # The second turn is long, so one event of each type stands for it.
    seen[first_turn:] = {type(*present([item])): item for item in seen[first_turn:]}.values()
    await stream.aclose()
    await eventually(lambda: server.sql(AT_REST))  # each query is asked twice, and must agree

    async def replay():
        yield seen

    async def session_events(*_):
        return replay()

    monkeypatch.setattr(events, "session_events", session_events)
    return present(seen)


def subscription(selection, variables="$a: Boolean!, $b: Boolean!"):
    return f'subscription({variables}) {{ event: sessionEvents(sessionId: "x") {selection} }}'


async def test_random_queries(compare, every_event):
    session_id, message = every_event[0].session_id, every_event[1].message
    for seed in range(60):
        writer = Writer(seed)
        roots = [
            ("...", "Query"),
            (f'one: session(id: "{session_id}")', "Session"),
            (f'two: node(id: "{message.id}")', "Node"),
        ]
        selections = [f"{root} {writer.selection(SCHEMA.type_map[on], 3)}" for root, on in roots]
        operation = f"query($a: Boolean!, $b: Boolean!) {{ {USES_BOTH} {' '.join(selections)} }}"
        for variables in SWITCHES:
            await compare.check_query(writer.document(operation), variables)


async def test_random_selections_of_every_event(compare, every_event):
    assert {type(event) for event in every_event} == set(EVENT_TYPES)
    for seed in range(15):
        writer = Writer(seed)
        kinds = SCHEMA.get_possible_types(SCHEMA.type_map["SessionEvent"])
        parts = [f"... on {kind} {writer.selection(kind, 2)}" for kind in kinds]
        query = writer.document(subscription(f"{{ {USES_BOTH} {' '.join(parts)} }}"))
        for variables in SWITCHES:
            await compare.check_events(query, variables, every_event)


async def test_a_null_for_skip_is_reported_where_graphql_core_reports_it(compare, every_event):
    session = "{ lastTurn { usage { costUsd @skip(if: $a) } } }"
    await compare.check_query(
        f"query($a: Boolean = true) {{ sessions {{ nodes {session} }} }}", {"a": None}
    )
    query = subscription(
        "{ seq ... on TurnEnded { session { id @skip(if: $a) } } }", "$a: Boolean = true"
    )
    await compare.check_events(query, {"a": None}, every_event)


async def test_only_plain_selections_are_rendered_once_for_all(compare, every_event):
    query = subscription(
        f"{{ {USES_BOTH} ... on MessageStored {{ message {{ author {{ id }} }} }} }}"
    )
    # Together, and so before the document is known.
    operations = await asyncio.gather(*(compare.prepare(query, SWITCHES[0]) for _ in range(3)))
    for operation in operations:
        assert [len(frames) async for frames in operation.frames(lambda _: False)] == [
            len(every_event)
        ]
    for event in every_event:
        assert len(event.rendered) == (0 if type(event).__name__ == "MessageStored" else 1)


async def test_subscribers_with_different_switches_get_their_own_bytes(subscriber):
    session_id = await subscriber.create_session()
    query = """subscription($id: ID!, $titled: Boolean!) { sessionEvents(sessionId: $id) {
      __typename ... on SessionChanged { session { id title @include(if: $titled) } } } }"""
    async with (
        subscriber.subscribe(query, id=session_id, titled=True) as titled,
        subscriber.subscribe(query, id=session_id, titled=False) as untitled,
    ):
        for stream in (titled, untitled):
            await stream.until("UpToDate")
        await subscriber.update_session(session_id, title="Renamed")
        assert (await titled.next())["session"] == {"id": session_id, "title": "Renamed"}
        assert (await untitled.next())["session"] == {"id": session_id}


class Nobody(BasePermission):
    def has_permission(self, *_, **__):
        return False


@strawberry.type
class Awkward:
    missing: str
    holes: list[str]
    huge: int
    guarded: str = strawberry.field(permission_classes=[Nobody])

    @strawberry.field
    def broken(self) -> str | None:
        raise RuntimeError


@strawberry.type
class Cells:
    text: str | None
    texts: list[str]
    number: int | None
    flag: int
    share: float | None
    at: datetime
    missing: str
    huge: int
    endless: float


NOON = datetime(2027, 1, 1, 12, tzinfo=UTC)
CELLS = [
    Cells(
        text=["é" * 100, None][n],
        texts=["x" * 100] * n,
        number=[None, -5][n],
        flag=[1, True][n],
        share=[None, 0.1][n],
        at=NOON.astimezone(timezone(timedelta(hours=n))),
        missing=["a", None][n],
        huge=[1, 2**40][n],
        endless=[1.5, math.inf][n],
    )
    for n in (0, 1)
] * LONG_LIST


@strawberry.type
class AwkwardQuery:
    @strawberry.field
    def items(self) -> list[Awkward | None]:
        return [Awkward(missing=None, holes=["a", None], huge=2**40, guarded="secret")]

    @strawberry.field
    async def cells(self) -> list[Cells]:  # not plain, or it would never become a table
        return CELLS


@pytest.mark.parametrize("field", ["missing", "holes", "huge", "guarded", "broken"])
async def test_a_field_that_fails_does_so_as_in_graphql_core(field, monkeypatch):
    monkeypatch.setattr("server.errors.new_id", str)
    schema, query = strawberry.Schema(AwkwardQuery)._schema, f"{{ items {{ {field} }} }}"
    compare = Comparison(Operations(schema, Monitor()), None, schema)
    with capture_logs():
        assert "errors" in await compare.stock(query, {})
        await compare.check_query(query, {})


@pytest.mark.parametrize("field", ["__typename", "missing", "huge", "endless"])
async def test_a_long_list_is_rendered_as_in_graphql_core(field, monkeypatch):
    monkeypatch.setattr("server.errors.new_id", str)
    schema = strawberry.Schema(AwkwardQuery)._schema
    query = f"{{ cells {{ f1: text f0: number ... {{ texts flag }} class: share at {field} }} }}"
    compare = Comparison(Operations(schema, Monitor()), None, schema)
    with capture_logs():
        assert ("errors" in await compare.stock(query, {})) == (field != "__typename")
        await compare.check_query(query, {})


@pytest.mark.parametrize(
    ("limit", "selection", "size"),
    [
        ("MAX_ANSWER_CHARACTERS", "a: text b: text", 204 * LONG_LIST + len("cells")),
        ("MAX_ANSWER_CHARACTERS", "texts __typename", 140 * LONG_LIST + len("cells")),
        ("MAX_ANSWER_VALUES", "number texts", 7 * LONG_LIST + 2),
    ],
)
async def test_a_long_list_counts_towards_the_size_of_an_answer(
    limit, selection, size, monkeypatch
):
    compare = Comparison(Operations(strawberry.Schema(AwkwardQuery)._schema, Monitor()), None)
    for allowed in (size, size - 1):
        monkeypatch.setattr(f"server.operations.{limit}", allowed)
        body = await (await compare.prepare(f"{{ cells {{ {selection} }} }}", {})).result()
        assert (b"LIMIT_EXCEEDED" in body) == (allowed < size)
