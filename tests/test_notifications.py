"""What notifies whom, reading, muting and pruning."""

import asyncio

import msgspec

from models.jobs import Notify
from models.people import Role
from services import housekeeping, keys
from services.inbox.notifying import notify
from tests.support.client import refused
from tests.support.inbox import fail_a_run, inbox, jobs_done, notices, prefer
from tests.support.model_server import Call, Gate, Refuse
from tests.test_questions import ASK


async def notice_for_owner(server, key, **fields):
    member = await keys.first_owner(server.db)
    return Notify(member.workspace_id, member.id, "ROUTINE_NOTICE", key, key, **fields)


async def read(client, notification_id):
    return await client.mutate(
        "markNotificationRead",
        "NotificationIdInput",
        "notification { readAt } inbox { unreadNotificationCount }",
        notificationId=notification_id,
    )


async def test_a_steps_approvals_notify_once_and_are_read_when_all_are_decided(
    server, owner, host, model
):
    await host.register(owner, "erase", "DESTRUCTIVE")
    model.script([Call("erase", {}), Call("erase", {})])
    session_id = (await owner.ask("Erase", agentId=await owner.create_agent()))["sessionId"]
    for approval in await owner.approvals(session_id):
        await jobs_done(server)
        (notice,) = await notices(owner)
        assert notice | {"id": None} == {
            "id": None,
            "type": "SESSION_WAITING",
            "priority": "HIGH",
            "title": "Erase",
            "body": "It waits for your approval.",
            "readAt": None,
            "session": {"id": session_id},
            "routine": None,
        }
        await owner.decide(approval)
    await jobs_done(server)
    assert [bool(notice["readAt"]) for notice in await notices(owner)] == [True]


async def test_questions_notify_their_guest_and_one_answered_first_arrives_read(
    server, owner, model
):
    guest = await owner.guest()
    model.script(ASK)
    session_id = (await guest.ask("Go"))["sessionId"]
    await jobs_done(server)
    assert [(n["body"], n["readAt"]) for n in await notices(guest)] == [
        ("It waits for your answer.", None)
    ]
    assert await notices(owner) == []

    await guest.ask("Never mind", sessionId=session_id)
    await jobs_done(server)
    columns = "workspace_id, member_id, type, dedupe_key, title"
    (late,) = await server.sql(f"DELETE FROM notifications RETURNING {columns}")
    await notify(server.app.ctx, Notify(*late, session_id=session_id))
    assert [bool(notice["readAt"]) for notice in await notices(guest)] == [True]


async def test_of_runs_only_a_failed_one_notifies(server, owner, model):
    routine_id = await owner.create_routine("Digest")
    await owner.run(await owner.run_routine(routine_id))
    for ending in ("CANCELLED", "FAILED"):
        model.script([gate := Gate(), Refuse(400, "No.")])
        run_id = await owner.run_routine(routine_id)
        await gate.reached()
        session_id = (await owner.run(run_id, ["RUNNING"]))["session"]["id"]
        await owner.update_session(session_id, title="Renamed")
        if ending == "CANCELLED":
            await owner.stop(session_id)
        gate.open()
        run = await owner.run(run_id, [ending])
    model.script(Refuse(400, "No."))
    assert (await owner.ask("A chat"))["outcome"] == "FAILED"
    await jobs_done(server)
    (notice,) = await notices(owner)
    assert (notice["type"], notice["title"]) == ("RUN_FAILED", "Digest")
    assert (notice["body"], notice["session"]) == (run["error"]["message"], run["session"])


async def test_a_routines_notice_names_the_routine(server, owner, model):
    model.script(Call("notify", {"title": "Low stock", "body": "Two left", "priority": "urgent"}))
    routine_id = await owner.create_routine("Stock", toolGroups=["notifications"])
    await owner.run(await owner.run_routine(routine_id))
    await jobs_done(server)
    assert [
        (n["type"], n["priority"], n["title"], n["body"], n["routine"])
        for n in await notices(owner)
    ] == [("ROUTINE_NOTICE", "URGENT", "Low stock", "Two left", {"name": "Stock"})]


