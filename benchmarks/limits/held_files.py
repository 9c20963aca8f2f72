"""The limits on the files that tools make and are shown, and on the pictures that a model sees."""

import io
import math
import random
from functools import cache, partial

from PIL import Image

from benchmarks.limits.built_ins import call_unasked, fails_over
from benchmarks.limits.cases import Limit, limit, names
from benchmarks.limits.replies import FAILS
from engine import attachments
from infra.extraction import pictures
from infra.extraction.formats import MAX_FILE_BYTES
from services.files import links, produced
from services.tools.sandbox import MAX_SHARED
from tests.support.files import attach, download, png
from tests.support.model_server import Call
from tests.test_architect import Chat

LIMITS = []
on_files = partial(limit, LIMITS)
_MADE = "The [files that tools make](sandbox.md) in a conversation"
_PICTURES = "The [pictures](attachments.md) that a model sees"
_COPY = "Its copy of one picture"
NOT_SHARED, HALVED, SHRUNK = "not shared", "the older half become notes", "shrunk"


class Total(Limit):
    """Reached a piece at a time, so that far past it the same step only repeats."""

    @property
    def sides(self):
        return {side: tried for side, tried in super().sides.items() if side != "far"}


def on_total(what, most, unit, past, **options):
    return lambda trial: LIMITS.append(Total(what, most, unit, trial, past, **options))


def _in_batches(items, size):
    return [items[at : at + size] for at in range(0, len(items), size)]


def _sharing(paths):
    return {"command": f"for f in {' '.join(paths)}; do printf $f >$f; done", "share": paths}


async def _assert_whole(rig, files, paths):
    assert [(await download(rig.owner, f["fileId"]))[1].decode() for f in files] == paths


async def _sandbox(rig):
    agent_id = await rig.owner.create_agent(toolGroups=["sandbox"])
    session_id = await rig.owner.create_session(agentId=agent_id, approvalMode="AUTO")
    return Chat(rig.owner, rig.model, session_id)


@on_files("A command in the sandbox", MAX_SHARED, "shared files", FAILS)
async def _shared(rig, count):
    call = await call_unasked(rig, Call("run_command", _sharing(names(count))), "sandbox")
    if not (outcome := fails_over(call, "share")):
        await _assert_whole(rig, call["result"]["files"], names(count))
    return outcome


def _unshared(result):
    assert "note" not in result or "over the limit" in result["note"], result["note"]
    return NOT_SHARED if "note" in result else None


@on_total(_MADE, produced.MAX_PRODUCED_FILES, "files", NOT_SHARED)
async def _made(rig, count):
    chat, (*earlier, last) = await _sandbox(rig), _in_batches(names(count), MAX_SHARED)
    results = [await chat.result("run_command", **_sharing(paths)) for paths in earlier]
    async with rig.trying():
        results.append(await chat.result("run_command", **_sharing(last)))
    files = [file for result in results for file in result.get("files", ())]
    await _assert_whole(rig, files, names(produced.MAX_PRODUCED_FILES))
    return _unshared(results[-1])


@on_total(_MADE, produced.MAX_PRODUCED_BYTES, "bytes", NOT_SHARED)
async def _made_bytes(rig, size):
    """The last file is as large as one can be. The size of the one before is only written down."""
    chat = await _sandbox(rig)
    (first,) = (await chat.result("run_command", **_sharing(["a"])))["files"]
    await rig.sql(
        "UPDATE files SET size = $2 WHERE id = $1", first["fileId"], size - MAX_FILE_BYTES
    )
    async with rig.trying():
        command = f"head -c {MAX_FILE_BYTES} /dev/zero >b"
        result = await chat.result("run_command", command=command, share=["b"])
    if not (outcome := _unshared(result)):
        assert (await download(rig.owner, result["files"][0]["fileId"]))[1] == bytes(MAX_FILE_BYTES)
    return outcome


async def _send(rig, session_id, files):
    for batch in _in_batches(files, links.MAX_FILES_A_MESSAGE):
        await attach(rig.owner, *batch, sessionId=session_id)


@on_total("The files that a tool is shown", links.MAX_LISTED, "files", "the oldest are left out")
async def _shown(rig, count):
    chat, sent = await _sandbox(rig), [f"{name}.txt" for name in names(count)]
    await _send(rig, chat.id, [(name, name) for name in sent])
    async with rig.trying():
        mounted = (await chat.result("run_command", command="ls attachments"))["output"].split()
        listed = [file["name"] for file in (await chat.result("read_attachment"))["files"]]
    assert mounted == listed[::-1] == sent[-links.MAX_LISTED :]
    return None if mounted == sent else "the oldest are left out"


async def _seen(rig, sent):
    """The model's copies, once it has been sent these. The last message is what is measured."""
    session_id = await rig.owner.create_session()
    files = [(f"{number}.png", content) for number, content in enumerate(sent)]
    await _send(rig, session_id, files[:-1])
    async with rig.trying():
        await _send(rig, session_id, files[-1:])
    return rig.model.requests[-1].pictures


def _pixels(content):
    with Image.open(io.BytesIO(content)) as image:
        return image.size, image.tobytes()


async def _halved(rig, sent):
    seen = await _seen(rig, sent)
    assert [*map(_pixels, seen)] == [*map(_pixels, sent[len(sent) - len(seen) :])]
    said = "".join(text for _, text in rig.model.requests[-1].messages)
    assert said.count("It is no longer shown") == len(sent) - len(seen)
    if len(seen) == len(sent):
        assert sum(map(len, seen)) <= attachments.MAX_PICTURE_BYTES
        return None
    assert len(seen) == len(sent) - len(sent) // 2
    return HALVED


@on_total(_PICTURES, attachments.MAX_PICTURES, "pictures", HALVED)
async def _pictures(rig, count):
    return await _halved(rig, [png(seed=seed) for seed in range(count)])


@cache
def _png_of(size):
    """Of exactly so many bytes, as the server would write it: noise, with some of it blanked."""
    side = math.isqrt(size // 3) + 2
    for seed in range(100):
        noise, blank = random.Random(seed).randbytes(3 * side * side), 0
        for _ in range(8):
            image = Image.frombytes("RGB", (side, side), bytes(blank) + noise[blank:])
            image.save(saved := io.BytesIO(), "PNG", compress_level=3)
            if saved.tell() == size:
                return saved.getvalue()
            blank = max(0, blank + saved.tell() - size)
    raise AssertionError(f"No picture of {size} bytes was found.")


@on_total(_PICTURES, attachments.MAX_PICTURE_BYTES, "bytes", HALVED)
async def _picture_bytes(rig, size):
    whole, rest = divmod(size, 1_000_000)
    return await _halved(rig, [*[_png_of(1_000_000)] * whole, _png_of(rest)])


async def _shrunk(rig, content):
    (copy,) = await _seen(rig, [content])
    assert len(copy) <= pictures.MAX_BYTES and max(_pixels(copy)[0]) <= pictures.MAX_SIDE
    return None if _pixels(copy) == _pixels(content) else SHRUNK


@on_files(_COPY, pictures.MAX_SIDE, "pixels a side", SHRUNK)
async def _side(rig, side):
    wide, tall = await _shrunk(rig, png(side, 100)), await _shrunk(rig, png(100, side))
    assert wide == tall
    return wide


@on_files(_COPY, pictures.MAX_BYTES, "bytes", SHRUNK)
async def _copy_bytes(rig, size):
    return await _shrunk(rig, _png_of(size))
