import asyncio
import json

import pytest

from models.drafts import Draft
from models.events import Changes
from services import housekeeping
from subscriptions import feed, hub
from tests.support.client import eventually, refused
from tests.support.model_server import DEFAULT_ANSWER, Cut, Gate, Think


def lose(server, monkeypatch, is_lost):
    """Make the server's bus lose some signals."""
    bus = server.app.ctx.bus
    deliver = bus.deliver
    monkeypatch.setattr(bus, "deliver", lambda signal: is_lost(signal) or deliver(signal))


async def test_without_a_cursor_the_current_state_comes_first(subscriber):
    session_id = (await subscriber.ask("Hi"))["sessionId"]
    async with subscriber.follow(session_id) as stream:
        first = await stream.next()
        await subscriber.update_session(session_id, title="Renamed")
        changed = await stream.next()
    assert (first["__typename"], first["seq"], first["session"]["title"]) == ("UpToDate", 5, "Hi")
    assert (changed["__typename"], changed["seq"]) == ("SessionChanged", 6)
    assert changed["session"]["title"] == "Renamed"


async def test_a_replay_shows_each_subject_as_it_is_now(subscriber):
    session_id = (await subscriber.ask("Hi"))["sessionId"]
    async with subscriber.follow(session_id, 1) as stream:
        assert (await stream.until("UpToDate"))["seq"] == 5
    started, changed, answer, _ = stream.stored
    assert stream.seqs == [2, 3, 4, 5]
    assert (started["turn"]["outcome"], changed["session"]["phase"]) == ("COMPLETED", "IDLE")
    assert answer["message"]["text"] == DEFAULT_ANSWER


async def test_subscribers_who_join_together_share_a_replay(server, owner, monkeypatch):
    session_id = (await owner.ask("Hi"))["sessionId"]
    read_log, cursors, joined = hub.read_log, [], asyncio.Event()

    async def slowly(db, session, after_seq):
        cursors.append(after_seq)
        await joined.wait()
        return await read_log(db, session, after_seq)

    async def replayed(after_seq):
        async with owner.follow(session_id, after_seq) as stream:
            await stream.until("UpToDate")
        return stream.seqs

    async def watching(count):
        async def has_them():
            return len(server.app.ctx.follower._watching) == count

        await eventually(has_them)

    monkeypatch.setattr(hub, "read_log", slowly)
    leaving = asyncio.create_task(replayed(1))
    await watching(1)
    staying = asyncio.gather(replayed(1), replayed(1), replayed(3))
    await watching(4)
    leaving.cancel()  # the one who began the reading
    await watching(3)
    joined.set()
    assert await staying == [[2, 3, 4, 5], [2, 3, 4, 5], [4, 5]]
    assert cursors == [1, 3]


async def test_a_withdrawn_message_is_replayed_as_removed(owner, model):
    model.script([Gate()])
    session_id = (await owner.send("First"))["session"]["id"]
    queued = await owner.send("Second", sessionId=session_id, clientMessageId="a")
    await owner.stop(session_id, clientMessageId="a")
    async with owner.follow(session_id, queued["afterSeq"]) as stream:
        await stream.until("UpToDate")
    assert stream.kinds == ["MessagesRemoved", "SessionChanged"] * 2


async def test_a_long_replay_meets_live_events_without_a_gap(owner):
    session_id = await owner.create_session()
    for number in range(210):
        await owner.update_session(session_id, title=f"Title {number}")
    async with owner.follow(session_id, 0) as stream:
        await asyncio.gather(*(owner.update_session(session_id, title=f"T{n}") for n in range(20)))
        while stream.seqs[-1:] != [230]:
            await stream.next()
    assert stream.seqs == list(range(1, 231))


async def test_subscribing_right_after_a_send_misses_nothing(subscriber):
    async def send_and_subscribe():
        sent = await subscriber.send("Hi")
        async with subscriber.follow(sent["session"]["id"], sent["afterSeq"]) as stream:
            await stream.until("TurnEnded")
        return stream.seqs

    assert await asyncio.gather(*(send_and_subscribe() for _ in range(8))) == [[1, 2, 3, 4, 5]] * 8


async def test_a_late_subscriber_gets_the_draft_with_one_delta_for_each_part(subscriber, model):
    gate = Gate()
    model.script([Think("Hmm."), "One ", "two ", gate, "three"])
    async with subscriber.converse("Hi", clientMessageId="a") as early:
        await early.until_draft("One two ")
    session_id = early.stored[2]["session"]["id"]
    async with subscriber.follow(session_id) as late:
        await late.until_draft("One two ")
        gate.open()
        await late.until("MessageStored")
    assert [
        (e["__typename"], e["seq"], e.get("text"), e.get("reset")) for e in late.events[:-1]
    ] == [
        ("UpToDate", 3, None, None),
        ("ReasoningDelta", 3, "Hmm.", True),
        ("TextDelta", 3, "One two ", False),
        ("TextDelta", 3, "three", False),
    ]


