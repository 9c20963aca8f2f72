"""The manual's examples of the widget and the TypeScript client, on a host's page."""

import io
import json

import pytest
from playwright.async_api import expect

from tests.manual.pages import claims, guide  # noqa: F401
from tests.support.commands import ended, running
from tests.support.web import Site
from tests.test_typescript_client import MODULES, WEB

# What each fragment leaves to its reader.
AROUND_THE_STORE = """
declare const agentId: string;
const myToken = async (_: boolean): Promise<string> =>
  (await (await fetch("/token", { method: "POST" })).json()).token;
const render = (snapshot: { messages: readonly { text: string }[] }) =>
  (document.title = snapshot.messages.map(({ text }) => text).join(" / "));
"""
AROUND_THE_COMPONENT = """
import { AntiphonProvider } from "@antiphon/client/react";
import { createRoot } from "react-dom/client";
createRoot(document.querySelector("main")!).render(
  <AntiphonProvider client={client}>
    <Chat sessionId={store.getSnapshot().sessionId!} />
  </AntiphonProvider>,
);
"""
AROUND_THE_KIT = """
import type { TypedDocument } from "@antiphon/client";
import { useMutation, usePagedQuery, useQuery } from "./console/data";
import { Actions, Button, Empty, Field, Form, Input, Loaded, PagedTable } from "./console/ui";
type Operation<Result, Variables> = string & TypedDocument<Result, Variables>;
type Runs = { nodes: { id: string }[]; pageInfo: { hasNextPage: boolean; endCursor: string } };
declare const AgentDocument: Operation<{ agent: { name: string } }, { id: string }>;
declare const RunsDocument: Operation<{ runs: Runs }, { after?: string | null }>;
declare const SaveDocument: Operation<object, { input: { name: string } }>;
declare const id: string, name: string, setName: (name: string) => void, columns: [];
"""


@pytest.fixture
async def site():
    async with Site() as made:
        yield made


@pytest.fixture
async def server(start, site):
    server = await start(allowed_origins=[str(site.url.origin())])
    token = json.dumps({"token": (await server.owner.guest()).key})
    site.page("/token", token, "application/json")
    return server


async def build(folder, program, *arguments):
    async with running(MODULES / ".bin" / program, *arguments, env={}, cwd=folder) as process:
        done = await ended(process)
    assert done.status == 0, done.out + done.err
    return done.out


@claims("widget")
async def test_the_widget_chats_in_its_theme(guide, owner, site, model, new_page):  # noqa: F811
    shown = guide("widget")
    swap = {"https://chat.example": owner.url, "AGENT_ID": await owner.create_agent("Support")}
    html = f"""<!doctype html><body style="height: 400px">
        {shown.take("<antiphon-chat", swap, "html")}
        <script>{shown.take("getToken", language="js")}</script>
        <style>{shown.take("--antiphon-accent", language="css")}</style>"""
    page = await new_page(color_scheme="dark")
    await page.goto(site.page("/", html))
    chat = page.locator("antiphon-chat")
    await expect(chat.get_by_role("heading", name="Support")).to_be_visible()
    model.script("Welcome.")
    await chat.get_by_label("Message", exact=True).fill("Hello")
    send = chat.get_by_role("button", name="Send", exact=True)
    await expect(send).to_have_css("background-color", "rgb(15, 118, 110)")
    await expect(send).to_have_css("color-scheme", "light")
    await expect(chat).to_have_css("height", "400px")
    await send.click()
    await expect(chat.get_by_role("log")).to_contain_text("Welcome.")


@claims("client:createSessionStore", "client:tsx", "web/README:tsx")
async def test_the_typescript_compiles_and_chats(guide, owner, site, model, new_page, tmp_path):  # noqa: F811
    shown = guide("client")
    store = shown.take("createSessionStore", {"https://chat.example": owner.url}, "ts")
    component = shown.take("useSession", language="tsx")
    (tmp_path / "chat.tsx").write_text(AROUND_THE_STORE + store + component + AROUND_THE_COMPONENT)
    kit = guide("web/README").take("useQuery", language="tsx")
    (tmp_path / "kit.tsx").write_text(AROUND_THE_KIT + kit)
    (tmp_path / "node_modules").symlink_to(MODULES)
    (tmp_path / "console").symlink_to(WEB / "console/src")
    options = {"incremental": False, "tsBuildInfoFile": None, "types": ["vite/client"]}
    config = {"extends": str(WEB / "tsconfig.json"), "compilerOptions": options}
    (tmp_path / "tsconfig.json").write_text(json.dumps(config | {"include": ["*.tsx"]}))
    await build(tmp_path, "tsc")
    bundle = await build(tmp_path, "rolldown", "chat.tsx", "--platform", "browser")

    site.page("/chat.js", io.BytesIO(bundle.encode()), "text/javascript")
    html = f"""<!doctype html><meta charset="utf-8"><main></main>
        <script>agentId = "{await owner.create_agent()}"</script>
        <script type="module" src="/chat.js"></script>"""
    model.script("Welcome.", "And **so on**.")
    page = await new_page()
    await page.goto(site.page("/", html))
    await expect(page).to_have_title("Hello / Welcome.")
    await page.get_by_role("button", name="Go on").click()
    await expect(page.locator("main strong")).to_have_text("so on")
