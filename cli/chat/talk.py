"""The course of a chat: a message, its turn, and then whatever waits for the person."""

import asyncio
from contextlib import suppress
from enum import IntEnum

from cli.chat.api import Api, ApiError, Json
from cli.chat.asking import ask_approval, ask_questions, show_wait
from cli.chat.conversation import Conversation
from cli.chat.exchange import Exchange, Sequel
from cli.chat.following import Following
from cli.chat.screen import Screen

_DECIDE = """mutation($input: DecideApprovalInput!) {
  decideApproval(input: $input) { settled: approval { state } } }"""
_ANSWER = """mutation($input: AnswerQuestionsInput!) {
  answerQuestions(input: $input) { settled: questionSet { state } } }"""
_ANSWERED_ELSEWHERE = ("SetupRequest", "BrowserCall")


class Status(IntEnum):
    DONE = 0
    FAILED = 1
    WAITING = 3
    INTERRUPTED = 130  # as a shell reports Ctrl-C


class Talk:
    """The loop runs only during a request or a turn, so a prompt may block."""

    def __init__(
        self, runner: asyncio.Runner, api: Api, screen: Screen, conversation: Conversation
    ) -> None:
        self._runner = runner
        self._api = api
        self._screen = screen
        self._conversation = conversation

    def once(self, text: str) -> Status:
        try:
            if self._conversation.waiting and not text.strip():
                return self._attend(Status.DONE)
            return self._say(text)
        except EOFError:
            self._screen.note("")
            return Status.WAITING

    def at_the_prompt(self) -> Status:
        screen, conversation = self._screen, self._conversation
        screen.note(f"{conversation.heading}. Ctrl-C stops an answer, Ctrl-D leaves.")
        for message in conversation.recent:
            screen.message(message)
            for call in filter(None, message["calls"]):
                screen.call(call)
        if conversation.plan:
            screen.plan(conversation.plan)
        opening = True
        with suppress(EOFError):
            while True:
                try:
                    text, opening = "" if opening else screen.ask(), False
                    if text:
                        self._say(text)
                    else:
                        self._attend(Status.DONE)
                except ApiError as error:
                    screen.failure(error.message)
                except KeyboardInterrupt:
                    screen.note("\nCtrl-D leaves.")
        screen.note("")
        return Status.DONE

    def _say(self, text: str) -> Status:
        exchange = Exchange(self._api, self._screen, self._conversation, text)
        return self._attend(self._follow(exchange))

    def _follow(self, following: Following) -> Status:
        with self._screen.answering():
            if self._runner.run(following.run()):
                return Status.DONE
        return Status.INTERRUPTED if following.interrupted else Status.FAILED

    def _attend(self, status: Status) -> Status:
        """`status` is that of the turn before, and stands if nothing waits."""
        while status != Status.INTERRUPTED and (waiting := self._conversation.waiting):
            if not self._screen.can_ask or waiting[0]["__typename"] in _ANSWERED_ELSEWHERE:
                for wait in waiting:
                    show_wait(self._screen, wait)
                if not self._screen.can_ask:
                    self._screen.notice("Nothing was approved or answered. Continue at a terminal.")
                return Status.WAITING
            try:
                self._settle(waiting[0])
            except KeyboardInterrupt:
                self._screen.note("\nLeft for later.")
                return Status.INTERRUPTED
            status = self._follow(Sequel(self._api, self._screen, self._conversation))
        return status

    def _settle(self, wait: Json) -> None:
        while True:
            if wait["__typename"] == "Approval":
                document, given = _DECIDE, ask_approval(self._screen, wait)
                wanted = "APPROVED" if given["approve"] else "REJECTED"
            else:
                document, given, wanted = _ANSWER, ask_questions(self._screen, wait), "ANSWERED"
            try:
                payload = self._runner.run(self._api.request(document, input=given))
                break
            except ApiError as error:
                if error.code != "VALIDATION_FAILED":
                    raise
                self._screen.failure(error.message)
        if (state := payload["settled"]["state"]) != wanted:
            self._screen.notice(f"That came too late: it was already {state.lower()}.")
