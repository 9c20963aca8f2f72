"""Object types and records, through the API."""

import asyncio
import random

from models.people import Role
from tests.support.client import eventually, refused
from tests.support.records import (
    DEAL,
    change,
    create_record,
    create_type,
    read_record,
    titles,
    update_record,
)
from tests.support.team import id_of
from tests.test_docs import ROOT, operations
from tests.test_query_counts import counted  # noqa: F401

ENTRY = "kind title type { key } member { name } differences { attribute old new }"
HISTORY = f"""query($recordId: ID, $memberId: ID, $after: String) {{ recordHistory(
  recordId: $recordId, memberId: $memberId, after: $after, first: 3) {{
  nodes {{ {ENTRY} }} pageInfo {{ endCursor }} }} }}"""
NODE = "query($id: ID!) { node(id: $id) { __typename } }"


async def history(client, **of):
    return (await client.query(HISTORY, **of))["nodes"]


async def upsert(client, name, values, **input):
    fields = {"type": "deal", "externalId": name, "values": values} | input
    done = await change(client, "upsertRecord", "change record { id }", **fields)
    return done["change"], done["record"]["id"]


async def failure(request):
    error = await refused(request)
    return error.code, error.field


async def test_a_record_is_written_and_remembered(server, owner):
    await create_type(owner)
    ada = await server.member("Ada", Role.MEMBER)
    first = await create_record(ada, {"Name": "Acme", "amount": "42", "stage": "open"})
    changed = await update_record(ada, first, {"amount": None, "agent": "me"}, expectedVersion=1)
    assert changed["values"] == {"name": "Acme", "stage": "Open", "agent": await id_of(ada)}
    assert (changed["version"], changed["title"], changed["owner"]) == (2, "Acme", {"name": "Ada"})
    assert await update_record(owner, first, {"stage": "OPEN"}) == changed | {"change": None}
    stale = update_record(ada, first, {"amount": 1}, expectedVersion=1)
    assert await failure(stale) == ("CONFLICT", "expectedVersion")
    await create_type(owner, "note", DEAL[:1])
    note = await create_record(owner, {"name": "Note"}, "note")
    for wrong in (
        {"name": ""},
        {"x": 1},
        {"parent": note},
        {"parent": "rec_0"},
        {"agent": "mem_0"},
    ):
        error = await failure(update_record(ada, first, wrong))
        assert error == ("VALIDATION_FAILED", f"values.{next(iter(wrong))}")

    racing = await asyncio.gather(*(upsert(ada, "x", {"name": f"N{n}"}) for n in range(4)))
    assert sorted(kind for kind, _ in racing) == ["CREATED", "UPDATED", "UPDATED", "UPDATED"]
    (second,) = {record_id for _, record_id in racing}
    by_name = '{ recordByExternalId(type: "deal", externalId: "x") { id } }'
    assert await ada.query(by_name) == {"id": second}
    for taken in (
        create_record(ada, {"name": "N"}, externalId="x"),
        update_record(ada, first, externalId="x"),
    ):
        assert await failure(taken) == ("CONFLICT", "externalId")
    good = {"type": "deal", "externalId": "y", "values": {"name": "Y", "parent": first}}
    for other, field in ((good | {"externalId": "z", "values": {}}, "values.name"), (good, "")):
        error = await refused(change(ada, "upsertRecords", "__typename", records=[good, other]))
        assert error.field.startswith(f"records.1.{field}".rstrip("."))
    batch = [good, good | {"externalId": "x"}]
    done = await change(ada, "upsertRecords", "results { change }", records=batch)
    assert done["results"] == [{"change": "CREATED"}, {"change": "UPDATED"}]

    said = [
        (await change(who, "createRecordComment", "comment { id }", recordId=first, text=text))
        for who, text in ((owner, "One"), (ada, "Two"), (ada, "Three"))
    ]
    ids = [each["comment"]["id"] for each in said]
    anothers = change(ada, "deleteRecordComment", "deletedId", commentId=ids[0])
    assert (await refused(anothers)).code == "FORBIDDEN"
    await change(ada, "deleteRecordComment", "deletedId", commentId=ids[2])
    page = "nodes { text author { name } } pageInfo { endCursor }"
    newest = (await read_record(ada, first, f"comments(first: 1) {{ {page} }}"))["comments"]
    assert newest["nodes"] == [{"text": "Two", "author": {"name": "Ada"}}]
    older = f'comments(after: "{newest["pageInfo"]["endCursor"]}") {{ nodes {{ text }} }}'
    assert (await read_record(ada, first, older))["comments"]["nodes"] == [{"text": "One"}]

    live = (await read_record(ada, first, f"history {{ nodes {{ {ENTRY} }} }}"))["history"]["nodes"]
    await change(owner, "deleteRecord", "deletedId", recordId=first)
    assert [await ada.query(NODE, id=each) for each in (first, ids[0])] == [None, None]
    deleted, updated, created = await history(ada, recordId=first)
    assert [updated, created] == live
    assert (deleted["kind"], created["kind"], updated["title"]) == ("DELETED", "CREATED", "Acme")
    assert updated["differences"] == [
        {"attribute": "amount", "old": 42, "new": None},
        {"attribute": "agent", "old": None, "new": await id_of(ada)},
    ]
    assert [e["title"] for e in await history(ada, memberId=await id_of(owner))] == ["Acme", "Note"]
    after = (await ada.query(HISTORY, recordId=second))["pageInfo"]["endCursor"]
    rest = await history(ada, recordId=second, after=after)
    assert [entry["kind"] for entry in rest] == ["UPDATED", "CREATED"]
    assert (await update_record(ada, second, {"amount": 1}))["values"]["parent"] == first


