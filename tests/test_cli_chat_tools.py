"""Tool calls, approvals and questions in `antiphon chat`, as a real process."""

import asyncio
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from yarl import URL

from cli.chat.asking import read_answer
from cli.chat.tool_text import whole_json
from services.tools.questions import questions_of, result_of
from tests.support.commands import Relay, on_terminal, run
from tests.support.host import held_at
from tests.support.model_server import DEFAULT_ANSWER, Call, Gate
from tests.test_cli_chat import CTRL_C, CTRL_D, HOSTILE, only_session

APPROVE = r"Approve\? \[y\]es, \[n\]o, \[e\]dit: \Z"
CLEAR_LINE = "\x15"
NUMBERED = {"type": "object", "properties": {"n": {"type": "integer"}}}
OPTIONS = [{"id": "red", "label": "Red"}, {"id": "blue", "label": "Blue"}]


@pytest.fixture
async def env(owner, host):
    """And an agent named Helper, with a destructive tool."""
    await host.register(owner, "erase", "DESTRUCTIVE", inputSchema=NUMBERED)
    await owner.create_agent("Helper")
    return {"ANTIPHON_URL": owner.url, "ANTIPHON_KEY": owner.key}


def chat(env, *arguments):
    return on_terminal("chat", "--agent", "Helper", *arguments, **env)


async def reply(terminal, prompt, keys):
    """Also waits for the prompt to go, so that it is not taken for the next one."""
    before = (await terminal.until(prompt)).string.count("\n")
    terminal.type(f"{keys}\n")
    await terminal.until(rf"\A(?:[^\n]*\n){{{before + 1}}}")


async def status(terminal):
    await terminal.until("To continue")
    return await terminal.process.wait()


async def test_calls_and_the_plan_go_to_stderr_as_plain_short_text(owner, host, model, env):
    async def hostile(call, request):
        return HOSTILE + "x" * 1000

    await host.register(owner, "look", handler=hostile)
    plan = [{"text": HOSTILE, "status": "DONE"}, {"text": "Report", "status": "PENDING"}]
    model.script([Call("look", {"at": 1}), Call("update_plan", {"items": plan}), Call(HOSTILE, {})])
    done = await run("chat", "--agent", "Helper", "Go", **env)
    assert (done.status, done.out) == (0, DEFAULT_ANSWER + "\n")
    escaped = r"[red]x[/red] [/oops] :smile: \u001b[2J\u001b]0;title\u0007\u009b2J\b end"
    assert '* look {"at": 1}: running\n' in done.err
    assert re.search(rf"succeeded\n  {re.escape(escaped)}x{{,160}}…\n", done.err)
    assert f"* {escaped} {{}}: failed\n  There is no such tool" in done.err
    assert f"Plan:\n  [x] {escaped}\n  [ ] Report\n" in done.err
    assert done.err.replace("\n", "").isprintable()


async def test_each_call_is_approved_rejected_or_edited_and_the_next_turn_shown(host, model, env):
    model.script([Call("erase", {"n": n}) for n in (1, 2, 3)], [Call("erase", {"n": 4})], "Done.")
    async with chat(env, "Go") as terminal:
        await reply(terminal, APPROVE, "")  # is no answer
        await reply(terminal, APPROVE, "y")
        await reply(terminal, APPROVE, "n")
        await reply(terminal, r"Reason \(optional\): \Z", "Not that one")
        for arguments in (["null", '{"n": "seven"}'], ['{"n": 7}']):
            await reply(terminal, APPROVE, "e")
            for line in arguments:
                await reply(terminal, r"Arguments: [^\n]+\Z", CLEAR_LINE + line)
            assert host.ran == []
            await reply(terminal, APPROVE, "y")
        await reply(terminal, '"n": 4.*' + APPROVE, "y")
        assert await status(terminal) == 0
    assert sorted(arguments["n"] for _, arguments in host.ran) == [1, 4, 7]
    assert "Not that one" in model.requests[1].results[1][1]
    for shown in (
        "Write a JSON object",
        "do not fit the tool's schema",
        '"n": 7\n',
        '* erase {"n": 2}: rejected\n',
        '* erase {"n": 7}: succeeded\n  {"got": {"n": 7}}\n',
        "Done.",
    ):
        assert terminal.text.count(shown) == 1, shown


