"""What tools bring into a conversation: proposals, drafts, access requests, files and records."""

import re

from playwright.async_api import expect

from tests.browser.looking import assert_accessible, screenshots
from tests.browser.test_chat import Chat
from tests.support import sandbox
from tests.support.mcp import McpServer
from tests.support.mcp_oauth import Authority
from tests.support.model_server import Call
from tests.support.records import create_record, create_type, read_record, titles
from tests.support.secrets import keys_of

SECRET = "marker7Qx-secret"
CATALOG = """
[[http]]
id = "wiki"
name = "Wiki"
url = "{wiki}"
credential = "oauth"

[[http]]
id = "desk"
name = "Help desk"
url = "{desk}"
credential = "headers"
headers = ["X-Api-Key"]
"""
ROUTINE = {
    "kind": "ROUTINE",
    "name": "Digest",
    "instructions": "Read the news.\nWrite five lines.",
    "toolGroups": ["notifications"],
    "schedule": {"cron": "0 8 * * 1-5", "timezone": "UTC"},
    "triggers": [{"type": "WEBHOOK"}],
}
SUPPLIER = {"key": "supplier", "name": "Supplier", "attributes": [{"key": "name", "type": "TEXT"}]}
SAMPLE = {"key": "one", "type": "supplier", "values": {"name": "Leaf Traders"}}
ITEMS = [
    {"key": "DEPLOY_TOKEN", "scope": "workspace"},
    {"key": "SPARE", "scope": "personal"},
    {"mcpServer": "wiki", "scope": "personal"},
    {"mcpServer": "desk", "scope": "workspace"},
]


