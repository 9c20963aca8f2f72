"""Every case, and the root fields that have none."""

from benchmarks.everything import commands, console, operations, routes, streams
from tests.access.documents import ROOTS

CASES = [each for part in (operations, console, streams, routes, commands) for each in part.CASES]


def subject(case):
    return case.name.split()[0]


def fields_without_a_case():
    """With the routes and commands that have none."""
    served = {field for kind in ("query", "mutation") for field in ROOTS[kind].fields}
    others = [*streams.uncovered(), *routes.uncovered(), *commands.uncovered()]
    return [*sorted(served - set(map(subject, CASES))), *others]
