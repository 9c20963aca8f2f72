"""What must hold of any session, whatever has happened in it."""

import json
from collections import Counter
from itertools import pairwise

from tests.support.client import CALL, TURN
from tests.support.model_server import check
from tests.support.turn_rig import MARK, MODELS, RISKS

INBOXES = {
    "approval": "openApprovals",
    "questionSet": "openQuestions",
    "browserCall": "openBrowserCalls",
}
_MESSAGE = f"id position role text finishReason parts {{ ... on ToolCall {{ seq {CALL} }} }}"
_SESSION = "title phase parkedOn"
_SNAPSHOT = f"""seq {_SESSION} lastTurn {{ {TURN} }} queuedMessages {{ {_MESSAGE} }}
  openApprovals {{ id }} openQuestions {{ id }} openBrowserCalls {{ id }}"""
_PAGE = f"""query($id: ID!, $before: String) {{ session(id: $id) {{ {_SNAPSHOT}
  messages(last: 100, before: $before) {{
    nodes {{ {_MESSAGE} }} pageInfo {{ hasPreviousPage startCursor }} }} }} }}"""
EVENTS = f"""subscription($id: ID!) {{ sessionEvents(sessionId: $id, afterSeq: 0) {{
  __typename seq
  ... on TextDelta {{ messageId text reset }}
  ... on ReasoningDelta {{ messageId text reset }}
  ... on MessageStored {{ message {{ {_MESSAGE} }} }}
  ... on MessagesRemoved {{ messageIds }}
  ... on TurnStarted {{ turn {{ {TURN} }} }}
  ... on TurnEnded {{ turn {{ {TURN} }} session {{ {_SESSION} }} }}
  ... on SessionChanged {{ session {{ {_SESSION} }} }}
  ... on ToolCallChanged {{ toolCall {{ seq {CALL} }} }}
  ... on ApprovalChanged {{ approval {{ id state }} }}
  ... on QuestionSetChanged {{ questionSet {{ id questionState: state }} }}
  ... on BrowserCallChanged {{ browserCall {{ id browserState: state }} }} }} }}"""


async def snapshot(rig, session_id=None):
    """A fresh query, made again if the session changed while it ran."""
    session_id = session_id or rig.session_id
    while True:
        session = await rig.owner.query(_PAGE, id=session_id)
        page = session["messages"]
        session["messages"] = page["nodes"]
        while page["pageInfo"]["hasPreviousPage"]:
            before = page["pageInfo"]["startCursor"]
            page = (await rig.owner.query(_PAGE, id=session_id, before=before))["messages"]
            session["messages"][:0] = page["nodes"]
        head = await rig.server.sql("SELECT seq FROM sessions WHERE id = $1", session_id)
        if head == [(session["seq"],)]:
            return session


def applied(events):
    """The session as a client has it that knows only these events."""
    session = {"seq": 0, "title": None, "phase": "IDLE", "parkedOn": [], "lastTurn": None}
    messages, calls, waits = {}, {}, {kind: {} for kind in INBOXES}
    for event in events:
        session |= event.get("session", {}) | {"seq": event["seq"]}
        session["lastTurn"] = event.get("turn", session["lastTurn"])
        if message := event.get("message"):
            messages[message["id"]] = message
            calls |= {part["id"]: part for part in message["parts"] if part}
        if call := event.get("toolCall"):
            assert call["id"] in calls, "a call was reported before its message"
            calls[call["id"]] = call
        for message_id in event.get("messageIds", ()):
            messages.pop(message_id, None)
        for kind in INBOXES.keys() & event.keys():
            waits[kind][event[kind]["id"]] = "OPEN" in event[kind].values()
    shown = [
        message | {"parts": [part and calls[part["id"]] for part in message["parts"]]}
        for message in messages.values()
    ]
    placed = [message for message in shown if message["position"] is not None]
    session["messages"] = sorted(placed, key=lambda message: message["position"])
    session["queuedMessages"] = [message for message in shown if message["position"] is None]
    for kind, field in INBOXES.items():
        session[field] = [{"id": wait_id} for wait_id, is_open in waits[kind].items() if is_open]
    return session


def calls_of(session):
    return [part for message in session["messages"] for part in message["parts"] if part]


async def check_stream(stream, session):
    while len(stream.seqs) < session["seq"]:
        await stream.next()
    assert stream.seqs == list(range(1, len(stream.seqs) + 1)), stream.seqs
    for field, value in applied(stream.stored[: session["seq"]]).items():
        assert value == session[field], f"{field} is {session[field]}, but by the events {value}"


