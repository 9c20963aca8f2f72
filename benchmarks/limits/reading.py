"""The limits on how much is counted, searched or summed up."""

from functools import partial

from benchmarks.limits.cases import limit, names, word
from benchmarks.limits.nearer import nearer
from benchmarks.limits.requests import compact
from services import recaps
from services.inbox.reading import MAX_COUNT
from services.search.indexing import MAX_INDEXED_CHARACTERS
from services.transcripts.document import FORMAT
from tests.support.client import eventually
from tests.support.inbox import fail_a_run, inbox, notices
from tests.test_recaps import last_read, recap

LIMITS = []
on_reading = partial(limit, LIMITS)
_RECAP, _OLDEST = "What a [recap](presence-and-recaps.md) reads", "the oldest are left out"
_LARGE_MODEL = "anthropic:claude-sonnet-4-5"  # so that its context is not what limits a recap
_MORE_NOTIFICATIONS = """
INSERT INTO notifications SELECT copy.* FROM notifications, generate_series(2, $2) n,
jsonb_populate_record(notifications, jsonb_build_object(
    'id', 'ntf_' || left(md5(random()::text), 26), 'dedupe_key', n
)) copy WHERE notifications.id = $1"""
_MORE_SESSIONS = """
WITH made AS (
    INSERT INTO sessions SELECT copy.* FROM sessions, generate_series(2, $2) n,
    jsonb_populate_record(
        sessions, jsonb_build_object('id', 'ses_' || left(md5(n || random()::text), 26))
    ) copy WHERE sessions.id = $1 RETURNING id
) INSERT INTO participants SELECT copy.* FROM participants, made,
jsonb_populate_record(participants, jsonb_build_object('session_id', made.id)) copy
WHERE participants.session_id = $1"""


@nearer(LIMITS, "An [unread count](inbox.md)", MAX_COUNT, "", "it stops there")
async def _unread(rig, count):
    await fail_a_run(rig.owner, rig.model)
    (notice,) = await eventually(partial(notices, rig.owner))
    await rig.sql(_MORE_NOTIFICATIONS, notice["id"], count)
    session_id = (await rig.owner.send("Hi"))["session"]["id"]
    await rig.owner.at_rest(session_id)
    await rig.sql(_MORE_SESSIONS, session_id, count)
    async with rig.trying():
        counts = await inbox(rig.owner, "attentionCount unreadNotificationCount")
    assert [*counts.values()] == [MAX_COUNT] * 2, counts
    return None if count == MAX_COUNT else "it stops there"


@on_reading(
    "What [search](search-and-export.md) covers of a message",
    MAX_INDEXED_CHARACTERS,
    "characters",
    "left out",
)
async def _searched(rig, size):
    async def finds(words):
        query = f'{{ searchMessages(query: "{words}") {{ nodes {{ snippet {{ cutAfter }} }} }} }}'
        return (await rig.owner.query(query))["nodes"]

    whole = "start ".ljust(size - len(" finish"), ".") + " finish"
    parts = [{"type": "text", "text": whole[at : at + 500_000]} for at in range(0, size, 500_000)]
    file = {"format": FORMAT, "version": 1, "messages": [{"role": "ASSISTANT", "parts": parts}]}
    async with rig.trying():
        await rig.post("/imports/sessions", compact(file))
        await eventually(partial(finds, "start"))
        return None if await finds("finish") else "left out"


async def _recapped(rig, texts):
    messages = [{"role": "ASSISTANT", "text": text} for text in texts]
    session_id = await rig.owner.import_session(messages=messages, model=_LARGE_MODEL)
    async with rig.trying():
        made = await recap(rig.owner, session_id, scope="EVERYTHING")
    lines = [line for line in last_read(rig.model).splitlines(True) if line.startswith("{")]
    assert lines == [_line(text) for text in texts[made["messagesLeftOut"] :]]
    assert len(lines) <= recaps.MAX_MESSAGES
    assert len("".join(lines)) <= recaps.MAX_INPUT_BYTES
    return _OLDEST if made["messagesLeftOut"] else None


def _line(text):
    return f'{{"from":"The agent","text":"{text}"}}\n'


@on_reading(_RECAP, recaps.MAX_MESSAGES, "messages", _OLDEST)
async def _recap_messages(rig, count):
    return await _recapped(rig, names(count))


@on_reading(_RECAP, recaps.MAX_INPUT_BYTES, "bytes", _OLDEST)
async def _recap_bytes(rig, size):
    count, rest = divmod(size, 1000)
    first, *others = [name.ljust(1000 - len(_line("")), "a") for name in names(count)]
    return await _recapped(rig, [first + word(rest), *others])
