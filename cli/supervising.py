"""Keeps several copies of a server running, forked after its imports so that they share those."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

import structlog

from cli.signals import on_stop
from infra.errors import StartupError, Superseded
from infra.siblings import Letterbox, Siblings

log = structlog.get_logger()

RESTART_SECONDS = 1
_SUPERSEDED = 3  # a copy's exit status

Announce = Callable[[str], None]


def supervise(
    count: int, run: Callable[[Announce, Siblings], None], listener: socket.socket
) -> None:
    """Until SIGTERM. The first copy starts alone, so a fault is told once, and so is a new key."""
    forking = multiprocessing.get_context("fork")
    orphaned, lifeline = os.pipe()
    copies: dict[int, BaseProcess] = {}  # a replacement takes the number that is free
    letterboxes = [Letterbox.make() for _ in range(count)]

    def copy(number: int, announce: Announce) -> None:
        os.close(lifeline)
        threading.Thread(target=_stop_once_closed, args=[orphaned], daemon=True).start()
        try:
            run(announce, Siblings(number, letterboxes))
        except Superseded as error:
            print(f"antiphon: {error}", file=sys.stderr)
            sys.exit(_SUPERSEDED)
        except StartupError as error:
            sys.exit(f"antiphon: {error}")
        except Exception:  # multiprocessing would print its message
            log.exception("a process failed")
            sys.exit(1)

    def start(number: int, announce: Announce = lambda _: None) -> BaseProcess:
        process = forking.Process(target=copy, args=[number, announce])
        copies[number] = process
        process.start()
        return process

    gc.freeze()  # or a collection would write to the shared pages
    on_stop(sys.exit)
    try:
        heard, said = forking.Pipe(duplex=False)

        def announce(banner: str) -> None:
            print(banner, flush=True)  # by the copy, since we may be stopping or gone by now
            said.send(None)

        first = start(0, announce)
        if heard not in wait([heard, first.sentinel]):
            first.join()
            sys.exit(first.exitcode)
        while True:
            for number in range(count):
                if number not in copies:
                    start(number)
            ended = wait([each.sentinel for each in copies.values()])
            for number in [n for n, each in copies.items() if each.sentinel in ended]:
                each = copies.pop(number)
                each.join()
                if each.exitcode == _SUPERSEDED:  # as its replacement would be
                    sys.exit(1)
                log.warning("a process ended, and will be replaced", status=each.exitcode)
            time.sleep(RESTART_SECONDS)
    finally:
        on_stop(lambda: None)  # each copy has a deadline of its own
        listener.close()  # or new clients would wait in its backlog, and then be reset
        os.close(lifeline)
        for each in copies.values():
            each.join()


def _stop_once_closed(pipe: int) -> None:
    """Which also happens if the supervisor is killed."""
    os.read(pipe, 1)
    os.kill(os.getpid(), signal.SIGTERM)
