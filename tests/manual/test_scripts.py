"""The examples of clients, in JavaScript and the shell."""

import json
import shutil
from hashlib import sha256

from tests import test_clients
from tests.manual.pages import claims
from tests.manual.shell import VENV, path_with, started
from tests.support.commands import ended, running
from tests.support.model_server import DEFAULT_ANSWER, Call
from tests.test_client_examples import EXAMPLES, needs, until
from tests.test_docs import ROOT


@test_clients.pytestmark
@claims("ag-ui", "attachments:js")
async def test_a_browser_approves_through_ag_ui_and_uploads(guide, owner, host, model):
    await host.register(owner, "refund", "DESTRUCTIVE")
    model.script(Call("refund", {}))
    given = {"agentId": await owner.create_agent(), "token": owner.key, "server": owner.url}
    ag_ui = guide("ag-ui")
    upload = guide("attachments").take("fetch", language="js")
    script = f"""const {{ agentId, token, server }} = {json.dumps(given)};
        {ag_ui.take("HttpAgent", {"https://antiphon.example.com": owner.url}, "js")}
        {ag_ui.take("resume", language="js")}
        {{ const file = new File(["Notes"], "notes.txt"); {upload} console.log(id); }}"""
    command = ("node", "--input-type=module", "--eval", script)
    async with running(*command, env={}, cwd=test_clients.CLIENTS) as browser:
        done = await ended(browser)
    assert (done.status, done.out[:4]) == (0, "fil_"), done.err
    assert host.ran == [("refund", {})]


@claims("dashboards:sh")
async def test_runs_are_downloaded_as_csv(guide, owner, tmp_path):
    run = await owner.run(await owner.run_routine(await owner.create_routine()))
    swap = {"http://127.0.0.1:8000": owner.url, "since=2027": "since=2020"}
    await guide("dashboards").shell("runs.csv", swap, cwd=tmp_path, ANTIPHON_KEY=owner.key)
    assert run["id"] in (tmp_path / "runs.csv").read_text()


@test_clients.pytestmark
@claims("transports")
async def test_a_socket_gets_its_token_and_a_query_is_persisted(guide, owner):
    page, query = guide("transports"), "{ __typename }"
    script = f"""import WebSocket from "ws"; globalThis.WebSocket = WebSocket;
        const fetchToken = async () => {json.dumps(owner.key)};
        {page.take("createClient", {"wss://chat.example": owner.url.replace("http", "ws")}, "js")}
        for await (const {{ data }} of socket.iterate({{ query: "{query}" }})) console.log(data);"""
    command = ("node", "--input-type=module", "--eval", script)
    async with running(*command, env={}, cwd=test_clients.CLIENTS) as browser:
        done = await ended(browser)
    assert (done.status, done.out) == (0, "{ __typename: 'Query' }\n"), done.err

    query = "query Persisted { __typename }"
    swap = {"<hex SHA-256 of the text>": sha256(query.encode()).hexdigest()}
    shown = json.loads(page.take("persistedQuery", swap, "json"))

    async def post(body):
        async with owner.http.post(owner.endpoint, json=body, headers=owner.headers) as response:
            return await response.json()

    assert (await post(shown))["errors"][0]["extensions"]["code"] == "PERSISTED_QUERY_NOT_FOUND"
    answer = {"data": {"__typename": "Query"}}
    assert [await post(shown | {"query": query}), await post(shown)] == [answer, answer]


@needs((EXAMPLES / "node_modules").is_dir(), "Node.js, and `npm ci` in examples/clients")
@claims("examples/clients/README")
async def test_the_client_examples_run_as_their_readme_says(guide, owner, tmp_path):
    """In a copy, since other tests build in the folder. `make install` has run `npm ci`."""
    page, folder = guide("examples/clients/README"), tmp_path / "examples/clients"
    built = shutil.ignore_patterns("node_modules", "dist", "__generated__")
    shutil.copytree(EXAMPLES, folder, ignore=built)
    shutil.copy(ROOT / "schema.graphql", tmp_path)
    (folder / "node_modules").symlink_to(EXAMPLES / "node_modules")
    env = {"ANTIPHON_URL": owner.url, "PATH": path_with(VENV)}
    printed = await page.shell("curl.sh", {"...": owner.key}, folder, **env)
    assert f'"text":"{DEFAULT_ANSWER}"' in printed and f"ASSISTANT: {DEFAULT_ANSWER}" in printed

    element = page.take("<App", {"https://antiphon.example.com": owner.url}, "jsx")
    (folder / "page.jsx").write_text(
        f'import App from "./apollo.jsx"; export default ({{ token, sessionId }}) => {element}'
    )
    swap = {"npm ci": "", "apollo.jsx": "page.jsx", "SESSION_ID": await owner.create_session()}
    env |= {"ANTIPHON_KEY": owner.key, "HOME": str(tmp_path), "npm_config_update_notifier": "false"}
    async with started(page.take("run.js", swap, "sh"), folder, **env) as process:
        await until(process, f'["USER: Hello","ASSISTANT: {DEFAULT_ANSWER}"]')
