"""Our messages and calls as AG-UI's, with ids that are the same in every run."""

from collections.abc import Container, Iterable

import msgspec

from models.messages import Message, MessageRole
from models.parts import Channel, gist_of
from models.tools import ToolCall
from server.agui.request import Json

_AGENTS = ("assistant", "reasoning", "tool")


def client_message_id(session_id: str, their_id: str) -> str:
    """Ours are unique to a person, and theirs only within a thread."""
    return f"agui:{session_id}:{their_id}"


def id_of(message_id: str, channel: Channel) -> str:
    return message_id if channel == "text" else f"{message_id}:reasoning"


def written(message: Message, channel: Channel) -> str:
    return "".join([part.text for part in message.parts if part.type == channel])


def user_message(message: Message, member_id: str | None) -> Json:
    prefix, given = client_message_id(message.session_id, ""), message.client_message_id or ""
    is_theirs = message.author_id == member_id and given.startswith(prefix)
    named = {"name": message.speaker} if message.speaker else {}
    their_id = given.removeprefix(prefix) if is_theirs else message.id
    return {"id": their_id, "role": "user", "content": gist_of(message.parts), **named}


def tool_call(call: ToolCall, hidden: bool) -> Json:
    arguments = "{}" if hidden or call.arguments is None else _json(call.arguments)
    return {
        "id": call.id,
        "type": "function",
        "function": {"name": call.name, "arguments": arguments},
    }


def tool_message(call: ToolCall, hidden: bool) -> Json:
    result = {"detailsHidden": True} if hidden else call.result
    return {
        "id": f"{call.id}:result",
        "role": "tool",
        "toolCallId": call.id,
        "content": result if isinstance(result, str) else _json(result),
        "metadata": {"state": call.state},
    }


def transcript(
    stored: Iterable[Message], member_id: str | None, hidden: Container[str]
) -> list[Json]:
    """`hidden` holds the ids of the calls whose details are kept back."""
    shown: list[Json] = []
    for message in stored:
        if message.role == MessageRole.USER:
            shown.append(user_message(message, member_id))
        elif message.role == MessageRole.ASSISTANT:
            if thought := written(message, "reasoning"):
                reasoning_id = id_of(message.id, "reasoning")
                shown.append({"id": reasoning_id, "role": "reasoning", "content": thought})
            text = written(message, "text")
            calls = [tool_call(call, call.id in hidden) for call in message.calls]
            if text or calls:
                made = {"toolCalls": calls} if calls else {}
                shown.append({"id": message.id, "role": "assistant", "content": text, **made})
            shown += [tool_message(c, c.id in hidden) for c in message.calls if c.ended_at]
    return shown


def reconciled(held: list[Json], stored: list[Json]) -> tuple[list[Json], list[Json]]:
    """What a client should hold: all up to the end of `stored`, then what is only its own.

    Its copy of a message is kept if it says the same, and so is all from before `stored` begins.
    """
    theirs = {_key(each): each for each in held}
    keys = {_key(each) for each in stored}
    answers = [index + 1 for index, each in enumerate(held) if each["role"] in _AGENTS]
    start = next((i for i, each in enumerate(held) if _key(each) in keys), max(answers, default=0))
    known = held[:start]
    for ours in stored:
        copy = theirs.get(_key(ours))
        known.append(copy if copy and _gist(copy) == _gist(ours) else ours)
        for call in ours.get("toolCalls", ()):
            if (key := ("tool", call["id"])) in theirs and key not in keys:
                known.append(theirs[key])  # a result that it is handing in
    rest = [e for e in held[start:] if _key(e) not in keys and e["role"] not in _AGENTS]
    return known, rest


def differ(one: list[Json], other: list[Json]) -> bool:
    """Whatever the order, and apart from reasoning, which some clients do not send back."""

    def gists(messages: list[Json]) -> dict[object, object]:
        return {_key(each): _gist(each) for each in messages if each["role"] != "reasoning"}

    return gists(one) != gists(other)


def _key(message: Json) -> tuple[str, str | None]:
    """A client gives the results of its own tools ids of its own."""
    return message["role"], message.get("toolCallId" if message["role"] == "tool" else "id")


def _gist(message: Json) -> object:
    if message["role"] != "assistant":
        return None
    return message.get("content") or "", [call["id"] for call in message.get("toolCalls") or ()]


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