async def test_resuming_mid_answer_replaces_the_draft(subscriber, model):
    first, second = Gate(), Gate()
    model.script(["One ", first, "two ", second, "three"])
    sent = await subscriber.send("Hi")
    async with subscriber.follow(sent["session"]["id"], sent["afterSeq"]) as before:
        await before.until_draft("One ")
    first.open()
    async with subscriber.follow(sent["session"]["id"], before.seqs[-1]) as after:
        after.drafts = before.drafts
        await after.until_draft("One two ")
        second.open()
        await after.until_draft("One two three")
        await after.until("TurnEnded")
    assert before.seqs + after.seqs == [1, 2, 3, 4, 5]


async def test_deltas_repeat_the_seq_of_events_stored_while_they_stream(owner, model):
    gate = Gate()
    model.script(["One ", gate, "two"])
    async with owner.converse("Hi") as stream:
        await stream.until_draft("One ")
        await owner.update_session(stream.stored[2]["session"]["id"], title="Renamed")
        gate.open()
        await stream.until_draft("One two")
    assert [event["seq"] for event in stream.events[-3:]] == [3, 4, 4]


async def test_a_crowds_deltas_wait_but_never_behind_an_event_or_a_newcomer(
    server, owner, model, monkeypatch
):
    monkeypatch.setattr(feed, "CROWD", 1)
    monkeypatch.setattr(feed, "GAP_SECONDS_FOR_EACH", 3600)
    monkeypatch.setattr(feed, "LONGEST_GAP_SECONDS", 3600)
    first, second = Gate(), Gate()
    model.script(["One ", first, "two ", second, "three ", "four"])
    session_id, heard = await owner.create_session(), asyncio.Event()
    async with owner.follow(session_id) as early:
        await early.until("UpToDate")
        await owner.send("Hi", sessionId=session_id)
        await early.until_draft("One ")
        server.app.ctx.bus.on(Draft, lambda news: news.offset and heard.set())
        first.open()
        await heard.wait()
        async with owner.follow(session_id) as late:
            await late.until_draft("One two ")
            second.open()
            for stream in (early, late):
                await stream.until("TurnEnded")
    texts = [[e["text"] for e in each.events if "reset" in e] for each in (early, late)]
    assert texts == [["One ", "two ", "three four"], ["One two ", "three four"]]


async def test_the_end_of_a_crowds_gap_sends_what_has_waited(owner, model, monkeypatch):
    monkeypatch.setattr(feed, "CROWD", 1)
    monkeypatch.setattr(feed, "GAP_SECONDS_FOR_EACH", 0.05)
    model.script(["One ", gate := Gate(), "two", Gate()])
    async with owner.converse("Hi") as stream:
        await stream.until_draft("One ")
        gate.open()
        await stream.until_draft("One two")
        assert not stream.events[-1]["reset"]


async def test_a_retry_takes_the_failed_text_off_the_screen(owner, model):
    broken, retried = Gate(), Gate()
    model.script(["Wrong ", broken, Cut()], [retried, "Right"])
    async with owner.converse("Hi") as stream:
        await stream.until_draft("Wrong ")
        broken.open()
        await stream.until_draft("")
        retried.open()
        await stream.until_draft("Right")
    assert stream.stored[-1]["code"] == "PROVIDER_RETRY"


@pytest.mark.parametrize("lost_seq", [3, 5])
async def test_lost_events_are_read_from_postgres(server, owner, monkeypatch, lost_seq):
    lose(server, monkeypatch, lambda s: isinstance(s, Changes) and s.session.seq == lost_seq)
    session_id = await owner.create_session()
    async with owner.follow(session_id) as stream:
        await stream.until("UpToDate")
        await owner.send("Hi", sessionId=session_id)
        await stream.until("TurnEnded")
    assert stream.seqs == [1, 2, 3, 4, 5]


async def test_a_lost_delta_leaves_no_hole(server, owner, model, monkeypatch):
    lose(server, monkeypatch, lambda s: isinstance(s, Draft) and s.offset == 1)
    gates = Gate(), Gate(), Gate()
    model.script(["One ", gates[0], "two ", gates[1], "three", gates[2]])
    async with owner.converse("Hi") as stream:
        await stream.until_draft("One ")
        gates[0].open()
        await gates[1].reached()
        await owner.query("{ viewer { member { id } } }")
        gates[1].open()
        await stream.until_draft("One two three")


