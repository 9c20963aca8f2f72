"""The console around its pages: signing in, navigation, the chat panel and the inbox."""

from playwright.async_api import expect

from models.people import Role
from tests.browser.looking import assert_accessible, screenshots
from tests.support.inbox import fail_a_run
from tests.support.model_server import Call, Refuse
from tests.support.sharing import definition, person, share

MARKUP = "<img src=x onerror=alert(1)><b>Low stock</b>"


async def test_signing_in_finding_ones_way_and_reading_the_inbox(server, owner, model, new_page):
    await fail_a_run(owner, model, "Morning digest")
    page = await new_page(base_url=owner.url)
    await page.goto("/inbox")
    key = page.get_by_label("API key")
    await key.fill("not-a-key")
    await key.press("Enter")
    await expect(page.get_by_role("alert")).to_have_text("The server did not accept that key.")
    await screenshots(page, "sign-in")
    await key.fill(owner.key)
    await key.press("Enter")

    # What was missed is announced, and what is urgent stays, even over a reload.
    toasts = page.get_by_role("region", name="Notifications").get_by_role("listitem")
    rows = page.get_by_role("list", name="Notifications").get_by_role("listitem")
    await expect(toasts).to_contain_text(["Morning digest"])
    model.script(Call("notify", {"title": MARKUP, "body": "Two left", "priority": "urgent"}))
    await owner.run_routine(await owner.create_routine("Stock check", toolGroups=["notifications"]))
    await expect(rows).to_contain_text([MARKUP, "Morning digest"])
    await page.reload()
    await expect(toasts).to_contain_text([MARKUP])
    await expect(toasts).to_have_count(1)
    nav = page.get_by_role("navigation", name="Main")
    await expect(nav.get_by_role("link", name="Inbox")).to_have_text("Inbox2")
    await assert_accessible(page)
    await screenshots(page, "inbox")
    await toasts.get_by_role("button", name="Dismiss").click()
    await rows.last.get_by_role("button", name="Mark read").click()
    await expect(nav.get_by_role("link", name="Inbox")).to_have_text("Inbox1")

    # A notification opens its session in the panel, until the person prefers full screen.
    panel = page.get_by_role("complementary", name="Chat panel")
    await rows.get_by_role("button", name=MARKUP).click()
    await expect(panel).to_be_visible()
    await expect(nav.get_by_role("link", name="Inbox")).to_have_text("Inbox")
    await page.keyboard.press("Control+j")
    await expect(panel).to_be_hidden()
    await page.keyboard.press("Control+j")
    await panel.get_by_role("button", name="Open full screen").click()
    await page.wait_for_url("**/chat/ses_*")
    await nav.get_by_role("link", name="Inbox").click()
    await page.keyboard.press("Control+o")
    await page.wait_for_url("**/chat/new")

    await nav.get_by_role("button", name="Account").click()
    await page.get_by_role("menuitemradio", name="Dark").click()
    await page.goto("/inbox")
    await expect(page.locator("html")).to_have_css("color-scheme", "dark")
    await expect(rows).to_have_count(2)
    await assert_accessible(page)

    # A link to another account asks first, and leaves no key in the address.
    viewer = await person(server, "Reader", Role.VIEWER)
    await page.goto(f"/inbox#key={viewer.key}")
    await page.get_by_role("button", name="Switch").click()
    await expect(page.get_by_text("You are all caught up")).to_be_visible()
    assert page.url == f"{owner.url}/inbox"
    await expect(nav.get_by_role("link", name="Routines")).to_be_visible()
    await expect(nav.get_by_role("link", name="Chat")).to_have_count(0)

    await nav.get_by_role("button", name="Account").click()
    await screenshots(page, "account")
    await page.get_by_role("menuitem", name="Sign out").click()
    await screenshots(page, "dialog")
    await page.evaluate("localStorage['graphiql:variables'] = '{}'")
    await page.get_by_role("dialog").get_by_role("button", name="Sign out").click()
    await expect(key).to_be_visible()
    assert await page.evaluate("Object.keys(localStorage)") == ["antiphon:theme"]

    await key.fill(viewer.key)
    await key.press("Enter")
    await expect(page.get_by_text("You are all caught up")).to_be_visible()
    await owner.mutate("suspendMember", "MemberIdInput", "member { id }", memberId=viewer.id)
    await page.get_by_role("button", name="Sign in again").click()
    await key.fill(owner.key)
    await key.press("Enter")
    await expect(rows).to_have_count(2)

    await nav.get_by_role("button", name="API").click()
    await expect(page.get_by_role("button", name="Execute query")).to_be_visible()


async def test_leaving_a_routine_from_its_notification(server, owner, model, console):
    admin = await person(server, "Admin", Role.ADMIN)
    routine_id = await owner.create_routine("Digest", visibility="PRIVATE")
    await share(owner, routine_id, "EDIT", admin)
    model.script(Refuse(400, "No."))
    await admin.run_routine(routine_id)
    page = await console(admin, "/inbox")
    await page.get_by_role("button", name="Leave Digest").click()
    await page.get_by_role("dialog").get_by_role("button", name="Leave").click()
    await expect(page.get_by_text("You left Digest", exact=True)).to_be_visible()
    shared = await definition(owner, routine_id, "shares { nodes { level } }")
    assert shared["shares"]["nodes"] == []
