"""A worker's port. tests/test_outages.py has health while Postgres is away."""

import signal

from tests.support.client import eventually
from tests.support.host import held_at
from tests.support.model_server import Call, Gate
from tests.support.monitoring import scrape, status_of
from tests.support.stores import free_port


async def test_a_worker_that_is_stopping_is_alive_and_not_ready(start, spawn, redis, model, host):
    owner, port = (await start(redis_url=redis.url, max_turns=0)).owner, free_port()
    worker = await spawn("worker", "--port", str(port), ANTIPHON_REDIS_URL=redis.url)
    probe, write = owner.using(url=f"http://127.0.0.1:{port}"), Gate()

    async def statuses():
        paths = ("/health/live", "/health", "/health/ready", "/graphql")
        return [await status_of(probe, path) for path in paths]

    async def is_unready():
        return await statuses() == [200, 200, 503, 404]

    assert await statuses() == [200, 200, 200, 404]
    await host.register(owner, "save", "WRITE", held_at(write))
    model.script(Call("save", {}))
    await owner.send("Hi", agentId=await owner.create_agent(automaticTools=["save"]))
    await write.reached()
    worker.send_signal(signal.SIGTERM)
    await eventually(is_unready)
    assert (await scrape(probe))("antiphon_running_turns") == 1
    write.open()
    assert (await worker.ended(), worker.log.read_text()) == (0, "")
