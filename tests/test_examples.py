"""The examples, run as their READMEs say, against a real server."""

import json
import re
import sys
from contextlib import asynccontextmanager
from datetime import timedelta
from pathlib import Path

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from standardwebhooks import Webhook

from models.base import now
from tests.support.commands import ended, running
from tests.support.stores import free_port

REPOSITORY = Path(__file__).parent.parent
README = (REPOSITORY / "examples/host_app/README.md").read_text()
COMMAND = (sys.executable, re.search(r"^\.venv/bin/python (\S+)$", README, re.MULTILINE)[1])
LIST = re.search(r"^> (.*)", README, re.MULTILINE)[1]
ALLOWED = re.search(r"ANTIPHON_OUTBOUND_ALLOW=(\S+)", README)[1]
TOOLS = "{ hostTools { id name url signingSecret } }"


@pytest.fixture
async def server(start):
    return await start({"model": "offline:demo"}, outbound_allow=[ALLOWED])


def environment(client):
    return {"ANTIPHON_URL": client.url, "ANTIPHON_KEY": client.key, "PORT": str(free_port())}


@asynccontextmanager
async def host_app(client, **changed):
    variables = environment(client) | changed
    async with running(*COMMAND, env=variables, cwd=REPOSITORY) as process:
        await process.stderr.readuntil(b"Uvicorn running")
        yield f"http://127.0.0.1:{variables['PORT']}"


async def notes_of(client):
    (agent,) = (await client.query("{ agents { nodes { id } } }"))["nodes"]
    turn = await client.ask(LIST, agentId=agent["id"])
    (call,) = await client.calls(turn["sessionId"])
    return [note["id"] for note in call["result"]]


async def test_a_second_start_keeps_the_tools_and_the_agent(owner):
    async def registered():
        tools = await owner.query("{ hostTools { id signingSecret } }")
        return tools, await owner.query("{ agents { nodes { id version } } }")

    async with host_app(owner):
        first = await registered()
    made = await owner.mutate(
        "createApiKey", "CreateApiKeyInput", "secret", name="Notes", forWorkspace=True
    )
    async with host_app(owner.using(key=made["secret"])):  # on another port
        assert await registered() == first
        assert await notes_of(owner) == [1, 2]


async def test_only_a_signed_call_with_its_own_token_deletes_and_only_once(server, owner, http):
    keyring = server.app.ctx.keyring
    person = (await owner.query("{ viewer { member { id } } }"))["member"]["id"]
    body = json.dumps({"arguments": {"id": 1}})

    def headers(call_id="first", secret=None, key=keyring.signing, **changed):
        sent_at = now()
        claims = {"aud": tool["id"], "sub": person, "jti": call_id, "exp": sent_at + timedelta(1)}
        token = jwt.encode(claims | changed, key, "ES256", {"kid": keyring.installation_id})
        signer = Webhook(secret or tool["signingSecret"])
        return {
            "Authorization": f"Bearer {token}",
            "webhook-id": call_id,
            "webhook-timestamp": str(int(sent_at.timestamp())),
            "webhook-signature": signer.sign(call_id, sent_at, body),
        }

    async def post(sent):
        async with http.post(tool["url"], data=body, headers=sent) as response:
            return response.status, await response.text()

    async with host_app(owner):
        other, tool = await owner.query(TOOLS)
        for wrong in (
            {},
            headers() | {"webhook-signature": ""},
            headers(secret=other["signingSecret"]),
            headers() | {"Authorization": ""},
            headers(key=ec.generate_private_key(ec.SECP256R1())),
            headers(aud=other["id"]),
            headers(exp=now() - timedelta(hours=1)),
            headers(jti="another"),
        ):
            assert (await post(wrong))[0] == 401
        assert await notes_of(owner) == [1, 2]
        deleted = (200, '{"deleted":"Buy oat milk"}')
        assert [await post(headers()), await post(headers())] == [deleted, deleted]
        assert await post(headers("second")) == (404, "There is no note 1.")


async def test_it_says_so_if_the_server_may_not_call_it(start):
    server = await start(outbound_allow=[])
    async with running(*COMMAND, env=environment(server.owner), cwd=REPOSITORY) as process:
        done = await ended(process)
    assert done.status == 1
    assert re.fullmatch(r"Could not register .*ANTIPHON_OUTBOUND_ALLOW\.\n", done.err)
