"""Operations on the inbox, and a sidebar that lives on its pushes."""

from tests.support.client import eventually
from tests.support.model_server import Refuse

COUNTS = "id attentionCount unreadNotificationCount"
ROW = """id seq title displayTitle phase archived preview unread lastActivityAt myRole
  participantCount invitation { note invitedAt opened }"""
NOTICE = "id type priority title body readAt session { id } routine { name }"
CHANGES = f"""subscription {{ inboxChanged {{
  inbox {{ {COUNTS} }} notification {{ {NOTICE} }} session {{ {ROW} }} removedSessionId }} }}"""
SETTINGS = """notificationSettings {
  emailAvailable emailAddress preferences { type inApp email fixed } }"""


async def inbox(client, selection=COUNTS):
    return (await client.query(f"{{ viewer {{ inbox {{ {selection} }} }} }}"))["inbox"]


async def notices(client):
    page = await inbox(client, f"notifications(first: 100) {{ nodes {{ {NOTICE} }} }}")
    return page["notifications"]["nodes"]


async def mark(client, session_id, **input):
    """Whether it is still unread."""
    marked = await client.mutate(
        "markSessionRead",
        "MarkSessionReadInput",
        "session { unread }",
        sessionId=session_id,
        **input,
    )
    return marked["session"]["unread"]


async def prefer(client, type, **input):
    changed = await client.mutate(
        "setNotificationPreference", "SetNotificationPreferenceInput", SETTINGS, type=type, **input
    )
    return changed["notificationSettings"]


async def fail_a_run(client, model, name="Digest"):
    model.script(Refuse(400, "No."))
    run = await client.run(await client.run_routine(await client.create_routine(name)))
    assert run["status"] == "FAILED"
    return run


async def jobs_done(server):
    busy = "SELECT FROM pgqueuer WHERE entrypoint IN ('Notify', 'ReadSettled', 'MailNotification')"
    await eventually(lambda: server.sql(f"SELECT 1 WHERE NOT EXISTS ({busy})"))


async def sidebar(client):
    query = f"{{ sessions(first: 100, filter: {{includeArchived: true}}) {{ nodes {{ {ROW} }} }} }}"
    return {
        "inbox": await inbox(client),
        "sessions": {row["id"]: row for row in (await client.query(query))["nodes"]},
        "notices": {row["id"]: row for row in await notices(client)},
    }


def apply(shown, change):
    shown["inbox"] = change["inbox"]
    if row := change["session"]:
        shown["sessions"][row["id"]] = row
    if row := change["notification"]:
        shown["notices"][row["id"]] = row
    if removed := change["removedSessionId"]:
        shown["sessions"].pop(removed, None)
        for row in list(shown["notices"].values()):
            if row["session"] in (None, {"id": removed}):
                del shown["notices"][row["id"]]
