"""Lists that are too long to walk give the same pages as a filter in Python."""

import json
import random
from urllib.parse import urlsplit

from models.people import Role
from tests.support.backups import antiphon
from tests.support.client import eventually
from tests.support.identity import backend_of
from tests.support.servers import SECRET_KEY, serving
from tests.support.stores import sql

SESSIONS = """query($filter: SessionFilter, $order: SessionOrder, $after: String) {
  sessions(filter: $filter, orderBy: $order, first: 100, after: $after) {
    nodes { id } pageInfo { hasNextPage endCursor } } }"""
MEMBERS = """query($filter: MemberFilter, $after: String) {
  members(filter: $filter, first: 100, after: $after) {
    nodes { id } pageInfo { hasNextPage endCursor } } }"""
LONG = {"ticket": 7, "notes": "x" * 1000}


async def every_page(client, query, **variables):
    ids, after = [], None
    while True:
        page = await client.query(query, after=after, **variables)
        ids += [node["id"] for node in page["nodes"]]
        if not page["pageInfo"]["hasNextPage"]:
            return ids
        after = page["pageInfo"]["endCursor"]


async def copy(server, table, where, changes):
    await server.sql(
        f"INSERT INTO {table} SELECT made.* FROM {table} t, json_array_elements($1::text::json) c, "
        f"json_populate_record(t, c) made WHERE t.{where}",
        json.dumps(changes),
    )


async def add_sessions(server, rows, people):
    original = await server.owner.create_session()
    await copy(server, "sessions", f"id = '{original}'", rows)
    taking_part = [
        {"session_id": row["id"], "member_id": each, "last_activity_at": row["last_activity_at"]}
        for row in rows
        for each in (people if row["invited_count"] else {row["owner_id"]})
    ]
    await copy(server, "participants", f"session_id = '{original}'", taking_part)
    await server.owner.delete_session(original)


async def test_sessions_by_common_and_rare_values(server, owner):
    pick = random.Random(1)
    await server.member("Other", Role.MEMBER)
    (me,), (them,) = await server.sql("SELECT id FROM members ORDER BY role DESC")
    agent = await owner.create_agent()

    def mostly(usual, *rare):
        return pick.choice(rare) if pick.random() < 0.05 else usual

    rows = [
        {
            "id": f"ses_{n:05}",
            "owner_id": mostly(me, them),
            "invited_count": pick.choice([0, 0, 1]),
            "last_activity_at": f"{pick.randrange(2000, 2020)}-01-01T00:00:00Z",
            "archived_at": mostly(None, "2020-01-01T00:00:00Z"),
            "work_mode": mostly("EXECUTE", "ARCHITECT"),
            "phase": mostly("IDLE", "PARKED"),
            "last_outcome": mostly("COMPLETED", "FAILED", None),
            "definition_id": mostly(None, agent),
            "client_metadata": mostly({"app": "web"}, None, {"ticket": 7}, LONG, ["web"], True),
        }
        for n in range(800)
    ]
    await add_sessions(server, rows, {me, them})

    mine = [row for row in rows if row["owner_id"] == me or row["invited_count"]]
    for filter, column, values in [
        ({}, "work_mode", ["EXECUTE", "ARCHITECT"]),
        ({"archived": True}, "work_mode", ["EXECUTE", "ARCHITECT"]),
        ({"workMode": "ARCHITECT"}, "work_mode", ["ARCHITECT"]),
        ({"phase": "PARKED"}, "phase", ["PARKED"]),
        ({"outcome": "FAILED"}, "last_outcome", ["FAILED"]),
        ({"agentId": agent}, "definition_id", [agent]),
        ({"metadata": {"ticket": 7.0}}, "client_metadata", [{"ticket": 7}, LONG]),
        ({"metadata": LONG}, "client_metadata", [LONG]),
        ({"metadata": "web"}, "client_metadata", [["web"]]),
        ({"metadata": {"app": "web"}, "archived": True}, "client_metadata", [{"app": "web"}]),
    ]:
        archived = filter.get("archived", False)
        passing = [r for r in mine if r[column] in values and bool(r["archived_at"]) == archived]
        for order, key in (("CREATED", "id"), ("LAST_ACTIVITY", "last_activity_at")):
            expected = sorted(((row[key], row["id"]) for row in passing), reverse=True)
            found = await every_page(owner, SESSIONS, filter=filter, order=order)
            assert found == [id for _, id in expected] != [], (filter, order)
    assert await every_page(owner, SESSIONS, filter={"outcome": "CANCELLED"}) == []