async def test_records_are_seen_and_changed_only_by_those_who_may(server, owner):
    type_id = await create_type(owner)
    ada, ben = [await server.member(name, Role.MEMBER) for name in ("Ada", "Ben")]
    viewer, guest = await server.member("Viewer", Role.VIEWER), await owner.guest()
    key = await owner.mutate(
        "createApiKey", "CreateApiKeyInput", "secret", name="k", forWorkspace=True
    )
    backend = owner.using(key=key["secret"])
    _, hidden = await upsert(ada, "x", {"name": "Secret"}, visibility="PRIVATE")
    kind, shared = await upsert(backend, "x", {"name": "Open"})
    assert (kind, (await read_record(ada, hidden))["title"]) == ("CREATED", "Secret")
    assert [(await upsert(who, "x", {}))[1] for who in (ada, ben)] == [hidden, shared]
    guests = await create_record(backend, {"name": "Order"}, ownerId=await id_of(guest))
    assert await titles(ada) == ["Order", "Open", "Secret"]
    assert await titles(guest) == await titles(ben, ownerId=await id_of(guest)) == ["Order"]
    assert await titles(ben, ownerId="it's") == []
    for who in (owner, viewer, backend):
        assert await titles(who) == ["Order", "Open"]
        assert await titles(who, search="secret") == []
    assert await history(owner, memberId=await id_of(ada)) == []

    async def attempts(who, record_id):
        errors = [
            await refused(update_record(who, record_id, {"amount": 1})),
            await refused(change(who, "deleteRecord", "deletedId", recordId=record_id)),
            await refused(
                change(who, "createRecordComment", "__typename", recordId=record_id, text="a")
            ),
            await refused(create_record(who, {"name": "N", "parent": record_id})),
        ]
        return [(each.code, each.message) for each in errors]

    assert await attempts(owner, hidden) == await attempts(owner, "rec_0")
    assert [await read_record(owner, hidden), await guest.query(NODE, id=shared)] == [None, None]
    for who in (viewer, guest):
        assert {code for code, _ in await attempts(who, guests)} == {"FORBIDDEN"}
        assert (await refused(history(who, recordId=guests))).code == "FORBIDDEN"
    for request, code in (
        (create_type(ada, "other"), "FORBIDDEN"),
        (change(ada, "updateObjectType", "__typename", type="deal", name="D"), "FORBIDDEN"),
        (change(ada, "deleteObjectType", "deletedId", type="deal"), "FORBIDDEN"),
        (update_record(ben, guests, ownerId=await id_of(ben)), "FORBIDDEN"),
        (update_record(owner, guests, visibility="PRIVATE"), "VALIDATION_FAILED"),
        (update_record(owner, guests, ownerId="mem_0"), "VALIDATION_FAILED"),
        (create_record(backend, {"name": "N"}, visibility="PRIVATE"), "PERSON_REQUIRED"),
        (update_record(ada, hidden, visibility="WORKSPACE"), "CONFLICT"),
    ):
        assert (await refused(request)).code == code
    await update_record(ada, hidden, visibility="WORKSPACE", externalId=None)
    assert len(await history(ben, recordId=hidden)) == 2
    await update_record(ada, hidden, visibility="PRIVATE")
    assert await history(ben, recordId=hidden) == []

    await server.sql(
        'INSERT INTO workspaces SELECT (json_populate_record(w, \'{"id": "wsp_2", '
        '"is_home": false}\')).* FROM workspaces w'
    )
    for table in ("object_types", "records", "record_changes"):
        await server.sql(f"UPDATE {table} SET workspace_id = 'wsp_2'")
    assert [await owner.query(NODE, id=each) for each in (type_id, shared)] == [None, None]
    assert await titles(owner) == await owner.query("{ objectTypes { id } }") == []
    assert await history(owner, recordId=shared) == []
    assert (await attempts(owner, shared))[:3] == (await attempts(owner, "rec_0"))[:3]


