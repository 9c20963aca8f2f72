"""The examples in examples/clients, run as their README says, against a real server."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.commands import ended, running
from tests.support.model_server import Gate

EXAMPLES = Path(__file__).parent.parent / "examples/clients"


def needs(present, what):
    return pytest.mark.skipif(
        os.environ.get("CI") != "true" and not present, reason=f"needs {what}"
    )


def example(client, *command):
    return running(
        *command, env={"ANTIPHON_URL": client.url, "ANTIPHON_KEY": client.key}, cwd=EXAMPLES
    )


async def until(process, text):
    """Returns what it has printed, up to the end of `text`."""
    printed = b""
    while text.encode() not in printed:
        more = await process.stdout.read(4096)
        assert more, (printed, (await process.stderr.read()).decode())
        printed += more
    return printed.decode()


@needs(
    shutil.which("node") and (EXAMPLES / "node_modules").is_dir(),
    "Node.js, and `npm ci` in examples/clients",
)
@pytest.mark.parametrize("file", ["apollo.jsx", "urql.jsx", "relay/Chat.jsx"])
async def test_a_react_example_shows_the_history_sends_and_streams(owner, model, file):
    if file.startswith("relay"):
        async with example(owner, "node_modules/.bin/relay-compiler") as compiler:
            compiled = await ended(compiler)
        assert compiled.status == 0, compiled
    guest, first, second = await owner.guest(), Gate(), Gate()
    model.script("Earlier", ["One ", first, "two", second])
    session_id = (await guest.ask("Before"))["sessionId"]
    history = ["USER: Before", "ASSISTANT: Earlier", "USER: Count"]
    async with example(guest, "node", "run.js", file, session_id, "Count") as page:
        for last, gate in (("One …", first), ("One two…", second), ("ASSISTANT: One two", Gate())):
            await until(page, json.dumps([*history, last], ensure_ascii=False, separators=",:"))
            gate.open()


@pytest.mark.parametrize(
    ("command", "history"),
    [
        ((sys.executable, "chat.py", "Hello"), "USER: Hello\nASSISTANT: One two\n"),
        pytest.param(
            ("sh", "curl.sh"),
            '[{"role":"USER","text":"Hello"},{"role":"ASSISTANT","text":"One two"}]',
            marks=needs(shutil.which("curl"), "curl"),
        ),
    ],
    ids=["python", "curl"],
)
async def test_a_script_sends_streams_and_reads_the_history(owner, model, command, history):
    gate = Gate()
    model.script(["One ", gate, "two"])
    async with example(owner, *command) as script:
        await until(script, "One ")
        gate.open()
        result = await ended(script)
    assert (result.status, result.err) == (0, "")
    assert history in result.out
