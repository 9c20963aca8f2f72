"""`antiphon chat`: a terminal client that uses only the public API."""

import asyncio
import shlex
import sys
from contextlib import suppress

from cli.chat.api import Api, ApiError
from cli.chat.conversation import Conversation, open_conversation
from cli.chat.exchange import Exchange
from cli.chat.screen import Screen, one_line
from cli.options import DEFAULT_URL, program
from infra.errors import StartupError

_INTERRUPTED = 130  # as a shell reports Ctrl-C


def chat(
    words: list[str], url: str, key: str, agent: str | None, session: str | None, model: str | None
) -> int:
    """Returns the exit status. The loop runs only during a turn, so a prompt may block."""
    api, screen = Api(url, key), Screen()
    message = _message(words)
    with asyncio.Runner() as runner:
        try:
            conversation = runner.run(open_conversation(api, agent, session, model))
            if message is None:
                status = _keep_talking(runner, api, screen, conversation)
            else:
                status = _say(runner, Exchange(api, screen, conversation, message), screen)
        except ApiError as error:
            raise StartupError(one_line(error.message)) from None
    if conversation.session_id:
        options = ["--session", conversation.session_id]
        options += ["--url", url] * (url != DEFAULT_URL) + (["--model", model] if model else [])
        screen.note(f"To continue: {program()} chat {shlex.join(options)}")
    return status


def _message(words: list[str]) -> str | None:
    """None asks for a chat at the prompt."""
    if not words and sys.stdin.isatty():
        return None
    return " ".join(
        sys.stdin.buffer.read().decode(errors="replace").rstrip("\n") if word == "-" else word
        for word in words or ["-"]
    )


def _say(runner: asyncio.Runner, exchange: Exchange, screen: Screen) -> int:
    with screen.answering():
        completed = runner.run(exchange.run())
    if completed:
        return 0
    return _INTERRUPTED if exchange.interrupted else 1


def _keep_talking(
    runner: asyncio.Runner, api: Api, screen: Screen, conversation: Conversation
) -> int:
    screen.note(f"{conversation.heading}. Ctrl-C stops an answer, Ctrl-D leaves.")
    for message in conversation.recent:
        screen.message(message)
    with suppress(EOFError):
        while True:
            try:
                if text := screen.ask():
                    _say(runner, Exchange(api, screen, conversation, text), screen)
            except ApiError as error:
                screen.failure(error.message)
            except KeyboardInterrupt:
                screen.note("\nCtrl-D leaves.")
    screen.note("")
    return 0
