"""Messages near the size limit, where counting items is not enough."""

from structlog.testing import capture_logs

from tests.support.client import refused
from tests.support.model_server import Gate

LARGE = "x" * 1_000_000


async def test_aliases_cannot_multiply_an_answer_past_its_limit(owner):
    session_id = await owner.import_session(LARGE, LARGE)

    def aliased(count):
        fields = " ".join(f"a{number}: text" for number in range(count))
        return owner.session(session_id, f"messages {{ nodes {{ {fields} }} }}")

    assert (await aliased(2))["messages"]["nodes"][1]["a1"] == LARGE
    assert (await refused(aliased(33))).code == "LIMIT_EXCEEDED"


async def test_pages_of_large_messages_are_refused_before_they_are_read(owner):
    sessions = [await owner.import_session(*[LARGE] * 22) for _ in range(3)]
    everything = owner.query("{ sessions { nodes { messages { nodes { id } } } } }")
    assert (await refused(everything)).code == "LIMIT_EXCEEDED"
    page = await owner.session(sessions[0], "messages { nodes { id } }")
    assert len(page["messages"]["nodes"]) == 22


async def test_the_queue_is_limited_by_characters_too(owner, model):
    model.script([Gate()])
    session_id = (await owner.send("First"))["session"]["id"]
    for _ in range(4):
        await owner.send(LARGE, sessionId=session_id)
    assert (await refused(owner.send("More", sessionId=session_id))).code == "LIMIT_EXCEEDED"


async def test_a_stalled_subscriber_is_limited_by_bytes(server, owner, monkeypatch):
    monkeypatch.setattr("subscriptions.watcher.MAX_WAITING_BYTES", 1_500_000)
    session_id = await owner.create_session()
    hub = server.app.ctx.follower
    async with owner.follow(session_id) as reading:
        await reading.until("UpToDate")
        (feed,) = hub._feeds.values()
        stalled = hub.follow(next(iter(feed.watchers)).caller, feed.session, 0, announce=True)
        await anext(stalled)
        for _ in range(2):
            await owner.send(LARGE, sessionId=session_id)
            await reading.until("TurnEnded")
    (reason,) = [watcher.ending for watcher in feed.watchers if watcher.ending]
    assert reason.code == "TOO_SLOW"
    await stalled.aclose()


async def test_large_commits_reach_other_servers_through_postgres(start, redis):
    a, b = (await start(redis_url=redis.url)).owner, (await start(redis_url=redis.url)).owner
    session_id = await a.create_session()
    before = redis.bytes_received()
    with capture_logs() as logs:
        async with b.follow(session_id, 0) as stream:
            for _ in range(12):
                await a.ask(LARGE, sessionId=session_id)
                await stream.until("TurnEnded")
    assert stream.seqs == list(range(1, 61))
    assert stream.stored[0]["message"]["text"] == LARGE
    assert (redis.bytes_received() - before < 1_000_000, logs) == (True, [])
    async with b.follow(session_id, 0) as replay:
        await replay.until("UpToDate")
    assert replay.seqs == stream.seqs
