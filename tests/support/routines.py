"""Operations on routines, schedules and webhooks that several test files need."""

from datetime import timedelta

from models.base import now
from services import schedules
from tests.support.model_server import Call

ASK = Call("ask_questions", {"questions": [{"id": "why", "text": "Why?"}]})
ERASE = Call("erase", {})
SCHEDULE = "cron timezone enabled continueConversation allowOverlap nextRunAt author { name }"
TRIGGER = "id enabled webhookUrl continuationKey author { name }"
RUN = "id status source version input error { code } actsFor { name } session { id }"
YEARLY = "0 0 1 1 *"  # so that only a test makes it due


async def read_routine(client, routine_id, selection):
    document = f"query($id: ID!) {{ routine(id: $id) {{ {selection} }} }}"
    return await client.query(document, id=routine_id)


async def update_routine(client, routine_id, selection="version", **input):
    selection = f"routine {{ {selection} }}"
    changed = await client.mutate(
        "updateRoutine", "UpdateRoutineInput", selection, routineId=routine_id, **input
    )
    return changed["routine"]


async def set_active(client, routine_id, active):
    await client.mutate(
        "setRoutineActive",
        "SetRoutineActiveInput",
        "__typename",
        routineId=routine_id,
        active=active,
    )


async def delete_routine(client, routine_id):
    await client.mutate("deleteRoutine", "RoutineIdInput", "deletedId", routineId=routine_id)


async def set_schedule(client, definition_id, cron=YEARLY, enabled=True, **more):
    changed = await client.mutate(
        "setSchedule",
        "SetScheduleInput",
        f"definition {{ schedule {{ {SCHEDULE} }} }}",
        definitionId=definition_id,
        schedule=cron and {"cron": cron, **more},
        enabled=enabled,
    )
    return changed["definition"]["schedule"]


async def update_trigger(client, trigger_id, selection=TRIGGER, **input):
    selection = f"trigger {{ {selection} }}"
    changed = await client.mutate(
        "updateTrigger", "UpdateTriggerInput", selection, triggerId=trigger_id, **input
    )
    return changed["trigger"]


async def cancel_run(client, run_id):
    cancelled = await client.mutate("cancelRun", "RunIdInput", "run { status }", runId=run_id)
    return cancelled["run"]["status"]


async def runs_of(client, definition_id, **filter):
    """Oldest first."""
    document = f"query($of: RunFilter!) {{ runs(filter: $of, first: 100) {{ nodes {{ {RUN} }} }} }}"
    return (await client.query(document, of={"definitionId": definition_id} | filter))["nodes"][
        ::-1
    ]


async def make_due(server, at=None):
    """Makes every enabled schedule due, by default for an occurrence of its own."""
    at = at or now() - timedelta(microseconds=1)
    await server.sql("UPDATE triggers SET next_run_at = $1 WHERE next_run_at IS NOT NULL", at)


async def fire(server, at=None):
    """Returns once the occurrence is stored, even if the server's own tick took it."""
    await make_due(server, at)
    while await server.sql("SELECT 1 FROM triggers WHERE next_run_at <= $1", now()):
        await schedules.fire_due(server.app.ctx)


async def call(client, hook, json=None, **options):
    """The status and the body of a webhook's answer."""
    async with client.http.post(hook["webhookUrl"], json=json, **options) as response:
        return response.status, await response.json()


async def started_by(client, hook, json=None, **options):
    status, answer = await call(client, hook, json, **options)
    assert status == 202, answer
    return answer["runId"]
