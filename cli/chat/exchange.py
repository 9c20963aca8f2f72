"""One message, followed to the end of its turn through lost connections and Ctrl-C."""

import asyncio
import signal
import time
import uuid
from contextlib import aclosing, suppress

from cli.chat.api import DISCONNECTED, Api, ApiError, Json
from cli.chat.conversation import MESSAGE, Conversation
from cli.chat.screen import Screen

RECONNECT_SECONDS = 60
_PAUSE_SECONDS = 0.5
_PASSING = (DISCONNECTED, "SHUTTING_DOWN", "UNAVAILABLE", "TOO_SLOW")
_CONVERSE = f"""subscription($input: SendMessageInput!) {{ converse(input: $input) {{
  __typename sessionId
  ... on StoredEvent {{ storedAt: seq }}
  ... on TextDelta {{ text reset }}
  ... on ReasoningDelta {{ text reset }}
  ... on MessageStored {{ message {{ clientMessageId turn {{ id }} {MESSAGE} }} }}
  ... on Notice {{ text }}
  ... on TurnEnded {{ turn {{ id outcome error {{ code message }} }} }}
}} }}"""
_STOP = "mutation($input: StopSessionInput!) { stopSession(input: $input) { outcome } }"


class Exchange:
    def __init__(self, api: Api, screen: Screen, conversation: Conversation, text: str) -> None:
        self.interrupted = False
        self._api = api
        self._screen = screen
        self._conversation = conversation
        self._client_id = str(uuid.uuid4())
        self._input = conversation.input(text, self._client_id)
        self._stored = asyncio.Event()
        self._seq = 0
        self._turn_id: str | None = None  # None while the message is queued
        self._ended: Json = {}

    async def run(self) -> bool:
        """Whether the turn completed. One Ctrl-C stops it; a second gives up waiting for that."""
        following = asyncio.create_task(self._follow())
        tasks = [following]

        def interrupt() -> None:
            if self.interrupted:
                following.cancel()
            else:
                self.interrupted = True
                self._screen.status("Stopping")
                tasks.append(asyncio.create_task(self._stop()))

        loop = asyncio.get_running_loop()
        loop.add_signal_handler(signal.SIGINT, interrupt)
        try:
            await following
        except asyncio.CancelledError:
            self._screen.note("Left the turn, which may still be running.")
            return False
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            loop.remove_signal_handler(signal.SIGINT)
        return self._report()

    async def _follow(self) -> None:
        """Sending the same `clientMessageId` again attaches to the same turn."""
        lost_at = None
        while True:
            try:
                async with aclosing(self._api.subscribe(_CONVERSE, input=self._input)) as events:
                    async for event in events:
                        if lost_at:
                            lost_at = None
                            self._screen.status("")
                        self._take(event)
                return
            except ApiError as error:
                lost_at = lost_at or time.monotonic()
                if error.code not in _PASSING or time.monotonic() - lost_at > RECONNECT_SECONDS:
                    raise
            self._screen.status("Reconnecting")
            await asyncio.sleep(_PAUSE_SECONDS)

    async def _stop(self) -> None:
        await self._stored.wait()
        target = {"sessionId": self._conversation.session_id, "clientMessageId": self._client_id}
        while True:  # until `_follow` ends, which reports whatever is wrong
            with suppress(ApiError):
                await self._api.request(_STOP, input=target)
                return
            await asyncio.sleep(_PAUSE_SECONDS)

    def _take(self, event: Json) -> None:
        if seq := event.get("storedAt"):
            if seq <= self._seq:  # a new connection replays from the message on
                return
            self._seq = seq
        self._conversation.session_id = event["sessionId"]
        self._stored.set()
        match event:
            case {"message": {"clientMessageId": self._client_id, "turn": turn}}:
                self._turn_id = turn and turn["id"]
                self._screen.status("" if turn else "Waiting for the turn before")
            case _ if self._turn_id is None:
                pass  # it belongs to the turn that ours waits behind
            case {"__typename": "TextDelta" | "ReasoningDelta" as kind}:
                self._screen.draft(event["text"], kind == "ReasoningDelta", event["reset"])
            case {"message": {"role": "ASSISTANT", "turn": {"id": self._turn_id}} as message}:
                self._screen.message(message)
            case {"__typename": "TurnStarted"}:
                self._screen.drop_draft()
            case {"__typename": "Notice"}:
                self._screen.notice(event["text"])
            case {"__typename": "TurnEnded", "turn": {"id": self._turn_id} as turn}:
                self._ended = turn

    def _report(self) -> bool:
        match self._ended:
            case {"outcome": "COMPLETED"}:
                return True
            case {"outcome": "FAILED", "error": error}:
                self._screen.failure(f"{error['message']} ({error['code']})")
            case {"outcome": "PARKED"}:
                self._screen.notice("The turn waits for a decision or an answer.")
            case _:  # cancelled, or withdrawn before any turn read it
                self._screen.note("Stopped.")
        return False
