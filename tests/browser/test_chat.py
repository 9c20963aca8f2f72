"""The conversation in the console: its transcript, composer and cards."""

import re
import signal

from playwright.async_api import expect

from tests.browser.looking import assert_accessible, painted, screenshots
from tests.support.client import eventually
from tests.support.files import png
from tests.support.model_server import Call, Gate, Refuse, Think
from tests.support.sharing import person

MARKUP = "<img src=x onerror=alert(1)><b>bold"
OPTIONS = [{"id": "r", "label": "Red"}, {"id": "g", "label": "Green"}]
QUESTIONS = [{"id": "colour", "text": "Which colour?", "options": OPTIONS, "allowFreeText": True}]
PLAN = [{"text": "Count stock", "status": "DONE"}, {"text": "Order", "status": "IN_PROGRESS"}]
HAND_OVER = """(box) => {
  const [pasted, dropped] = ["pasted.txt", "dropped.txt"].map((name) => {
    const data = new DataTransfer();
    data.items.add(new File([name], name));
    return data;
  });
  box.dispatchEvent(new ClipboardEvent("paste", { clipboardData: pasted, bubbles: true }));
  box.dispatchEvent(new DragEvent("drop", { dataTransfer: dropped, bubbles: true }));
}"""
# As a picture that loads would, in the very frame in which the older page comes in.
GROW_WITH_OLDER = """(list) => new MutationObserver((_, observer) => {
  if (!list.textContent.includes("Line 149.")) return;
  observer.disconnect();
  const rows = [...list.querySelectorAll("article")];
  rows.find((row) => row.textContent.includes("Line 155.")).style.paddingBottom = "50px";
}).observe(list, { childList: true, subtree: true })"""


class Chat:
    def __init__(self, page):
        self.page = page
        self.box = page.get_by_role("textbox", name="Message", exact=True)
        self.transcript = page.get_by_role("region", name="Transcript")
        self.rows = self.transcript.get_by_role("article")

    @property
    def id(self):
        return self.page.url.rsplit("/", 1)[1]

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    async def say(self, text):
        await self.box.fill(text)
        await expect(self.button("Send")).to_be_enabled()
        await self.box.press("Enter")

    async def ends_with(self, text):
        await expect(self.rows.last).to_contain_text(text)
        await expect(self.rows.last.get_by_role("button", name="Copy answer")).to_be_in_viewport()

    async def copy(self, name):
        await self.page.evaluate("navigator.clipboard.writeText('')")
        await self.button(name).click()
        return await eventually(lambda: self.page.evaluate("navigator.clipboard.readText()"))

    async def command(self, name):
        await self.box.fill(f"/{name}")
        await expect(self.page.get_by_role("option")).to_contain_text([f"/{name}"])
        await self.box.press("Enter")


