"""What a chat follows: a message to the end of its turn, or whatever a decision wakes."""

import asyncio
import uuid
from collections.abc import AsyncGenerator

from cli.chat.api import Api, Json
from cli.chat.conversation import Conversation
from cli.chat.following import EVENT, Following
from cli.chat.screen import Screen

_CONVERSE = f"subscription($input: SendMessageInput!) {{ converse(input: $input) {{ {EVENT} }} }}"
_EVENTS = f"""subscription($id: ID!, $after: Int!) {{
  sessionEvents(sessionId: $id, afterSeq: $after) {{ {EVENT} }} }}"""


class Exchange(Following):
    def __init__(self, api: Api, screen: Screen, conversation: Conversation, text: str) -> None:
        super().__init__(api, screen, conversation)
        self._client_id = str(uuid.uuid4())
        self._input = conversation.input(text, self._client_id)
        self._stored = asyncio.Event()
        self._queued = True

    def _subscribe(self) -> AsyncGenerator[Json, None]:
        """The same `clientMessageId` attaches to the same turn, and replays from the message on."""
        return self._api.subscribe(_CONVERSE, input=self._input)

    def _take(self, event: Json) -> bool:
        self._conversation.session_id = event["sessionId"]
        self._stored.set()
        match event:
            case {"message": {"clientMessageId": self._client_id, "turn": turn}}:
                self._queued = turn is None
                self._screen.status("Waiting for the turn before" if self._queued else "")
            case _ if not self._queued:
                self._show(event)
        return False  # the server ends this stream

    async def _stop_input(self) -> Json:
        await self._stored.wait()
        return {"sessionId": self._conversation.session_id, "clientMessageId": self._client_id}


class Sequel(Following):
    """From when the person was asked until no turn runs, which may be at once."""

    def __init__(self, api: Api, screen: Screen, conversation: Conversation) -> None:
        super().__init__(api, screen, conversation)
        self._seq = conversation.seq
        self._ended = {}
        self._rests_at: int | None = None

    def _subscribe(self) -> AsyncGenerator[Json, None]:
        return self._api.subscribe(_EVENTS, id=self._conversation.session_id, after=self._seq)

    def _take(self, event: Json) -> bool:
        self._show(event)
        if session := event.get("session"):  # in a replay it is ahead of the event
            self._rests_at = None if session["phase"] == "RUNNING" else session["seq"]
        return self._rests_at is not None and self._seq >= self._rests_at

    async def _stop_input(self) -> Json:
        return {"sessionId": self._conversation.session_id}
