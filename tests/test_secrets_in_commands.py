"""Which secrets reach the real sandbox."""

import base64

from models.people import Role
from tests.support.model_server import Call
from tests.support.secrets import (
    TOTP_KEY,
    columns_with,
    consent,
    create_login,
    delete_variable,
    set_variable,
)
from tests.support.sharing import person
from tests.support.team import add
from tests.test_sandbox import isolation  # noqa: F401

NAMES = "$SHARED $OWN $TOKEN $SHOP_PASSWORD ${BANK_OTP:+code}"
CONSENT = "query($id: ID!) { secretConsent(definitionId: $id) { given } }"


async def test_a_command_gets_what_its_person_and_agent_may_use(isolation, start, model):  # noqa: F811
    server = await start(sandbox=True)
    owner, ada = server.owner, await person(server, "Ada", Role.MEMBER)

    async def output(client, session_id, command):
        model.script(Call("run_command", {"command": command}))
        await client.ask("Go", sessionId=session_id)
        for approval in await client.approvals(session_id):
            await client.decide(approval)
            await client.at_rest(session_id)
        return (await client.calls(session_id))[-1]["result"]["output"]

    async def given(client, session_id=None):
        """Encoded, as whoever instructs an agent can have it."""
        session_id = session_id or await client.create_session(agentId=agent, approvalMode="AUTO")
        encoded = await output(client, session_id, f"echo {NAMES} | base64")
        return base64.b64decode(encoded).decode().replace("marker-", "").split()

    agent = await owner.create_agent(toolGroups=["sandbox"])
    for client, scope, key, value in (
        (owner, "WORKSPACE", "SHARED", "shared"),
        (owner, "WORKSPACE", "TOKEN", "workspaces"),
        (owner, "PERSONAL", "OWN", "owners"),
        (ada, "PERSONAL", "OWN", "adas"),
        (ada, "PERSONAL", "TOKEN", "hers"),
    ):
        await set_variable(client, scope, key, f"marker-{value}")
    exposed = {"exposeToSandbox": True, "username": "marker-user"}
    shop = await create_login(owner, "WORKSPACE", "Shop", password="marker-shop", **exposed)
    await create_login(ada, "PERSONAL", "Bank", totp=TOTP_KEY, **exposed)
    assert (await given(owner), await given(ada)) == (["owners"], [])

    earlier = await ada.create_session(agentId=agent, approvalMode="AUTO")
    await owner.update_agent(agent, toolGroups=["sandbox", "variables", shop["grant"]])
    assert await given(owner) == ["shared", "owners", "workspaces", "shop"]
    assert await consent(ada, agent, expectedVersion=2) == {"given": True, "fromVersion": 2}
    assert await given(ada, earlier) == []
    chat = await ada.create_session(agentId=agent, approvalMode="AUTO")
    assert await given(ada, chat) == ["shared", "adas", "hers", "code"]
    told = model.requests[-1].messages[0][1]
    assert "BANK_LOGIN, BANK_OTP, BANK_PASSWORD, OWN, SHARED, TOKEN." in told
    assert 'Login "Shop": https://example.com. Commands do not have it.' in told
    printed = await output(
        ada, chat, f"echo $OWN $BANK_LOGIN $BANK_OTP; env | grep -ci '{TOTP_KEY[:-1]}[P]'"
    )
    assert printed.split() == ["[REDACTED]"] * 3 + ["0"]

    its = await set_variable(owner, agent, "TOKEN", "marker-agents")
    assert await ada.query(CONSENT, id=agent) == {"given": False}
    await consent(ada, agent)
    assert await given(ada, chat) == ["shared", "adas", "agents", "code"]
    await delete_variable(owner, its)
    assert await given(ada, chat) == ["shared", "workspaces"]
    await consent(ada, agent)
    assert await output(ada, chat, "echo $OWN >left") == ""
    assert await output(ada, chat, "cat left") == "[REDACTED]\n"
    await add(ada, chat, owner)
    assert await output(owner, chat, "cat left 2>&-; echo $TOKEN >ours") == ""
    assert await given(owner, chat) == ["shared", "workspaces"]
    assert await output(ada, chat, "ls") == "attachments\nours\n"
    assert await consent(ada, agent, given=False) == {"given": False, "fromVersion": None}

    general = await owner.create_session(approvalMode="AUTO")
    model.script(Call("load_tools", {"group": "sandbox"}))
    await owner.ask("Load it", sessionId=general)
    assert await given(owner, general) == ["shared", "owners", "workspaces", "shop"]

    assert "marker-" not in str([request.body for request in model.requests])
    assert await columns_with(server, "marker-") == {"logins.username"}
