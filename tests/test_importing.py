"""What a server leaves out at import changes nothing that it does."""

import subprocess
import sys

PROGRAM = """
import sys
from dataclasses import FrozenInstanceError, dataclass, field, replace
from inspect import signature
from cli.importing import lighten_imports

def observe(slots):
    @dataclass(frozen=True, order=True, slots=slots)
    class Pair:
        left: int
        secret: str = field(default="", repr=False)

    one, refused = Pair(1, "a"), []
    for change in (lambda: setattr(one, "left", 2), lambda: delattr(one, "left")):
        try:
            change()
        except FrozenInstanceError as error:
            refused.append(str(error))
    others = [Pair(1, "a"), replace(one, left=2), (1, "a")]
    equal = [one == other for other in others]
    return repr(one), hash(one), equal, one < others[1], refused, str(signature(Pair))

plain = observe(True), observe(False)
lighten_imports()
assert (observe(True), observe(False)) == plain
assert "structlog" in sys.modules and "rich" not in sys.modules
import rich
"""


def test_dataclasses_behave_as_before_and_what_was_hidden_can_be_imported():
    subprocess.run([sys.executable, "-c", PROGRAM], check=True)
