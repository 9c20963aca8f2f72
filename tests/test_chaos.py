"""A short run of `make chaos`, and proof that each of its checks, and the soak's, can fail."""

import pytest

from benchmarks.chaos import checks
from benchmarks.chaos.faults import OF_STORES
from benchmarks.chaos.history import History, Sent, Subscriber, ToolRequest
from benchmarks.chaos.run import Plan, run
from benchmarks.soak.measures import grown
from tests.support.forking import ForkedProcess

SHORT = Plan(
    seed=1,
    seconds=0,
    people=9,
    routines=4,
    pause_seconds=2,
    stall_seconds=2,
    of_servers=("server killed", "server frozen"),
    of_stores=OF_STORES[:3],
    server_gap_seconds=0.5,
    store_gap_seconds=2.5,
    outage_seconds=1,
    hurry=True,
)


@pytest.mark.timeout(600)
async def test_nothing_is_lost_doubled_or_stuck_through_one_fault_of_each_kind(tmp_path):
    history = await run(SHORT, tmp_path, ForkedProcess)
    assert checks.violations(history) == {}
    assert checks.shortfalls(history, SHORT.of_servers + SHORT.of_stores, 1, 1) == []


def sound_history():
    """Two messages, an approved write and its answer; a withdrawn message; two runs."""
    turn = {"id": "trn", "outcome": "COMPLETED", "attempt": 1, "error": None}

    def message(id, role, text, name=None, parts=()):
        fields = {"id": id, "role": role, "text": text, "clientMessageId": name}
        return fields | {"finishReason": "STOP", "turn": turn, "parts": [*parts]}

    def a_run(id, source, **input):
        fields = {"id": id, "source": source, "input": input, "definition": {"id": "rtn"}}
        return fields | {"status": "COMPLETED", "error": None}

    def stored(seq, id, text):
        return {"__typename": "MessageStored", "seq": seq, "message": {"id": id, "text": text}}

    def delta(text, reset):
        return {
            "__typename": "TextDelta",
            "seq": 2,
            "messageId": "m3",
            "text": text,
            "reset": reset,
        }

    call = {"id": "call", "name": "erase", "state": "SUCCEEDED"}
    nodes = [
        message("m1", "USER", "#a plain", "a"),
        message("m2", "USER", "#b erase", "b"),
        message("m3", "ASSISTANT", "Answer 0: 1 2", parts=[{}, call]),
    ]
    events = [stored(1, "m1", "#a plain"), stored(2, "m2", "#b erase")]
    events += [delta("Answer 0:", True), delta(" 1", False), stored(3, "m3", "Answer 0: 1 2")]
    session = {"id": "ses", "kind": "CHAT", "phase": "IDLE", "queuedMessages": [], "lastTurn": turn}
    delivered = [
        {"turnId": "trn", "outcome": "COMPLETED"},
        {"runId": "r1", "status": "COMPLETED"},
        {"runId": "r2", "status": "COMPLETED"},
        {"approvalId": "apr", "turnId": "trn"},
    ]
    history = History(
        sent=[Sent(text[1], text, "ses") for text in ("#a plain", "#b erase", "#c plain")],
        stops={"c": "WITHDRAWN"},
        approvals={"apr": ("call", "APPROVED")},
        accepted={"#hook plain": "r1"},
        due=[("rtn", "noon")],
        subscribers=[Subscriber("ses", "sse", 3, events)],
        answers={"Answer 0": "Answer 0: 1 2"},
        tool_requests=[ToolRequest("call", "erase", "<b>")],
        received=[(f"dlv{n}", {"data": data}) for n, data in enumerate(delivered)],
        sessions=[session | {"messages": {"nodes": nodes}}],
        runs=[
            a_run("r1", "TRIGGER", say="#hook plain"),
            a_run("r2", "SCHEDULE", scheduledFor="noon"),
        ],
        backlog={"jobs": 0},
    )
    history.received.append(history.received[0])  # a repeat under one id is allowed
    history.errors["UNAVAILABLE"] = 1
    return history


def nodes(history):
    return history.sessions[0]["messages"]["nodes"]


def events(history):
    return history.subscribers[0].events


def swap_first_two(items):
    items[:2] = items[1], items[0]


