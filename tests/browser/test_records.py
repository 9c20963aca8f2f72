"""Records in the console: a type, its records, a chat about one, and documents."""

from playwright.async_api import expect

from models.people import Role
from tests.browser.looking import assert_accessible, screenshots
from tests.support.model_server import Call
from tests.support.records import DEAL, change, create_record, read_record, update_record
from tests.support.sharing import person

MARKUP = "<img src=x onerror=alert(1)>"


async def press(scope, name):
    await scope.get_by_role("button", name=name, exact=True).click()


async def follow(scope, name):
    await scope.get_by_role("link", name=name, exact=True).click()


async def choose(page, subject, action):
    await press(page, f"Actions for {subject}")
    await page.get_by_role("menuitem", name=action).click()


async def look(page, name):
    await expect(page.get_by_role("status", name="Loading")).to_have_count(0)
    await assert_accessible(page)
    await screenshots(page, f"records-{name}")


async def test_making_a_type_and_working_on_a_record_with_an_agent(server, owner, model, console):
    page = await console(owner, "/records")
    main, dialog, panel = (page.get_by_role(role) for role in ("main", "dialog", "complementary"))
    tabs, heading = page.get_by_role("navigation", name="Sections"), main.locator("h1")
    rows, unsaved = main.locator("tbody tr"), tabs.get_by_text("Details (unsaved)")

    def field(name):
        return main.get_by_label(name, exact=True)

    await expect(main).to_contain_text("No record types yet")
    await screenshots(page, "records-empty")
    await press(main, "Deal")
    await press(dialog, "Add an attribute")
    added = dialog.get_by_role("group", name="Attribute 5")
    await added.get_by_label("Name").fill("Next step")
    await look(page, "type")
    await press(dialog, "Create")
    await expect(heading).to_have_text("Deal")

    await press(main, "New record")
    await dialog.get_by_label("Name").fill("Acme")
    await dialog.get_by_label("Amount").fill("lots")
    await dialog.get_by_label("Stage").select_option("Open")
    await dialog.get_by_label("Next step").fill("Call")
    await press(dialog, "Create")
    await expect(dialog.get_by_label("Amount")).to_have_attribute("aria-invalid", "true")
    await dialog.get_by_label("Amount").fill("4200")
    await press(dialog, "Create")
    await expect(heading).to_have_text("Acme")
    acme = page.url.rsplit("/", 1)[1]

    # Someone saves first. Nothing typed is lost, and nothing else of theirs is undone.
    await field("Amount").fill("3900")
    await update_record(owner, acme, {"amount": 5000, "next_step": "Write"})
    await field("Amount").press("Enter")
    await expect(main).to_contain_text("Changed meanwhile to: 5,000")
    await expect(field("Amount")).to_have_value("3900")
    await expect(field("Next step")).to_have_value("Write")

    # The chat gets the unsaved value, and the page gets what the agent then changes.
    model.script([Call("update_record", {"recordId": acme, "values": {"stage": "Won"}})], "Won it.")
    await press(main, "Ask about Amount")
    await expect(panel.get_by_role("group", name="Picked fields")).to_contain_text("Unsaved")
    await screenshots(page, "records-record")
    await panel.get_by_role("textbox", name="Message", exact=True).fill("Is that enough?")
    await press(panel, "Send")
    await press(panel, "Approve")
    await expect(panel).to_contain_text("Won it.")
    await expect(field("Stage")).to_have_value("Won")
    assert "3900" in model.requests[0].messages[-1][1]
    await press(main, "Save anyway")
    await expect(unsaved).to_be_hidden()
    values = {"name": "Acme", "amount": 3900, "stage": "Won", "next_step": "Write"}
    assert (await read_record(owner, acme))["values"] == values

    await press(main, "Chat about it")
    await expect(panel).to_contain_text("AboutAcme")
    # A plain chat gets its subject too, since the server knows which record is open.
    await press(panel, "New chat")
    await expect(panel).not_to_contain_text("Acme")
    await press(main, "Ask about Stage")
    await panel.get_by_role("textbox", name="Message", exact=True).fill("And now?")
    await press(panel, "Send")
    await expect(panel).to_contain_text("Hello from the test model.")
    await follow(tabs, "Chats")
    await expect(main.get_by_role("list", name="Chats").get_by_role("link")).to_have_count(2)
    await screenshots(page, "records-chats")
    await press(page, "Close the panel")
    await follow(tabs, "History")
    await expect(rows.first).to_have_text("Amount5,0003,900")
    entries = main.get_by_role("listitem")
    await expect(entries.filter(has_text="through an agent")).to_contain_text(["StageOpenWon"])
    await expect(entries.first).not_to_contain_text("agent")
    await look(page, "history")
    await follow(tabs, "Comments")
    await field("New comment").fill(f"**Signed** {MARKUP}")
    await press(main, "Comment")
    await expect(main.locator("strong")).to_have_text("Signed")
    await expect(field("New comment")).to_have_value("")
    await screenshots(page, "records-comments")
    await follow(tabs, "Memory")
    await expect(main.get_by_label("Notes")).to_be_editable()

    await follow(tabs, "Documents")
    await press(main, "New document")
    await dialog.get_by_label("Title").fill("Terms")
    await press(dialog, "Create")
    await field("Content").fill(f"## Payment\n\nThirty days. {MARKUP}")
    await press(main, "Save")
    await expect(main.get_by_text("Unsaved changes")).to_be_hidden()
    await main.get_by_role("radio", name="Read").click()
    await expect(main.get_by_role("heading", name="Payment")).to_be_visible()
    await screenshots(page, "records-document")
    await change(owner, "createDocument", "__typename", title="Handbook")
    await follow(page.get_by_role("navigation", name="Main"), "Records")
    await follow(tabs, "Documents")
    await expect(rows).to_have_count(2)
    await field("Search documents").fill("thirty")
    await expect(rows).to_have_count(1)
    await expect(rows).to_contain_text("Terms")

    bolt = await create_record(owner, {"name": "Bolt", "amount": 10})
    await follow(tabs, "Types")
    await follow(main, "Deal")
    await expect(rows).to_have_count(2)
    await press(main, "Filter")
    await field("Field").select_option("Amount")
    await field("Value").fill("100")
    await expect(rows).to_have_count(1)
    await expect(rows).to_contain_text("Acme")
    await screenshots(page, "records-table")
    await press(main, "Remove rule 1")
    await field("Search records").fill("bolt")
    await expect(rows.first).to_contain_text("Bolt")
    await expect(rows).to_have_count(1)

    # Stored values go only once the person has agreed to it.
    await choose(page, "Deal", "Edit the type")
    await press(dialog, "Remove attribute 5")
    await press(dialog, "Save")
    await dialog.get_by_label("Clear the values that no longer fit").check()
    await screenshots(page, "records-misfit")
    await press(dialog, "Save")
    await expect(dialog).to_have_count(0)
    assert "next_step" not in (await read_record(owner, acme))["values"]

    # The other kinds of attribute.
    await change(owner, "updateObjectType", "__typename", type="deal", attributes=DEAL)
    await follow(main, "Bolt")
    await press(main.get_by_role("toolbar", name="tags"), "big")
    await field("seen").fill("2030-01-31T09:30")
    await field("signed").select_option("No")
    await press(main, "parent")
    await dialog.get_by_role("button", name="Acme").click()
    await expect(dialog).to_have_count(0)
    await press(main, "Save")
    await expect(unsaved).to_be_hidden()
    await look(page, "kinds")
    saved = (await read_record(owner, bolt))["values"]
    assert [saved[key] for key in ("tags", "signed", "parent")] == [["big"], False, acme]
    await expect(field("seen")).to_have_value("2030-01-31T09:30")

    await choose(page, "Bolt", "Make private")
    await expect(main).to_contain_text("You alone")
    viewer = await console(await person(server, "Vic", Role.VIEWER), f"/records/{bolt}")
    await expect(viewer.get_by_text("There is no such record")).to_be_visible()
    await viewer.goto(f"/records/{acme}")
    await expect(viewer.get_by_role("main")).to_contain_text("3,900")
    await expect(viewer.get_by_role("textbox")).to_have_count(0)
    await choose(page, "Bolt", "Delete")
    await press(dialog, "Delete")
    await expect(main).to_contain_text("No record matches")

    model.script([Call("notify", {"title": "Look at this", "recordId": acme})], "Done.")
    await owner.run_routine(await owner.create_routine(toolGroups=["notifications"]))
    await page.get_by_role("navigation", name="Main").get_by_role("link", name="Inbox").click()
    await follow(main, "Acme")
    await expect(heading).to_have_text("Acme")
