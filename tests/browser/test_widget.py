"""The chat widget, on the example host's page: another origin, with a strict policy."""

import gzip
from pathlib import Path

from playwright.async_api import expect

from tests.browser.looking import assert_accessible, screenshots
from tests.support.model_server import Call, Gate, Refuse
from tests.support.stores import free_port
from tests.test_examples import host_app

MARKUP = "<img src=x onerror=alert(1)>"
OPTIONS = [{"id": "a", "label": "Today"}, {"id": "b", "label": "Tomorrow"}]
QUESTIONS = [{"id": "when", "text": "When?", "options": OPTIONS, "allowFreeText": True}]
GIVE_TOKENS = """(chat, refused) => {
  window.mint ??= chat.getToken;
  window.asked = [];
  chat.getToken = ({ forceRefresh }) => asked.push(forceRefresh) > refused ? mint() : "stale";
}"""


def test_it_is_under_60_kb_gzipped(web_dir):
    module = Path(web_dir, "widget", "widget.js").read_bytes()
    assert len(gzip.compress(module, compresslevel=6)) < 60_000


async def test_chatting_from_the_hosts_page(start, model, new_page):
    port = free_port()
    origin = f"http://127.0.0.1:{port}"
    owner = (await start(outbound_allow=["127.0.0.1"], allowed_origins=[origin])).owner
    page = await new_page()
    sockets, online = [], True

    async def connect(socket):
        if online:
            sockets.append((socket, socket.connect_to_server()))
        else:
            await socket.close()

    await page.route_web_socket("**/graphql", connect)
    chat, heard = page.locator("antiphon-chat"), page.locator("#events li")
    box, log = chat.get_by_label("Message", exact=True), chat.get_by_role("log")

    def button(name):
        return chat.get_by_role("button", name=name, exact=True)

    async def say(text, *answers):
        model.script(*answers)
        await box.fill(text)
        await box.press("Enter")

    async with host_app(owner, PORT=str(port)):
        await page.goto(origin)
        await expect(chat.get_by_role("heading", name="Notes")).to_be_visible()
        await screenshots(page, "widget-start")
        model.script(Call("list_notes", {}), f"You have **two**. {MARKUP}")
        await button("What is in my notes?").click()
        await expect(log).to_contain_text(f"You have two. {MARKUP}")
        await expect(log).to_contain_text("List notes Done")
        await expect(heard).to_have_text(["session-start", "turn-start", "turn-end"])

        ask = Call("ask_questions", {"questions": QUESTIONS})
        await say("Tidy up", [Call("delete_note", {"id": 1}), ask], "Tidied.")
        await expect(heard.filter(has_text="approval")).to_have_count(1)
        await chat.get_by_label("Tomorrow").check()
        await assert_accessible(page)
        await screenshots(page, "widget-cards")
        await button("Answer").click()
        await expect(button("Answer")).to_be_hidden()
        await button("Approve").click()
        await expect(log).to_contain_text("Tidied.")
        guest = owner.using(key=await chat.evaluate("(chat) => chat.getToken()"))
        session_id = await chat.get_attribute("session-id")
        await guest.at_rest(session_id)
        calls = await guest.calls(session_id)
        assert calls[1]["result"] == {"deleted": "Buy oat milk"} and "Tomorrow" in str(calls[2])

        # A reload in the middle of an answer, and then a lost connection.
        await say("Go on", ["Once upon", Gate(), " a time"])
        await expect(chat.get_by_text("Once upon")).to_be_visible()
        await page.reload()
        await expect(chat.get_by_text("Once upon")).to_be_in_viewport()
        online = False
        for side in sockets[-1]:
            await side.close()
        await expect(chat.get_by_role("alert")).to_contain_text("Connection lost")
        online = True
        await button("Stop").click()
        await expect(chat.get_by_text("Stopped")).to_be_visible()
        await expect(chat.get_by_text("Once upon")).to_have_count(1)
        await expect(chat.get_by_role("alert")).to_have_count(0)

        async with page.expect_file_chooser() as opened:
            await button("Attach files").click()
        files = {"empty.txt": b"", "list.txt": b"Rosin and strings"}
        await (await opened.value).set_files(
            [{"name": name, "mimeType": "text/plain", "buffer": files[name]} for name in files]
        )
        await expect(chat.get_by_role("alert")).to_contain_text("empty.txt")
        await expect(button("Send")).to_be_enabled()
        await screenshots(page, "widget-files")
        await button("Dismiss").click()
        await say("Again", Refuse(400, "No."), "Better now.")
        await expect(log).to_contain_text("list.txt")
        await button("Retry").click()
        await expect(log).to_contain_text("Better now.")
        await expect(heard.last).to_have_text("turn-end")

        # One refused token is replaced unseen. If the next is refused too, the text is kept.
        await chat.evaluate(GIVE_TOKENS, 1)
        await say("Still there?", "Yes.")
        await expect(log).to_contain_text("Yes.")
        await expect(heard.last).to_have_text("turn-end")
        assert await page.evaluate("asked") == [False, True]
        await chat.evaluate(GIVE_TOKENS, 2)
        await say("Keep this", "Kept.")
        await expect(chat.get_by_role("alert")).to_contain_text("Not sent. Your sign-in")
        await expect(heard.last).to_have_text("error")
        await screenshots(page, "widget-failed")
        await button("Edit").click()
        await expect(box).to_have_value("Keep this")
        await box.press("Enter")
        await expect(log).to_contain_text("Kept.")
        await expect(heard.last).to_have_text("turn-end")
        await button("New chat").click()
        await expect(heard.last).to_have_text("session-end")
        await expect(button("What is in my notes?")).to_be_visible()

        # A member's long session, with an agent that can launch a run.
        routine_id = await owner.create_routine()
        tool = f"run_{routine_id}"
        agent_id = await owner.create_agent(
            toolGroups=[f"routine:{routine_id}"], automaticTools=[tool]
        )
        texts = (f"Line {number}." for number in range(60))
        session_id = await owner.import_session(*texts, agentId=agent_id)
        await chat.evaluate(
            "(chat, [key, fields]) => Object.assign(chat, fields, { getToken: () => key })",
            [owner.key, {"sessionId": session_id, "runLinkTemplate": "/runs/{runId}"}],
        )
        await button("Show earlier messages").click()
        await expect(log).to_contain_text("Line 0.")
        await expect(chat.get_by_text("Line 10.")).to_be_in_viewport()
        await say("Run it", Call(tool, {"request": "Go"}))
        await expect(heard.filter(has_text="run-")).to_have_text(["run-start", "run-end"])
        (call,) = await owner.calls(session_id)
        link = chat.get_by_role("link", name="View run")
        await expect(link).to_have_attribute("href", f"/runs/{call['result']['runId']}")
        await expect(link).to_be_in_viewport()

        wanted = {"reason": "To deploy", "items": [{"key": "DEPLOY_TOKEN", "scope": "workspace"}]}
        await say("Deploy", Call("request_setup", wanted), "Another time.")
        await expect(chat.get_by_role("group", name="Access request")).to_contain_text("DEPLOY")
        await button("Skip").click()
        await expect(log).to_contain_text("Another time.")