async def check_rest(rig, session):
    """For a session with no turn: nothing is left that should have started one."""
    unread = await rig.sql(
        "SELECT call_id, message_id, kind, state FROM waits "
        "WHERE session_id = $1 AND read_at IS NULL"
    )
    awaited = [(step, kind) for _, step, kind, state in unread if state == "OPEN"]
    awaited = [(step, kind) for step, kind in awaited if kind != "LATER_REPORT"]
    awaits_reports = any(kind == "REPORT" for _, kind in awaited)
    parking = [step for step, kind in awaited if kind != "QUESTIONS"]
    assert session["queuedMessages"] == [], "a message is stranded"
    for _, step, kind, state in unread:
        held_up = awaited if kind == "QUESTIONS" else step in parking
        held_up = held_up or kind == "LATER_REPORT" or (kind == "REPORT" and awaits_reports)
        assert state == "OPEN" or held_up, f"a wait that is {state} is stranded"
    parks = {"APPROVALS": "openApprovals", "BROWSER_TOOL": "openBrowserCalls"}
    reasons = [reason for reason, field in parks.items() if session[field]]
    assert session["parkedOn"] == reasons + ["SUB_AGENTS"] * awaits_reports
    assert session["phase"] == ("PARKED" if parking else "IDLE")
    unfinished = {c["id"] for c in calls_of(session) if c["state"] in ("PENDING", "RUNNING")}
    assert unfinished == {call_id for call_id, *_ in unread}, "a call has no result and no wait"


def check_host(rig, session, approved, *, writes_ask):
    """`approved` has, for each call, every set of arguments with which we tried to approve it."""
    calls = {call["id"]: call for call in calls_of(session)}
    runs = Counter(call.call_id for call in rig.host.calls)
    for ran in rig.host.calls:
        risk = RISKS[ran.tool]
        if risk != "READ" and (call := calls.get(ran.call_id)):
            assert runs[ran.call_id] == 1, "a write ran twice"
            assert call["state"] in ("RUNNING", "SUCCEEDED", "UNKNOWN"), "a write is denied"
        if risk == "DESTRUCTIVE" or (risk == "WRITE" and writes_ask):
            assert ran.arguments in approved.get(ran.call_id, ()), "it ran without an approval"
    for call in calls.values():
        if call["name"] in RISKS and call["state"] == "SUCCEEDED":
            assert runs[call["id"]] and call["result"] == {"got": call["arguments"]}


async def check_reports(rig, session):
    """Each sub-agent is briefed once, and its one answer is its call's result."""
    rows = await rig.sql(
        "SELECT s.id, array_agg(m.parts->0->>'text' ORDER BY m.position) FROM sessions s "
        "JOIN messages m ON m.session_id = s.id WHERE s.parent_id = $1 GROUP BY s.id"
    )
    said = dict(rows)
    for texts in said.values():
        assert sum("You are a sub-agent" in text for text in texts) == 1, "it was briefed twice"
    for call in [call for call in calls_of(session) if call["name"] == "spawn_agent"]:
        child_id = call["id"].replace("call_", "ses_")
        answers = said.get(child_id, [])[1:]
        if call["state"] == "SUCCEEDED":
            assert [call["result"]["report"]] == answers, "it reported something else"
        elif call["state"] == "FAILED":
            assert answers == [], "a report was lost"


def check_view(step, session):
    """The step read each message and report once, whole or in a summary, and none that is gone."""
    due = [message["text"] for message in session["messages"] if message["role"] == "USER"]
    spawns = [call for call in calls_of(session) if call["name"] == "spawn_agent"]
    due += [call["result"]["report"] for call in spawns if call["state"] == "SUCCEEDED"]
    read = MARK.findall(json.dumps(check(MODELS[0], step.prompt).body))
    assert sorted(read) == sorted(MARK.findall("".join(due))), f"it read {read}, and not {due}"


async def check_turns(rig):
    """No turn failed from a bug, and none that ended well left a message unseen by the model."""
    errors = await rig.sql("SELECT error->>'code' FROM turns WHERE session_id = $1")
    assert ("INTERNAL",) not in errors, "a turn failed unexpectedly"
    read = await rig.sql(
        "SELECT m.parts->0->>'text' FROM messages m JOIN turns t ON t.id = m.turn_id "
        "WHERE m.session_id = $1 AND m.role = 'USER' AND t.outcome IN ('COMPLETED', 'PARKED')"
    )
    shown = "".join(text for request in rig.model.requests for _, text in request.messages)
    assert [text for (text,) in read if text not in shown] == [], "read, but never answered"


def check_history(rig, session):
    """Every prompt is valid in every format, and a stored step's is a prefix of the next one's,
    unless an edit or a summary came between them.
    """
    assert not rig.model.refusals, rig.model.refusals
    stored = [message["id"] for message in session["messages"]]
    for model in MODELS:
        sent = {s.message_id: (s.era, _pieces(check(model, s.prompt).body)) for s in rig.steps}
        for (was, earlier), (era, later) in pairwise(sent[each] for each in stored if each in sent):
            assert era != was or later[: len(earlier)] == earlier, f"the prefix changed for {model}"


def _pieces(body):
    """Anthropic's messages count block by block, as its cache does."""
    pieces = []
    for message in body.get("messages") or body["input"]:
        if "max_tokens" in body and isinstance(message["content"], list):
            pieces += [json.dumps([message["role"], block]) for block in message["content"]]
        else:
            pieces.append(json.dumps(message))
    return pieces
