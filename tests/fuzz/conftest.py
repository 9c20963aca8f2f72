"""Seeds, a watch on the log, and a fence that keeps a fuzzed server among the test's stand-ins."""

import logging
import os
import random
import traceback
from collections import Counter, defaultdict
from socket import gaierror

import aiohttp
import pytest
from structlog.testing import capture_logs
from yarl import URL

from infra.outbound import AddressRefused, Outbound

FIRST_SEED = int(os.environ.get("ANTIPHON_TEST_SEED", 0))
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ANTIPHON_TEST_SEEDS", 1)))
IS_LONG = "ANTIPHON_TEST_SEEDS" in os.environ
TALLIES = defaultdict(Counter)  # of outcomes, by what was tried


@pytest.fixture(params=SEEDS)
def seed(request):
    return request.param


@pytest.fixture
def rng(seed):
    return random.Random(seed)


def times(quick):
    """A long run tries five times as much with each seed."""
    return range(quick * (5 if IS_LONG else 1))


class Faults(logging.Handler):
    """What went wrong: as a client saw it, and as the server logged it."""

    def __init__(self, logged):
        super().__init__(logging.ERROR)
        self._logged, self.found, self.trying = logged, [], ""

    def next(self, trying):
        """What was logged until now is put down to the attempt before."""
        for line in self._logged:
            if line["log_level"] in ("error", "exception", "critical"):
                self.add(f"{line['event']}\n{line.get('exception', '')}")
        self._logged.clear()
        self.trying = trying

    def add(self, problem):
        self.found.append(f"FAULT {problem}\nat or after {ascii(self.trying)[:1500]}")

    def emit(self, record):
        self.add(self.format(record))

    def check_answer(self, status, text):
        if status >= 500 or '"code":"INTERNAL"' in text or "database is not answering" in text:
            self.add(f"{status} {text[:200]}")


def _with_traceback(_, __, line):
    if error := line.pop("exc_info", None):
        lines = traceback.format_exception(error) if error is not True else [traceback.format_exc()]
        line["exception"] = "".join(lines)[-1800:]
    return line


@pytest.fixture
def faults():
    with capture_logs([_with_traceback]) as logged:
        logging.getLogger().addHandler(watch := Faults(logged))
        yield watch
        logging.getLogger().removeHandler(watch)
        watch.next("")
    if watch.found:
        pytest.fail("\n\n".join(watch.found), pytrace=False)


@pytest.fixture
def fence(monkeypatch):
    """No name resolves, and a socket is made only for the addresses that are given to this."""
    allowed, guarded = set(), Outbound._guarded_socket

    async def resolve(*_, **__):
        raise gaierror

    def socket_for(outbound, found):
        if tuple(found[4]) not in allowed:
            raise AddressRefused
        return guarded(outbound, found)

    monkeypatch.setattr(aiohttp.ThreadedResolver, "resolve", resolve)
    monkeypatch.setattr(Outbound, "_guarded_socket", socket_for)
    return lambda *urls: allowed.update((URL(url).host, URL(url).port) for url in urls)


def pytest_terminal_summary(terminalreporter):
    if IS_LONG:
        write = terminalreporter.write_line
        write(f"\n{'':44}{'tried':>8}{'ok':>8}  most refused as")
        for name, outcomes in sorted(TALLIES.items()):
            others = [f"{code} {n}" for code, n in outcomes.most_common(4) if code != "ok"]
            write(f"{name:44}{outcomes.total():8}{outcomes['ok']:8}  {', '.join(others[:3])}")
