# ruff: noqa: F811 (a fixture is imported)
import asyncio
import subprocess
from datetime import timedelta

import pytest
from aiohttp import web

from integrations.common.access import installation_of
from integrations.github import tokens
from integrations.github.granting import signed_in
from integrations.github.installing import api_url_of
from models.people import Role
from tests.support.activity import workspace_key
from tests.support.client import eventually, refused
from tests.support.github import REPOSITORY, USERS, GitHub, act_on, add_app, commented, link, watch
from tests.support.inbox import jobs_done, notices
from tests.support.model_server import Call, Gate
from tests.support.routines import read_routine, runs_of
from tests.support.secrets import consent, set_variable
from tests.support.team import id_of
from tests.test_github import github, taken  # noqa: F401
from tests.test_sandbox import Chat, isolation  # noqa: F401

SHOW_TOKEN = "echo ${GH_ENTERPRISE_TOKEN:0:3}$GIT_CONFIG_VALUE_2"


@pytest.fixture
def git(tmp_path):
    def run(*arguments):
        return subprocess.check_output(["git", *arguments], cwd=tmp_path, text=True)

    run("init", "-q", "--bare", "site.git")
    return run


@pytest.mark.usefixtures("isolation")
async def test_git_acts_as_the_person_and_only_on_that_host(start, github, git, model, http):
    server = await start(sandbox=True, sandbox_network=True)
    owner, member = server.owner, await server.member("Ben", Role.ADMIN)
    made = await add_app(owner, github)
    (grant,) = made["grants"]
    await link(owner, github, made, "ada")
    key = await workspace_key(server)
    by_key, routine_id = await watch(key, made, "push"), await watch(owner, made, "push")
    assert await read_routine(owner, by_key, "toolGroups") == {"toolGroups": []}
    assert await read_routine(owner, routine_id, "toolGroups") == {"toolGroups": [grant, "sandbox"]}

    chat, url = await Chat.open(member, model), f"{github.url}/acme/site.git"
    await member.update_agent(chat.agent_id, toolGroups=[grant, "sandbox"])
    chat.id = await member.create_session(agentId=chat.agent_id)
    await member.update_session(chat.id, approvalMode="AUTO")
    unlinked = await chat.run(f"git clone {url}")
    assert unlinked["exitCode"] and "has not linked" in unlinked["output"] and not github.git_users
    assert "git and gh are signed out" in str(model.requests[-1].body)

    github.user_seconds = 300  # so that it is due for renewal
    await link(member, github, made, "ben")
    github.user_seconds = 28_800
    async with GitHub(http) as elsewhere:
        elsewhere.user_tokens = github.user_tokens
        pushed = await chat.run(
            "git config --global credential.helper store; exec 2>&1\n"
            f"git clone -q {url}; cd site; git commit -q --allow-empty -m Hi\n"
            "git push -q origin HEAD\n"
            f"git ls-remote {elsewhere.url}/acme/site.git; grep -rl ghu_ /work\n"
            'echo "<$GH_HOST $GH_ENTERPRISE_TOKEN $GH_TOKEN>"'
        )
    assert git("-C", "site.git", "log", "--all", "--format=%an %s") == "ben Hi\n", pushed
    assert set(github.git_users) == {"ben"} and elsewhere.calls and not elsewhere.git_users
    assert pushed["output"].endswith(f"<{github.url.removeprefix('http://')} [REDACTED] >\n")
    assert "ghu_" not in pushed["output"] and "credentials" not in pushed["output"]

    # Ben can edit this agent, so it has Ada's account only with her consent, and among no others.
    hers = Chat(owner, model, chat.agent_id, None)
    hers.id = await owner.create_session(agentId=chat.agent_id, approvalMode="AUTO")
    assert (await hers.run(SHOW_TOKEN))["output"] == "\n"
    assert "signed out. The person" in str(model.requests[-1].body)
    await consent(owner, chat.agent_id)
    assert (await hers.run(SHOW_TOKEN))["output"] == "ghuada\n"
    among_others = "UPDATE sessions SET has_others_words = true, revision = revision + 1"
    await server.sql(f"{among_others} WHERE id = $1", hers.id)
    model.script(Call("run_command", {"command": SHOW_TOKEN}), "Done.")
    await owner.ask("Go", sessionId=hers.id)
    await owner.decide(*await owner.approvals(hers.id))
    await eventually(lambda: server.sql("SELECT 1 FROM sessions HAVING every(phase = 'IDLE')"))
    assert (await owner.calls(hers.id))[-1]["result"]["output"] == "\n"

    for key in ("GH_HOST", "GH_ENTERPRISE_TOKEN", "GIT_CONFIG_COUNT"):  # none shadows the grant's
        await set_variable(member, chat.agent_id, key, "shadowed")
    shown = await chat.run("echo $GH_HOST $GIT_CONFIG_COUNT ${GH_ENTERPRISE_TOKEN:0:3}")
    assert shown["output"].split() == [github.url.removeprefix("http://"), "4", "ghu"]

    github.user_tokens["a-token-of-my-own"] = "stranger", float("inf")
    await set_variable(member, chat.agent_id, "GH_TOKEN", "a-token-of-my-own")
    assert (await chat.run(f"git ls-remote {url}"))["exitCode"] == 0
    assert github.git_users[-1] == "stranger"
    await act_on(owner, "disconnectInstallation", made)
    left = await chat.run("echo ${GH_HOST:0:3} ${GH_ENTERPRISE_TOKEN:0:3}$GIT_CONFIG_KEY_0")
    assert left["output"] == "sha sha\n"
    await act_on(owner, "deleteInstallation", made, "deletedId")
    assert await read_routine(owner, routine_id, "toolGroups") == {"toolGroups": ["sandbox"]}


