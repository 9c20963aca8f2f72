"""Agents and routines in the console: building, firing, editing and sharing them."""

import pytest
from playwright.async_api import expect

from tests.browser.looking import assert_accessible, screenshots
from tests.support.sharing import person


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


async def go(page, navigation, name):
    await page.get_by_role("navigation", name=navigation).get_by_role("link", name=name).click()


async def fire(page, url, state):
    answer = await page.request.post(url, data={"ticket": {"state": state}})
    assert answer.status == 202
    return (await answer.json())["runId"]


@pytest.mark.usefixtures("one_day")
async def test_building_a_routine_firing_its_webhook_and_watching_it_run(owner, model, console):
    page = await console(owner, "/routines")
    dialog = page.get_by_role("dialog")
    await button(page, "New routine").click()
    await dialog.get_by_label("Name").fill("Triage")
    await screenshots(page, "routine-new")
    await button(dialog, "Create").click()

    # A refused field keeps what was typed.
    await page.get_by_label("Instructions").fill("Say how urgent the ticket is.")
    await page.get_by_label("Steps per run").fill("999")
    await button(page, "Save").click()
    await expect(page.get_by_label("Steps per run")).to_have_attribute("aria-invalid", "true")
    await screenshots(page, "routine-refused")
    await page.get_by_label("Steps per run").fill("5")
    await button(page, "Save").click()
    await expect(page.get_by_text("Unsaved changes")).to_be_hidden()

    await go(page, "Sections", "Triggers")
    await button(page, "Add a schedule").click()
    await dialog.get_by_label("Cron expression").fill("30 7 29 2 *")
    await dialog.get_by_label("Time zone").select_option("Europe/Berlin")
    await expect(dialog.get_by_label("Next runs")).to_contain_text("February 29")
    await expect(dialog.get_by_label("Next runs")).to_contain_text("7:30")
    await screenshots(page, "routine-schedule")
    await button(dialog, "Save").click()
    await button(page, "Add a trigger").click()
    await page.get_by_role("menuitem", name="Webhook").click()
    await button(dialog, "Add a rule").click()
    await dialog.get_by_label("Path").fill("ticket.state")
    await dialog.get_by_label("Test").select_option("IN")
    await dialog.get_by_label("Values").fill("new, open")
    await screenshots(page, "routine-filter")
    await button(dialog, "Save").click()
    await page.get_by_role("switch", name="Active").click()
    await expect(page.get_by_role("switch", name="Active")).to_be_checked()
    await expect(page.get_by_role("switch", name="Webhook 1 on")).to_be_checked()
    await assert_accessible(page)

    url = await page.get_by_role("code").filter(has_text="/hooks/").inner_text()
    model.script("Urgent", "It can wait", "By hand")
    assert await fire(page, url, "closed") is None
    await go(page, "Sections", "Runs")
    await expect(page.get_by_text("No runs yet")).to_be_visible()
    await fire(page, url, "open")
    runs = page.get_by_role("table", name="Runs").locator("tbody tr")
    await expect(runs).to_contain_text(["Completed"])
    await go(page, "Sections", "Triggers")
    await expect(page.get_by_text("Answered 202")).to_be_visible()
    await screenshots(page, "routine-triggers")

    await go(page, "Main", "Monitoring")
    calendar = page.get_by_label("Runs by day")
    await expect(calendar.get_by_label("1 run")).to_be_visible()
    await fire(page, url, "new")
    await expect(calendar.get_by_label("1 run")).to_have_count(0)
    await expect(runs).to_contain_text(["Completed", "Completed"])

    await go(page, "Main", "Routines")
    await button(page, "Run now").click()
    await dialog.get_by_label("Input").fill('{"team": "billing"}')
    await button(dialog, "Run").click()
    await expect(runs).to_have_count(3)
    await runs.first.get_by_role("button").click()
    await expect(dialog.get_by_role("group", name="input")).to_contain_text("billing")
    await expect(dialog.get_by_role("group", name="output")).to_have_text("By hand")
    await button(dialog, "Close").click()

    await button(page, "More for Triage").click()
    await page.get_by_role("menuitem", name="Delete").click()
    await button(dialog, "Delete").click()
    await button(page, "Restore").hover()  # a toast stays for as long as the pointer is on it
    await expect(page.get_by_text("No routines yet")).to_be_visible()
    await button(page, "Restore").click()
    await expect(page.get_by_role("link", name="Triage")).to_be_visible()
    await screenshots(page, "routines")


async def test_editing_an_agent_through_a_conflict_and_sharing_it(server, owner, host, console):
    for tool in ("add_note", "share_note"):
        await host.register(owner, tool, "WRITE")
    agent = await owner.create_agent("Coach", instructions="Be kind.", visibility="PRIVATE")
    sam = await person(server, "Sam")
    page = await console(owner, f"/agents/{agent}")
    dialog = page.get_by_role("dialog")
    instructions = page.get_by_label("Instructions")

    async def saved():
        await expect(button(page, "Discard")).to_be_hidden()
        fields = "version description instructions starters onlyTools { tools } automaticTools"
        return await owner.query(f"query($id: ID!) {{ agent(id: $id) {{ {fields} }} }}", id=agent)

    await instructions.fill("Be brief.")
    await button(page, "Add a starter").click()
    await page.get_by_role("textbox", name="Starter 1").fill("Plan my week")
    host_tools = page.get_by_role("group", name="Host", exact=True)
    await host_tools.get_by_text("2 tools").click()
    await host_tools.get_by_label("Only the tools that I choose").check()
    await page.get_by_label("Offer share_note").uncheck()
    await page.get_by_label("Approval for add_note").select_option("automatic")
    await assert_accessible(page)
    await go(page, "Main", "Routines")
    await expect(dialog).to_contain_text("Leave without saving?")
    await button(dialog, "Cancel").click()

    # Another's change is neither overwritten nor allowed to cost what was typed.
    await owner.update_agent(agent, description="Helps with plans")
    await button(page, "Save").click()
    await expect(page.get_by_text("Version 2 was saved while you were editing")).to_be_visible()
    await screenshots(page, "agent-conflict")
    await button(page, "Save anyway").click()
    assert await saved() == {
        "version": 3,
        "description": "Helps with plans",
        "instructions": "Be brief.",
        "starters": ["Plan my week"],
        "onlyTools": [{"tools": ["add_note"]}],
        "automaticTools": ["add_note"],
    }

    await go(page, "Sections", "Versions")
    await button(page, "View version 1").click()
    await expect(instructions).to_have_value("Be kind.")
    await screenshots(page, "agent-version")
    await button(dialog, "Restore in the editor").click()
    await button(page, "Save").click()
    restored = {"version": 4, "description": "", "instructions": "Be kind.", "starters": []}
    assert await saved() == restored | {"onlyTools": [], "automaticTools": []}

    await go(page, "Sections", "Access")
    await button(page, "Add a person").click()
    await page.get_by_role("button", name="Sam").click()
    await expect(page.get_by_label("Access for Sam")).to_have_value("USE")
    await screenshots(page, "agent-access")
    await button(page, "Chat").click()
    await expect(page.get_by_role("complementary", name="Chat panel")).to_contain_text("Coach")
    await screenshots(page, "agent-chat")

    theirs = await console(sam, f"/agents/{agent}")
    await expect(theirs.get_by_label("Instructions")).to_be_disabled()
    await button(theirs, "More for Coach").click()
    await theirs.get_by_role("menuitem", name="Leave").click()
    await button(theirs, "Leave").click()
    await expect(theirs.get_by_text("No agents yet")).to_be_visible()