# By check: the words that it must say, and what is done to a sound history.
DOCTORED = {
    checks.messages_are_kept_once: [
        ("a is stored 0 times", lambda h: nodes(h).pop(0)),
        ("a is stored 2 times", lambda h: nodes(h).append(nodes(h)[0] | {"clientMessageId": None})),
        ("a is stored 1 times", lambda h: h.stops.update(a="WITHDRAWN")),
        ("another text", lambda h: nodes(h)[0].update(text="#a")),
        ("another text or session", lambda h: h.sessions[0].update(id="other")),
        ("out of order", lambda h: swap_first_two(nodes(h))),
        ("read by no turn", lambda h: nodes(h)[0].update(turn=None)),
        ("not cancelled", lambda h: h.stops.update(a="STOPPED")),
    ],
    checks.answers_are_the_models: [
        ("holds 'Answer 0: 1',", lambda h: nodes(h)[2].update(text="Answer 0: 1")),
        ("said None", lambda h: nodes(h)[2].update(text="Answer 0: 2", finishReason="INTERRUPTED")),
        ("stored twice", lambda h: nodes(h).append(nodes(h)[2])),
        ("without an answer", lambda h: nodes(h).pop()),
    ],
    checks.each_call_and_occurrence_runs_once: [
        ("has no run r1", lambda h: h.runs.pop(0)),
        ("several runs", lambda h: h.runs.append(h.runs[0] | {"id": "r3"})),
        ("has 0 runs", lambda h: h.runs.pop()),
        ("has 2 runs", lambda h: h.runs.append(h.runs[1] | {"id": "r3"})),
    ],
    checks.no_write_runs_twice: [
        ("ran twice", lambda h: h.tool_requests.append(h.tool_requests[0])),
        ("ran twice", lambda h: h.tool_requests.append(ToolRequest("other", "save", "<b>"))),
        ("stored as CANCELLED", lambda h: h.calls[0].update(state="CANCELLED")),
        ("without approval", lambda h: h.approvals.update(apr=("call", "REJECTED"))),
        ("never ran", lambda h: h.tool_requests.clear()),
        ("stored as rejected", lambda h: h.calls[0].update(state="REJECTED")),
    ],
    checks.each_event_is_delivered: [
        ("('r1', 'COMPLETED') was delivered under 0", lambda h: h.received.pop(1)),
        ("('apr', None) was delivered under 0", lambda h: h.received.pop(3)),
        ("('trn', 'FAILED') was delivered under 0", lambda h: h.turns[0].update(outcome="FAILED")),
        ("under 2 ids", lambda h: h.received.append(("other", h.received[0][1]))),
        ("two bodies", lambda h: h.received.append(("dlv0", h.received[1][1]))),
    ],
    checks.subscribers_see_each_seq_once: [
        ("[1, 3]", lambda h: events(h).pop(1)),
        ("[1, 2]", lambda h: events(h).pop()),
        ("[1, 1, 2, 3]", lambda h: events(h).insert(0, events(h)[0])),
        ("[2, 1, 3]", lambda h: swap_first_two(events(h))),
    ],
    checks.subscribers_see_the_stored_text: [
        ("has '#a' for", lambda h: events(h)[0]["message"].update(text="#a")),
        ("has None for", lambda h: events(h).pop(0)),
        ("never said", lambda h: events(h).insert(3, events(h)[3])),
        ("never said", lambda h: events(h).pop(2)),
        ("after the message", lambda h: events(h).append(events(h)[2])),
        ("'Answer 0: 1' for 'Answer 1:'", lambda h: nodes(h)[2].update(text="Answer 1:")),
    ],
    checks.nothing_is_stuck: [
        ("never finished", lambda h: h.unfinished.append("person1")),
        ("1 jobs are left", lambda h: h.backlog.update(jobs=1)),
        ("dlv is PENDING", lambda h: h.undelivered.append({"id": "dlv", "status": "PENDING"})),
        ("ses is PARKED", lambda h: h.sessions[0].update(phase="PARKED")),
        ("['m4'] queued", lambda h: h.sessions[0].update(queuedMessages=["m4"])),
        ("trn has not ended", lambda h: h.turns[0].update(outcome=None)),
        ("call is RUNNING", lambda h: h.calls[0].update(state="RUNNING")),
        ("r1 is QUEUED", lambda h: h.runs[0].update(status="QUEUED")),
    ],
    checks.no_error_is_unexpected: [
        ("met INTERNAL", lambda h: h.errors.update(["INTERNAL"])),
        ("trn failed with INTERNAL", lambda h: h.turns[0].update(error={"code": "INTERNAL"})),
        ("r1 failed with INTERNAL", lambda h: h.runs[0].update(error={"code": "INTERNAL"})),
        ("refused a request", lambda h: h.refusals.append("A call has no result.")),
        ("Traceback", lambda h: h.logged_errors.append("Traceback")),
    ],
}


@pytest.mark.parametrize("check", checks.CHECKS, ids=lambda check: check.__name__)
def test_each_check_passes_a_sound_history_and_fails_doctored_ones(check):
    assert checks.violations(sound_history()) == {}
    for words, doctor in DOCTORED[check]:
        doctor(history := sound_history())
        assert words in "\n".join(checks.violations(history).get(check.__name__, [])), words


def test_a_run_in_which_too_little_happened_fails():
    history = sound_history()
    history.faults.update(["server killed", "client dropped", "client stalled"])
    short = checks.shortfalls(history, ["server killed", "server frozen"], 1, 3)
    assert {"server frozen: 0, not 1", "sub-agents: 0, not 3"} <= set(short)
    assert not any(each.startswith(("server killed", "messages acknowledged")) for each in short)


def test_the_soak_tells_a_leak_from_warming_up_and_from_rows_between_prunings():
    samples = [
        {
            "RSS of server 1, MB": 100 + min(step, 100) / 5,
            "RSS of server 2, MB": 100 + step / 40,
            "tasks of server 1": 60 + step % 30,
            "tasks of server 2": 60 + step / 5,
            "rows of deliveries": 100 + step % 60 * 10,
            "rows of tombstones": step,
            "rows of usage": 10 * step,
        }
        for step in range(360)
    ]
    assert grown(samples) == ["RSS of server 2, MB", "tasks of server 2", "rows of tombstones"]
