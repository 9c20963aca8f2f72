"""Examples in JavaScript and the shell that no other test runs."""

import json

from tests import test_clients
from tests.manual.conftest import Page
from tests.support.commands import ended, running
from tests.support.model_server import Call


@test_clients.pytestmark
async def test_a_browser_approves_through_ag_ui_and_uploads(guide, owner, host, model):
    await host.register(owner, "refund", "DESTRUCTIVE")
    model.script(Call("refund", {}))
    given = {"agentId": await owner.create_agent(), "token": owner.key, "server": owner.url}
    ag_ui = guide("ag-ui")
    upload = Page("attachments").take("fetch", language="js")
    script = f"""const {{ agentId, token, server }} = {json.dumps(given)};
        {ag_ui.take("HttpAgent", {"https://antiphon.example.com": owner.url}, "js")}
        {ag_ui.take("resume", language="js")}
        {{ const file = new File(["Notes"], "notes.txt"); {upload} console.log(id); }}"""
    command = ("node", "--input-type=module", "--eval", script)
    async with running(*command, env={}, cwd=test_clients.CLIENTS) as browser:
        done = await ended(browser)
    assert (done.status, done.out[:4]) == (0, "fil_"), done.err
    assert host.ran == [("refund", {})]


async def test_runs_are_downloaded_as_csv(owner, tmp_path):
    run = await owner.run(await owner.run_routine(await owner.create_routine()))
    swap = {"http://127.0.0.1:8000": owner.url, "since=2027": "since=2020"}
    await Page("dashboards").shell("runs.csv", swap, cwd=tmp_path, ANTIPHON_KEY=owner.key)
    assert run["id"] in (tmp_path / "runs.csv").read_text()
