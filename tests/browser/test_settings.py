"""The console's settings: an owner sets the workspace up, and others see only their part."""

import asyncio

import pytest
from playwright.async_api import expect

from models.people import Role
from tests.browser.looking import assert_accessible, screenshots
from tests.support.client import refused

MARKUP = "<img src=x onerror=alert(1)>"
OWNERS_SECTIONS = [
    *("Account", "General", "Members", "Roles", "Models", "Connectors", "Integrations", "Secrets"),
    *("Skills", "Memory", "API keys", "Host tools", "Webhooks", "Budgets", "Usage", "Sessions"),
]


@pytest.fixture
async def backend():
    """The address of a host application that accepts every request."""

    async def accept(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n")
        await reader.read()
        writer.close()

    async with await asyncio.start_server(accept, "127.0.0.1", 0) as listener:
        yield f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}"


def sections(page):
    return page.get_by_role("navigation", name="Settings").get_by_role("link")


def row(page, text):
    return page.get_by_role("row").filter(has_text=text)


async def visit(page, name):
    await sections(page).filter(has_text=name).click()
    await expect(page.get_by_role("heading", level=1)).to_have_text(name)


async def press(scope, name):
    await scope.get_by_role("button", name=name, exact=True).click()


async def choose(page, subject, action):
    await page.get_by_role("button", name=f"Actions for {subject}").click()
    await page.get_by_role("menuitem", name=action).click()


async def submit(page, action, **fields):
    """Fills in the dialog's fields, by their labels, and presses its button."""
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        await dialog.get_by_label(label.replace("_", " ")).fill(value)
    await press(dialog, action)


async def take_secret(page):
    secret = await page.get_by_role("dialog").locator("code").inner_text()
    await press(page, "Done")
    return secret


async def look(page, name):
    await expect(page.get_by_role("status", name="Loading")).to_have_count(0)
    await expect(page.get_by_text("could not be loaded")).to_have_count(0)
    await assert_accessible(page)
    await screenshots(page, f"settings-{name}")