async def test_a_chat_from_its_start_page_to_a_shared_fork(server, owner, model, host, console):
    await host.register(owner, "order", "WRITE")
    agent_id = await owner.create_agent(
        "Stock keeper",
        description="Counts what is on the shelves, and orders more.",
        starters=["What is running low?", "Order the usual"],
        requiresPurpose=True,
    )
    clipboard = ["clipboard-read", "clipboard-write"]
    page = await console(owner, f"/chat/new?agent={agent_id}", permissions=clipboard)
    chat = Chat(page)
    await expect(chat.button("Order the usual")).to_be_disabled()
    await page.get_by_label("Purpose").fill("Restocking")
    await screenshots(page, "chat-start")

    # An approval with edited arguments, and then a question.
    remote = f"![chart]({host.url}/chart.png)"
    model.script(
        [Think("Tea is low."), "I will order tea.", Call("order", {"count": 1})],
        [Call("update_plan", {"items": PLAN}), Call("ask_questions", {"questions": QUESTIONS})],
        f"**Ordered.** {MARKUP} {remote}\n\n| Tea | Left |\n|-|-|\n| Green | `2` |"
        "\n\n```sh\norder --tea\n```",
    )
    await chat.button("Order the usual").click()
    await expect(chat.button("Approve")).to_be_in_viewport()
    await screenshots(page, "chat-approval")
    await page.get_by_role("region", name="Approval").get_by_role("button", name="Edit").click()
    await page.get_by_role("textbox", name="Arguments").fill("{")
    await expect(chat.button("Approve")).to_be_disabled()
    await page.get_by_role("textbox", name="Arguments").fill(f'{{"note": "{MARKUP}"}}')
    await chat.button("Approve").click()
    await page.get_by_role("radio", name="Green").check()
    await expect(chat.button("Waiting for an answer")).to_be_visible()
    await assert_accessible(page)
    await screenshots(page, "chat-question")
    await chat.button("Answer").click()
    await chat.ends_with(f"Ordered. {MARKUP}")
    assert host.ran == [("order", {"note": MARKUP})]
    assert (await owner.session(chat.id, "purpose"))["purpose"] == "Restocking"
    await expect(page.get_by_text("Plan: 1 of 2 done")).to_be_visible()
    assert (await chat.copy("Copy answer")).startswith("I will order tea.\n\n**Ordered.**")
    assert await chat.copy("Copy code") == "order --tea"
    await expect(page.get_by_role("navigation", name="Chats")).to_contain_text("Ordered. <img")

    # Markup stays text, and a remote image is only a link.
    await chat.button("Called 3 tools").click()
    await page.get_by_role("button", name="order Done").click()
    await expect(page.get_by_role("group", name="result")).to_contain_text(MARKUP)
    await expect(chat.transcript.get_by_role("link", name="chart (open at")).to_be_visible()
    await expect(chat.transcript.locator("img, b")).to_have_count(0)
    await screenshots(page, "chat-timeline")

    # Files, of which one is refused. The draft outlasts a reload.
    files = {f"{MARKUP}.txt": b"Tea: 2", "shelf.png": png(), "empty.txt": b""}
    await page.locator("input[type=file][multiple]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()]
    )
    await expect(page.get_by_role("alert")).to_contain_text("empty.txt")
    await chat.box.fill(MARKUP)
    await chat.box.evaluate(HAND_OVER)
    for name in ("pasted.txt", "dropped.txt"):
        await expect(page.get_by_role("link", name=name)).to_be_visible()
        await chat.button(f"Remove {name}").click()
    await expect(chat.button("Send")).to_be_enabled()
    await assert_accessible(page)
    await screenshots(page, "chat-files")
    await page.reload()
    await expect(chat.box).to_have_value(MARKUP)
    model.script(["Reading the", Gate()])
    await chat.button("Send").click()
    await expect(chat.transcript.get_by_role("link", name=f"{MARKUP}.txt")).to_be_visible()
    await expect(chat.transcript.locator("img, b")).to_have_count(1)
    await expect(chat.transcript.get_by_alt_text("shelf.png")).to_have_js_property(
        "naturalWidth", 40
    )

    # Queueing, stopping, editing and retrying.
    await expect(chat.rows.last).to_have_text("Reading the")
    await chat.box.fill("Never mind")
    await chat.box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    await expect(chat.box).to_have_value("Never mind")
    await chat.box.press("Enter")
    await chat.button("Withdraw").click()
    await expect(chat.rows.last).to_have_text("Reading the")
    await chat.button("Stop").click()
    await chat.ends_with("This answer was cut short.")
    tall = [f"Shelf {number}.\n\n" for number in range(40)]
    model.script(Refuse(400), [*tall, Call("order", {})], "Two are left.")
    await chat.button("Edit and ask again").last.click()
    await page.get_by_role("textbox", name="Your message").fill("How many?")
    await chat.button("Ask again").click()
    await chat.button("Retry").click()
    await expect(chat.button("Reject")).to_be_in_viewport()
    await chat.button("Reject").click()
    await page.get_by_label("Reason").fill("We have enough")
    await chat.button("Reject").click()
    await chat.ends_with("Two are left.")
    assert "We have enough" in str((await owner.calls(chat.id))[-1]["result"])
    await expect(chat.transcript).not_to_contain_text("Reading the")

    # An aside becomes a fork, and leaves the original as it was.
    original = chat.id
    model.script(["Only ", "the tea."])
    await chat.command("aside")
    await chat.say("/aside What was ordered?")
    fork = page.get_by_role("dialog").get_by_role("button", name="Fork from here")
    await expect(fork).to_be_visible()
    await screenshots(page, "chat-aside")
    await fork.click()
    await expect(page).not_to_have_url(re.compile(original))
    await chat.ends_with("Only the tea.")
    assert (await owner.transcript(original))[-3:] == ["How many?", "".join(tall), "Two are left."]

    # Someone is invited by a command, and mentioned in a post that is then amended.
    ada = await person(server, "Ada")
    await chat.command("invite")
    await page.get_by_role("option", name="Ada").click()
    await expect(chat.transcript).to_contain_text("added Ada")
    await expect(chat.box).to_be_empty()
    await ada.send("Is it enough?", sessionId=chat.id)
    await expect(chat.transcript.get_by_role("article", name="Ada")).to_contain_text("enough?")
    await expect(page.get_by_role("switch", name="Ask the agent")).not_to_be_checked()
    await chat.box.fill("Yes @a")
    await expect(page.get_by_role("option")).to_have_text(["Ada"])
    await assert_accessible(page)
    await screenshots(page, "chat-shared")
    await chat.box.press("Enter")
    await expect(chat.button("Send")).to_be_enabled()
    await chat.box.press("Enter")
    await expect(chat.rows.last.locator("mark")).to_have_text("@Ada")
    await chat.button("Amend").click()
    await page.get_by_role("textbox", name="Your message").fill("No @Ada")
    await chat.button("Save").click()
    await expect(chat.rows.last).to_contain_text("AmendedNo @Ada")
    await chat.command("recap")
    await expect(chat.button("Copy recap")).to_be_visible()
    await chat.button("Done").click()
    await chat.command("archive")
    await expect(page.get_by_text("This conversation is archived.")).to_be_visible()
    await expect(chat.box).to_be_hidden()


