"""What a server does when things go wrong. These report observations, not scores."""

from __future__ import annotations

import asyncio
import secrets
import time
from collections.abc import Awaitable
from contextlib import suppress

import aiohttp

from benchmarks.peers.rig import Figures, Reply, Rig, describe
from benchmarks.peers.targets import Failure, Unsupported
from benchmarks.peers.workloads import Workload

SLOW = "[[tokens=200 delay_ms=20]]"
RECOVERY_LIMIT_S = 150


async def stored(rig: Rig, conversation: str) -> list[str]:
    try:
        return [shorten(text) for text in await rig.target.history(conversation, 30)]
    except Failure as error:
        return [describe([error])]


async def outcome(reading: Awaitable[Reply]) -> str:
    """Whether the rest of a reply arrives within 10 s, with no token missing or repeated."""
    try:
        await asyncio.wait_for(reading, 10)
    except (Failure, Unsupported, TimeoutError, aiohttp.ClientError) as error:
        return describe([error])
    return "complete"


async def resume(rig: Rig, conversation: str, reply: Reply) -> Reply:
    return await reply.read(rig.target.watch(conversation, reply.turn, reply.cursor))


def shorten(text: str) -> str:
    return f"<{len(text.split())} tokens>" if text.startswith("w0 ") else text[:80]


async def midway(rig: Rig) -> tuple[str, Reply, asyncio.Task[Reply]]:
    """A turn that has streamed 50 of its 200 tokens, and is still being read."""
    conversation, reply = await rig.target.create_conversation(), Reply(200)
    task = asyncio.create_task(reply.read(rig.target.send(conversation, SLOW)))
    while reply.seen < 50 and not task.done():  # noqa: ASYNC110 - a count has no event
        await asyncio.sleep(0.01)
    return conversation, reply, task


async def crash(rig: Rig) -> Figures:
    """SIGKILL in the middle of a turn, and an immediate restart."""
    conversation, reply, task = await midway(rig)
    rig.kill()
    killed = time.perf_counter()
    await asyncio.gather(task, return_exceptions=True)
    figures: Figures = {"restart_s": await rig.start(), "finished_s": None}
    figures["stored_at_restart"] = await stored(rig, conversation)
    while time.perf_counter() - killed < RECOVERY_LIMIT_S:
        if "<200 tokens>" in await stored(rig, conversation):
            figures["finished_s"] = time.perf_counter() - killed
            break
        await asyncio.sleep(0.5)
    return figures | {
        "resume": await outcome(resume(rig, conversation, reply)),
        "stored": await stored(rig, conversation),
        "next_turn": await outcome(rig.turn(conversation)),
    }


async def reconnect(rig: Rig) -> Figures:
    """The client leaves after 50 tokens and comes back a second later."""
    conversation, reply = await rig.target.create_conversation(), Reply(200)
    before = await rig.stub("/stats")
    await reply.read(rig.target.send(conversation, SLOW), stop_after=50)
    await asyncio.sleep(1)
    if (resumed := await outcome(resume(rig, conversation, reply))) != "complete":
        await asyncio.sleep(3)  # let the model finish, if it is still being read
    await asyncio.sleep(1)
    aborted = (await rig.stub("/stats"))["aborted"] > before["aborted"]
    return {"resume": resumed, "model_aborted": aborted, "stored": await stored(rig, conversation)}


async def cancel(rig: Rig) -> Figures:
    """Cancel after 50 tokens. Left alone, the model would stream for 3 s more."""
    conversation, reply, task = await midway(rig)
    before, began = await rig.stub("/stats"), time.perf_counter()
    await rig.target.cancel(conversation, reply.turn)
    while (stats := await rig.stub("/stats"))["open"]:  # noqa: ASYNC110 - another process
        await asyncio.sleep(0.005)
    elapsed = (time.perf_counter() - began) * 1e3
    with suppress(Failure):
        await asyncio.wait_for(task, 10)
    await asyncio.sleep(1)
    return {
        "model_aborted_ms": elapsed if stats["aborted"] > before["aborted"] else None,
        "tokens_received": reply.seen,
        "stored": await stored(rig, conversation),
    }


async def double_send(rig: Rig) -> Figures:
    """Two messages at once to one conversation."""
    conversation = await rig.target.create_conversation()
    texts = [f"{name} {secrets.token_hex(2)} [[delay_ms=20]]" for name in "AB"]
    results = await asyncio.gather(
        *(rig.turn(conversation, text) for text in texts), return_exceptions=True
    )
    await asyncio.sleep(1)
    return {
        "errors": describe([r for r in results if isinstance(r, BaseException)]),
        "model_saw": [
            [shorten(str(m["content"])) for m in request["messages"] if m["role"] != "system"]
            for request in await rig.stub("/requests")
            if any(text in str(request["messages"]) for text in texts)
        ],
        "stored": await stored(rig, conversation),
    }


FAULTS: dict[str, Workload] = {f.__name__: f for f in (reconnect, cancel, double_send, crash)}