@pytest.mark.usefixtures("one_day")
async def test_an_owner_sets_up_the_workspace(server, owner, model, console, backend):
    page = await console(owner, "/settings")
    await expect(sections(page)).to_have_text(OWNERS_SECTIONS)

    await visit(page, "Members")
    await press(page, "Add member")
    await submit(page, "Add", Name="Ada")
    ada = owner.using(key=await take_secret(page))
    assert (await ada.query("{ viewer { member { role } } }"))["member"] == {"role": "MEMBER"}
    await choose(page, "Ada", "Suspend")
    await submit(page, "Suspend")
    await expect(row(page, "Ada")).to_contain_text("Suspended")
    await look(page, "members")
    await choose(page, "Ada", "Reinstate")
    await expect(row(page, "Ada")).not_to_contain_text("Suspended")

    await visit(page, "API keys")
    await press(page, "New workspace key")
    await submit(page, "Make key", Name="Backend")
    keyed = owner.using(key=await take_secret(page))
    assert await keyed.query("{ viewer { member { id } } }") == {"member": None}
    await look(page, "keys")
    await press(page, "Revoke Backend")
    await submit(page, "Revoke")
    await expect(page.get_by_role("dialog")).to_have_count(0)  # it hides every row from its role
    await expect(row(page, "Backend")).to_have_count(0)
    assert (await refused(keyed.query("{ viewer { permissions } }"))).code == "UNAUTHENTICATED"

    # A refusal shows at its field, and what was typed stays.
    await visit(page, "Host tools")
    await press(page, "New tool")
    await submit(page, "Save tool", Name="list notes", Description=MARKUP, URL=backend)
    await expect(page.get_by_label("Name")).to_have_attribute("aria-invalid", "true")
    await look(page, "tool-dialog")
    await submit(page, "Save tool", Name="list_notes")
    await press(page, "Show signing secret")
    (tool,) = await owner.query("{ hostTools { description signingSecret } }")
    assert tool["description"] == MARKUP
    await expect(page.get_by_text(tool["signingSecret"])).to_be_visible()
    await look(page, "tools")

    await visit(page, "Webhooks")
    await press(page, "New endpoint")
    await page.get_by_label("Turn ended").check()
    await submit(page, "Save endpoint", URL=backend)
    await expect(page.get_by_role("heading", name=backend)).to_be_visible()
    await ada.ask(MARKUP)
    await look(page, "webhooks")

    await visit(page, "Budgets")
    await press(page, "New budget")
    await page.get_by_label("Unit").select_option("Tokens")
    await submit(page, "Save budget", Limit="1")
    await expect(row(page, "1 token a month")).to_contain_text("used up")
    assert (await refused(ada.ask("More"))).code == "BUDGET_EXHAUSTED"
    await look(page, "budgets")

    await visit(page, "Usage")
    await expect(row(page, "Ada")).to_be_visible()
    await expect(page.get_by_role("definition").first).to_have_text("Unknown")
    await look(page, "usage")
    for name in ("Account", "General", "Models"):
        await visit(page, name)
        await look(page, name.lower())

    await visit(page, "Webhooks")
    await press(page, "Delivery log")
    await expect(row(page, "Turn ended")).to_contain_text("Delivered")
    await press(page, "Show payload")
    payload = page.get_by_role("dialog", name="Payload")
    await expect(payload).to_contain_text('"type": "turn.ended"')
    await press(payload, "Close")
    await press(page, "Send again")
    await expect(page.get_by_text("Queued to be sent again", exact=True)).to_be_visible()
    await screenshots(page, "settings-deliveries")
    await submit(page, "Close")

    # A member and a guest are shown only their part, whatever the address.
    theirs = await console(ada, "/settings/members")
    for_agents = ["Connectors", "Integrations", "Secrets", "Skills", "Memory"]
    await expect(sections(theirs)).to_have_text(
        ["Account", "Members", "Roles", "Models", *for_agents, "API keys"]
    )
    await expect(row(theirs, "Ada (you)")).to_be_visible()
    await expect(theirs.get_by_role("button", name="Add member")).to_have_count(0)
    await expect(theirs.get_by_role("button", name="Actions for")).to_have_count(0)
    guests = await console(await server.member("Gus", Role.GUEST), "/settings/budgets")
    await expect(sections(guests)).to_have_text(["Account", "Memory"])
    await expect(guests.get_by_role("heading", level=1)).to_have_text("Account")
    await look(guests, "guest")
    await guests.close()

    await visit(page, "Roles")
    await press(page, "New role")
    for permission in ("audit", "usage:read"):
        await page.get_by_label(permission, exact=True).check()
    await submit(page, "Save role", Name="Auditor")
    await expect(row(page, "Auditor")).to_be_visible()
    await look(page, "roles")
    await visit(page, "Sessions")
    await expect(row(page, "Ada")).to_be_visible()
    await expect(page.get_by_role("button", name="Read", exact=True)).to_have_count(0)
    await visit(page, "Members")
    await choose(page, "Ada", "Edit")
    await page.get_by_role("dialog").get_by_label("Role").select_option("Auditor")
    await submit(page, "Save")
    await expect(row(page, "Ada")).to_contain_text("Auditor")

    # An auditor is warned first, and each read is logged once.
    await theirs.reload()
    await visit(theirs, "Sessions")
    await look(theirs, "sessions")
    await press(theirs, "Read")
    await expect(theirs.get_by_role("dialog")).to_contain_text("goes in the audit log")
    await submit(theirs, "Read, and log it")
    await expect(theirs.get_by_role("article").first).to_contain_text(MARKUP)
    await look(theirs, "transcript")
    await press(theirs, "Done")
    await visit(theirs, "Audit log")
    await expect(row(theirs, "transcript.read")).to_have_count(1)
    await look(theirs, "audit")
