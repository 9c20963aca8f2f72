"""Work that leaves nothing behind: each visit's session, files and connections go with it."""

import asyncio
import itertools
from contextlib import AsyncExitStack

from benchmarks.chaos.ending import every
from benchmarks.chaos.people import EXCHANGES
from tests.support.files import download, upload

TIDY_SECONDS = 10
_PRESENCE = "subscription($id: ID!) { presenceChanged(sessionId: $id) { __typename } }"
_INBOX = "subscription { inboxChanged { removedSessionId session { id } } }"
_ACTIVITY = "subscription { activityChanged { __typename } }"
# Bookkeeping is kept for an hour or more, and mostly without a setting. So the rig plays time.
_AGED_BY = {
    "pgqueuer_log": "created",
    "tombstones": "changed_at",
    "deliveries": "created_at",
    "notifications": "read_at",
    "continuations": "last_fired_at",
}
_AGE = """UPDATE {0} SET {1} = {1} - interval '60 days'
  WHERE {1} BETWEEN now() - interval '1 day' AND now() - interval '1 minute'"""


async def keep_visiting(workload, number):
    person, chance = workload.people[number], workload.chance(f"visitor{number}")
    kinds = itertools.islice(itertools.cycle(EXCHANGES), number, None)
    for count in itertools.count():
        await workload.pause(chance)
        client = workload.network.anywhere(person).using(transport=chance.choice(["sse", "ws"]))
        session = workload.conversation(person, f"visitor{number}.{count}")
        async with session.followed(), AsyncExitStack() as streams:
            await streams.enter_async_context(client.subscribe(_INBOX))
            await session.exchange(next(kinds))
            await streams.enter_async_context(client.subscribe(_PRESENCE, id=session.session_id))
            file = await upload(client, "notes.txt", f"Notes {count}. " * 500)
            await session.send("plain", fileIds=[file["id"]])
            await session.exchange(next(kinds))
            assert (await download(client, file["id"]))[0] == 200
        await client.delete_session(session.session_id)


async def keep_tidying(workload, totals):
    """Deletes the sessions of runs, and has the rig itself forget what it has recorded.

    One session stays and goes on changing, so that only pruning can remove its events.
    """
    cluster = workload.cluster
    owner, lasting = cluster.owner, await cluster.owner.create_session()
    for count in itertools.count():
        async with workload.network.anywhere(owner).subscribe(_ACTIVITY):
            for second in range(TIDY_SECONDS):
                for half in range(2):
                    await owner.update_session(lasting, "id", title=f"{count}.{second}.{half}")
                await asyncio.sleep(1)
        ended = "filter: {kind: RUN, phase: IDLE, outcome: COMPLETED}"
        for session in await every(owner, "sessions", ended, "id"):
            await owner.delete_session(session["id"])
        for table, column in _AGED_BY.items():
            await cluster.sql(_AGE.format(table, column))
        _forget(workload, totals)


def _forget(workload, totals):
    history, cluster = workload.history, workload.cluster
    for name, records in {
        "messages": history.sent,
        "subscribers": history.subscribers,
        "webhook calls": history.accepted,
        "scheduled occurrences": history.due,
        "tool calls": cluster.host.calls,
        "deliveries": cluster.receiver.requests,
    }.items():
        totals[name] += len(records)
        records.clear()
    history.answers.clear()
