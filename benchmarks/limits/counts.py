"""The limits on how many of a thing there can be."""

from functools import partial

from benchmarks.limits.cases import Limit, limit, names, word
from benchmarks.limits.installations import with_slack
from integrations.common.installations import MAX_INSTALLATIONS
from services import keys, participants, roles, sending, shares, triggers
from services.deliveries import endpoints
from services.files import uploading
from services.mcp import servers
from services.records import object_types
from services.runs.queueing import MAX_QUEUED_RUNS
from services.secrets import logins, variables
from services.tools import host
from tests.support import identity, secrets
from tests.support.client import ApiError
from tests.support.files import upload
from tests.support.mcp import add_server
from tests.support.model_server import Gate
from tests.support.records import change, create_type
from tests.support.web import Site

LIMITS = []
MOST_TRIES = 20  # far past a count, each is a request of its own


def counted(what, most, unit, quick=False, **options):
    """`await fill(rig, count)` makes so many, and gives what adds one and what counts them."""

    def add(fill):
        async def trial(rig, wanted):
            there = min(wanted - 1, most)
            add_one, count = await fill(rig, there)
            async with rig.trying():
                refusals = []
                for name in names(min(wanted - there, MOST_TRIES)):
                    try:
                        await add_one(f"z{name}")
                    except ApiError as error:
                        refusals.append(error)
                assert await count() == most
                if refusals:
                    raise refusals[-1]

        LIMITS.append(Limit(what, most, unit, trial, quick=quick, **options))

    return add


async def one_by_one(rig, there, add_one, listing):
    for name in names(there):
        await add_one(name)

    async def count():
        found = await rig.owner.query(f"{{ {listing} }}")
        while isinstance(found, dict):
            (found,) = found.values()
        return len(found)

    return add_one, count


async def _multiply(rig, table, row_id, count):
    """Copies a row until there are so many."""
    fresh = "jsonb_build_object('id', left(id, 4) || left(md5(random()::text), 26))"
    copies = f"SELECT copy.* FROM {table}, generate_series(2, $2) n"
    copy = f"jsonb_populate_record({table}, {fresh} || jsonb_build_object('n', n)) copy"
    await rig.sql(f"INSERT INTO {table} {copies}, {copy} WHERE {table}.id = $1", row_id, count)


def _rows(rig, table, test="true"):
    async def count():
        query = f"SELECT count(*) FROM {table} WHERE workspace_id = $1 AND {test}"
        return (await rig.sql(query, rig.workspace_id))[0][0]

    return count


@counted("A member, or the workspace", keys.MAX_LIVE_KEYS, "live keys")
def _keys(rig, there):
    def add(name):
        return change(rig.owner, "createApiKey", "secret", name=name)

    return one_by_one(rig, there - 1, add, "apiKeys { id }")


@counted("A workspace", roles.MAX_CUSTOM_ROLES, "custom roles")
async def _roles(rig, there):
    add, _ = await one_by_one(rig, there, partial(identity.define, rig.owner), "")
    return add, _rows(rig, "custom_roles")


@counted("A workspace", host.MAX_HOST_TOOLS, "host tools")
def _host_tools(rig, there):
    return one_by_one(rig, there, partial(rig.host.register, rig.owner), "hostTools { id }")


@counted("A workspace", object_types.MAX_TYPES, "object types")
def _types(rig, there):
    def add(key):
        return create_type(rig.owner, key, [{"key": "name", "type": "TEXT"}])

    return one_by_one(rig, there, add, "objectTypes { id }")


@counted("A workspace", endpoints.MAX_ENDPOINTS, "webhook endpoints")
def _endpoints(rig, there):
    def add(name):
        fields = {"url": f"{rig.host.url}/{name}", "events": ["RUN_ENDED"]}
        return change(rig.owner, "createWebhookEndpoint", "__typename", **fields)

    return one_by_one(rig, there, add, "webhookEndpoints { id }")


@counted("A workspace", MAX_INSTALLATIONS, "installations of one service")
def _installations(rig, there):
    return one_by_one(rig, there, lambda _: with_slack(rig), "installations { id }")


@counted("A member, or the workspace", servers.MAX_SERVERS, "MCP servers")
async def _mcp_servers(rig, there):
    url = str((await rig.enter(Site())).url)

    async def add(name):
        await add_server(rig.owner, "id", name=name, url=url)
        await rig.sql("UPDATE mcp_servers SET check_at = NULL")  # or a timer would change them

    return await one_by_one(rig, there, add, "mcpServers { id }")


@counted("A scope of secrets", variables.MAX_VARIABLES, "variables")
def _variables(rig, there):
    def add(name):
        return secrets.set_variable(rig.owner, "PERSONAL", name.upper(), "v")

    return one_by_one(rig, there, add, "variables(scope: PERSONAL) { id }")