async def test_sessions_by_a_search_before_and_after_their_titles_are_indexed(server, owner):
    pick = random.Random(3)
    await server.member("Quentin", Role.MEMBER)
    (me,), (them,) = await server.sql("SELECT id FROM members ORDER BY role DESC")
    agent = await owner.create_agent(name="Zookeeper")
    rows = [
        {
            "id": f"ses_{n:05}",
            "owner_id": pick.choices([me, them], [19, 1])[0],
            "invited_count": pick.choices([0, 1], [9, 1])[0],
            "last_activity_at": "2020-01-01T00:00:00Z",
            "definition_id": pick.choices([None, agent], [49, 1])[0],
            "title": pick.choices([f"Plan X{pick.randrange(200):03}", None], [9, 1])[0],
        }
        for n in range(800)
    ]
    await add_sessions(server, rows, {me, them})
    mine = [row for row in reversed(rows) if row["owner_id"] == me or row["invited_count"]]

    def said_of(row):
        names = [row["definition_id"] and "Zookeeper", row["invited_count"] and "Quentin"]
        return "|".join(filter(None, [row["title"], *names])).lower()

    async def compare(*searches):
        for search in searches:
            expected = [row["id"] for row in mine if search.lower() in said_of(row)]
            found = await every_page(owner, SESSIONS, filter={"search": search}, order="CREATED")
            assert found == expected, search

    searches = ("n x01", "PLAN", "x1", "x199", "zookee", "uentin", "nowhere")
    await compare(*searches)
    await eventually(
        lambda: server.sql(
            "SELECT 1 WHERE NOT EXISTS "
            "(SELECT FROM session_titles WHERE audience = $1 AND NOT is_indexed)",
            me,
        )
    )
    await compare(*searches)

    # The oldest, which no walk meets before it turns to the index.
    renamed, shared = [r for r in mine if r["title"] and not r["invited_count"]][-2:]
    was, renamed["title"] = renamed["title"], "Elsewhere"
    await owner.update_session(renamed["id"], title="Elsewhere")
    await compare(was, "elsewhere")
    guest = await server.member("Late", Role.MEMBER)
    ((late,),) = await server.sql("SELECT id FROM members WHERE name = 'Late'")
    invitation = {"sessionId": shared["id"], "memberId": late, "role": "VIEW"}
    await owner.mutate("addParticipant", "AddParticipantInput", "session { id }", **invitation)
    ahead = [{**row, "id": f"ses_1{n:04}", "owner_id": late} for n, row in enumerate(mine[:400])]
    await add_sessions(server, [row | {"title": None, "invited_count": 0} for row in ahead], ())
    assert await every_page(guest, SESSIONS, filter={"search": shared["title"]}) == [shared["id"]]


async def test_a_search_finds_a_title_after_a_move_to_another_locale(
    http, model, cluster, database_url, tmp_path
):
    await sql(cluster, "CREATE DATABASE ascii_case TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'")
    target = cluster.replace(f"{urlsplit(cluster).path}?", "/ascii_case?")
    async with serving(http, database_url, model.settings()) as server:
        wanted = await server.owner.create_session(title="Отчёт")
        ((me,),) = await server.sql("SELECT id FROM members")
        newer = {"owner_id": me, "invited_count": 0, "last_activity_at": "2099-01-01T00:00:00Z"}
        await add_sessions(server, [newer | {"id": f"ses_z{n:03}"} for n in range(400)], ())
    for command, url in (("backup", database_url), ("restore", target)):
        settings = {"database_url": url, "secret_key": SECRET_KEY, "data_dir": tmp_path / command}
        assert (await antiphon(command, tmp_path / "all.zip", **settings)).status == 0
    async with serving(http, target, model.settings()) as server:
        assert await every_page(server.owner, SESSIONS, filter={"search": "Отчёт"}) == [wanted]


async def test_members_by_common_and_rare_parts_of_names(server, owner):
    pick = random.Random(2)
    names = [f"{pick.choice(['Ana', 'Bo', 'Zed'])} X{pick.randrange(1000):03}" for _ in range(700)]
    rows = [
        {"id": f"mem_{n:05}", "name": name, "external_id": f"user-{n}", "role": "MEMBER"}
        for n, name in enumerate(names)
    ]
    await copy(server, "members", "role = 'OWNER'", rows)
    for search in ("ZED", "ana x", "d x7", "x1", "user-699"):
        expected = sorted(
            (row["name"], row["id"])
            for row in rows
            if search.lower() in row["name"].lower() or search == row["external_id"]
        )
        found = await every_page(owner, MEMBERS, filter={"search": search})
        assert found == [id for _, id in expected] != [], search


async def test_a_session_without_an_owner_takes_metadata(owner):
    backend = await backend_of(owner)
    run = await owner.run(await backend.run_routine(await owner.create_routine()))
    changed = await owner.update_session(run["session"]["id"], "metadata", metadata={"ticket": 7})
    assert changed == {"metadata": {"ticket": 7}}
