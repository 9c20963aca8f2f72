"""Connectors, secrets, skills and memory in the console, and a routine that is given them."""

from playwright.async_api import expect

from tests.browser.looking import assert_accessible, screenshots
from tests.browser.test_routines import button, go
from tests.support.mcp import WRITE, McpServer
from tests.support.mcp_oauth import Authority
from tests.support.records import create_record, create_type, update_record

SECRET = "hush-4f9a27c1"
SKILL = "---\nname: refunds\ndescription: When money is wanted back.\n---\nWithin 30 days.\n"
ROUTINE = """query($id: ID!) { routine(id: $id) { toolGroups skills { version always runVersion }
  triggers { settings filter { rules { attribute operator value } } } } }"""


async def look(page, name):
    await assert_accessible(page)
    await screenshots(page, f"knowledge-{name}")


async def visit(page, area, name):
    await go(page, "Main", area)
    await page.get_by_role("main").get_by_role("link", name=name, exact=True).click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(name)


async def choose(page, opener, item):
    await button(page, opener).click()
    await page.get_by_role("menuitem", name=item, exact=True).click()
    await expect(page.get_by_role("menu")).to_be_hidden()


async def submit(page, action):
    await button(page.get_by_role("dialog"), action).click()
    await expect(page.get_by_role("dialog")).to_have_count(0)


async def save(page):
    await button(page, "Save").click()
    await expect(button(page, "Discard")).to_be_hidden()


async def connect(page, wiki, calendar):
    """One from the catalogue with a header, and one by its URL with OAuth."""
    dialog = page.get_by_role("dialog")
    await button(page, "Add a server").click()
    await dialog.get_by_label("Server", exact=True).select_option("wiki")
    await dialog.get_by_label("Value 1").fill(SECRET)
    await dialog.get_by_role("switch", name="Share it").click()
    await screenshots(page, "knowledge-add-server")
    await submit(page, "Add")
    await page.get_by_text("2 tools", exact=True).click()
    assert wiki.requests[-1]["authorization"] == SECRET
    await page.get_by_label("Risk of search").select_option("WRITE")
    await expect(page.get_by_label("Risk of search")).to_have_value("WRITE")
    await page.get_by_text("1 tool left out").click()
    await choose(page, "Actions for Wiki", "Disconnect")
    await button(page, "Reconnect").click()
    await expect(page.get_by_text("Ready", exact=True)).to_be_visible()
    await look(page, "connectors")

    await button(page, "Add a server").click()
    await dialog.get_by_label("Name").fill("Calendar")
    await dialog.get_by_label("URL").fill(calendar.url)
    await dialog.get_by_label("Credentials").select_option("OAUTH")
    await submit(page, "Add")
    await button(page, "Authorize").click()
    await expect(page.get_by_text("Calendar is authorized.")).to_be_visible()
    await expect(page).to_have_url("/settings/connectors")
    await expect(page.get_by_text("Ready", exact=True)).to_have_count(2)


async def store_secrets(page):
    dialog = page.get_by_role("dialog")
    await go(page, "Settings", "Secrets")
    await button(page, "New variable").click()
    await dialog.get_by_label("Key").fill("PATH")
    await dialog.get_by_label("Value").fill(SECRET)
    await button(dialog, "Save variable").click()
    await expect(dialog.get_by_label("Key")).to_have_attribute("aria-invalid", "true")
    await dialog.get_by_label("Key").fill("MY_TOKEN")
    await submit(page, "Save variable")
    await expect(page.get_by_role("table", name="Variables")).to_contain_text("MY_TOKEN")

    await page.get_by_role("tab", name="The workspace").click()
    await expect(page.get_by_text("No variables")).to_be_visible()
    await button(page, "New login").click()
    await dialog.get_by_label("Name", exact=True).fill("Shop")
    await dialog.get_by_label("Sites").fill("https://shop.example.com")
    await dialog.get_by_label("User name").fill("orders")
    await dialog.get_by_label("Password").fill(SECRET)
    await dialog.get_by_label("Key for one-time codes").fill("JBSWY3DPEHPK3PXP")
    await submit(page, "Save login")
    await choose(page, "Actions for Shop", "Edit")
    await expect(dialog.get_by_label("Password")).to_have_value("")
    await dialog.get_by_role("switch", name="Give it to commands").click()
    await screenshots(page, "knowledge-login")
    await submit(page, "Save login")
    await expect(page.get_by_role("table", name="Logins")).to_contain_text("SHOP_OTP")
    assert SECRET not in await page.content() + await page.evaluate("JSON.stringify(localStorage)")
    await screenshots(page, "knowledge-secrets")


