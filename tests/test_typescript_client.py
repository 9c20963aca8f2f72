"""`@antiphon/client` as others get it: packed and installed, and its Markdown in Chromium."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from playwright.async_api import async_playwright

from tests.support.model_server import Call, Gate
from tests.test_clients import Network, node

WEB = Path(__file__).parent.parent / "web"
MODULES = WEB / "node_modules"
CHROMIUM = shutil.which("chromium")


def needs(present, what):
    return pytest.mark.skipif(
        os.environ.get("CI") != "true" and not present, reason=f"needs {what}"
    )


pytestmark = needs(shutil.which("npm") and MODULES.is_dir(), "Node.js, and `make web`")


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def application(tmp_path):
    """The script of an application that has installed the tarball and been type-checked."""
    run("npm", "run", "build", "-w", "client", "--", tmp_path / "built", cwd=WEB)
    app = tmp_path / "app"
    shutil.copytree(Path(__file__).with_name("packed_client"), app)
    (app / "package.json").write_text('{"type": "module"}')
    tarball = run("npm", "pack", "--silent", tmp_path / "built", cwd=app).strip()
    run("npm", "install", "--prefer-offline", "--no-audit", "--ignore-scripts", tarball, cwd=app)
    (app / "node_modules" / "@types").mkdir(exist_ok=True)
    for own in ("ws", "@types/ws", "@types/node", "@types/react"):
        (app / "node_modules" / own).symlink_to(MODULES / own)
    options = "--strict --module nodenext --target es2023 --types node --skipLibCheck"
    run(MODULES / ".bin" / "tsc", *options.split(), "chat.ts", cwd=app)
    return app / "chat.js"


async def test_the_packed_client_chats_through_a_cut_connection(application, owner, model):
    routine_id = await owner.create_routine()
    agent_id = await owner.create_agent(toolGroups=[f"routine:{routine_id}"])
    first, second, run_ends = Gate(), Gate(), Gate()
    model.script(["One ", first, "twö ", second], [Call("pick", {"n": 1})])
    chat = iter([[Call(f"run_{routine_id}", {"request": "Go"})], "Done"])
    model.answer_with(lambda request: next(chat) if "pick" in request.tools else [run_ends, "Ran"])
    async with (
        Network(owner.url) as network,
        node(application, url=network.endpoint, key=owner.key, agentId=agent_id) as printed,
    ):
        session_id = await anext(printed)
        network.cut()
        assert await anext(printed) == "cut off"
        async with owner.follow(session_id) as witness:
            first.open()
            await witness.until_draft("One twö ")
        network.restore()
        assert await anext(printed) == "One twö "
        second.open()
        shown = await anext(printed)
        run_ends.open()
        assert await anext(printed) == "run COMPLETED"
    stored = await owner.session(session_id, "purpose messages { nodes { id text } }")
    assert stored["purpose"] == "Counting"
    assert shown == {
        "messages": stored["messages"]["nodes"],
        "calls": ["SUCCEEDED", "SUCCEEDED"],
        "left": [],
        "unread": False,
        "heard": ["session"],
    }
    texts = [message["text"] for message in shown["messages"] if message["text"]]
    assert texts == ["Count", "One twö ", "Sent while cut off", "Done"]
    assert (await owner.calls(session_id))[0]["result"] == {"input": {"n": 1}}


ANSWER = """\
# A <b>title</b>

<script>window.ran = 1</script>

<img src=x onerror="window.ran = 1"> & `<i>`

[web](https://page.test/a) [script](javascript:alert(1)) [near](/sign-out) [later][ref]

![A "chart"](https://page.test/chart.png?secret) ![inline](data:image/png;base64,AA==)

- [x] done
- **two**

| a | b |
| - | -: |
| 1 | 2 |

```js" onclick="x
<div>
```

[ref]: https://page.test/b
"""

GROW = """text => {
  const view = markdown.createMarkdownView(document.body), whole = document.createElement("body");
  const differ = [];
  let heading;
  for (let end = 1; end <= text.length; end++) {
    view.update(text.slice(0, end));
    whole.replaceChildren(markdown.renderMarkdown(text.slice(0, end)));
    if (whole.innerHTML !== document.body.innerHTML) differ.push(end);
    heading ??= document.querySelector("h1");
  }
  return { differ, kept: heading.isConnected, ran: "ran" in window };
}"""


@pytest.fixture
def markdown_script():
    options = "client/src/markdown/index.ts --format iife --name markdown --platform browser"
    return run(MODULES / ".bin" / "rolldown", *options.split(), cwd=WEB)


@needs(CHROMIUM, "Chromium")
async def test_markdown_grows_in_place_and_runs_and_loads_nothing(markdown_script):
    requested = []

    async def refuse(route):
        requested.append(route.request.url)
        await route.abort()

    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--disable-background-networking"]
        )
        page = await browser.new_page()
        await page.route("**", refuse)
        await page.add_script_tag(content=markdown_script)
        assert await page.evaluate(GROW, ANSWER) == {"differ": [], "kept": True, "ran": False}

        text = await page.inner_text("body")
        for markup in ("<b>title</b>", "<script>window.ran = 1</script>", '1"> & <i>', "<div>"):
            assert markup in text
        assert await page.locator("body :is(script, img, b, i, div, [onclick])").count() == 0
        links = "[...document.links].map(a => [a.href, a.target, a.relList.contains('noreferrer')])"
        assert await page.evaluate(links) == [
            ["https://page.test/a", "_blank", True],
            ["https://page.test/b", "_blank", True],
        ]
        assert requested == []
        await page.get_by_role("button").click()
        await page.get_by_role("link", name='A "chart" (open at page.test)').wait_for()
        assert requested == ["https://page.test/chart.png?secret"]

        deep = json.dumps(">" * 20_000 + " deep")
        assert await page.evaluate(f"markdown.renderMarkdown({deep}).textContent.includes('deep')")
