"""The limits on uploads, imported sessions and skills' files."""

import io
import json
import struct
import zlib
from functools import partial
from zipfile import ZIP_DEFLATED, ZipFile

import yaml
from PIL import Image

from benchmarks.limits.cases import INVALID, MB, json_of, limit, names, padded, text, word
from benchmarks.limits.field_values import skill
from benchmarks.limits.requests import compact
from infra.extraction import formats, pictures, recognition, workbooks
from server.requests import MAX_BODY_BYTES
from services.files.uploading import MAX_NAME_CHARACTERS
from services.sessions import MAX_CONTEXT_PAIRS
from services.skills import parsing
from services.transcripts import document, importing
from tests.support import sample_files
from tests.support.files import download, upload
from tests.support.records import change
from tests.support.speech_server import silent_wav

LIMITS = []
on_file = partial(limit, LIMITS)


async def _upload(rig, name, content):
    async with rig.trying(but=["files"]):  # whose row waits for the sweep, unseen
        return await upload(rig.owner, name, content)


async def _whole(rig, name, start, size, filler):
    made = await _upload(rig, name, padded(start, size, filler))
    assert (await download(rig.owner, made["id"]))[1] == start.ljust(size, filler)


@on_file("A [document or picture](file-formats.md)", formats.MAX_FILE_BYTES, "bytes")
async def _file(rig, size):
    await _whole(rig, "a.txt", b"a", size, b"a")


@on_file("A [recording](voice.md)", formats.MAX_RECORDING_BYTES, "bytes")
async def _recording(rig, size):
    await _whole(rig, "a.wav", silent_wav(), size, b"\0")


@on_file("A file's name", MAX_NAME_CHARACTERS, "characters", INVALID)
async def _name(rig, size):
    assert (await _upload(rig, text(size), "a"))["name"] == text(size)


@on_file("A file's text", formats.MAX_TEXT_CHARACTERS, "characters", "cut")
async def _text(rig, size):
    return (await _upload(rig, "a.txt", word(size)))["note"] and "cut"


def _word_file(parts=0, size=0):
    """With so many parts, or of so many bytes once it is unpacked."""
    file = io.BytesIO(sample_files.docx(sample_files.paragraph("Hi")))
    with ZipFile(file, "a", ZIP_DEFLATED) as archive:
        rest = size - sum(part.file_size for part in archive.infolist())
        for name in names(max(0, parts - len(archive.infolist()))):
            archive.writestr(name, "")
        if size:
            with archive.open("filler", "w", force_zip64=True) as filler:
                for done in range(0, rest, MB):
                    filler.write(bytes(min(MB, rest - done)))
    return file.getvalue()


@on_file("A DOCX, XLSX or ODS, unpacked", recognition.MAX_UNPACKED_BYTES, "bytes", INVALID)
async def _unpacked(rig, size):
    assert (await _upload(rig, "a.docx", _word_file(size=size)))["textPreview"] == "Hi"


@on_file("A DOCX, XLSX or ODS", recognition.MAX_PARTS, "parts", INVALID)
async def _parts(rig, count):
    assert (await _upload(rig, "a.docx", _word_file(parts=count)))["textPreview"] == "Hi"


@on_file("A sheet, from its first cell to its last", workbooks.MAX_CELLS, "cells", INVALID)
async def _cells(rig, count):
    """A sheet has a million rows at most, so one past the limit is 11 columns of 909,091."""
    last = {0: f"CV{count // 100}", 1: f"K{count // 11}"}[count % 100]
    await _upload(rig, "a.xlsx", sample_files.xlsx({"One": {"A1": 1, last: 2}}))