async def write_knowledge(page):
    dialog = page.get_by_role("dialog")
    await go(page, "Settings", "Memory")
    notes = page.get_by_label("Notes: About you")
    await notes.fill("Likes tea")
    await go(page, "Settings", "Skills")
    await button(page, "New skill").click()
    file = {"name": "SKILL.md", "mimeType": "text/markdown", "buffer": SKILL.encode()}
    await dialog.locator("input[type=file]").set_input_files(file)
    await expect(dialog.get_by_label("SKILL.md")).to_have_value(SKILL)
    await screenshots(page, "knowledge-skill")
    await submit(page, "Save skill")
    await expect(page.get_by_role("table", name="Skills")).to_contain_text("refunds")

    await go(page, "Settings", "Memory")
    await expect(notes).to_have_value("Likes tea")  # though it was not saved
    await save(page)
    await expect(notes).to_contain_text("Likes tea [")
    await screenshots(page, "knowledge-memory")


async def test_giving_a_routine_connectors_secrets_skills_and_a_record_trigger(
    start, model, console, tmp_path
):
    async with McpServer() as wiki, McpServer() as calendar:
        Authority(calendar)
        wiki.tool("search")
        wiki.tool("edit", WRITE)
        wiki.tool("odd", inputSchema={"type": "array"})
        catalog, agents = tmp_path / "mcp.toml", tmp_path / "agents.toml"
        catalog.write_text(
            f'[[http]]\nid = "wiki"\nname = "Wiki"\nurl = "{wiki.url}"\ncredential = "headers"'
        )
        agents.write_text('[[agents]]\nkey = "guide"\nname = "Guide"')
        owner = (await start(mcp_file=catalog, agents_file=agents)).owner
        await create_type(owner)
        routine = await owner.create_routine("Closer")
        page = await console(owner, "/settings/connectors")
        dialog = page.get_by_role("dialog")
        await connect(page, wiki, calendar)
        await store_secrets(page)
        await write_knowledge(page)

        await visit(page, "Routines", "Closer")
        await expect(page.get_by_role("switch", name="Calendar")).to_be_disabled()
        await expect(page.get_by_role("group", name="Calendar")).to_contain_text("is personal")
        await page.get_by_role("switch", name="Wiki").click()
        await page.get_by_role("switch", name="Shop").click()
        await button(page, "Add a skill").click()
        await submit(page, "Add refunds")
        await page.get_by_label("When to read refunds").select_option("always")
        await save(page)
        await look(page, "setup")

        await go(page, "Sections", "Secrets")
        consent = page.get_by_role("switch", name="Let it use my variables")
        await expect(consent).to_be_checked()
        await consent.click()
        await expect(consent).not_to_be_checked()
        await screenshots(page, "knowledge-consent")

        await go(page, "Sections", "Triggers")
        await choose(page, "Add a trigger", "Record updated")
        await dialog.get_by_label("Object type").select_option("deal")
        await dialog.get_by_role("checkbox", name="stage").check()
        await button(dialog, "Add a rule").click()
        await dialog.get_by_label("Field").select_option("due")
        await dialog.get_by_label("Test").select_option("LESS_THAN")
        await dialog.get_by_label("Value").fill("2030-01-01")
        await look(page, "trigger")
        await submit(page, "Save")
        await page.get_by_role("switch", name="Active").click()
        await expect(page.get_by_role("switch", name="Record updated 1 on")).to_be_checked()
        await screenshots(page, "knowledge-triggers")

        await visit(page, "Settings", "Skills")
        await choose(page, "Actions for refunds", "Edit")
        await dialog.get_by_label("SKILL.md").fill(SKILL.replace("30", "60"))
        await submit(page, "Save skill")
        await visit(page, "Routines", "Closer")
        await button(page, "Adopt the latest").click()
        await expect(page.get_by_text("Its runs still use")).to_be_hidden()

        saved = await owner.query(ROUTINE, id=routine)
        assert [grant.partition(":")[0] for grant in saved["toolGroups"]] == ["login", "mcp"]
        assert saved["skills"] == [{"version": None, "always": True, "runVersion": 2}]
        rules = [{"attribute": "due", "operator": "LESS_THAN", "value": "2030-01-01"}]
        settings = {"objectType": "deal", "watchedFields": ["stage"]}
        assert saved["triggers"] == [{"settings": settings, "filter": {"rules": rules}}]
        model.script("Closed")
        deal = await create_record(owner, {"name": "Acme", "due": "2029-05-01"})
        await update_record(owner, deal, {"stage": "Won"})
        await go(page, "Sections", "Runs")
        await expect(page.get_by_role("table", name="Runs")).to_contain_text("Completed")

        await visit(page, "Agents", "Guide")
        await expect(page.get_by_text("can be changed only there")).to_be_visible()
        await expect(page.get_by_label("Instructions")).to_be_disabled()

        # A server that has stopped is announced, and the notice leads to it.
        await wiki.stop()
        await visit(page, "Settings", "Connectors")
        await button(page, "Refresh Wiki").click()
        await expect(page.get_by_text("Broken", exact=True)).to_be_visible()
        await go(page, "Main", "Inbox")
        await button(page.get_by_role("main"), "Wiki is not working").click()
        await choose(page, "Actions for Wiki", "Delete")
        await submit(page, "Delete")
        await expect(page.get_by_role("heading", level=2)).to_have_text(["MCP servers", "Calendar"])