async def test_copying_an_answer_takes_the_steps_that_are_not_loaded(owner, console):
    steps = [f"Step {number}." for number in range(120)]
    messages = [{"role": "ASSISTANT", "text": text} for text in steps]
    session_id = await owner.import_session(messages=[{"role": "USER", "text": "Go"}, *messages])
    clipboard = ["clipboard-read", "clipboard-write"]
    chat = Chat(await console(owner, f"/chat/{session_id}", permissions=clipboard))
    await chat.ends_with(steps[-1])
    await expect(chat.transcript).not_to_contain_text(steps[0])
    assert await chat.copy("Copy answer") == "\n\n".join(steps)


async def test_a_long_chat_keeps_its_place_and_outlasts_a_reload_and_a_restart(
    spawn, model, console
):
    server = await spawn(ANTIPHON_MODELS="openai:small")
    owner = server.owner
    session_id = await owner.import_session(*(f"Line {number}." for number in range(200)))
    page = await console(owner, f"/chat/{session_id}")
    chat = Chat(page)
    await chat.ends_with("Line 199.")
    assert await chat.rows.count() < 40

    async def is_read():
        return not (await owner.session(session_id, "unread"))["unread"]

    await eventually(is_read)

    # An older page arrives above what is being read, and an answer below it. Neither moves it.
    older = Gate()

    async def hold_older(route):
        if "StoreOlder" in route.request.post_data:
            await older.hold()
        await route.continue_()

    await page.route("**/graphql", hold_older)
    await chat.transcript.evaluate("(list) => list.scrollTo(0, 0)")
    reading = chat.transcript.get_by_text("Line 152.")
    await expect(reading).to_be_in_viewport()
    await painted(page)
    before = await reading.bounding_box()
    await chat.transcript.evaluate(GROW_WITH_OLDER)
    older.open()
    await expect(chat.transcript.get_by_text("Line 149.")).to_be_attached()
    await page.unroute_all(behavior="wait")
    await owner.ask("From another window", sessionId=session_id)
    await expect(chat.transcript.get_by_role("status")).to_have_text("The agent is done.")
    await painted(page)
    assert abs((await reading.bounding_box())["y"] - before["y"]) < 2
    assert not await is_read()
    await chat.button("Jump to the latest").click()
    await chat.ends_with("test model.")
    await eventually(is_read)

    await chat.button("Model: test-model").click()
    await page.get_by_role("menuitemradio", name="openai:small").click()
    await expect(chat.button("Model: small")).to_be_visible()
    assert (await owner.session(session_id, "model"))["model"] == "openai:small"
    await chat.button("Model: small").click()
    await page.get_by_role("menuitemradio", name="Auto (openai:test-model)").click()
    await expect(chat.button("Model: test-model")).to_be_visible()
    assert await owner.query("{ viewer { defaultChatModel } }") == {"defaultChatModel": None}

    reloaded, restarted = Gate(), Gate()
    model.script(["One, ", reloaded, "two, ", restarted], ["One, ", "two, ", "three."])
    await chat.say("Count")
    await expect(chat.rows.last).to_have_text("One,")
    await page.reload()
    await expect(chat.rows.last).to_have_text("One,")
    reloaded.open()
    await expect(chat.rows.last).to_have_text("One, two,")

    # What is sent while the server is down outlasts a reload too.
    await server.end(signal.SIGTERM)
    await chat.say("Are you there?")
    await expect(chat.button("Send again")).to_be_visible()
    await screenshots(page, "chat-unsent")
    await server.start()
    await expect(chat.rows.nth(-2).get_by_role("paragraph")).to_have_text(["One, two, three."])
    await page.reload()
    await chat.button("Send again").click()
    await chat.ends_with("test model.")
    said = ["Count", "One, two, three.", "Are you there?", "Hello from the test model."]
    assert (await owner.transcript(session_id))[-4:] == said
    for text in said[:3]:
        await expect(chat.transcript.get_by_text(text, exact=True)).to_have_count(1)

    # What a revoked key could not send is still there under the next key.
    (old,) = await owner.query("{ apiKeys { id } }")
    new = await owner.mutate("createApiKey", "CreateApiKeyInput", "secret", name="Next")
    await owner.mutate("revokeApiKey", "ApiKeyIdInput", "__typename", apiKeyId=old["id"])
    await chat.say("Still mine")
    await expect(chat.button("Send again")).to_be_visible()
    await chat.button("Sign in again").click()
    await page.get_by_label("API key").fill(new["secret"])
    await chat.button("Sign in").click()
    await expect(chat.button("Sign in again")).to_be_hidden()
    await chat.button("Send again").click()
    await expect(chat.rows.nth(-2)).to_contain_text("Still mine")