@pytest.mark.usefixtures("isolation")
async def test_runs_that_may_be_firing_each_other_stop(start, github, model, monkeypatch):
    monkeypatch.setattr("services.runs.queueing.MAX_DEPTH", 1)
    monkeypatch.setattr("integrations.github.echoes.ECHO", timedelta(minutes=10))
    server = await start(sandbox=True, sandbox_network=True)
    owner = server.owner
    made = await add_app(owner, github)
    await link(owner, github, made, "ada")
    routine_id = await watch(owner, made, "code", "conversation", "ci", sender="ANYONE")

    async def fired(kind, login, payload, *steps):
        model.script(*steps)
        await github.deliver(owner, kind, payload | {"sender": USERS[login]})
        await taken(server)
        return await owner.run((await runs_of(owner, routine_id))[-1]["id"])

    async def status(*arguments):
        return (await fired(*arguments))["status"]

    command = Call("run_command", {"command": SHOW_TOKEN})
    first = await fired("issue_comment", "ada", commented("ada", "1"), command, "Pushed.")
    (call,) = await owner.calls(first["session"]["id"])
    assert call["result"]["output"] == "ghuada\n"  # it is the author's own routine
    review = commented("ada", "2")
    assert await status("pull_request_review", "ada", review, command, "Again.") == "COMPLETED"
    push = {"repository": REPOSITORY, "ref": "refs/heads/main"}
    assert await status("push", "ada", push) == "SKIPPED"
    assert await status("issue_comment", "other[bot]", commented("other[bot]", "3")) == "SKIPPED"
    assert await status("push", "ben", push) == "COMPLETED"
    by_hand = commented("ada", "4", performed_via_github_app=None)
    assert await status("issue_comment", "ada", by_hand) == "COMPLETED"

    # An hour on, a push is her own, but checks that began back then are still the run's doing.
    ((then,),) = await server.sql("SELECT max(ended_at) - interval '1 hour' FROM tool_calls")
    earlier = "SET started_at = started_at - $1::interval, ended_at = ended_at - $1::interval"
    for table in ("tool_calls", "runs"):
        await server.sql(f"UPDATE {table} {earlier}", timedelta(hours=1))
    checks = {"workflow_run": {"created_at": then.isoformat()}}
    assert await status("workflow_run", "ada", checks) == "SKIPPED"
    assert await status("push", "ada", push | {"after": "abc"}) == "COMPLETED"


async def test_tokens_are_renewed_once_and_a_lapse_notifies_once(start, github, redis):
    servers = [await start(redis_url=redis.url) for _ in range(2)]
    owner, gate = servers[0].owner, Gate()
    made, member_id = await add_app(owner, github), await id_of(owner)
    installation = await installation_of(servers[0].db, made["id"])

    async def token(server=servers[0]):
        return (await tokens.token_of(server.app.ctx, installation, member_id))[1]

    async def down(_):
        return web.Response(status=503)

    async def slow(_):
        await gate.hold()

    github.user_seconds = 300
    await link(owner, github, made, "ada")
    github.trouble = down
    assert await token() in github.user_tokens
    github.trouble, github.user_seconds, github.calls["exchange"] = slow, 28_800, 0
    stopped = asyncio.create_task(token())
    await gate.reached()
    stopped.cancel()
    others = asyncio.gather(*map(token, servers * 3))
    await servers[1].sql("SELECT 1")
    gate.open()
    assert set(await others) == set(github.user_tokens) and github.calls["exchange"] == 1

    github.user_seconds = 300
    await link(owner, github, made, "ada")
    github.forget("ada")
    for server in servers:
        with pytest.raises(tokens.NoToken, match="Link it again"):
            await token(server)
    await jobs_done(servers[0])
    assert [each["type"] for each in await notices(owner)] == ["CONNECTION_BROKEN"]

    assert (await link(owner, github, made, "ada"))["problem"] is None
    revoked = {"action": "revoked", "sender": USERS["ada"]}
    await github.deliver(owner, "github_app_authorization", revoked)
    await eventually(lambda: servers[0].sql("SELECT 1 FROM linked_accounts WHERE problem > ''"))


async def test_the_grant_needs_the_network_the_sandbox_and_a_person(start, github):
    server = await start(sandbox=True)
    owner, key = server.owner, await workspace_key(server)
    made = await add_app(owner, github)
    groups = await owner.query("{ toolCatalog { name problem } }")
    (problem,) = [each["problem"] for each in groups if each["name"] in made["grants"]]
    assert "ANTIPHON_SANDBOX_NETWORK" in problem
    error = await refused(owner.create_agent(toolGroups=made["grants"]))
    assert (error.code, error.field) == ("GRANT_SCOPE_MISSING", "toolGroups")
    error = await refused(key.create_agent(toolGroups=[*made["grants"], "sandbox"]))
    assert (error.code, error.field) == ("GRANT_NEEDS_PERSON", "toolGroups")


@pytest.mark.parametrize(
    ("web_url", "api_url", "variable"),
    [
        ("https://github.com", "https://api.github.com", "GH_TOKEN"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com", "GH_TOKEN"),
        ("https://git.acme.test", "https://git.acme.test/api/v3", "GH_ENTERPRISE_TOKEN"),
    ],
)
def test_each_kind_of_host_has_its_api_and_its_variable(web_url, api_url, variable):
    assert api_url_of(web_url) == api_url
    given = signed_in(web_url, "the-token", None)
    assert [name for name, value in given.items() if "the-token" in value] == [variable]
