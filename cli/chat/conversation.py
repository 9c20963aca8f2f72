"""Whom a chat is with, and in which session."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from cli.chat.api import Api, ApiError, Json

MESSAGE = """role finishReason
  parts { __typename ... on TextPart { text } ... on ReasoningPart { text } }"""
CALL = "id name arguments state result"
STANDING = """seq phase
  openApprovals { __typename id toolCall { name } arguments }
  openQuestions { __typename id toolCall { name }
    questions { id text options { id label } multiSelect allowFreeText } }
  openSetupRequests { __typename id toolCall { name } reason items { name audience } }
  openBrowserCalls { __typename toolCall { name } }"""
_SESSION = f"""query($id: ID!) {{ session(id: $id) {{
  title agent {{ name }} plan {{ text status }} {STANDING}
  messages(last: 10) {{ nodes {{ {MESSAGE} calls: parts {{ ... on ToolCall {{ {CALL} }} }} }} }}
}} }}"""
_AGENTS = """query($after: String) { agents(first: 100, after: $after) {
  nodes { id name } pageInfo { hasNextPage endCursor } } }"""


@dataclass
class Conversation:
    model: str | None
    heading: str = "General chat"
    session_id: str | None = None  # a new chat has none until its first message is stored
    agent_id: str | None = None
    recent: list[Json] = field(default_factory=list)
    plan: list[Json] = field(default_factory=list)  # like `recent`, as it was on opening
    waiting: list[Json] = field(default_factory=list)
    seq: int = 0  # the last event that `waiting` reflects

    def catch_up(self, session: Json) -> None:
        self.seq = session["seq"]
        self.waiting = [
            *session["openApprovals"],
            *session["openQuestions"],
            *session["openSetupRequests"],
            *session["openBrowserCalls"],
        ]

    def input(self, text: str, client_id: str) -> Json:
        return {
            "text": text,
            "clientMessageId": client_id,
            "sessionId": self.session_id,
            "agentId": self.agent_id,
            "model": self.model,
            "timezone": _local_zone(),
        }


async def open_conversation(
    api: Api, agent: str | None, session_id: str | None, model: str | None
) -> Conversation:
    """Always asks the server something, so that a wrong address or key shows at once."""
    conversation = Conversation(model, session_id=session_id)
    if agent:
        found = await _find_agent(api, agent)
        conversation.agent_id, conversation.heading = found["id"], f"Chat with {found['name']}"
    if session_id:
        session = await api.request(_SESSION, id=session_id)
        if session is None:
            raise ApiError("NOT_FOUND", f"There is no session {session_id}. Check --session.")
        partner = f" with {session['agent']['name']}" if session["agent"] else ""
        conversation.heading = f'Continuing "{session["title"] or session_id}"{partner}'
        conversation.recent, conversation.plan = session["messages"]["nodes"], session["plan"]
        conversation.catch_up(session)
    elif not agent:
        await api.request("{ viewer { __typename } }")
    return conversation


async def _find_agent(api: Api, wanted: str) -> Json:
    agents: list[Json] = []
    page = {"hasNextPage": True, "endCursor": None}
    while page["hasNextPage"]:
        listed = await api.request(_AGENTS, after=page["endCursor"])
        agents, page = agents + listed["nodes"], listed["pageInfo"]
    for agent in agents:
        if wanted == agent["id"] or wanted.casefold() == agent["name"].casefold():
            return agent
    names = ", ".join(agent["name"] for agent in agents[:20])
    advice = f"Choose from: {names}" if agents else "There are none yet; leave out --agent"
    raise ApiError("NOT_FOUND", f"There is no agent {wanted!r}. {advice}.")


def _local_zone() -> str:
    """The C library knows only an abbreviation. The server ignores a name that is no zone."""
    zone = os.environ.get("TZ", "").removeprefix(":") or "/etc/localtime"
    if zone.startswith("/"):
        return re.sub(r".*/zoneinfo[^/]*/", "", str(Path(zone).resolve()))
    return zone