@pytest.mark.parametrize("cursor", [-1, 6])
async def test_a_cursor_outside_the_log_is_refused_after_visibility(subscriber, cursor):
    session_id = (await subscriber.ask("Hi"))["sessionId"]
    async with subscriber.follow(session_id, cursor) as stream:
        error = await refused(stream.next())
    assert (error.code, error.field) == ("VALIDATION_FAILED", "afterSeq")
    async with (await subscriber.guest()).follow(session_id, cursor) as stream:
        assert (await refused(stream.next())).code == "NOT_FOUND"


async def test_old_events_expire_except_those_of_a_running_turn(server, owner, model):
    session_id = (await owner.ask("Hi", clientMessageId="a"))["sessionId"]
    gate = Gate()
    model.script([gate, "Later"])
    running = await owner.send("Again", sessionId=session_id)
    await housekeeping.prune(server.db, retention_seconds=0)

    async with owner.follow(session_id, 4) as stream:
        assert (await refused(stream.next())).code == "CURSOR_EXPIRED"
    async with owner.follow(session_id, running["afterSeq"]) as stream:
        gate.open()
        await stream.until("TurnEnded")
    assert stream.seqs == [6, 7, 8, 9, 10]

    await housekeeping.prune(server.db, retention_seconds=0)
    assert await server.sql("SELECT count(*) FROM events") == [(0,)]
    page = (await owner.session(session_id, "messages { afterSeq }"))["messages"]
    repeated = await owner.send("Hi", clientMessageId="a")
    for cursor in (page["afterSeq"], repeated["afterSeq"]):
        async with owner.follow(session_id, cursor) as stream:
            assert (await stream.next())["__typename"] == "UpToDate"
    assert (await owner.ask("Hi", clientMessageId="a"))["text"] == DEFAULT_ANSWER


async def test_the_server_prunes_by_itself(start):
    server = await start(event_retention_seconds=0.1)
    await server.owner.ask("Hi")

    async def pruned():
        return await server.sql("SELECT count(*) FROM events") == [(0,)]

    await eventually(pruned)


async def test_deleting_a_session_ends_its_streams(subscriber):
    session_id = await subscriber.create_session()
    async with subscriber.follow(session_id) as stream:
        await stream.until("UpToDate")
        await subscriber.delete_session(session_id)
        assert (await refused(stream.next())).code == "NOT_FOUND"


async def test_a_subscriber_that_does_not_read_is_told_so_and_holds_up_nobody(
    server, owner, monkeypatch
):
    monkeypatch.setattr("subscriptions.watcher.MAX_WAITING_EVENTS", 11)
    session_id = await owner.create_session()
    async with owner.follow(session_id) as stream:
        await stream.until("UpToDate")
        (feed,) = server.app.ctx.follower._feeds.values()
        (watcher,) = feed.watchers
        stalled = server.app.ctx.follower.follow(watcher.caller, feed.session, 0, announce=True)
        await anext(stalled)
        for number in range(12):
            await owner.update_session(session_id, title=f"Title {number}")
            await stream.next()
    with pytest.raises(Exception, match="faster than you read") as raised:
        await anext(stalled)
    assert raised.value.code == "TOO_SLOW"
    assert stream.seqs == list(range(1, 13))


async def test_bytes_grow_in_step_with_the_answer(start, redis, model, monkeypatch):
    """To the client, to Redis and to Postgres, with the draft saved all the while."""
    monkeypatch.setattr("engine.runner.SAVE_SECONDS", 0.001)
    running, other = await start(redis_url=redis.url), await start(redis_url=redis.url)

    async def measure(count):
        gates = [Gate() for _ in range(count // 100)]
        model.script([step for gate in gates for step in (gate, *["word word "] * 100)])
        redis_before = redis.bytes_received()
        sent = await running.owner.send("Hi")
        async with other.owner.follow(sent["session"]["id"], 0) as stream:
            for number, gate in enumerate(gates):
                await stream.until_draft("word word " * 100 * number)
                await gate.reached()
                gate.open()
            await stream.until("TurnEnded")
        ((saved,),) = await running.sql(
            "SELECT sum(length(pieces::text)) FROM drafts WHERE session_id = $1",
            sent["session"]["id"],
        )
        return len(json.dumps(stream.events)), redis.bytes_received() - redis_before, saved

    for short, long in zip(await measure(2000), await measure(4000), strict=True):
        assert 1.2 < long / short < 2.9
