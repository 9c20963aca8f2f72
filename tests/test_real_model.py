"""A conversation with a real model. scripts/local_model/build.py makes a small one.

ANTIPHON_TEST_GGUF names its file, and ANTIPHON_TEST_LLAMA_SERVER the program if not on PATH.
"""

import os
from contextlib import suppress

import aiohttp
import pytest

from tests.support.client import eventually
from tests.support.commands import running
from tests.support.stores import free_port

GGUF = os.environ.get("ANTIPHON_TEST_GGUF")
LLAMA_SERVER = os.environ.get("ANTIPHON_TEST_LLAMA_SERVER", "llama-server")

pytestmark = pytest.mark.skipif(not GGUF, reason="ANTIPHON_TEST_GGUF names no model file")


@pytest.fixture
async def llama_url(http, tmp_path):
    port, log = free_port(), tmp_path / "llama.log"
    command = [LLAMA_SERVER, "--model", GGUF, "--jinja", "--offline", "--ctx-size", 4096]
    command += ["--threads", 1, "--temp", 0, "--host", "127.0.0.1", "--port", port]

    async def healthy():
        assert process.returncode is None, log.read_text()
        with suppress(aiohttp.ClientConnectionError):
            async with http.get(f"http://127.0.0.1:{port}/health") as response:
                return response.ok

    with log.open("w") as output:
        async with running(*command, env={}, stdout=output, stderr=output) as process:
            await eventually(healthy, seconds=60)
            yield f"http://127.0.0.1:{port}/v1"


async def test_two_turns_stream_from_a_real_model(llama_url, start):
    owner = (await start(models={"model": "openai:local", "openai_base_url": llama_url})).owner
    session_id = await owner.create_session(agentId=await owner.create_agent(maxOutputTokens=48))
    usages = []
    for question in ("Describe the sea in one sentence.", "Now describe a forest."):
        async with owner.converse(question, sessionId=session_id) as stream:
            events = await stream.rest()
        assert events[-1]["turn"]["outcome"] == "COMPLETED", events[-1]
        deltas = [event["text"] for event in events if event["__typename"] == "TextDelta"]
        assert len(deltas) > 3
        assert (await owner.transcript(session_id))[-2:] == [question, "".join(deltas)]
        selection = "lastTurn { usage { inputTokens outputTokens estimated } }"
        usage = (await owner.session(session_id, selection))["lastTurn"]["usage"]
        assert not usage["estimated"]
        assert usage["outputTokens"] >= len(deltas)
        usages.append(usage)
    first, second = usages
    assert second["inputTokens"] > first["inputTokens"] + first["outputTokens"]  # it read both