@limit(LIMITS, "A scope's variables", variables.MAX_TOTAL_BYTES, "bytes", quick=True)
async def _variable_bytes(rig, size):
    most, (*first, last) = variables.MAX_TOTAL_BYTES, names(9)
    for name in first:
        await secrets.set_variable(rig.owner, "PERSONAL", name.upper(), word(most // 8 - 100))
    async with rig.trying():
        await secrets.set_variable(rig.owner, "PERSONAL", last.upper(), word(size - most + 800))


@counted("A scope of secrets", logins.MAX_LOGINS, "logins")
def _logins(rig, there):
    add = partial(secrets.create_login, rig.owner, "PERSONAL")
    return one_by_one(rig, there, add, "logins { id }")


@counted("An agent or a routine", triggers.MAX_TRIGGERS, "triggers")
async def _triggers(rig, there):
    routine_id = await rig.owner.create_routine()
    listing = f'routine(id: "{routine_id}") {{ triggers {{ id }} }}'
    return await one_by_one(rig, there, lambda _: rig.owner.create_webhook(routine_id), listing)


@counted("An agent or a routine", shares.MAX_SHARES, "shares")
async def _shares(rig, there):
    routine_id = await rig.owner.create_routine(visibility="PRIVATE")
    ids = await rig.members(there + MOST_TRIES)

    def share(count):
        fields = {"definitionId": routine_id, "memberIds": [ids.pop() for _ in range(count)]}
        return change(rig.owner, "shareDefinition", "__typename", level="VIEW", **fields)

    for done in range(0, there, shares.MAX_AT_ONCE):
        await share(min(shares.MAX_AT_ONCE, there - done))
    return lambda _: share(1), _rows(rig, "shares")


@counted("An agent or a routine", MAX_QUEUED_RUNS, "queued runs")
async def _runs(rig, there):
    routine_id = await rig.owner.create_routine(concurrency=1)
    rig.model.script([gate := Gate(), "Done"])
    await rig.owner.run_routine(routine_id)
    await gate.reached()
    queued = await rig.owner.run_routine(routine_id)
    await _multiply(rig, "runs", queued, there)
    rig.stack.callback(gate.open)
    delete = partial(rig.owner.mutate, "deleteRoutine", "RoutineIdInput", "deletedId")
    rig.stack.push_async_callback(delete, routineId=routine_id)
    return lambda _: rig.owner.run_routine(routine_id), _rows(rig, "runs", "status = 'QUEUED'")


@counted("A session", participants.MAX_PARTICIPANTS, "participants")
async def _participants(rig, there):
    ids = await rig.members(there + MOST_TRIES)
    invitations = [{"memberId": ids.pop(), "role": "VIEW"} for _ in range(there - 1)]
    session_id = await rig.owner.create_session(invitations=invitations)

    def add(_):
        fields = {"sessionId": session_id, "memberId": ids.pop(), "role": "VIEW"}
        return change(rig.owner, "addParticipant", "__typename", **fields)

    async def count():
        return (await rig.owner.session(session_id, "participantCount"))["participantCount"]

    return add, count


async def _busy_session(rig):
    rig.model.script([gate := Gate(), "Done"])
    session_id = (await rig.owner.send("First"))["session"]["id"]
    await gate.reached()
    rig.stack.callback(gate.open)
    return session_id


@counted("A session's queue", sending.MAX_QUEUED_MESSAGES, "messages")
async def _queue(rig, there):
    session_id = await _busy_session(rig)
    listing = f'session(id: "{session_id}") {{ queuedMessages {{ id }} }}'
    return await one_by_one(rig, there, partial(rig.owner.send, sessionId=session_id), listing)


@limit(LIMITS, "A session's queue", sending.MAX_QUEUED_CHARACTERS, "characters")
async def _queue_characters(rig, size):
    session_id = await _busy_session(rig)
    for _ in range(4):
        await rig.owner.send(word(900_000), sessionId=session_id)
    async with rig.trying():
        await rig.owner.send(word(size - 3_600_000), sessionId=session_id)
    queued = (await rig.owner.session(session_id, "queuedMessages { text }"))["queuedMessages"]
    assert sum(len(one["text"]) for one in queued) == size


@counted("A person", uploading.MAX_UNSENT_FILES, "unsent files")
async def _unsent(rig, there):
    await _multiply(rig, "files", (await upload(rig.owner, "a.txt", "a"))["id"], there)
    return lambda name: upload(rig.owner, f"{name}.txt", "a"), _rows(rig, "files")


@limit(LIMITS, "A person's unsent files", uploading.MAX_UNSENT_BYTES, "bytes")
async def _unsent_bytes(rig, size):
    first, most = await upload(rig.owner, "a.txt", "a"), uploading.MAX_UNSENT_BYTES
    await rig.sql("UPDATE files SET size = $2 WHERE id = $1", first["id"], most - 10)
    async with rig.trying():
        await upload(rig.owner, "b.txt", word(min(size - most + 10, 20_000_000)))
