"""The promises, checked against a history. Each check yields what broke its promise."""

from collections import Counter, defaultdict

# What a client may meet while something is down. 1011 ends a socket that answers no ping, and
# 4408 one whose opening took ten seconds, as at a frozen server.
EXPECTED_ERRORS = {
    *("UNAVAILABLE", "SHUTTING_DOWN", "no answer", "connection lost", "start refused"),
    *(f"close {code}" for code in (1006, 1011, 1012, 1013, 4408)),
}
EXPECTED_FAILURES = {"ATTEMPTS_EXHAUSTED"}
WRITES = ("save", "erase")
NOT_STORED = ("TextDelta", "UpToDate")


def messages_are_kept_once(history):
    """In their session and in order, and read by a turn, unless they were withdrawn."""
    copies = defaultdict(list)
    for session in history.sessions:
        for place, message in enumerate(session["messages"]["nodes"]):
            copies[message["clientMessageId"]].append((session["id"], place, message))
    texts = Counter(message["text"] for message in history.messages)
    last_place = {}
    for sent in history.sent:
        stop = history.stops.get(sent.name)
        count = max(len(copies[sent.name]), texts[sent.text])
        if count != (stop != "WITHDRAWN"):
            yield f"{sent.name} is stored {count} times; its stop said {stop}"
        for session_id, place, message in copies[sent.name]:
            if (session_id, message["text"]) != (sent.session_id, sent.text):
                yield f"{sent.name} has another text or session"
            if place < last_place.get(session_id, 0):
                yield f"{sent.name} is out of order"
            last_place[session_id] = place
            if message["turn"] is None:
                yield f"{sent.name} was read by no turn"
            elif stop == "STOPPED" and message["turn"]["outcome"] != "CANCELLED":
                yield f"{sent.name} was stopped, but its turn was not cancelled"


def answers_are_the_models(history):
    """Stored once and whole, unless interrupted. A turn that completed has one."""
    answers = [message for message in history.messages if message["role"] == "ASSISTANT"]
    for message in answers:
        text, whole = message["text"], _answer_that_begins(history, message["text"])
        if whole is None or (text != whole and message["finishReason"] != "INTERRUPTED"):
            yield f"{message['id']} holds {text!r}, and the model said {whole!r}"
    for title in _repeated(message["text"].partition(":")[0] for message in answers):
        yield f"{title} is stored twice"
    answered = {message["turn"]["id"] for message in answers}
    for turn in history.turns:
        if turn["outcome"] == "COMPLETED" and turn["id"] not in answered:
            yield f"{turn['id']} completed without an answer"


def each_call_and_occurrence_runs_once(history):
    called = [(r["input"]["say"], r["id"]) for r in history.runs if r["source"] == "TRIGGER"]
    for say, run_id in history.accepted.items() - set(called):
        yield f"the accepted call {say!r} has no run {run_id}"
    for say in _repeated(say for say, _ in called):
        yield f"the call {say!r} has several runs"
    occurred = Counter(
        (run["definition"]["id"], run["input"]["scheduledFor"])
        for run in history.runs
        if run["source"] == "SCHEDULE"
    )
    due = Counter(history.due)
    for occurrence in (occurred - due) + (due - occurred):
        yield f"the occurrence {occurrence} has {occurred[occurrence]} runs"


def no_write_runs_twice(history):
    """Nor without its approval, and the transcript says truly whether it ran."""
    writes = [request for request in history.tool_requests if request.tool in WRITES]
    for about in _repeated(write.about for write in writes):
        yield f"the write for {about} ran twice"
    states = {call["id"]: call["state"] for call in history.calls if call["name"] in WRITES}
    approved = {call_id for call_id, state in history.approvals.values() if state == "APPROVED"}
    for write in writes:
        if states.get(write.call_id) not in ("SUCCEEDED", "UNKNOWN"):
            yield f"{write.call_id} ran, but is stored as {states.get(write.call_id)}"
        if write.tool == "erase" and write.call_id not in approved:
            yield f"{write.call_id} ran without approval"
    ran = {write.call_id for write in writes}
    for call_id, state in states.items():
        if state == "SUCCEEDED" and call_id not in ran:
            yield f"{call_id} succeeded, but never ran"
        if state == "REJECTED" and call_id in approved:
            yield f"{call_id} was approved, but is stored as rejected"


def each_event_is_delivered(history):
    """Under one `webhook-id`. The same id may come again, with the same body."""
    bodies, ids = {}, defaultdict(set)
    for webhook_id, body in history.received:
        if bodies.setdefault(webhook_id, body) != body:
            yield f"{webhook_id} came with two bodies"
        data = body["data"]
        subject = data.get("approvalId") or data.get("turnId") or data["runId"]
        ids[subject, data.get("outcome") or data.get("status")].add(webhook_id)
    owed = [(turn["id"], turn["outcome"]) for turn in history.turns]
    owed += [(run["id"], run["status"]) for run in history.runs]
    owed += [(approval_id, None) for approval_id in history.approvals]
    for event in {*owed, *ids}:
        if len(ids[event]) != 1:
            yield f"{event} was delivered under {len(ids[event])} ids"