async def test_a_change_of_type_loses_nothing_silently(owner):
    await create_type(owner)
    won = await create_record(owner, {"name": "A", "stage": "Won", "amount": 5, "tags": "big"})
    await create_record(owner, {"name": "B", "stage": "Open"})

    def reshape(attributes, **input):
        fields = {"type": "deal", "attributes": attributes} | input
        return change(owner, "updateObjectType", "objectType { version }", **fields)

    def edited(key, **changes):
        return [each | changes if each["key"] == key else each for each in DEAL]

    for attributes in (
        [each for each in DEAL if each["key"] != "amount"],
        edited("amount", type="TEXT"),
        edited("stage", choices=["Open"]),
        edited("tags", choices=["new"]),
        edited("name", type="CHOICE", choices=["A"]),
    ):
        assert await failure(reshape(attributes)) == ("CONFLICT", "attributes")
    needed = reshape(edited("amount", required=True))
    assert await failure(needed) == ("VALIDATION_FAILED", "attributes.1.required")
    assert await reshape(DEAL) == {"objectType": {"version": 1}}
    await reshape(edited("stage", choices=["Won", "Open"], required=True), titleAttribute="stage")
    assert await titles(owner) == ["Open", "Won"]
    assert await failure(reshape(DEAL, expectedVersion=1)) == ("CONFLICT", "expectedVersion")

    fewer = [each for each in edited("stage", choices=["Open"]) if each["key"] != "amount"]
    await reshape(fewer, discardValues=["stage", "amount"])
    assert (await read_record(owner, won))["values"] == {"name": "A", "tags": ["big"]}
    cleared = [entry["differences"] for entry in await history(owner, recordId=won)][1]
    assert cleared == [{"attribute": "amount", "old": 5, "new": None}]
    await reshape(DEAL)
    assert await titles(owner, ("stage", "IS_NOT_SET"), ("tags", "CONTAINS", "big")) == [""]
    assert (
        await titles(owner, ("amount", "LESS_THAN", 9)) == await titles(owner, search="won") == []
    )

    await create_type(owner, "note", [DEAL[0], DEAL[7]])
    assert await failure(create_type(owner, "NOTE", DEAL[:1])) == ("CONFLICT", "key")
    pointed_to = change(owner, "deleteObjectType", "deletedId", type="deal", deleteRecords=True)
    assert "`note.parent`" in (await refused(pointed_to)).message
    await change(owner, "deleteObjectType", "deletedId", type="note")
    in_use = change(owner, "deleteObjectType", "deletedId", type="deal")
    assert await failure(in_use) == ("CONFLICT", "deleteRecords")
    await change(owner, "deleteObjectType", "deletedId", type="deal", deleteRecords=True)
    assert await titles(owner) == []


async def test_contains_finds_the_same_in_texts_that_are_indexed_and_those_too_long(owner):
    keys = ["name", "a", "b", "c"]
    await create_type(owner, attributes=[{"key": key, "type": "TEXT"} for key in keys])
    chance = random.Random(3)

    def text(length):
        return "".join(chance.choices("abABéÉяЯ東 '\\#_%/:&\n", k=length))

    rows = [
        {"name": f"n{n}"} | {key: f"<{text(size)}>" for key in keys[1:]}
        for n, size in enumerate([1, 2, 9, 40, 99, 118, 119, 500])
    ]
    rows.append({"name": "dated", "a": "2027-01-31 Due", "b": "rec_Ab", "c": "x"})
    batch = [{"type": "deal", "externalId": row["name"], "values": row} for row in rows]
    await change(owner, "upsertRecords", "__typename", records=batch)
    for row in rows:
        for key, size in zip(keys[1:] * 2, chance.sample([1, 2, 3, 4, 7, 30], 6), strict=True):
            start = chance.randrange(len(row[key]))
            part = row[key][start : start + size].swapcase()
            kept = [each["name"] for each in rows[::-1] if part.lower() in each[key].lower()]
            assert await titles(owner, (key, "CONTAINS", part)) == kept, (key, part)


