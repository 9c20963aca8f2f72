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

log = structlog.get_logger()

RESTART_SECONDS = 1
_SUPERSEDED = 3  # a copy's exit status

Announce = Callable[[str], None]


def supervise(count: int, run: Callable[[Announce], None], listener: socket.socket) -> None:
    """Until SIGTERM. The first copy starts alone, so a fault is told once, and so is a new key."""
    forking = multiprocessing.get_context("fork")
    orphaned, lifeline = os.pipe()
    copies: list[BaseProcess] = []

    def copy(announce: Announce) -> None:
        os.close(lifeline)
        threading.Thread(target=_stop_once_closed, args=[orphaned], daemon=True).start()
        try:
            run(announce)
        except Superseded as error:
            print(f"antiphon: {error}", file=sys.stderr)
            sys.exit(_SUPERSEDED)
        except StartupError as error:
            sys.exit(f"antiphon: {error}")

    def start(announce: Announce = lambda _: None) -> BaseProcess:
        copies.append(process := forking.Process(target=copy, args=[announce]))
        process.start()
        return process

    gc.freeze()  # or a collection would write to the shared pages
    on_stop(sys.exit)
    try:
        heard, said = forking.Pipe(duplex=False)

        def announce(banner: str) -> None:
            print(banner, flush=True)  # by the copy, since we may be stopping or gone by now
            said.send(None)

        first = start(announce)
        if heard not in wait([heard, first.sentinel]):
            first.join()
            sys.exit(first.exitcode)
        while True:
            while len(copies) < count:
                start()
            ended = wait([each.sentinel for each in copies])
            for each in [each for each in copies if each.sentinel in ended]:
                each.join()
                copies.remove(each)
                if each.exitcode == _SUPERSEDED:  # as its replacement would be
                    sys.exit(1)
                log.warning("a process ended, and will be replaced", status=each.exitcode)
            time.sleep(RESTART_SECONDS)
    finally:
        on_stop(lambda: None)  # each copy has a deadline of its own
        listener.close()  # or new clients would wait in its backlog, and then be reset
        os.close(lifeline)
        for each in copies:
            each.join()


def _stop_once_closed(pipe: int) -> None:
    """Which also happens if the supervisor is killed."""
    os.read(pipe, 1)
    os.kill(os.getpid(), signal.SIGTERM)
