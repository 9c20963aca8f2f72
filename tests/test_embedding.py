"""The code of the embedding guide, run by Node.js against the example host."""

import re
import textwrap
from dataclasses import replace

from services import tokens
from services.errors import Code, Refusal
from tests import test_clients
from tests.support.client import Stream
from tests.support.commands import running
from tests.support.identity import backend_of
from tests.support.model_server import Gate
from tests.test_examples import REPOSITORY, host_app

GUIDE = (REPOSITORY / "docs/embedding.md").read_text()


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


class Events(test_clients.Printed):
    async def __anext__(self):
        return {"data": {"sessionEvents": await super().__anext__()}}


def test_the_guides_route_is_the_example_hosts():
    (route,) = blocks("python")
    assert textwrap.indent(route, "    ") in (REPOSITORY / "examples/host_app/notes.py").read_text()


@test_clients.pytestmark
async def test_the_browser_renews_its_token_and_loses_no_event(owner, model, monkeypatch):
    answering, minting = Gate(), Gate()
    model.script(["One ", answering, "two"])
    mint = tokens.create_access_token
    # Two for HTTP, and then three for the socket.
    fates = ["refused", "good", "short", "failed", "late"]

    async def troubled(ctx, caller, external_id, name, ttl_seconds):
        fate = fates.pop(0)
        if fate == "failed":
            raise Refusal(Code.UNAVAILABLE, "Not now.")
        if fate == "late":
            await minting.hold()
        made = await mint(ctx, caller, external_id, name, 1 if fate == "short" else ttl_seconds)
        return replace(made, token="stale") if fate == "refused" else made

    monkeypatch.setattr(tokens, "create_access_token", troubled)
    async with host_app(await backend_of(owner)) as host_url:
        script = "".join(
            ['import WebSocket from "ws"; globalThis.WebSocket = WebSocket;', *blocks("js")]
        )
        script = script.replace("https://chat.example/graphql", owner.endpoint)
        script = script.replace('"/token"', f'"{host_url}/token"')
        command = ("node", "--input-type=module", "--eval", script)
        async with running(*command, env={}, cwd=test_clients.CLIENTS) as browser:
            await minting.reached()
            monkeypatch.undo()
            user = await owner.guest("demo-user")
            (session,) = (await user.query("{ sessions { nodes { id } } }"))["nodes"]
            answering.open()
            last_seq = (await user.at_rest(session["id"]))["seq"]
            minting.open()
            stream = Stream(Events(browser))
            await stream.until("TurnEnded")
    assert stream.seqs == list(range(1, last_seq + 1))
    stored = [event["message"]["text"] for event in stream.stored if "message" in event]
    assert stored[-1] == "One two"