def subscribers_see_each_seq_once(history):
    for each in history.subscribers:
        seqs = [event["seq"] for event in each.events if event["__typename"] not in NOT_STORED]
        if seqs != list(range(1, max(len(seqs), each.through or 0) + 1)):
            yield f"{each.session_id} on {each.transport}, through {each.through}: {seqs}"


def subscribers_see_the_stored_text(history):
    """And every draft on the way is the start of the answer that it becomes."""
    transcripts = {session["id"]: session["messages"]["nodes"] for session in history.sessions}
    for each in history.subscribers:
        who, drafts, texts = f"{each.session_id} on {each.transport}", {}, {}
        for event in each.events:
            if event["__typename"] == "MessageStored":
                texts[event["message"]["id"]] = event["message"]["text"]
            elif event["__typename"] == "Notice":  # the model is being asked again
                drafts.clear()
            elif event["__typename"] == "TextDelta":
                id = event["messageId"]
                drafts[id] = ("" if event["reset"] else drafts.get(id, "")) + event["text"]
                if id in texts:
                    yield f"{who} got a delta of {id} after the message"
                if drafts[id] and _answer_that_begins(history, drafts[id]) is None:
                    yield f"{who} had the draft {drafts[id]!r}, which the model never said"
        for message in transcripts.get(each.session_id, ()):
            text, draft = message["text"], drafts.get(message["id"], "")
            if texts.get(message["id"]) != text:
                yield f"{who} has {texts.get(message['id'])!r} for {text!r}"
            # A stop that finds the owner dead keeps only the text that had been saved.
            if not (text.startswith(draft) or draft.startswith(text)):
                yield f"{who} had the draft {draft!r} for {text!r}"


def nothing_is_stuck(history):
    yield from (f"{name} never finished" for name in history.unfinished)
    yield from (f"{count} {what} are left" for what, count in history.backlog.items() if count)
    yield from (f"{each['id']} is {each['status']}" for each in history.undelivered)
    for session in history.sessions:
        if session["phase"] != "IDLE" or session["queuedMessages"]:
            yield f"{session['id']} is {session['phase']}, with {session['queuedMessages']} queued"
    yield from (f"{turn['id']} has not ended" for turn in history.turns if not turn["outcome"])
    for each in history.calls:
        if each["state"] in ("PENDING", "RUNNING"):
            yield f"{each['id']} is {each['state']}"
    for run in history.runs:
        if run["status"] not in ("COMPLETED", "FAILED"):
            yield f"{run['id']} is {run['status']}"


def no_error_is_unexpected(history):
    for error in history.errors.keys() - EXPECTED_ERRORS:
        yield f"clients met {error} {history.errors[error]} times"
    for each in history.turns + history.runs:
        if each["error"] and each["error"]["code"] not in EXPECTED_FAILURES:
            yield f"{each['id']} failed with {each['error']['code']}"
    yield from (f"the model refused a request: {reason}" for reason in history.refusals)
    yield from history.logged_errors


CHECKS = (
    messages_are_kept_once,
    answers_are_the_models,
    each_call_and_occurrence_runs_once,
    no_write_runs_twice,
    each_event_is_delivered,
    subscribers_see_each_seq_once,
    subscribers_see_the_stored_text,
    nothing_is_stuck,
    no_error_is_unexpected,
)


def violations(history):
    """By the name of each check that failed."""
    return {check.__name__: found for check in CHECKS if (found := list(check(history)))}


def work_done(history):
    events = Counter(
        (each.transport, event["__typename"] not in NOT_STORED)
        for each in history.subscribers
        for event in each.events
    )
    stops, tools = Counter(history.stops.values()), Counter(r.tool for r in history.tool_requests)
    return {
        "messages acknowledged": len(history.sent),
        "messages queued": sum(sent.was_queued for sent in history.sent),
        "messages withdrawn": stops["WITHDRAWN"],
        "turns completed": sum(turn["outcome"] == "COMPLETED" for turn in history.turns),
        "turns stopped": sum(turn["outcome"] == "CANCELLED" for turn in history.turns),
        "turns resumed elsewhere": sum(turn["attempt"] > 1 for turn in history.turns),
        "writes without approval": tools["save"],
        "writes with approval": tools["erase"],
        "writes cut off": sum(call["state"] == "UNKNOWN" for call in history.calls),
        "sub-agents": sum(session["kind"] == "CHILD" for session in history.sessions),
        "webhook calls accepted": len(history.accepted),
        "scheduled occurrences": len(history.due),
        "webhooks delivered": len({webhook_id for webhook_id, _ in history.received}),
        "stored events over SSE": events["sse", True],
        "stored events over WebSocket": events["ws", True],
        "deltas": sum(
            e["__typename"] == "TextDelta" for s in history.subscribers for e in s.events
        ),
    }


def shortfalls(history, faults, least_faults, least_work):
    """A run in which too little happened shows nothing."""
    kinds = (*faults, "client dropped", "client stalled")
    counts = [(kind, history.faults[kind], least_faults) for kind in kinds]
    counts += [(kind, count, least_work) for kind, count in work_done(history).items()]
    return [f"{kind}: {count}, not {least}" for kind, count, least in counts if count < least]


def _answer_that_begins(history, text):
    whole = history.answers.get(text.partition(":")[0], "")
    return whole if whole and whole.startswith(text) else None


def _repeated(values):
    return [value for value, count in Counter(values).items() if count > 1]
