"""`antiphon chat`, as a real process: in a pipe, and on a terminal."""

import asyncio
import signal
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from cli.chat.api import Api
from cli.chat.screen import printable
from infra.errors import StartupError
from tests.support.client import eventually
from tests.support.commands import Relay, closed_port, ended, on_terminal, run, running
from tests.support.model_server import DEFAULT_ANSWER, Cut, Gate, Refuse, Think
from tests.support.servers import ANTIPHON

CTRL_C, CTRL_D = "\x03", "\x04"
HOSTILE = "[red]x[/red] [/oops] :smile: \x1b[2J\x1b]0;title\x07\x9b2J\x08 end"


@pytest.fixture
def env(owner):
    return {"ANTIPHON_URL": owner.url, "ANTIPHON_KEY": owner.key}


async def only_session(owner, selection="id"):
    (session,) = (await owner.query(f"{{ sessions {{ nodes {{ {selection} }} }} }}"))["nodes"]
    return session


async def test_one_message_puts_only_the_final_answer_on_stdout(owner, model, env):
    wide = "word " * 40_000 + "\tend"
    model.script(["A false start", Cut()], [Think("Let me think."), wide])
    done = await run("chat", "Hi", "there", TZ="Asia/Tokyo", **env)
    assert (done.status, done.out) == (0, wide + "\n")
    session = await only_session(owner, "id title timezone")
    assert (session["title"], session["timezone"]) == ("Hi there", "Asia/Tokyo")
    assert "Trying openai:test-model again" in done.err
    assert "Let me think." in done.err
    assert f"chat --session {session['id']} --url {owner.url}" in done.err


async def test_stdin_goes_to_the_chosen_agent_and_model(owner, model):
    await owner.create_agent("Poet", instructions="Rhyme.")
    await owner.create_agent("Clerk")
    options = ("--url", owner.endpoint, "--agent", "poet", "--model", "openai:other")
    done = await run("chat", *options, stdin=b"One\ntwo\n", ANTIPHON_BOOTSTRAP_KEY=owner.key)
    assert (done.status, done.out) == (0, DEFAULT_ANSWER + "\n")
    (request,) = model.requests
    assert (request.model, request.messages[0]) == ("other", ("system", "Rhyme."))
    assert (await only_session(owner, "messages { nodes { text } }"))["messages"]["nodes"][0] == {
        "text": "One\ntwo"
    }


async def test_a_failed_turn_exits_with_1(owner, model, env):
    agent_id = await owner.create_agent()
    model.script(Refuse(400, "No \x1b[2Jthanks."))
    done = await run("chat", "--agent", agent_id, "Read:", "-", stdin=b"this", **env)
    assert (done.status, done.out) == (1, "")
    assert "thanks. (PROVIDER_REFUSED)" in done.err
    assert "\x1b" not in done.err
    assert await only_session(owner, "title agent { id }") == {
        "title": "Read: this",
        "agent": {"id": agent_id},
    }


async def test_each_mistake_is_one_line(owner, model, env):
    await owner.create_agent("Poet")
    with closed_port() as port:
        mistakes = {
            ("--url", f"http://127.0.0.1:{port}"): "Start `antiphon serve`, or check --url",
            ("--url", model.url): "is not Antiphon's API",
            ("--key", "not-the-right-key"): "refused the key",
            ("--key", ""): "Give a key",
            ("--agent", "Nobody"): "Choose from: Poet",
            ("--session", "ses_unknown"): "There is no session ses_unknown",
            ("--model", "nonsense"): "is not a model",
        }
        for options, advice in mistakes.items():
            assert advice in (await run("chat", "Hi", *options, **env)).refusal()


@pytest.mark.parametrize("url", ["host.invalid:1", "http://", "http://[", "http://a:b@c.invalid"])
def test_a_malformed_address_is_refused(url):
    with pytest.raises(StartupError, match="--url is not valid"):
        Api(url, "key")


