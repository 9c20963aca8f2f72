"""A response is read whole however it is framed and held, on the server's own loop and its TLS."""

import asyncio
import gzip
import json
import ssl

import aiohttp
import pytest
import uvloop

from engine.providers import pace
from engine.providers.openai_chat import Chat
from engine.providers.reading import Reading, open_session
from engine.providers.silence import Silence
from tests.providers.calls import Heard, chunk

CHUNKED, GZIP = b"Transfer-Encoding: chunked\r\n", b"Content-Encoding: gzip\r\n"
FEW = ["One ", "two ", "three."]
MANY = [f"{n} " for n in range(30_000)]  # more than aiohttp buffers


def events(words):
    return "".join(f"data: {json.dumps(chunk(content=word))}\n\n" for word in words).encode()


def chunked(data):
    return b"%x\r\n%b\r\n" % (len(data), data)


@pytest.fixture(params=["http", "https"])
def read(request, certificate, monkeypatch):
    """The server sends `rest` once `first` has been read. By default it then says no goodbye."""
    context = None
    if request.param == "https":
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(certificate)

    async def read(headers, first, rest, seconds, ending="abort"):
        monkeypatch.setattr(pace.Pace, "pause_seconds", lambda _: seconds)
        reply, error = Heard(), None

        async def answer(reader, writer):
            await reader.readuntil(b"\r\n\r\n")
            writer.write(b"HTTP/1.1 200 OK\r\n%b\r\n%b" % (headers, first))
            if rest:
                await reply.started.wait()
                writer.write(rest)
            if ending == "stay":
                await reader.read()
            writer.close() if ending == "close" else writer.transport.abort()

        async with (
            await asyncio.start_server(answer, "127.0.0.1", 0, ssl=context) as server,
            open_session() as http,
            http.get(
                f"{request.param}://127.0.0.1:{server.sockets[0].getsockname()[1]}", ssl=False
            ) as response,
            asyncio.timeout(None) as timeout,
        ):
            silence = Silence(timeout, 10, reply)
            try:
                await Reading(response, Chat(reply), silence, pace.Pace()).run()
            except (aiohttp.ClientError, aiohttp.http.HttpProcessingError) as raised:
                error = type(raised)
            silence.cancel()
        return reply.text, error

    return lambda *arguments: uvloop.run(read(*arguments))


each_hold = pytest.mark.parametrize("seconds", [0, 0.03, pace.WORTH_PAUSING_SECONDS])


@each_hold
def test_all_that_came_before_the_server_hung_up_is_read(read, seconds):
    first, rest, whole = events(FEW[:1]), events(FEW[1:]), "".join(FEW)
    assert read(b"", first, rest, seconds) == (whole, None)
    assert read(CHUNKED, chunked(first), chunked(rest) + chunked(b""), seconds) == (whole, None)
    cut = read(CHUNKED, chunked(first), chunked(rest), seconds)
    assert cut == (whole, aiohttp.ClientPayloadError)


@each_hold
@pytest.mark.parametrize(("header", "pack"), [(b"", bytes), (GZIP, gzip.compress)])
def test_a_response_is_read_past_what_the_parser_gives_at_once(read, seconds, header, pack):
    first, rest = chunked(pack(events(MANY[:1]))), chunked(pack(events(MANY[1:]))) + chunked(b"")
    assert read(CHUNKED + header, first, rest, seconds, "stay") == ("".join(MANY), None)


def test_a_burst_during_a_pause_is_not_lost_to_the_close_behind_it(read):
    rest = b"".join(chunked(events([word])) for word in MANY[1:8000]) + chunked(b"")
    answer = read(CHUNKED, chunked(events(MANY[:1])), rest, pace.LONGEST_SECONDS, "close")
    assert answer == ("".join(MANY[:8000]), None)


def test_broken_framing_fails_at_once(read):
    answer = read(CHUNKED, chunked(events(FEW[:1])), b"HTTP/1.1 502 Bad Gateway\r\n", 0, "stay")
    assert answer == (FEW[0], aiohttp.http.HttpProcessingError)


def test_a_response_that_is_empty_or_comes_with_its_headers_is_read(read):
    assert read(b"Content-Length: 0\r\n", b"", b"", 0) == ("", None)
    body = events(FEW).rstrip()
    assert read(b"Content-Length: %d\r\n" % len(body), body, b"", 0) == ("".join(FEW), None)
