"""How processes stop, with stand-ins for the servers in them."""

import asyncio
import os
import signal
import socket
import sys
import time
from contextlib import contextmanager, suppress
from multiprocessing import get_context
from pathlib import Path

import pytest

import tests.support.forking  # noqa: F401 (it says what the fork server imports)
from cli import serve
from cli.signals import on_stop
from cli.supervising import supervise
from infra.settings import Settings

PATIENCE_SECONDS = 20
FORKS = get_context("forkserver")


@contextmanager
def running(target):
    """Yields the process, a way to hear what it says, and a way to answer."""
    ours, theirs = FORKS.Pipe()
    process = FORKS.Process(target=target, args=[theirs])
    with ours:
        with theirs:
            process.start()
        try:
            yield process, lambda: ours.poll(PATIENCE_SECONDS) and ours.recv(), ours.send
        finally:
            process.kill()
            process.join()


def supervising_one_that_is_slow_to_stop(test):
    class Output:
        write, flush = test.send, lambda _: None

    def run(announce, _):
        on_stop(sys.exit)
        try:
            test.send(listener.getsockname())
            time.sleep(PATIENCE_SECONDS)
        except SystemExit:  # too late for a start that has made the first key
            on_stop(lambda: None)
            listener.close()
            announce("The key")
            with suppress(EOFError):
                test.recv()

    sys.stdout, listener = Output(), socket.create_server(("127.0.0.1", 0))
    supervise(1, run, listener)


def test_a_stopping_supervisor_loses_no_key_and_takes_no_connection():
    with running(supervising_one_that_is_slow_to_stop) as (supervisor, hear, say):
        address = hear()
        supervisor.terminate()
        assert hear() == "The key"
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(address).close()
        say("Finish")
        supervisor.join(PATIENCE_SECONDS)
        assert supervisor.exitcode == 0


def starting_on_a_stalled_database(test):
    async def run(_):
        try:
            test.send("Starting")
            await asyncio.Event().wait()
        finally:
            await asyncio.Event().wait()  # as asyncpg waits for Postgres to cancel a query

    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    serve.EXIT_SECONDS = 0
    serve._until_stopped(Settings(database_url="postgresql://unused/none"), Path(), run)


def test_a_start_that_cannot_be_cancelled_has_the_same_deadline_as_a_stop():
    with running(starting_on_a_stalled_database) as (process, hear, _):
        assert hear() == "Starting"
        os.kill(process.pid, signal.SIGTERM)
        process.join(PATIENCE_SECONDS)
        assert process.exitcode == 0
