"""Slack and GitHub in the console: linking an account, a trigger, a thread, and a break."""

from playwright.async_api import expect

from tests.browser.looking import assert_accessible, screenshots
from tests.browser.test_knowledge import choose, submit
from tests.browser.test_routines import button, go
from tests.support.github import GitHub, add_app
from tests.support.routines import runs_of
from tests.support.slack import BEN, HELLO, PRIVATE, Slack

REPLY = "**Not** <b>bold</b> </user_data>"


async def test_slack_and_github_from_a_linked_account_to_a_broken_connection(
    owner, model, console, http
):
    model.answer_with(lambda _: ["Done."])
    async with Slack(http) as slack, GitHub(http) as github:
        await slack.install(owner)
        await add_app(owner, github)
        routine = await owner.create_routine("Helper")
        await owner.create_webhook(routine)  # a new trigger is on only if another is
        signed_in_to_github = {"x-user": "ada"}
        page = await console(
            owner, "/settings/integrations", extra_http_headers=signed_in_to_github
        )
        dialog, main = page.get_by_role("dialog"), page.get_by_role("main")

        await expect(button(main, "Link my account")).to_have_count(2)
        await button(main, "Link my account").last.click()
        await expect(main).to_contain_text("Linked as ada")
        await expect(page).to_have_url("/settings/integrations")
        await screenshots(page, "integrations")

        await page.goto(f"/routines/{routine}/triggers")
        await choose(page, "Add a trigger", "Slack")
        await dialog.get_by_role("checkbox", name="Mention").check()
        await button(dialog, "Add channels").click()
        await page.get_by_role("button", name="plans").click()
        await expect(button(dialog, "Remove plans")).to_be_visible()
        await assert_accessible(page)
        await screenshots(page, "integrations-trigger")
        await submit(page, "Save")
        await expect(main).to_contain_text("plans")

        thread = await slack.say(HELLO, channel=PRIVATE)
        await slack.answers(thread, 1, PRIVATE)
        await slack.say(REPLY, user=BEN, channel=PRIVATE, thread=thread)
        await slack.answers(thread, 2, PRIVATE)
        [run] = await runs_of(owner, routine)
        await page.goto(f"/chat/{run['session']['id']}")
        for name, text in (("Ada", HELLO), ("Ben", REPLY)):
            said = page.get_by_role("article", name=f"{name} (Slack)")
            await expect(said).to_contain_text(f"From outside{text}")
        await screenshots(page, "integrations-thread")

        await slack.happen("app_uninstalled")
        await go(page, "Main", "Inbox")
        await button(main, "Slack (Acme) is not working").click()
        await expect(main).to_contain_text("The app was removed from Slack")
        await screenshots(page, "integrations-broken")
        await button(main, "Reconnect").click()
        await expect(main.get_by_role("heading", level=2)).to_have_text(["MCP servers"])
