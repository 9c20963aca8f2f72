"""What a 25 MB PDF costs the server: memory while it is uploaded, and other streams' lag.

Run `python -m benchmarks.files`. The server and Postgres are real; the model is the tests'
stand-in, and `--s3` keeps the files in moto's server, which slows the readers in this process.
Lag is the time from the model's writing a word to a client's reading it.
"""

import argparse
import asyncio
import contextlib
import random
import statistics
import tempfile
import time
from pathlib import Path

import aiohttp
import psutil

from infra.extraction.formats import MAX_FILE_BYTES
from tests.support.files import s3_server, upload
from tests.support.model_server import Gate, ModelServer
from tests.support.servers import Process, process_environment
from tests.support.stores import postgres_server

TARGET_MB = 10
TARGET_MS = 20
STREAMS = 10
WORD_SECONDS = 0.02
PAGES = 500


def pdf(pages, size):
    """Each page has 45 lines of text, and a picture that brings the file near `size`."""
    chance = random.Random(0)
    words = ["".join(chance.choices("etaoinshrdlu", k=6)) for _ in range(2000)]
    kids = " ".join(f"{4 + 3 * page} 0 R" for page in range(pages))
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Count {pages}/Kids[{kids}]>>".encode(),
        b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>",
    ]

    def stream(entries, data):
        return f"<<{entries}/Length {len(data)}>>stream\n".encode() + data + b"\nendstream"

    for _ in range(pages):
        at, rows = len(objects) + 1, (size // pages - 4500) // 100
        uses = f"/Resources<</Font<</F 3 0 R>>/XObject<</P {at + 2} 0 R>>>>/Contents {at + 1} 0 R"
        lines = "".join(f"({' '.join(chance.choices(words, k=11))})'" for _ in range(45))
        drawn = f"BT/F 11 Tf 14 TL 50 780 Td{lines}ET 100 0 0 80 50 30 cm/P Do"
        grey = f"/Subtype/Image/Width 100/Height {rows}/ColorSpace/DeviceGray/BitsPerComponent 8"
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]{uses}>>".encode(),
            stream("", drawn.encode()),
            stream(grey, chance.randbytes(100 * rows)),
        ]
    body, table = bytearray(b"%PDF-1.4\n"), "0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += b"%d 0 obj\n%s\nendobj\n" % (number, each)
    count = len(objects) + 1
    end = f"xref\n0 {count}\n{table}trailer<</Size {count}/Root 1 0 R>>\nstartxref\n{len(body)}\n"
    return bytes(body + f"{end}%%EOF\n".encode())


class Word(Gate):
    """Paces the stand-in, and notes when it goes on to write."""

    def __init__(self, written):
        self.written = written

    async def hold(self):
        await asyncio.sleep(WORD_SECONDS)
        self.written.append(time.monotonic())


async def listen(owner, model, lags, flowing):
    written, read = [], 0
    model.script([Word(written), "."] * 20_000)
    async with owner.converse("Talk", cancel=True) as stream:
        while True:
            delta = await stream.until("TextDelta")
            flowing.set()
            for _ in delta["text"]:
                lags.append((time.monotonic() - written[read]) * 1000)
                read += 1


async def memory_added(server, content):
    """The most that the server's resident size rises, sampled each millisecond."""
    process = psutil.Process(server.pid)
    before = peak = process.memory_info().rss
    uploading = asyncio.create_task(upload(server.owner, "report.pdf", content))
    while not uploading.done():
        peak = max(peak, process.memory_info().rss)
        await asyncio.sleep(0.001)
    await uploading
    return (peak - before) / 2**20


def p99(lags):
    return statistics.quantiles(lags, n=100)[-1]


async def measure(server, model):
    content = pdf(PAGES, MAX_FILE_BYTES)
    first = await memory_added(server, pdf(1, 10_000))
    added = await memory_added(server, content)
    print(f"The first upload, a small one, adds {first:.1f} MB, once.")
    print(f"Uploading a PDF of {len(content) / 2**20:.1f} MB, {PAGES} pages, adds {added:.1f} MB.")

    lags, listeners = [], []
    for _ in range(STREAMS):
        flowing = asyncio.Event()
        listeners.append(asyncio.create_task(listen(server.owner, model, lags, flowing)))
        await flowing.wait()
    lags.clear()
    await asyncio.sleep(5)
    quiet, began = lags.copy(), time.monotonic()
    lags.clear()
    for _ in range(3):
        await upload(server.owner, "report.pdf", content)
    busy, seconds = lags.copy(), (time.monotonic() - began) / 3
    for listener in listeners:
        listener.cancel()
    await asyncio.wait(listeners)
    for name, each in (("Quiet", quiet), (f"During uploads of {seconds:.1f} s each", busy)):
        median = statistics.median(each)
        print(f"{name}: lag p50 {median:.1f} ms, p99 {p99(each):.1f} ms, most {max(each):.1f} ms")
    return added < TARGET_MB and p99(busy) - p99(quiet) < TARGET_MS


async def trial(store):
    with postgres_server() as url, tempfile.TemporaryDirectory() as folder:
        async with ModelServer() as model, aiohttp.ClientSession() as http:
            server = Process(http, Path(folder), process_environment(url, model) | store)
            try:
                return await measure(await server.start(), model)
            finally:
                await server.end()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--s3", action="store_true")
    with s3_server("files") if parser.parse_args().s3 else contextlib.nullcontext({}) as store:
        met = asyncio.run(trial(store and store | {"ANTIPHON_FILE_STORE": "s3://files"}))
    if not met:
        raise SystemExit(f"Missed a target: under {TARGET_MB} MB, and under {TARGET_MS} ms more.")


if __name__ == "__main__":
    main()
