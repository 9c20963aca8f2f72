"""Shows a session's events as they come, through lost connections and Ctrl-C."""

import asyncio
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from cli.chat.api import DISCONNECTED, Api, ApiError, Json
from cli.chat.conversation import CALL, MESSAGE, STANDING, Conversation
from cli.chat.screen import Screen

RECONNECT_SECONDS = 60
_PAUSE_SECONDS = 0.5
_PASSING = (DISCONNECTED, "SHUTTING_DOWN", "UNAVAILABLE", "TOO_SLOW")
EVENT = f"""__typename sessionId
  ... on StoredEvent {{ storedAt: seq }}
  ... on TextDelta {{ text reset }}
  ... on ReasoningDelta {{ text reset }}
  ... on MessageStored {{ message {{ clientMessageId turn {{ id }} {MESSAGE} }} }}
  ... on Notice {{ text }}
  ... on ToolCallChanged {{ toolCall {{ {CALL} }} }}
  ... on PlanChanged {{ plan {{ text status }} }}
  ... on UpToDate {{ session {{ {STANDING} }} }}
  ... on TurnEnded {{ turn {{ id outcome error {{ code message }} }} session {{ {STANDING} }} }}"""
_STOP = "mutation($input: StopSessionInput!) { stopSession(input: $input) { outcome } }"


class Following(ABC):
    def __init__(self, api: Api, screen: Screen, conversation: Conversation) -> None:
        self.interrupted = False
        self._api = api
        self._screen = screen
        self._conversation = conversation
        self._seq = 0
        self._ended: Json = {"outcome": "CANCELLED"}  # stands if the message is withdrawn

    @abstractmethod
    def _subscribe(self) -> AsyncGenerator[Json, None]:
        """Called again after each lost connection."""

    @abstractmethod
    def _take(self, event: Json) -> bool:
        """Is given each event once. Returns whether it was the last."""

    @abstractmethod
    async def _stop_input(self) -> Json: ...

    async def run(self) -> bool:
        """False if the turn failed or was stopped. One Ctrl-C stops it; a second just leaves."""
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
        lost_at = None
        while True:
            try:
                async with aclosing(self._subscribe()) as events:
                    async for event in events:
                        if lost_at:
                            lost_at = None
                            self._screen.status("")
                        if self._is_new(event) and self._take(event):
                            break
                return
            except ApiError as error:
                lost_at = lost_at or time.monotonic()
                if error.code not in _PASSING or time.monotonic() - lost_at > RECONNECT_SECONDS:
                    raise
            self._screen.status("Reconnecting")
            await asyncio.sleep(_PAUSE_SECONDS)

    def _is_new(self, event: Json) -> bool:
        if seq := event.get("storedAt"):
            if seq <= self._seq:
                return False
            self._seq = seq
        return True

    async def _stop(self) -> None:
        target = await self._stop_input()
        while True:  # until `_follow` ends, which reports whatever is wrong
            with suppress(ApiError):
                await self._api.request(_STOP, input=target)
                return
            await asyncio.sleep(_PAUSE_SECONDS)

    def _show(self, event: Json) -> None:
        match event:
            case {"__typename": "TextDelta" | "ReasoningDelta" as kind}:
                self._screen.draft(event["text"], kind == "ReasoningDelta", event["reset"])
            case {"message": {"role": "ASSISTANT"} as message}:
                self._screen.message(message)
            case {"toolCall": {"state": state} as call} if state != "PENDING":  # those are asked
                self._screen.call(call)
            case {"plan": plan}:
                self._screen.plan(plan)
            case {"__typename": "TurnStarted"}:
                self._screen.drop_draft()
            case {"__typename": "Notice"}:
                self._screen.notice(event["text"])
            case {"session": session}:
                self._conversation.catch_up(session)
                self._ended = event.get("turn", self._ended)

    def _report(self) -> bool:
        match self._ended:
            case {"outcome": "FAILED", "error": error}:
                self._screen.failure(f"{error['message']} ({error['code']})")
            case {"outcome": "CANCELLED"}:
                self._screen.note("Stopped.")
            case _:
                return True
        return False
