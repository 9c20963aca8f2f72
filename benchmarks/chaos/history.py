"""All that the checks may know: what each party saw, and what the API says at the end."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Sent:
    """A message that a server acknowledged. Its name is its `clientMessageId`."""

    name: str
    text: str
    session_id: str
    was_queued: bool = False


@dataclass
class Subscriber:
    session_id: str
    transport: str
    through: int | None = None  # the session's `seq` when its person left
    events: list[dict] = field(default_factory=list)  # of all its connections, as they came


@dataclass
class ToolRequest:
    call_id: str
    tool: str
    about: str  # the name of the message or run that the model made the call for


@dataclass
class History:
    faults: Counter = field(default_factory=Counter)

    # From clients
    sent: list[Sent] = field(default_factory=list)
    stops: dict[str, str] = field(default_factory=dict)  # the outcome, by the message's name
    approvals: dict[str, tuple[str, str]] = field(default_factory=dict)  # call's id and state
    accepted: dict[str, str] = field(default_factory=dict)  # a webhook call's run, by its body
    due: list[tuple[str, str]] = field(default_factory=list)  # routine's id and occurrence
    subscribers: list[Subscriber] = field(default_factory=list)
    errors: Counter = field(default_factory=Counter)
    unfinished: list[str] = field(default_factory=list)  # whoever waited in vain

    # From the model, the host and the receiver
    answers: dict[str, str] = field(default_factory=dict)  # by what precedes their colon
    refusals: list[str] = field(default_factory=list)
    tool_requests: list[ToolRequest] = field(default_factory=list)
    received: list[tuple[str, dict]] = field(default_factory=list)  # webhook-id and body

    # From the API, and for what it does not show, from Postgres and the servers' logs
    sessions: list[dict] = field(default_factory=list)
    runs: list[dict] = field(default_factory=list)
    undelivered: list[dict] = field(default_factory=list)
    backlog: dict[str, int] = field(default_factory=dict)
    logged_errors: list[str] = field(default_factory=list)

    @property
    def messages(self):
        return [message for session in self.sessions for message in session["messages"]["nodes"]]

    @property
    def turns(self):
        holders = [message["turn"] for message in self.messages]
        holders += [session["lastTurn"] for session in self.sessions]
        return list({turn["id"]: turn for turn in holders if turn}.values())

    @property
    def calls(self):
        return [part for message in self.messages for part in message["parts"] if part]