async def test_filters_and_searches_agree_with_reading_every_record(server, owner):
    await create_type(owner)
    await server.sql("ALTER SEQUENCE record_numbers INCREMENT 1500")  # across several blocks
    chance = random.Random(8)
    options = {
        "amount": [-1.5, 0, 2, 10],
        "stage": ["Open", "Won"],
        "tags": [["big"], ["big", "new"]],
        "due": ["1969-12-31", "2027-01-31"],
        "seen": ["2027-01-31T09:30:00.000Z", "2027-01-31T09:30:00.001Z"],
        "signed": [True, False],
    }
    rows = [
        {"name": f"{chance.choice(['Émile Zola', 'a.b [x]', '東京都'])} n{n}"}
        | {key: chance.choice(values) for key, values in options.items() if chance.random() < 0.8}
        for n in range(30)
    ]
    batch = [{"type": "deal", "externalId": f"e{n}", "values": v} for n, v in enumerate(rows)]
    await change(owner, "upsertRecords", "__typename", records=batch)
    rows.reverse()
    tests = {
        "EQUALS": lambda have, value: have == value,
        "NOT_EQUALS": lambda have, value: have != value,
        "IN": lambda have, value: have in value,
        "IS_SET": lambda have, _: have is not None,
        "IS_NOT_SET": lambda have, _: have is None,
        "GREATER_THAN": lambda have, value: have is not None and have > value,
        "LESS_THAN": lambda have, value: have is not None and have < value,
        "CONTAINS": lambda have, value: (
            value in (have.lower() if type(have) is str else have or ())
        ),
    }
    rules = [("tags", "CONTAINS", "new"), *(("name", "CONTAINS", p) for p in ("émi", ".b [", "^"))]
    for key in sorted(options.keys() - {"tags"}):
        usable = [*tests][:7] if key in ("amount", "due", "seen") else [*tests][:5]
        values = options[key]
        rules += [(key, o, values[:2] if o == "IN" else chance.choice(values)) for o in usable]
    for some in [[rule] for rule in rules] + [chance.sample(rules, 3) for _ in range(30)]:
        match, combine = chance.choice([("AND", all), ("OR", any)])
        kept = [r["name"] for r in rows if combine(tests[o](r.get(k), v) for k, o, v in some)]
        assert await titles(owner, *some, match=match, first=12) == kept, (match, some)

    zola = [row["name"] for row in rows if "Zola" in row["name"]]
    for typed in ("zola EMILE", "emi", '"emile zola"', "-x -東京"):
        assert await titles(owner, search=typed, first=4) == zola
    assert await titles(owner, search='"zola emile"') == await titles(owner, search="'#") == []
    assert await titles(owner, search="e29") == [rows[0]["name"]]
    either = [("amount", "GREATER_THAN", 0), ("stage", "EQUALS", "won")]
    both = [name for name in await titles(owner, *either, match="OR") if name in zola]
    assert await titles(owner, *either, match="OR", search="zola") == both
    for rule, part in (
        (("x", "IS_SET"), "attribute"),
        (("name", "LESS_THAN", 1), "operator"),
        (("stage", "EQUALS", "x"), "value"),
        (("stage", "IN", "Won"), "value"),
    ):
        assert (await refused(titles(owner, rule))).field == f"filter.rules.0.{part}"
    assert (await refused(titles(owner, after="x"))).field == "after"


async def test_the_manual_works_and_a_list_takes_no_query_per_record(owner, counted):  # noqa: F811
    make, find, look_back = operations(ROOT / "docs" / "records.md")
    made = (await owner.raw(make))["data"]["upsertRecord"]["record"]
    assert [node["id"] for node in (await owner.query(find))["nodes"]] == [made["id"]]
    assert len((await owner.raw(look_back, id=made["id"]))["data"]["recordHistory"]["nodes"]) == 1
    document = """{ records(first: 9) { nodes { type { key } owner { name }
      comments(first: 9) { nodes { author { name } definition { name } } }
      history(first: 9) { nodes { runId member { name } } } } } }"""
    for _ in range(8):
        record_id = await create_record(owner, {"name": "N"})
        await change(owner, "createRecordComment", "__typename", recordId=record_id, text="Hm")
    nodes, count = await counted(owner, document)
    assert len(nodes) == 9
    assert count <= 7  # one for each field that loads; those of members may share one


async def test_what_only_a_removed_member_could_see_goes_with_them(server, owner):
    ada = await server.member("Ada", Role.MEMBER)
    await create_type(owner)
    for client, name in ((ada, "Hers"), (owner, "His")):
        for visibility in ("PRIVATE", "WORKSPACE"):
            title = f"{name} {visibility.lower()}"
            await create_record(client, {"name": title}, visibility=visibility)
            await change(client, "createDocument", "__typename", title=title, visibility=visibility)
    await owner.mutate("removeMember", "MemberIdInput", "__typename", memberId=await id_of(ada))

    async def only_those_are_left():
        tables = ("records", "record_changes", "documents")
        left = [await server.sql(f"SELECT title FROM {each} ORDER BY 1") for each in tables]
        return left == [[("Hers workspace",), ("His private",), ("His workspace",)]] * 3

    await eventually(only_those_are_left)
