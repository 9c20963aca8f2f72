"""The timed workloads. Each is bounded in count and in time, and checks what it receives."""

from __future__ import annotations

import asyncio
import statistics
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from urllib.parse import urlsplit

from benchmarks.peers.rig import Figures, Meter, Reply, Rig, describe, expected_text, percentiles
from benchmarks.peers.targets import Failure, Stream, Unsupported
from benchmarks.peers.targets.direct import Direct

SEED_LIMIT_S = 90


async def startup(rig: Rig) -> Figures:
    """Restarts on a migrated database, then sits idle."""
    times = []
    for _ in range(3):
        rig.kill()
        times.append(await rig.start())
    await asyncio.sleep(2)
    return {"start_s": statistics.median(times), "idle_rss_mb": rig.rss_mb()}


async def throughput(rig: Rig) -> Figures:
    """Rounds of 32 new conversations of 5 turns, so that history is equally long for everyone."""

    async def talk(conversation: str) -> None:
        for i in range(5):
            await rig.turn(conversation, f"Question {i}")

    meter, turns = Meter(rig), 0
    while meter.wall < rig.limit / 2 and turns < 3200:
        conversations = await rig.conversations(32)
        async with meter.running(), asyncio.timeout(rig.limit * 3):
            await asyncio.gather(*map(talk, conversations))
        turns += 160
    wanted = [text for i in range(5) for text in (f"Question {i}", expected_text(50).strip())]
    with suppress(Unsupported):  # the floors keep no history
        for conversation in conversations:
            if [text.strip() for text in await rig.target.history(conversation, 30)] != wanted:
                raise Failure("the stored history differs from what was streamed")
        if max(len(request["messages"]) for request in (await rig.stub("/requests"))[-32:]) < 9:
            raise Failure("the model was not sent the conversation's history")
    return {"turns": turns, "turns_per_s": turns / meter.wall} | meter.per(turns, "ms", 1e3)


async def first_token(rig: Rig) -> Figures:
    """The first turn of a conversation. Paced, so that no burst queues behind the first token."""
    text = "[[tokens=3 delay_ms=20]]"
    stub = replace(rig.target.setup, port=urlsplit(rig.stores.model_url).port or 0)
    direct = Direct(stub, rig.target.http).send

    async def sample(send: Callable[[str, str], Stream], conversations: list[str]) -> list[float]:
        times, deadline = [], time.perf_counter() + rig.limit * 0.75
        for conversation in conversations:
            if (began := time.perf_counter()) > deadline:
                break
            times.append(((await Reply(3).read(send(conversation, text))).first_at - began) * 1e3)
        return times

    floor = statistics.median(await sample(direct, [""] * 20))
    times = await sample(rig.target.send, await rig.conversations(120))
    return percentiles("added", times, floor) | {"stub_direct_ms": floor, "samples": len(times)}


async def score_streams(
    rig: Rig, replies: list[Reply], readers: list[Callable[[], Awaitable[Reply]]]
) -> Figures:
    """Run the readers until the time limit. Unless all of them finish, nothing is scored."""
    meter, limit = Meter(rig), rig.limit * 6
    async with meter.running():
        began = time.perf_counter()
        tasks = [asyncio.ensure_future(reader()) for reader in readers]
        done, late = await asyncio.wait(tasks, timeout=limit)
    for task in late:
        task.cancel()
    await asyncio.gather(*late, return_exceptions=True)
    errors = [error for task in done if (error := task.exception())]
    delivered = sum(reply.seen for reply in replies)
    figures = (
        percentiles("lag", [lag for reply in replies for lag in reply.lags_ms])
        | percentiles("first", [(r.first_at - began) * 1e3 for r in replies if r.first_at])
        | meter.per(max(delivered, 1), "us", 1e6)
        | {"tokens": delivered, "rss_mb": rig.rss_mb()}
    )
    if late or errors:
        complete = f"{len(done) - len(errors)} of {len(tasks)} complete in {limit:g} s"
        return {"failed": f"{complete} {describe(errors)}".strip(), "unscored": figures}
    return figures


async def paced(count: int, rig: Rig) -> Figures:
    """Turns of 200 tokens at 50 a second, all sent at once. The ideal wall time is 4 s."""
    text = "[[tokens=200 delay_ms=20 stamp]]"
    streams = [rig.target.send(c, text) for c in await rig.conversations(count)]
    replies = [Reply(200) for _ in streams]
    readers = [partial(r.read, s) for r, s in zip(replies, streams, strict=True)]
    return await score_streams(rig, replies, list(readers))


async def fan_out(rig: Rig) -> Figures:
    """One paced turn and 200 watchers, who have 3 s to attach. CPU is per delivered token."""
    conversation = await rig.target.create_conversation()
    await rig.target.watch(conversation, "").aclose()  # raises Unsupported before any load
    sender, *watchers = replies = [Reply(200) for _ in range(201)]

    async def watch(reply: Reply) -> Reply:
        await sender.started.wait()
        return await reply.read(rig.target.watch(conversation, sender.turn))

    stream = rig.target.send(conversation, "[[tokens=200 delay_ms=20 first_ms=3000 stamp]]")
    readers = [partial(sender.read, stream), *(partial(watch, reply) for reply in watchers)]
    return await score_streams(rig, replies, list(readers))


async def score_reads(rig: Rig, read: Callable[[], Awaitable[bool]]) -> Figures:
    await read()
    meter, times = Meter(rig), list[float]()
    async with meter.running():
        deadline = time.perf_counter() + rig.limit / 4
        while len(times) < 500 and (began := time.perf_counter()) < deadline:
            if not await read():
                raise Failure("the page is wrong")
            times.append((time.perf_counter() - began) * 1e3)
    return percentiles("read", times) | {"samples": len(times)} | meter.per(len(times), "ms", 1e3)


async def history(rig: Rig) -> Figures:
    """The newest 30 of 1,000 messages."""
    exchanges = [(f"Question {i}", expected_text(50)) for i in range(500)]
    began = time.perf_counter()
    try:
        conversation = await asyncio.wait_for(rig.target.seed(exchanges), SEED_LIMIT_S)
    except TimeoutError:
        return {"skipped": f"seeding took over {SEED_LIMIT_S} s"}
    wanted = [text.strip() for exchange in exchanges[-15:] for text in exchange]

    async def read() -> bool:
        return [text.strip() for text in await rig.target.history(conversation, 30)] == wanted

    return {"seed_s": time.perf_counter() - began} | await score_reads(rig, read)


async def listing(rig: Rig) -> Figures:
    """The newest 30 of 2,000 empty conversations."""
    async with asyncio.timeout(SEED_LIMIT_S):
        await rig.conversations(1970)
        await asyncio.sleep(1.1)  # some servers keep creation times in whole seconds
        wanted = set(await rig.conversations(30))

    async def read() -> bool:
        return set(await rig.target.list_conversations(30)) == wanted

    return await score_reads(rig, read)


Workload = Callable[[Rig], Awaitable[Figures]]
WORKLOADS: dict[str, Workload] = {
    "first_token": first_token,
    "throughput": throughput,
    **{f"paced_{count}": partial(paced, count) for count in (10, 50, 200, 500)},
    "fan_out": fan_out,
    "history": history,
    "listing": listing,
    "startup": startup,
}
