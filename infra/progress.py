"""Shows how far a long command is, on stderr."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

TERMINAL_SECONDS = 0.1
LOG_SECONDS = 10


@contextmanager
def progress(doing: str, total: int = 0) -> Iterator[Callable[[int], None]]:
    """Yields a function that adds to what is done. `total` may be an estimate, or 0 if unknown.

    A terminal gets one line that changes. A log gets a new one now and then.
    """
    on_terminal = sys.stderr.isatty()
    pause = TERMINAL_SECONDS if on_terminal else LOG_SECONDS
    began = shown = time.monotonic()
    done = 0

    def show(state: str) -> None:
        line = f"{doing}: {state}"
        sys.stderr.write(f"\r\x1b[2K{line}" if on_terminal else f"{line}\n")
        sys.stderr.flush()

    def advance(amount: int) -> None:
        nonlocal done, shown
        done += amount
        if time.monotonic() - shown >= pause:
            shown = time.monotonic()
            share = f"{min(99, 100 * done // total)}%, " if total else ""
            show(f"{share}{shown - began:.0f} s")

    if on_terminal:
        show("0%")
    try:
        yield advance
        show(f"done in {time.monotonic() - began:.1f} s")
    finally:
        sys.stderr.write("\n" * on_terminal)