async def test_a_queued_message_prints_only_its_own_answer(owner, model, env):
    gate = Gate()
    model.script(["Not ", gate, "mine"], "Mine")
    session_id = (await owner.send("First"))["session"]["id"]
    await gate.reached()
    async with running(ANTIPHON, "chat", "--session", session_id, "Second", env=env) as process:

        async def queued():
            return (await owner.session(session_id, "queuedMessages { id }"))["queuedMessages"]

        await eventually(queued)
        gate.open()
        done = await ended(process)
    assert (done.status, done.out) == (0, "Mine\n")


async def test_ctrl_c_stops_the_turn_of_one_message(model, env):
    gate = Gate()
    model.script(["One ", gate, "two"])
    async with running(ANTIPHON, "chat", "Hi", env=env) as process:
        await gate.reached()
        process.send_signal(signal.SIGINT)
        assert (await ended(process)).status == 130
    await model.wait_for_aborts(1)


async def test_a_chat_outlasts_a_stop_and_a_failure_and_can_be_continued(owner, model, env):
    model.script([Think("Hmm."), "One ", Gate(), "two"], Refuse(400, "No thanks."), HOSTILE)
    async with on_terminal("chat", **env) as terminal:
        await terminal.prompt_after("Ctrl-D leaves")
        terminal.type("First\n")
        await terminal.until("Hmm.\nOne")
        terminal.type(CTRL_C)
        await terminal.prompt_after("Hmm.\nOne \nStopped.")
        terminal.type("Second\n")
        await terminal.prompt_after("No thanks. (PROVIDER_REFUSED)")
        terminal.type("Third\n")
        await terminal.prompt_after("[red]x[/red] [/oops] :smile: ")
        terminal.type(CTRL_D)
        session_id = (await terminal.until(r"To continue: .* chat --session (\w+) --url"))[1]
        assert await terminal.process.wait() == 0
    assert b"\x1b[2mHmm." in terminal.raw  # dimmed
    for control in (b"\x1b[2J", b"\x1b]", b"\x07", "\x9b".encode(), b"\x08"):
        assert control not in terminal.raw
    assert await owner.transcript(session_id) == ["First", "One ", "Second", "Third", HOSTILE]

    async with on_terminal("chat", "--session", session_id, **env) as terminal:
        await terminal.prompt_after("> First\nHmm.\nOne \n\n> Second\n\n> Third\n[red]")
        terminal.type("Fourth\n")
        await terminal.prompt_after(DEFAULT_ANSWER)
    assert (await owner.transcript(session_id))[-2:] == ["Fourth", DEFAULT_ANSWER]


async def test_a_dropped_connection_resumes_with_nothing_doubled(owner, model, env):
    first, second = Gate(), Gate()
    model.script(["False start", Cut()], ["One ", first, "two ", second, "three"])
    address = URL(owner.url)
    async with (
        Relay(lambda: asyncio.open_connection(address.host, address.port)) as relay,
        on_terminal("chat", "--url", f"http://127.0.0.1:{relay.port}", "Hi", **env) as terminal,
    ):
        await terminal.until("One")
        relay.cut()
        first.open()
        await terminal.until("One two")
        assert terminal.text.count("One") == 1
        relay.cut()
        second.open()  # the turn ends while the client is away
        await terminal.until("To continue")
        assert await terminal.process.wait() == 0
    notice, answer, _ = terminal.text.split("\n", 2)
    assert notice.startswith("Trying openai:test-model again")
    assert answer == "One two three"
    assert await owner.transcript((await only_session(owner))["id"]) == ["Hi", "One two three"]


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(st.characters(max_codepoint=0x100)))
def test_only_control_characters_are_taken_out_of_text(text):
    def plain(characters):
        return [c for c in characters if c in "\n\t" or unicodedata.category(c) != "Cc"]

    assert plain(printable(text)) == list(printable(text))
    assert plain(text) == list(printable(text).replace("\ufffd", ""))
