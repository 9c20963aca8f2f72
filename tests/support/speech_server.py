"""A stand-in for OpenAI's `/audio/transcriptions`, which refuses what that is known to refuse."""

import io
import wave
from collections import deque
from dataclasses import dataclass
from datetime import timedelta

from aiohttp import web
from aiohttp.test_utils import TestServer

from models.base import now

MAX_BYTES = 25 * 2**20
WORDS = "Please move the meeting to Friday."
SECONDS = 90
# What a file with each extension has among its first bytes.
MARKS = {
    "flac": b"fLaC",
    "m4a": b"ftyp",
    "mp3": b"ID3",
    "ogg": b"OggS",
    "wav": b"RIFF",
    "webm": b"\x1aE\xdf\xa3",
}
SHAPES = {"whisper-1": ("json", "verbose_json"), "gpt-4o-transcribe": ("json",)}


@dataclass
class Received:
    authorization: str | None
    file_name: str
    audio: bytes


def silent_wav(seconds=1, rate=16_000):
    data = io.BytesIO()
    with wave.open(data, "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(bytes(2 * rate * seconds))
    return data.getvalue()


def refusal(status, message, **headers):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


class SpeechServer:
    def __init__(self):
        self.received = []
        self.script = deque()  # responses, or async handlers, that come before the usual answer

    async def __aenter__(self):
        app = web.Application(client_max_size=MAX_BYTES)
        app.router.add_post("/v1/audio/transcriptions", self._handle)
        self._server = TestServer(app)
        await self._server.start_server()
        self.url = str(self._server.make_url("/v1"))
        return self

    async def __aexit__(self, *exception):
        await self._server.close()

    async def _handle(self, request):
        if request.content_length > MAX_BYTES:
            return refusal(413, f"Maximum content size limit ({MAX_BYTES}) exceeded")
        form = await request.post()
        name, model, shape = form["file"].filename, form["model"], form["response_format"]
        with form["file"].file as file:
            audio = file.read()
        self.received.append(Received(request.headers.get("Authorization"), name, audio))
        if model not in SHAPES:
            return refusal(404, f"The model `{model}` does not exist.")
        if shape not in SHAPES[model]:
            return refusal(400, f"response_format '{shape}' is not compatible with '{model}'.")
        if (mark := MARKS.get(name.rpartition(".")[2])) is None or mark not in audio[:12]:
            return refusal(400, f"Invalid file format. Supported formats: {list(MARKS)}")
        if self.script:
            step = self.script.popleft()
            return step if isinstance(step, web.Response) else await step(request)
        usage = {"type": "duration", "seconds": SECONDS}
        if model != "whisper-1":
            usage = {"type": "tokens", "input_tokens": 140, "output_tokens": 8, "total_tokens": 148}
        return web.json_response({"text": WORDS, "usage": usage})


async def upload(client, name, audio):
    request = {"params": {"name": name}, "data": io.BytesIO(audio), "headers": client.headers}
    async with client.http.post(f"{client.url}/files", **request) as response:
        assert response.status == 201, await response.text()
        return await response.json()


async def spent(client):
    """The dollars of the workspace's only call, as the usage report gives them."""
    query = """query($since: Date!, $until: Date!) {
      usageReport(since: $since, until: $until) { nodes { calls usage { costUsd } } } }"""
    today = now().date()
    (row,) = (await client.query(query, since=str(today - timedelta(1)), until=str(today)))["nodes"]
    assert row["calls"] == 1
    return row["usage"]["costUsd"]