async def test_a_pipe_never_approves_and_a_terminal_picks_it_up_whole(owner, host, model, env):
    arguments = {"text": HOSTILE + "\u202e\u200b" + "  word" * 2000 + " the end"}
    model.script([Call("erase", arguments)])
    done = await run("chat", "--agent", "Helper", "Go", stdin=b"y\n", **env)
    session_id = (await only_session(owner))["id"]
    again = await run("chat", "--session", session_id, **env)
    whole = f"erase needs approval to run with:\n{json.dumps(arguments, indent=2)}\n"
    for each in (done, again):
        assert (each.status, each.out) == (3, "")
        assert f"{whole}Nothing was approved or answered." in each.err
        assert f"chat --session {session_id}" in each.err
    async with chat(env, "--session", session_id) as terminal:
        await terminal.until(APPROVE)
        assert whole in terminal.text
        terminal.type(CTRL_C)
        await terminal.prompt_after("Left for later.")
        assert host.ran == []
        terminal.type("\n")
        await reply(terminal, APPROVE, "y")
        await terminal.prompt_after(DEFAULT_ANSWER)
    assert host.ran == [("erase", arguments)]


async def test_keys_typed_ahead_approve_nothing(owner, host, model, env):
    gate = Gate()
    model.script(["Wait ", gate, Call("erase", {})])
    async with chat(env, "Go") as terminal:
        await terminal.until("Wait")
        terminal.type("y\n")
        gate.open()
        await terminal.until(APPROVE)
        terminal.type(CTRL_D)
        assert await status(terminal) == 3
    assert len((await only_session(owner, "openApprovals { id }"))["openApprovals"]) == 1


async def test_a_decision_that_comes_second_says_so_and_shows_what_happened(owner, model, env):
    model.script([Call("erase", {})])
    async with chat(env, "Go") as terminal:
        await terminal.until(APPROVE)
        session_id = (await only_session(owner))["id"]
        await owner.decide(*await owner.approvals(session_id), approve=False)
        await owner.at_rest(session_id)
        terminal.type("y\n")
        await terminal.until(f"already rejected.*erase {{}}: rejected.*{DEFAULT_ANSWER}")
        assert await status(terminal) == 0


async def test_a_woken_turn_outlasts_a_dropped_connection_and_can_be_stopped(
    owner, host, model, env
):
    slow, endless = Gate(), Gate()
    await host.register(owner, "save", "WRITE", handler=held_at(slow))
    model.script([Call("save", {})], ["Saved ", endless, "it"])
    address = URL(owner.url)
    async with (
        Relay(lambda: asyncio.open_connection(address.host, address.port)) as relay,
        chat(env, "--url", f"http://127.0.0.1:{relay.port}", "Go") as terminal,
    ):
        await reply(terminal, APPROVE, "y")
        await terminal.until("save {}: running")
        relay.cut()
        slow.open()
        await terminal.until("Saved")
        terminal.type(CTRL_C)
        assert await status(terminal) == 130
    assert 'y\n* save {}: succeeded\n  {"got": {}}\nSaved \nStopped.' in terminal.text


async def test_questions_take_numbers_own_words_or_a_skip(model, env):
    questions = [
        {"id": "one", "text": "One?", "options": OPTIONS},
        {"id": "many", "text": "Many?", "options": OPTIONS}
        | {"multiSelect": True, "allowFreeText": True},
        {"id": "free", "text": "Why?"},
        {"id": "skipped", "text": "More?"},
    ]
    model.script([Call("ask_questions", {"questions": questions})])
    async with chat(env, "Go") as terminal:
        for line in ("3", "2", "1, teal, or so", "1", ""):  # the first is asked again
            await reply(terminal, r"\(Enter skips\): \Z", line)
        assert await status(terminal) == 0
    assert "One?\n  1. Red\n  2. Blue\n" in terminal.text
    assert DEFAULT_ANSWER in terminal.text
    answers = json.loads(model.requests[1].results[0][1])["answers"]
    assert [each["answer"] for each in answers] == ["Blue", ["Red", "teal, or so"], "1"]


@settings(derandomize=True, database=None, deadline=None)
@given(st.text("0123, x").map(str.strip), st.booleans(), st.booleans())
def test_the_server_takes_every_answer_that_is_read(line, many, free):
    question = {"id": "q", "text": "?", "options": OPTIONS}
    question |= {"multiSelect": many, "allowFreeText": free}
    if (answer := read_answer(question, line)) is not None:
        assert result_of(questions_of({"questions": [question]}), {"q": answer})["answers"]


@settings(derandomize=True, database=None, deadline=None)
@given(st.dictionaries(st.text(), st.text() | st.lists(st.text())), st.sampled_from([None, 2]))
def test_arguments_are_shown_exactly_with_nothing_invisible(arguments, indent):
    shown = whole_json(arguments, indent)
    assert json.loads(shown) == arguments
    assert shown.replace("\n", "").isprintable()
