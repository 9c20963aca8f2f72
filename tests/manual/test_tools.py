"""The examples of the pages about tools."""

from tests.manual.pages import claims
from tests.support.mcp import WRITE, McpServer, add_server
from tests.support.mcp_oauth import Authority
from tests.support.model_server import Call, Gate, Refuse
from tests.test_mcp_oauth import consent
from tests.test_setup_requests import key, request


@claims("tools:graphql")
async def test_tools_are_granted_approved_answered_and_retried(guide, owner, host, model):
    page = guide("tools")
    await host.register(owner, "list_notes")
    host.serve("delete_note")
    await page.run(owner, "createHostTool", {"https://app.example.com/tools/delete_note": host.url})
    agent_id = (await page.run(owner, "createAgent"))["agent"]["id"]
    catalog = await page.run(owner, "toolCatalog", agentId=agent_id)
    (group,) = [each for each in catalog if each["name"] == "host"]
    assert [tool["asks"] for tool in group["tools"]] == [True, True]

    model.script(Call("delete_note", {"id": 1}))
    session_id = (await owner.ask("Delete it", agentId=agent_id))["sessionId"]
    parked = await page.run(owner, "openApprovals", id=session_id)
    await page.run(owner, "decideApproval", id=parked["openApprovals"][0]["id"])
    async with owner.subscribe(
        page.take("sessionEvents"), id=session_id, seq=parked["seq"]
    ) as live:
        while "turn" not in (event := await live.next()):
            pass
    assert (event["turn"]["outcome"], host.ran) == ("COMPLETED", [("delete_note", {"id": 2})])

    days = [{"id": day, "label": day} for day in ("mon", "fri")]
    questions = [
        {"id": "colour", "text": "Which colour?"},
        {"id": "days", "text": "Which days?", "options": days, "multiSelect": True},
    ]
    model.script(Call("ask_questions", {"questions": questions}))
    await owner.ask("Ask me", sessionId=session_id)
    (asked,) = (await owner.session(session_id, "openQuestions { id }"))["openQuestions"]
    answered = await page.run(owner, "answerQuestions", id=asked["id"])
    assert answered["questionSet"]["state"] == "ANSWERED"
    await owner.at_rest(session_id)

    model.script(Call("read_selection", {}))
    session_id = (await page.run(owner, "browserTools"))["session"]["id"]
    await owner.at_rest(session_id)
    (call,) = (await owner.session(session_id, "openBrowserCalls { id }"))["openBrowserCalls"]
    await page.run(owner, "submitBrowserResult", id=call["id"])
    await owner.at_rest(session_id)
    assert [call["result"] for call in await owner.calls(session_id)] == [{"text": "Hello"}]

    model.script(Refuse(400), [gate := Gate(), "At last"])
    failed = await owner.ask("Try", sessionId=session_id)
    retried = (await page.run(owner, "retryTurn", id=failed["id"]))["turn"]
    await gate.reached()
    await owner.send("And this", sessionId=session_id)
    await page.run(owner, "readQueuedMessages", id=session_id)
    gate.open()
    assert (await owner.at_rest(session_id))["lastTurn"]["id"] == retried["id"]


@claims("mcp")
async def test_mcp_servers_are_added_and_authorized(guide, start, tmp_path):
    page = guide("mcp")
    file = tmp_path / "mcp.toml"
    file.write_text(page.take("[[http]]", {"HTTPS_PROXY": "PATH"}, "toml"))
    owner = (await start(mcp_file=file)).owner
    assert await owner.query("{ mcpCatalog { catalogId } }") == [{"catalogId": "wiki"}]
    async with McpServer() as mcp:
        mcp.tool("search", WRITE)
        added = await page.run(owner, "addMcpServer", {"https://wiki.example.com/mcp": mcp.url})
        changed = await page.run(owner, "updateMcpServer", {"mcp_...": added["server"]["id"]})
        assert changed["server"]["tools"] == [
            {"name": "search", "risk": "READ", "statedRisk": "WRITE"}
        ]
        Authority(mcp)
        guarded = await add_server(owner, name="Guarded", url=mcp.url, oauth={})
        shown = "https://antiphon.example.com/oauth/cimd/callback?code=...&state=..."
        done = await page.run(owner, "finishMcp", {shown: await consent(owner, guarded)})
        assert done["server"]["status"] == "READY"


@claims("secrets:graphql")
async def test_secrets_are_stored_and_asked_for(guide, owner, model):
    page, agent_id = guide("secrets"), await owner.create_agent()
    stored = await page.run(owner, "setVariable", value="a-token")
    assert stored["variable"]["key"] == "GITHUB_TOKEN"
    consented = await page.run(owner, "setSecretConsent", id=agent_id, version=1)
    assert consented["consent"]["given"]
    login = (await page.run(owner, "createLogin", password="a-password"))["login"]
    assert login["grant"] == f"login:{login['id']}"
    model.script(request(key("DEPLOY_KEY")))
    session_id = (await owner.ask("Deploy"))["sessionId"]
    (card,) = (await page.run(owner, "openSetupRequests", id=session_id))["openSetupRequests"]
    answered = await page.run(owner, "answerSetupRequest", id=card["id"], value="a-deploy-key")
    assert answered["setupRequest"]["items"] == [{"name": "DEPLOY_KEY", "provided": True}]


@claims("architect")
async def test_an_architect_drafts_a_type(guide, start):
    owner = (await start(models={"model": "offline:demo"})).owner
    page = guide("architect")
    session_id = (await page.run(owner, "ARCHITECT"))["session"]["id"]
    await owner.ask("draft", sessionId=session_id)
    draft = await page.run(owner, "schemaDraft", id=session_id)
    published = await page.run(owner, "publish", id=session_id, revision=draft["revision"])
    assert [each["key"] for each in published["objectTypes"]] == [draft["types"][0]["key"]]
