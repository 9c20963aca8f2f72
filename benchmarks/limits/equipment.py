"""What the server has beyond a test's: a sandbox, a search service and an image model."""

import socket
from functools import cache

from aiohttp import web

from tests.support import servers


@cache
def _listener():
    """Its address is in the server's settings, so it outlasts each trial's stand-in."""
    return socket.create_server(("127.0.0.1", 0))


def process_environment(database_url, model):
    url = f"http://127.0.0.1:{_listener().getsockname()[1]}"
    return servers.process_environment(database_url, model) | {
        "ANTIPHON_SANDBOX": "true",
        "ANTIPHON_SANDBOX_MEMORY_MB": "128",  # a command cannot be given more than the server's cap
        "ANTIPHON_SEARXNG_URL": url,
        "ANTIPHON_IMAGE_MODEL": "openai:gpt-image-1",
        "ANTIPHON_IMAGE_BASE_URL": f"{url}/v1",
    }


async def serve(rig, site):
    """Makes a `Site` the search service or the image model, until the trial ends."""
    server = web.Server(lambda request: site.handlers[request.path](request), access_log=None)
    await (runner := web.ServerRunner(server, shutdown_timeout=0.01)).setup()
    rig.stack.push_async_callback(runner.cleanup)
    await web.SockSite(runner, _listener().dup()).start()
    return site
