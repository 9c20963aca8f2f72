"""CPU time of the provider client: `python -m tests.providers.measure`.

The model server runs in a process of its own, so that only the client is counted.
"""

import asyncio
import multiprocessing
import time

import uvloop

from engine.providers.base import Reply
from engine.providers.client import Providers
from tests.providers.calls import ANTHROPIC, CHAT, RESPONSES, prompt
from tests.support.model_server import ModelServer, Pause

REQUESTS, STREAMS, TOKENS = 2000, 200, 200
MODELS = (CHAT, RESPONSES, ANTHROPIC)


def serve(pipe):
    async def run():
        async with ModelServer() as server:
            for _ in MODELS:
                server.script(*[["word "]] * REQUESTS)
                server.script(*[["word ", Pause(0.02)] * TOKENS] * STREAMS)
            pipe.send(server.settings())
            await asyncio.Event().wait()

    uvloop.run(run())


async def measure(settings):
    providers = Providers(settings)
    for model in MODELS:
        started = time.process_time()
        for _ in range(REQUESTS):
            await providers.complete(model, prompt(), Reply(lambda *_: None))
        between = time.process_time()
        replies = [Reply(lambda *_: None) for _ in range(STREAMS)]
        await asyncio.gather(*[providers.complete(model, prompt(), reply) for reply in replies])
        request = (between - started) / REQUESTS * 1e6
        token = (time.process_time() - between) / (STREAMS * TOKENS) * 1e6
        print(f"{model}: {request:.0f} µs a request, {token:.1f} µs a token")
    await providers.close()


if __name__ == "__main__":
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    uvloop.run(measure(ours.recv()))