async def test_notifications_come_once_in_pages_and_are_read_only_by_their_person(server, owner):
    for key in "abc":
        job = await notice_for_owner(server, key)
        again = msgspec.structs.replace(job, body="Again")
        await asyncio.gather(*(notify(server.app.ctx, each) for each in (job, again, job)))
    paged = """query($after: String) { viewer { inbox { notifications(first: 2, after: $after) {
      nodes { id title } pageInfo { hasNextPage endCursor } } } } }"""
    first = (await owner.query(paged))["inbox"]["notifications"]
    last = (await owner.query(paged, after=first["pageInfo"]["endCursor"]))["inbox"][
        "notifications"
    ]
    assert [node["title"] for node in first["nodes"] + last["nodes"]] == ["c", "b", "a"]
    assert (first["pageInfo"]["hasNextPage"], last["pageInfo"]["hasNextPage"]) == (True, False)
    assert (await refused(owner.query(paged, after="nonsense"))).field == "after"

    newest, other = first["nodes"][0]["id"], await server.member("Other", Role.ADMIN)
    node, read_all = "query($id: ID!) { node(id: $id) { id } }", "markAllNotificationsRead"
    read_all = f"mutation {{ {read_all} {{ inbox {{ unreadNotificationCount }} }} }}"
    assert [await who.query(node, id=newest) for who in (owner, other)] == [{"id": newest}, None]
    assert (await refused(read(other, newest))).code == "NOT_FOUND"
    await other.query(read_all)
    assert (await inbox(owner))["unreadNotificationCount"] == 3
    marked = await read(owner, newest)
    assert marked["inbox"] == {"unreadNotificationCount": 2}
    assert await read(owner, newest) == marked
    assert await owner.query(read_all) == {"inbox": {"unreadNotificationCount": 0}}


async def test_deleted_sessions_and_old_read_notifications_leave_nothing(server, owner, model):
    session_id = (await fail_a_run(owner, model))["session"]["id"]
    await jobs_done(server)
    await owner.delete_session(session_id)
    assert (await notices(owner), (await inbox(owner))["unreadNotificationCount"]) == ([], 0)
    await housekeeping.purge_deleted_sessions(server.db)
    await notify(server.app.ctx, await notice_for_owner(server, "late", session_id=session_id))
    assert await server.sql("SELECT id FROM notifications") == []

    for key, days in (("unread", None), ("lately", 29), ("long ago", 31)):
        await notify(server.app.ctx, await notice_for_owner(server, key))
        age = (
            "UPDATE notifications SET read_at = now() - make_interval(days => $1) WHERE title = $2"
        )
        await server.sql(age, days, key)
    assert await server.sql("UPDATE tombstones SET changed_at = '2001-01-01' RETURNING 1")
    await housekeeping.prune(server.db, 3600)
    assert [notice["title"] for notice in await notices(owner)] == ["lately", "unread"]
    assert await server.sql("SELECT 1 FROM tombstones") == []


async def test_any_type_but_waiting_can_be_muted(server, owner, model):
    assert (await refused(prefer(owner, "SESSION_WAITING", inApp=False))).field == "inApp"
    assert (await refused(prefer(owner, "RUN_FAILED", email=True))).code == "INVALID_STATE"
    assert await prefer(owner, "RUN_FAILED", inApp=False) == {
        "emailAvailable": False,
        "emailAddress": None,
        "preferences": [
            {"type": "SESSION_WAITING", "inApp": True, "email": False, "fixed": True},
            {"type": "RUN_FAILED", "inApp": False, "email": False, "fixed": False},
            {"type": "ROUTINE_NOTICE", "inApp": True, "email": False, "fixed": False},
            {"type": "INVITATION", "inApp": True, "email": False, "fixed": False},
            {"type": "MENTION", "inApp": True, "email": False, "fixed": False},
            {"type": "CONNECTION_BROKEN", "inApp": True, "email": False, "fixed": False},
        ],
    }
    for name in ("Muted", "Heard"):
        await fail_a_run(owner, model, name)
        await jobs_done(server)
        await prefer(owner, "RUN_FAILED", inApp=True)
    assert [notice["title"] for notice in await notices(owner)] == ["Heard"]
    assert (await inbox(owner))["unreadNotificationCount"] == 1
