"""Turns a session's events into AG-UI's, keeping track of what the client then holds."""

from typing import Any

from models.events import Delta
from models.messages import Message
from models.parts import Channel
from models.tools import ToolCall, ToolCallState
from server.agui import messages
from server.agui.request import Json
from services.turns.children import child_id_of

_CHANNELS: tuple[Channel, ...] = ("reasoning", "text")
_ROLES = {"text": "assistant", "reasoning": "reasoning"}
_PREFIXES = {"text": "TEXT_MESSAGE", "reasoning": "REASONING_MESSAGE"}


class Writer:
    def __init__(self, held: list[Json]) -> None:
        self._events: list[Json] = []
        self._hold(held)
        self._draft_id: str | None = None
        self._draft: dict[Channel, list[str]] = {}
        self._open: Channel | None = None
        self._sub_agents: set[str] = set()  # started in this run, and not finished

    def take(self) -> list[Json]:
        events, self._events = self._events, []
        return events

    def emit(self, kind: str, **fields: Any) -> None:
        self._events.append({"type": kind, **fields})

    def catch_up(self, stored: list[Json]) -> None:
        """Bring the client what happened while it was not listening."""
        held = list(self._held.values())
        known, rest = messages.reconciled(held, stored)
        if not messages.differ(held, known + rest):
            return
        if rest:  # clients add what is new to them at the end, so their own must go and come back
            self.emit("MESSAGES_SNAPSHOT", messages=[dict(each) for each in known])
        self._hold(known + rest)
        self._snapshot()

    def delta(self, delta: Delta) -> None:
        if delta.reset or delta.message_id != self._draft_id:
            self.drop_draft()
        self._write(delta.message_id, delta.channel, delta.text)

    def answer(self, message: Message) -> None:
        """The stored message has the last word on its draft."""
        if message.removed_at:
            self._forget(message.id)
            return
        if message.id in self._held and message.id != self._draft_id:
            return
        whole = {channel: messages.written(message, channel) for channel in _CHANNELS}
        sent = {channel: "".join(pieces) for channel, pieces in self._draft.items()}
        if message.id != self._draft_id or not all(whole[c].startswith(sent[c]) for c in sent):
            self.drop_draft()
            sent = {}
        for channel, text in whole.items():
            self._write(message.id, channel, text[len(sent.get(channel, "")) :])
        self._close()
        for channel in self._draft:
            self._held[messages.id_of(message.id, channel)]["content"] = whole[channel]
        self._draft_id, self._draft = None, {}

    def said(self, message: Json) -> None:
        """A person's message, if it was sent from elsewhere."""
        if (message_id := message["id"]) not in self._held:
            self._held[message_id] = message
            named = {"name": message["name"]} if "name" in message else {}
            self.emit("TEXT_MESSAGE_START", messageId=message_id, role="user", **named)
            self.emit("TEXT_MESSAGE_CONTENT", messageId=message_id, delta=message["content"])
            self.emit("TEXT_MESSAGE_END", messageId=message_id)

    def call(self, call: ToolCall, hidden: bool) -> None:
        if call.id not in self._called:
            self._called.add(call.id)
            shown, parent_id = messages.tool_call(call, hidden), call.message_id
            parent = self._held.setdefault(parent_id, {"id": parent_id, "role": "assistant"})
            parent["toolCalls"] = [*(parent.get("toolCalls") or ()), shown]
            about = {"toolCallId": call.id}
            self.emit("TOOL_CALL_START", **about, toolCallName=call.name, parentMessageId=parent_id)
            self.emit("TOOL_CALL_ARGS", **about, delta=shown["function"]["arguments"])
            self.emit("TOOL_CALL_END", **about)
        if call.id in self._answered:
            return
        if call.started_at and child_id_of(call):
            self._sub_agent(call)
        if call.ended_at:
            self._answered.add(call.id)
            result = messages.tool_message(call, hidden)
            self._held[result["id"]] = result
            fields = {name: value for name, value in result.items() if name != "id"}
            self.emit("TOOL_CALL_RESULT", messageId=result["id"], **fields)

    def drop_draft(self) -> None:
        """Deltas only add, so taking text back needs a snapshot."""
        self._close()
        draft_id, self._draft_id, self._draft = self._draft_id, None, {}
        if draft_id:
            self._forget(draft_id)

    def finish(self, **fields: Any) -> None:
        self.drop_draft()
        for call_id in sorted(self._sub_agents):
            self.emit("SUBAGENT_FINISHED", subagentRunId=call_id, outcome={"type": "suspended"})
        self.emit("RUN_FINISHED", **fields)

    def fail(self, code: str, message: str, **details: object) -> None:
        self._close()
        self.emit("RUN_ERROR", code=code, message=message, metadata=details)

    def _hold(self, held: list[Json]) -> None:
        self._held = {each["id"]: each for each in held}
        self._called = {call["id"] for each in held for call in each.get("toolCalls") or ()}
        self._answered = {each.get("toolCallId") for each in held if each["role"] == "tool"}

    def _write(self, message_id: str, channel: Channel, text: str) -> None:
        if not text:
            return
        their_id, role = messages.id_of(message_id, channel), _ROLES[channel]
        if self._open != channel:
            self._close()
            self._draft_id, self._open = message_id, channel
            self._held.setdefault(their_id, {"id": their_id, "role": role, "content": ""})
            if channel == "reasoning":
                self.emit("REASONING_START", messageId=their_id)
            self.emit(f"{_PREFIXES[channel]}_START", messageId=their_id, role=role)
        self._draft.setdefault(channel, []).append(text)
        self.emit(f"{_PREFIXES[channel]}_CONTENT", messageId=their_id, delta=text)

    def _close(self) -> None:
        if self._open and self._draft_id:
            their_id = messages.id_of(self._draft_id, self._open)
            self.emit(f"{_PREFIXES[self._open]}_END", messageId=their_id)
            if self._open == "reasoning":
                self.emit("REASONING_END", messageId=their_id)
        self._open = None

    def _forget(self, message_id: str) -> None:
        """Reasoning is emptied, since clients keep theirs through a snapshot that has none."""
        if thought := self._held.get(messages.id_of(message_id, "reasoning")):
            thought["content"] = ""
        if self._held.pop(message_id, None) or thought:
            self._snapshot()

    def _snapshot(self) -> None:
        self.emit("MESSAGES_SNAPSHOT", messages=[dict(each) for each in self._held.values()])

    def _sub_agent(self, call: ToolCall) -> None:
        about = {"subagentRunId": call.id}
        if call.id not in self._sub_agents:
            self._sub_agents.add(call.id)
            self.emit("SUBAGENT_STARTED", **about, name="Sub-agent", parentToolCallId=call.id)
        if call.ended_at:
            self._sub_agents.remove(call.id)
            if call.state == ToolCallState.SUCCEEDED:
                self.emit("SUBAGENT_FINISHED", **about)
            else:
                message = "The sub-agent failed, or was stopped."
                self.emit("SUBAGENT_ERROR", **about, code=call.state, message=message)
