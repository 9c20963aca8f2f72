"""What a chat shows. A draft is drawn in place and erased; only stored messages stay."""

import re
import readline
import sys
import termios
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from rich.console import Console, ConsoleOptions, RenderResult
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

from cli.chat.api import Json
from cli.chat.tool_text import describe_call, describe_plan

_PROMPT = "> "
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_CUT_SHORT = {
    "LENGTH": "The answer reached the model's output limit.",
    "REFUSED": "The model declined to answer.",
}


def printable(text: str) -> str:
    """Without its control characters, no escape sequence means anything to a terminal."""
    return _CONTROLS.sub("\ufffd", text.replace("\r", ""))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


class _Draft:
    """As much of the end of an answer as fits, since lines that scroll away cannot be erased."""

    def __init__(self) -> None:
        self.reasoning = self.text = self.status = ""
        self.running: dict[str, str] = {}  # by call; replaced whole, since a thread draws it
        self._spinner = Spinner("dots", style="dim")

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        room = max(console.height - 3, 1)
        lines: list[Text] = []
        for text, style in ((self.reasoning, "dim"), (self.text, "")):
            if text := text.strip("\n"):
                # Whole lines where possible, so that they wrap the same from frame to frame.
                tail = "\n".join(text.rsplit("\n", room)[-room:])[-4 * room * console.width :]
                lines += Text(printable(tail), style).wrap(console, console.width)
        lines += [Text(line, "cyan", no_wrap=True) for line in self.running.values()]
        yield from lines[-room:]
        self._spinner.text = Text(self.status, "dim")
        yield self._spinner


class Screen:
    """If stdout is no terminal, it gets the answer's text alone, and the rest goes to stderr."""

    def __init__(self) -> None:
        self._piped = not sys.stdout.isatty()
        self._console = Console(stderr=self._piped)
        self._draft = _Draft()
        self._live: Live | None = None
        self._shown_calls: set[tuple[str, str]] = set()
        self.can_ask = sys.stdin.isatty() and not self._piped

    def ask(self) -> str:
        """Raises EOFError on Ctrl-D."""
        readline.parse_and_bind("set enable-bracketed-paste on")  # pasted lines are one message
        self._console.line()
        return input("" if self._piped else _PROMPT).strip()

    def reply(self, prompt: str, start: str = "") -> str:
        """Keys that were typed ahead are dropped: they were not meant for this prompt."""
        termios.tcflush(sys.stdin, termios.TCIFLUSH)
        readline.set_startup_hook(lambda: readline.insert_text(start))
        readline.set_auto_history(False)
        try:
            return input(prompt).strip()
        finally:
            readline.set_startup_hook()
            readline.set_auto_history(True)

    @contextmanager
    def answering(self) -> Iterator[None]:
        self._draft = _Draft()
        if self._piped:
            yield
            return
        with (
            _without_echo(),
            Live(self._draft, console=self._console, transient=True, refresh_per_second=15) as live,
        ):
            self._live = live
            try:
                yield
            finally:
                self._live, self._draft.running = None, {}
                self.drop_draft()

    def draft(self, text: str, reasoning: bool, reset: bool) -> None:
        if reset:
            self.drop_draft()
        if reasoning:
            self._draft.reasoning += text
        else:
            self._draft.text += text

    def drop_draft(self) -> None:
        self._draft.reasoning = self._draft.text = ""

    def status(self, text: str) -> None:
        self._draft.status = text

    def message(self, message: Json) -> None:
        self.drop_draft()
        for part in message["parts"]:
            match part:
                case {"text": text} if not text.strip():
                    pass
                case {"__typename": "ReasoningPart", "text": text}:
                    self._print(text.strip("\n"), "dim")
                case {"__typename": "TextPart", "text": text} if message["role"] == "USER":
                    self._print(f"\n{_PROMPT}{text}", "bold")
                case {"__typename": "TextPart", "text": text} if self._piped:
                    print(printable(text).removesuffix("\n"), flush=True)
                case {"__typename": "TextPart", "text": text}:
                    self._print(text.strip("\n"))
        if reason := _CUT_SHORT.get(message["finishReason"]):
            self.notice(reason)

    def call(self, call: Json) -> None:
        """A replay reports a call as it is now, once for each change that it went through."""
        running = {key: line for key, line in self._draft.running.items() if key != call["id"]}
        if call["state"] == "RUNNING" and self._live:
            self._draft.running = running | {call["id"]: describe_call(call)}
        elif (shown := (call["id"], call["state"])) not in self._shown_calls:
            self._draft.running = running
            self._shown_calls.add(shown)
            style = "cyan" if call["state"] in ("PENDING", "RUNNING", "SUCCEEDED") else "yellow"
            self._print(describe_call(call), style, wrap=False)

    def plan(self, plan: list[Json]) -> None:
        self._print(describe_plan(plan), "cyan", wrap=False)

    def request(self, heading: str, detail: str) -> None:
        """Left to the terminal to wrap, so that not even a space is lost."""
        self._print(f"\n{heading}", "bold yellow", wrap=False)
        if detail:
            self._print(detail, wrap=False)

    def note(self, text: str) -> None:
        self._print(text, "dim", wrap=False)

    def notice(self, text: str) -> None:
        self._print(one_line(text), "yellow", wrap=False)

    def failure(self, text: str) -> None:
        self._print(one_line(text), "red", wrap=False)

    def _print(self, text: str, style: str = "", *, wrap: bool = True) -> None:
        # Rich counts the lines to erase before it writes. A redraw in between would lose a line.
        with self._live._lock if self._live else nullcontext():
            self._console.print(Text(printable(text), style), soft_wrap=not wrap or self._piped)


@contextmanager
def _without_echo() -> Iterator[None]:
    """Echoed keys would move the cursor under the draft. They wait for the next prompt."""
    before = termios.tcgetattr(sys.stdout)
    quiet = [*before[:3], before[3] & ~termios.ECHO, *before[4:]]
    termios.tcsetattr(sys.stdout, termios.TCSANOW, quiet)
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdout, termios.TCSANOW, before)
