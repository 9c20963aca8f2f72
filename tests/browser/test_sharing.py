"""Around a conversation: the rail, the header, sharing between two browsers, and the inspector."""

import json

from playwright.async_api import expect

from tests.browser.looking import PHONE, assert_accessible, screenshots
from tests.support.client import eventually
from tests.support.model_server import Call
from tests.support.sharing import person

TITLE = "Launch <b>plan</b>"
NOTE = "Check the <i>dates</i>, please"
POST = "The <u>zeppelin</u> leaves on Friday"


def button(within, name):
    return within.get_by_role("button", name=name)


async def choose(page, item):
    await button(page, "Chat menu").click()
    await page.get_by_role("menuitem", name=item).click()


async def look(page, name):
    await assert_accessible(page)
    await screenshots(page, name)


def publish(content):
    return Call("publish_artifact", {"name": "plan", "title": "The plan", "content": content})


async def test_sharing_a_chat_between_two_browsers(server, owner, model, console):
    colleague = await person(server, "Colleague")
    agent_id = await owner.create_agent("Planner")
    session_id = await owner.create_session(agentId=agent_id, title="Draft")
    model.script(publish("# First"), publish("# Second\n<img src=x onerror=alert(1)>"), "Done.")
    await owner.ask("Write the plan", sessionId=session_id)
    mine = await console(owner, f"/chat/{session_id}")
    theirs = await console(colleague, "/chat")
    my_rail, their_rail = (each.get_by_role("navigation", name="Chats") for each in (mine, theirs))
    my_row, their_row = (each.get_by_role("link", name=TITLE) for each in (my_rail, their_rail))
    dialog = mine.get_by_role("dialog")
    await expect(their_rail.get_by_text("No chats yet")).to_be_visible()

    await choose(mine, "Rename")
    await dialog.get_by_label("Title").fill(TITLE)
    await mine.keyboard.press("Enter")
    await expect(my_row).to_be_visible()

    # The inspector has each revision of an artifact, and what the model was sent.
    await button(mine, "Inspector").click()
    inspector = mine.get_by_role("region", name="Inspector")
    await expect(button(inspector, "The plan")).to_contain_text("Revision 2")
    await look(mine, "inspector")
    await button(inspector, "The plan").click()
    await expect(dialog.get_by_role("heading", name="Second")).to_be_visible()
    await expect(dialog.locator("img")).to_have_count(0)
    await dialog.get_by_label("Revision").select_option(index=1)
    await expect(dialog.get_by_role("heading", name="First")).to_be_visible()
    await mine.keyboard.press("Escape")
    await expect(dialog).to_have_count(0)
    await inspector.get_by_role("tab", name="Details").click()
    await expect(inspector).to_contain_text("Input tokens")
    await screenshots(mine, "details")
    await inspector.get_by_role("tab", name="Model input").click()
    await button(inspector, "Done.").click()
    await expect(dialog).to_contain_text("Write the plan")
    await button(dialog, "Close").click()
    await button(inspector, "Close the inspector").click()

    # The invitation is pushed to the other rail, and its note greets its person.
    await choose(mine, "Share")
    await button(dialog, "Choose someone").click()
    await button(mine, "Colleague").click()
    await dialog.get_by_label("Role").select_option("POST")
    await dialog.get_by_label("Note").fill(NOTE)
    await button(dialog, "Invite").click()
    await expect(their_row).to_contain_text("Invited")
    await their_row.click()
    await expect(theirs.get_by_role("main").get_by_text(NOTE)).to_be_visible()
    await expect(their_row).not_to_contain_text("Invited")
    await expect(button(theirs, "Chat menu")).to_have_count(0)
    await expect(dialog.get_by_role("listitem").filter(has_text="Colleague")).to_contain_text(
        "Here"
    )
    await look(mine, "sharing")
    await button(dialog, "Close").click()
    await expect(button(mine, "Colleague is here")).to_be_visible()
    await screenshots(theirs, "invited")

    # Typing shows, and a post marks the chat unread for someone who is elsewhere.
    composer = theirs.get_by_role("main").locator("textarea")
    await composer.fill(POST)
    await expect(mine.get_by_text("Colleague is typing")).to_be_visible()
    await button(my_rail, "New chat").click()
    await expect(button(theirs, "Nobody else is here")).to_be_visible()
    await composer.press("Enter")
    await expect(my_row).to_contain_text(POST)
    await expect(my_row.get_by_role("img", name="Unread")).to_be_visible()
    await button(my_rail, "Catch up").click()
    await expect(button(dialog, "Copy recap")).to_be_visible()
    await expect(dialog).to_contain_text("Since you last read")
    await button(dialog, "Done").click()
    await button(my_rail, "Showing").click()
    await mine.get_by_role("menuitemradio", name="Shared with me").click()
    await expect(my_rail.get_by_text("Nothing here")).to_be_visible()
    await button(my_rail, "Showing").click()
    await mine.get_by_role("menuitemradio", name="All chats").click()

    async def indexed():
        found = await owner.query('{ searchMessages(query: "zeppelin") { nodes { __typename } } }')
        return found["nodes"]

    await eventually(indexed)
    await my_rail.get_by_label("Search chats").fill("zeppelin")
    await expect(my_rail.locator("mark")).to_have_text("zeppelin")
    await look(mine, "search")
    await my_row.click()
    await my_rail.get_by_label("Search chats").clear()
    await expect(my_rail.locator("mark")).to_have_count(0)
    await expect(my_row).to_be_visible()
    await expect(button(mine, "Mode: Discussion")).to_be_visible()
    await expect(my_row.get_by_role("img", name="Unread")).to_have_count(0)

    # Beside another page, the panel has the same chat and the same menu.
    panel = mine.get_by_role("complementary", name="Chat panel")
    await button(mine, "Move to the side panel").click()
    await expect(panel.get_by_text(POST)).to_be_visible()
    await mine.keyboard.press("Control+j")
    await expect(panel).to_be_hidden()
    await mine.keyboard.press("Control+j")
    await choose(mine, "Mark as a space")
    await expect(their_row.get_by_role("img", name="Space")).to_be_visible()
    await look(mine, "panel")

    await button(panel, "2 people").click()
    await button(dialog, "Remove Colleague").click()
    await dialog.get_by_role("button", name="Remove", exact=True).click()
    await expect(their_row).to_have_count(0)
    await expect(theirs.get_by_role("main")).not_to_contain_text(TITLE)
    await expect(theirs.get_by_role("main")).not_to_contain_text(POST)
    await button(mine.get_by_role("dialog", name="Share this chat"), "Close").click()

    # An export comes back as a new chat, here through a phone's drawer.
    await button(panel, "Open full screen").click()
    await expect(my_row).to_be_visible()
    async with mine.expect_download() as started:
        await choose(mine, "Export as JSON")
    exported = await (await started.value).path()
    assert json.loads(exported.read_text())["title"] == TITLE
    await choose(mine, "Archive")
    await expect(my_row).to_have_count(0)
    await mine.set_viewport_size(PHONE)
    await button(mine, "Show chats").click()
    chooser = my_rail.locator("input[type=file]")
    await chooser.set_input_files({"name": "x.json", "mimeType": "text/plain", "buffer": b"{"})
    await expect(mine.get_by_text("The file could not be imported", exact=True)).to_be_visible()
    await chooser.set_input_files(exported)
    await expect(my_rail).to_be_hidden()
    await expect(mine.get_by_role("heading", name=TITLE)).to_be_visible()
    await expect(button(mine, "Agent: Planner")).to_have_count(0)
    await mine.keyboard.press("Escape")  # on a phone, the toast lies over the menu
    await choose(mine, "Delete")
    await button(dialog, "Delete").click()
    await mine.wait_for_url("**/chat/new")