class Story(Chat):
    def __init__(self, page, owner, model):
        super().__init__(page)
        self.owner, self.model = owner, model
        self.card = page.get_by_role("region", name="Approval")

    async def ask(self, text, *replies):
        self.model.script(*replies)
        await self.say(text)

    async def answered(self, text):
        await expect(self.rows.last).to_contain_text(text)
        await expect(self.rows.last.get_by_role("button", name="Copy answer")).to_be_attached()

    async def approve(self, shown, answer):
        await expect(self.card).to_contain_text(shown)
        await self.button("Approve").click()
        await self.answered(answer)

    async def look(self, name):
        await assert_accessible(self.page)
        await screenshots(self.page, f"tools-{name}")

    async def builds_a_routine(self):
        await self.ask("Build", Call("set_work_mode", {"mode": "ARCHITECT"}), "Switched.")
        await self.approve("Switch to architect mode?", "Switched.")
        await expect(self.button("Work: Architect")).to_be_visible()
        await self.ask("A digest", Call("upsert_agent", ROUTINE), "Made.")
        await expect(self.card).to_contain_text("0 8 * * 1-5 in UTC")
        await screenshots(self.page, "tools-setup")
        await self.approve("Create the routine “Digest”?", "Made.")
        made = (await self.owner.calls(self.id))[-1]["result"]
        link = self.rows.last.get_by_role("link", name="Digest")
        await expect(link).to_have_attribute("href", f"/routines/{made['definitionId']}")
        change = {key: made[key] for key in ("kind", "definitionId", "revision")}
        change["instructions"] = "Read the news.\nWrite one line."
        await self.ask("Shorter", Call("upsert_agent", change), "Changed.")
        await expect(self.card.get_by_role("mark")).to_have_text(
            ["Write five lines.", "Write one line."]
        )
        await screenshots(self.page, "tools-difference")
        await self.approve("Change the routine “Digest”?", "Changed.")

    async def publishes_a_draft(self):
        await self.ask("Suppliers", Call("change_draft", {"types": [SUPPLIER]}), "Drafted.")
        await self.answered("Drafted.")
        await self.page.get_by_text("Draft to review").click()
        types = self.page.get_by_role("group", name="Drafted types")
        await expect(types.get_by_role("heading")).to_have_text(["Supplier"])
        await self.ask("One sample", Call("change_draft", {"samples": [SAMPLE]}), "Sampled.")
        await self.answered("Sampled.")
        await expect(types).to_contain_text("Leaf Traders")
        await screenshots(self.page, "tools-draft")
        await self.button("Publish").click()
        await expect(types).to_have_count(0)
        assert await titles(self.owner, type="supplier") == ["Leaf Traders"]
        await self.button("Work: Architect").click()
        await self.page.get_by_role("menuitemradio", name="Execute").click()
        await expect(self.button("Work: Execute")).to_be_visible()

    async def gives_access(self, desk):
        asking = Call("request_setup", {"reason": "To deploy the site.", "items": ITEMS})
        await self.ask("Deploy", asking, "Deployed.")
        card = self.page.get_by_role("region", name="Access request")
        await expect(card.get_by_label("SPARE")).to_have_accessible_description(
            re.compile("Only you")
        )
        await card.get_by_label("DEPLOY_TOKEN").fill(SECRET)
        await card.get_by_label("X-Api-Key").fill(SECRET)
        await self.look("access")
        await self.button("Connect").click()
        await expect(card.get_by_role("form", name="Help desk")).to_contain_text("Connected")
        assert desk.requests[-1]["x-api-key"] == SECRET
        async with self.page.context.expect_page() as opened:
            await self.button("Sign in").click()
        await expect(card.get_by_role("form", name="Wiki")).to_contain_text("Connected")
        await (await opened.value).close()
        assert SECRET not in await self.page.evaluate("JSON.stringify(localStorage)")
        await self.button("Skip 1 and continue").click()
        await self.answered("Deployed.")
        items = (await self.owner.calls(self.id))[-1]["result"]["items"]
        assert [item["exists"] for item in items] == [True, False, True, True]

        await self.ask("The spare", asking, "Never mind.")
        await card.get_by_label("SPARE").fill(SECRET)
        await self.button("Decline").click()
        await self.answered("Never mind.")
        assert await keys_of(self.owner, "PERSONAL") == []

    async def takes_files(self):
        await self.ask("Draw", Call("generate_image", {"prompt": "A teapot"}), "Drawn.")
        await self.approve("A teapot", "Drawn.")
        picture = self.rows.last.get_by_role("img", name="picture.png")
        await expect(picture).to_be_visible()
        await expect(picture).not_to_have_js_property("naturalWidth", 0)
        if sandbox.problem():  # which test_sandbox.py reports
            return
        command = {"command": "echo tea,$((6 * 7)) | tee totals.csv", "share": ["totals.csv"]}
        await self.ask("Count", Call("run_command", command), "Counted.")
        await self.approve(command["command"], "Counted.")
        await self.rows.last.get_by_role("button", name="run_command").click()
        await self.rows.last.get_by_role("button", name="$ echo tea").click()
        await expect(self.page.get_by_role("group", name="output")).to_have_text("tea,42")
        await screenshots(self.page, "tools-files")
        async with self.page.expect_download() as download:
            await self.rows.last.get_by_role("link", name="totals.csv").click()
        assert (await download.value).suggested_filename == "totals.csv"

    async def talks_of_a_record(self, acme):
        self.model.script(Call("read_record", {"recordId": acme}), "Read.")
        await self.box.fill("Look at @acm")
        await self.page.get_by_role("option", name="Acme").click()
        await self.button("Send").click()
        await self.answered("Read.")
        link = self.rows.nth(-2).get_by_role("link", name="Acme")
        await expect(link).to_have_attribute("href", f"/records/{acme}")
        await self.button("Set the subject").click()
        await self.page.get_by_role("dialog").get_by_text("Acme").click()
        await expect(self.page.get_by_role("group", name="Subject")).to_have_text("Acme")
        await expect(self.transcript).to_contain_text("set the subject to Acme")

        picks = [{"recordId": acme, "attribute": "amount", "value": 3900}]
        note = {"page": "workspace", "text": "Acme pays late."}
        self.model.script(Call("propose_memory", note), "Noted.")
        await self.owner.send("Too low?", sessionId=self.id, picks=picks)
        await expect(self.transcript).to_contain_text("3900 (not saved)")
        await expect(self.card.get_by_role("blockquote")).to_have_text("Acme pays late.")
        await self.button("Inspector").click()
        await expect(self.page.get_by_role("list", name="Records")).to_contain_text("Acme")
        await expect(self.page.get_by_role("list", name="Files")).to_contain_text("picture.png")
        await self.look("records")
        await self.button("Close the inspector").click()
        await self.button("Reject").click()
        await self.card.locator("[type=submit]", has_text="Reject").click()
        await self.answered("Noted.")

        await self.command("recap")
        await expect(self.page.get_by_role("group", name="Records")).to_have_text("Acme")
        await self.button("Attach").click()
        await expect(self.button("Detach")).to_be_visible()
        await screenshots(self.page, "tools-recap")
        record = await read_record(self.owner, acme, "comments { nodes { id } }")
        assert len(record["comments"]["nodes"]) == 1
        await self.button("Done").click()
        await self.button("Clear the subject").click()
        await expect(self.button("Set the subject")).to_be_visible()


async def test_a_chat_that_builds_asks_for_access_and_makes_files(start, model, console, tmp_path):
    async with McpServer() as wiki, McpServer() as desk:
        Authority(wiki)
        (catalog := tmp_path / "mcp.toml").write_text(CATALOG.format(wiki=wiki.url, desk=desk.url))
        server = await start({"image_model": "offline:demo"}, mcp_file=catalog, sandbox=True)
        owner = server.owner
        await create_type(owner)
        acme = await create_record(owner, {"name": "Acme", "amount": 5000})
        agent = await owner.create_agent(toolGroups=["memory", "image", "sandbox"])
        story = Story(await console(owner, f"/chat/new?agent={agent}"), owner, model)
        await story.builds_a_routine()
        await story.publishes_a_draft()
        await story.gives_access(desk)
        await story.takes_files()
        await story.talks_of_a_record(acme)
