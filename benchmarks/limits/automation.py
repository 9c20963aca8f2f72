"""The limits on records' values, on triggers and their runs, and on outgoing webhooks."""

from contextlib import suppress
from functools import partial

from standardwebhooks import WebhookVerificationError

from benchmarks.limits.cases import INVALID, json_of, limit, names, text
from benchmarks.limits.nearer import nearer
from benchmarks.limits.offers import answer_with
from benchmarks.limits.replies import CUT
from benchmarks.limits.requests import compact
from services import filters, webhooks
from services.deliveries.endpoints import MAX_SIGNATURES
from services.records import rules, values
from services.runs import queueing, starting
from tests.support import endpoints, records
from tests.support.client import ApiError, eventually
from tests.support.model_server import Call
from tests.support.receiver import Receiver
from tests.support.routines import read_routine, runs_of, started_by
from tests.test_record_triggers import add_deals, save, watch

LIMITS = []
on_automation = partial(limit, LIMITS)
NEW_SESSION, SECRET_ENDS = "a new session", "the oldest secret ends"
_SETTLED = """SELECT WHERE NOT EXISTS (SELECT FROM pending_changes
    UNION ALL SELECT FROM runs WHERE workspace_id = $1 AND ended_at IS NULL)"""


@on_automation("A [record](records.md)'s number", values.MAX_NUMBER, "either side of 0", INVALID)
async def _number(rig, most):
    """As a number, and as a text that spells it."""
    await records.create_type(rig.owner)
    spellings, errors = [most, -most, f"{most:,}", f"-{most}.0"], []
    async with rig.trying():
        for given, meant in zip(spellings, [most, -most] * 2, strict=True):
            try:
                made = await records.create_record(rig.owner, {"name": "A", "amount": given})
            except ApiError as error:
                errors.append(error)
            else:
                assert (await records.read_record(rig.owner, made))["values"]["amount"] == meant
        if errors:
            assert [error.code for error in errors] == [errors[0].code] * len(spellings)
            raise errors[0]


@on_automation(
    "A text that a record filter's `CONTAINS` seeks",
    rules.MAX_PART_CHARACTERS,
    "characters",
    INVALID,
)
async def _sought(rig, size):
    await records.create_type(rig.owner, attributes=[{"key": k, "type": "TEXT"} for k in "ab"])
    for title, held in (("Whole", text(size)), ("Short", text(size - 1))):
        await records.create_record(rig.owner, {"a": title, "b": f"({held})"})
    async with rig.trying():
        assert await records.titles(rig.owner, ("b", "CONTAINS", text(size))) == ["Whole"]


@on_automation(
    "A [chain of runs](record-triggers.md)", queueing.MAX_DEPTH, "runs after the first", "SKIPPED"
)
async def _chain(rig, count):
    """Two routines fire each other. Each watches the field that the other writes."""
    await add_deals(rig.owner)
    record_id = await save(rig.owner, "a", name="Start")
    ids = [await rig.owner.create_routine(name) for name in names(2)]
    for routine_id, field in zip(ids, ("name", "closes"), strict=True):
        await watch(rig.owner, routine_id, watched=[field])
    writes = [{"name": str(n)} if n % 2 else {"closes": f"{2000 + n}-01-01"} for n in range(count)]

    def write(request):
        if request.results or not writes:
            return "Done"
        return Call("update_record", {"recordId": record_id, "values": writes.pop(0)})

    answer_with(rig, write)
    async with rig.trying():
        await save(rig.owner, "a", name="Go")
        await eventually(partial(rig.sql, _SETTLED, rig.workspace_id))
    statuses = sorted([run["status"] for each in ids for run in await runs_of(rig.owner, each)])
    completed = ["COMPLETED"] * (queueing.MAX_DEPTH + 1)
    assert statuses in (completed, [*completed, "SKIPPED"]), statuses
    return "SKIPPED" if "SKIPPED" in statuses else None


async def _sessions_of(rig, keys):
    """Of a run for each key."""
    hook = await rig.owner.create_webhook(await rig.owner.create_routine(), continuationKey="key")
    async with rig.trying():
        ids = [await started_by(rig.owner, hook, {"key": key}) for key in keys]
        runs = [await rig.owner.run(run_id) for run_id in ids]
    assert [(run["status"], run["input"]) for run in runs] == [
        ("COMPLETED", {"key": key}) for key in keys
    ]
    return [run["session"]["id"] for run in runs]


@nearer(
    LIMITS,
    "A [continued session](routines.md#continuing-a-conversation)",
    starting.MAX_RUNS_A_SESSION,
    "runs",
    NEW_SESSION,
    seconds=5,
)
async def _continued(rig, count):
    ids, most = await _sessions_of(rig, ["a"] * count), starting.MAX_RUNS_A_SESSION
    assert [ids.index(each) for each in ids] == [place - place % most for place in range(count)]
    return NEW_SESSION if len(set(ids)) > 1 else None


@on_automation(
    "The value at a `continuationKey`", filters.MAX_KEY_CHARACTERS, "characters", NEW_SESSION
)
async def _continuation_key(rig, size):
    first, second, other = await _sessions_of(rig, [text(size), text(size), text(size - 1) + "a"])
    assert other not in (first, second)
    return None if first == second else NEW_SESSION


@on_automation("A trigger's `lastCall`", webhooks.MAX_KEPT_BYTES, "bytes", CUT)
async def _last_call(rig, size):
    routine_id, sent = await rig.owner.create_routine(), json_of(size)
    hook = await rig.owner.create_webhook(routine_id)
    async with rig.trying():
        run_id = await started_by(rig.owner, hook, sent)
    assert (await rig.owner.run(run_id))["input"] == sent
    read = await read_routine(rig.owner, routine_id, "triggers { lastCall { payload truncated } }")
    kept = read["triggers"][0]["lastCall"]
    start = compact(sent)[: webhooks.MAX_KEPT_BYTES].decode()
    assert kept["payload"] == (start if kept["truncated"] else sent)
    return CUT if kept["truncated"] else None


@on_automation("An [outgoing webhook](webhooks.md)", MAX_SIGNATURES, "signatures", SECRET_ENDS)
async def _signatures(rig, count):
    receiver = await rig.enter(Receiver())
    endpoint = await endpoints.create(rig.owner, receiver.url)
    rig.stack.push_async_callback(endpoints.delete, rig.owner, endpoint)
    secrets, valid = [endpoint["signingSecret"]], []
    async with rig.trying():
        for _ in range(count - 1):
            secrets.append((await endpoints.rotate(rig.owner, endpoint))["signingSecret"])
        await rig.owner.ask("Hi")
        (request,) = await receiver.received(1)
    for secret in secrets:
        with suppress(WebhookVerificationError):
            request.verified(secret)
            valid.append(secret)
    assert valid == secrets[-MAX_SIGNATURES:]
    return None if valid == secrets else SECRET_ENDS
