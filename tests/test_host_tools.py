from functools import partial

import jwt
import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from infra.outbound import Outbound
from models.people import Role
from tests.support.client import refused
from tests.support.model_server import Call
from tests.test_outbound import PUBLIC, Names

FIELDS = "name description inputSchema risk url timeoutSeconds signingSecret"


@pytest.fixture
def names(monkeypatch):
    """All that a server started after this can resolve."""
    resolver = Names()
    monkeypatch.setattr("app.Outbound", partial(Outbound, resolver=resolver))
    return resolver.addresses


async def update(client, tool, **input):
    selection = f"hostTool {{ {FIELDS} }}"
    changed = await client.mutate(
        "updateHostTool", "UpdateHostToolInput", selection, hostToolId=tool["id"], **input
    )
    return changed["hostTool"]


async def delete(client, tool):
    return await client.mutate(
        "deleteHostTool", "HostToolIdInput", "deletedId", hostToolId=tool["id"]
    )


async def use(client, model, agent_id, name="look"):
    model.script(Call(name, {"q": "é"}))
    turn = await client.ask("Go", agentId=agent_id)
    (call,) = await client.calls(turn["sessionId"])
    return call | {"sessionId": turn["sessionId"]}


async def test_a_call_is_signed_and_names_the_person(owner, host, model, http):
    tool, other = [await host.register(owner, name) for name in ("look", "other")]
    guest = await owner.guest("user-7", name="Visitor")
    call = await use(guest, model, await owner.create_agent())
    (received,) = host.calls
    body = Webhook(tool["signingSecret"]).verify(received.body, received.headers)
    assert body == {"callId": call["id"], "tool": "look", "arguments": {"q": "é"}}
    assert received.headers["webhook-id"] == call["id"]
    with pytest.raises(WebhookVerificationError):
        Webhook(other["signingSecret"]).verify(received.body, received.headers)

    token = received.headers["authorization"].removeprefix("Bearer ")
    async with http.get(f"{owner.url}/.well-known/jwks.json") as response:
        published = await response.json()
    assert not any("d" in key for key in published["keys"])
    key = jwt.PyJWKSet.from_dict(published)[jwt.get_unverified_header(token)["kid"]]
    claims = jwt.decode(token, key, ["ES256"], audience=tool["id"])
    member = (await guest.query("{ viewer { member { id } } }"))["member"]
    named = [claims[name] for name in ("sub", "externalId", "name", "sessionId")]
    assert named == [member["id"], "user-7", "Visitor", call["sessionId"]]
    assert claims["exp"] - claims["iat"] == 300
    with pytest.raises(jwt.InvalidAudienceError):
        jwt.decode(token, key, ["ES256"], audience=other["id"])
    error = await refused(owner.using(key=token).query("{ viewer { permissions } }"))
    assert error.code == "UNAUTHENTICATED"


async def test_changes_reach_the_next_call(owner, host, model):
    tool, agent_id = await host.register(owner, "look"), await owner.create_agent()
    await use(owner, model, agent_id)
    changed = await update(owner, tool, description="Newer.", timeoutSeconds=5, url=None)
    assert changed == {
        "name": "look",
        "description": "Newer.",
        "inputSchema": {"type": "object", "properties": {}},
        "risk": "READ",
        "url": host.url,
        "timeoutSeconds": 5,
        "signingSecret": tool["signingSecret"],
    }
    assert await owner.query(f"{{ hostTools {{ {FIELDS} }} }}") == [changed]

    secret = (await update(owner, tool, rotateSecret=True))["signingSecret"]
    await use(owner, model, agent_id)
    assert "Newer." in str(model.requests[-1].body["tools"])
    assert Webhook(secret).verify(host.calls[1].body, host.calls[1].headers)
    assert secret != tool["signingSecret"]

    await update(owner, tool, inputSchema={"type": "object", "required": ["n"]})
    assert "required" in (await use(owner, model, agent_id))["result"]
    await update(owner, tool, inputSchema={"type": "object"}, risk="DESTRUCTIVE")
    waiting = await use(owner, model, agent_id)
    assert waiting["state"] == "PENDING"

    assert await delete(owner, tool) == {"deletedId": tool["id"]}
    await owner.decide(*await owner.approvals(waiting["sessionId"]))
    await owner.at_rest(waiting["sessionId"])
    assert "no such tool" in model.requests[-1].results[0][1]
    assert ("look" in model.requests[-1].tools, len(host.calls)) == (False, 2)
    assert (await refused(delete(owner, tool))).code == "NOT_FOUND"


async def test_what_registration_refuses(names, owner, host):
    names["inside.test"] = ["10.0.0.1"]
    tool = await host.register(owner, "look")
    urls = ["", "tools", "ftp://a.test/", "http://", "http://u:p@a.test/", "http://a.test:99999/"]
    urls += [
        "http://[::1/",
        "http://xn--a.test/",
        "http://a b.test/",
        "http://a.test/" + "x" * 2000,
    ]
    wrong = {
        "name": ["", "a.b", "1a", "é", "a\n", "a" * 65, "update_plan", "load_tools"],
        "description": ["", "a" * 4001],
        "timeoutSeconds": [0, 601],
        "url": urls,
    }
    for field, values in wrong.items():
        for value in values:
            error = await refused(host.register(owner, **{"name": "new", field: value}))
            assert (error.code, error.field) == ("VALIDATION_FAILED", field), value
    for url in ("http://10.0.0.1/", "https://[::1]:8/", "http://inside.test/"):
        for request in (host.register(owner, "new", url=url), update(owner, tool, url=url)):
            error = await refused(request)
            assert (error.code, error.field) == ("VALIDATION_FAILED", "url")
            assert "ANTIPHON_OUTBOUND_ALLOW" in error.message
    large = {"type": "object", "description": "a" * 33_000}
    assert (await refused(host.register(owner, "new", inputSchema=large))).code == "LIMIT_EXCEEDED"
    assert (await refused(host.register(owner, "look"))).code == "CONFLICT"
    assert await owner.query("{ hostTools { url } }") == [{"url": host.url}]


async def test_a_workspace_has_100_host_tools(owner, host):
    for number in range(100):
        await host.register(owner, f"tool{number}")
    assert (await refused(host.register(owner, "more"))).code == "LIMIT_EXCEEDED"


async def test_host_tools_need_agents_manage(server, owner, host):
    tool = await host.register(owner, "look")
    for client in (await server.member("Member", Role.MEMBER), await owner.guest()):
        assert (await refused(host.register(client, "mine"))).code == "FORBIDDEN"
        assert (await refused(client.query("{ hostTools { id } }"))).code == "FORBIDDEN"
        assert (await refused(update(client, tool))).code == "NOT_FOUND"
        assert (await refused(delete(client, tool))).code == "NOT_FOUND"
    assert (await update(await server.member("Admin", Role.ADMIN), tool))["name"] == "look"


async def test_a_name_that_turns_private_is_refused_when_called(names, start, host, model):
    owner = (await start(outbound_allow=[])).owner
    names["app.test"] = [PUBLIC]
    tool = await host.register(owner, "look", url=host.url.replace("127.0.0.1", "app.test"))
    names["app.test"] = ["127.0.0.1"]
    call = await use(owner, model, await owner.create_agent())
    assert (call["state"], "ANTIPHON_OUTBOUND_ALLOW" in call["result"]) == ("FAILED", True)
    assert host.calls == []
    rotated = await update(owner, tool, rotateSecret=True)
    assert rotated["signingSecret"] != tool["signingSecret"]