def _sides(pixels):
    """At least so many, and exactly so many if they make a round number."""
    return 10_000, -(-pixels // 10_000)


@on_file("A picture", pictures.MAX_PIXELS, "pixels", INVALID)
async def _pixels(rig, count):
    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    width, height = _sides(count)
    head = b"IHDR" + struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0)
    rows = b"IDAT" + zlib.compress(bytes((width // 8 + 1) * height))
    await _upload(rig, "a.png", b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, (head, rows, b"IEND"))))


@on_file("A JPEG", pictures.MAX_JPEG_PIXELS, "pixels", INVALID)
async def _jpeg_pixels(rig, count):
    """Past the limit only the header grows, since that is all that should be read."""
    real = _sides(pictures.MAX_JPEG_PIXELS)
    width, height = _sides(count) if count < 600_000_000 else (50_000, count // 50_000)
    content = sample_files.saved(Image.new("L", real), "JPEG")
    claimed = content.replace(struct.pack(">HH", *real[::-1]), struct.pack(">HH", height, width), 1)
    await _upload(rig, "a.jpg", claimed)


def session_file(*messages, **more):
    return compact({"format": document.FORMAT, "version": 1, **more, "messages": messages})


def tool_call(result):
    part = {"type": "toolCall", "name": "look", "state": "SUCCEEDED", "result": result}
    return {"role": "ASSISTANT", "parts": [part]}


async def round_trip(rig, body):
    """The messages of the imported session, as they are exported."""
    async with rig.trying():
        made = json.loads(await rig.post("/imports/sessions", body))
    address = f"{rig.owner.url}/exports/sessions/{made['id']}.json"
    async with rig.owner.http.get(address, headers=rig.owner.headers) as response:
        return (await response.json())["messages"]


@on_file("An [imported session](search-and-export.md)", MAX_BODY_BYTES, "bytes")
async def _import(rig, size):
    said = [{"role": "USER", "parts": [{"type": "text", "text": word(1_000_000)}]}] * 33
    read = await round_trip(rig, padded(session_file(*said), size))
    assert [one["parts"] for one in read] == [one["parts"] for one in said]


@on_file("An imported session", document.MAX_MESSAGES, "messages", INVALID, seconds=40)
async def _import_messages(rig, count):
    said = [{"role": "USER", "parts": []}] * count
    assert len(await round_trip(rig, session_file(*said))) == count


@on_file("An imported message", MAX_CONTEXT_PAIRS, "context pairs", INVALID, quick=True)
async def _import_context(rig, count):
    said = {"role": "USER", "parts": [], "context": dict.fromkeys(names(count), '",{[')}
    (read,) = await round_trip(rig, session_file(said))
    assert read["context"] == said["context"]


@on_file("An imported message", document.MAX_PARTS, "parts", INVALID, quick=True)
async def _import_parts(rig, count):
    parts = [{"type": "text", "text": name} for name in names(count)]
    (read,) = await round_trip(rig, session_file({"role": "USER", "parts": parts}))
    assert read["parts"] == parts


@on_file("An imported message's `speaker`", 500, "characters", INVALID)
async def _import_speaker(rig, size):
    (read,) = await round_trip(
        rig, session_file({"role": "USER", "parts": [], "speaker": text(size)})
    )
    assert read["speaker"] == text(size)


@on_file("An imported call's arguments, or its result", importing.MAX_VALUE_BYTES, "bytes")
async def _import_value(rig, size):
    (read,) = await round_trip(rig, session_file(tool_call(json_of(size))))
    assert read["parts"][0]["result"] == json_of(size)


@on_file("An imported session's calls and metadata", importing.MAX_JSON_VALUES, "JSON values")
async def import_values(rig, count):
    (read,) = await round_trip(rig, session_file(tool_call([0] * (count - 1))))
    assert read["parts"][0]["result"] == [0] * (count - 1)


async def _create_skill(rig, written):
    async with rig.trying():
        made = await change(
            rig.owner, "createSkill", "skill { latest { frontMatter } }", text=written
        )
    assert made["skill"]["latest"]["frontMatter"] == yaml.safe_load(written.split("---")[1])


@on_file("A [skill](skills.md)'s `name`", parsing.LENGTHS["name"], "characters", INVALID)
async def _skill_name(rig, size):
    await _create_skill(rig, skill(name=word(size)))


@on_file("A skill's `description`", parsing.LENGTHS["description"], "characters", INVALID)
async def _skill_description(rig, size):
    await _create_skill(rig, skill(description=word(size)))


@on_file("A skill's front matter", parsing.MAX_DEPTH, "levels", INVALID)
async def _skill_depth(rig, depth):
    await _create_skill(rig, skill(more=f"x: {'[' * (depth - 1)}{']' * (depth - 1)}\n"))
