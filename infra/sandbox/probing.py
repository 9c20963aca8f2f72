"""Finds out whether commands can be confined here, by confining one."""

import platform
import shutil
import sys
import threading
from contextlib import ExitStack

from infra.sandbox.launching import PATH, PROGRAMS, Command, in_memory
from infra.sandbox.running import NotStarted, run_confined
from infra.sandbox.syscalls import MACHINES
from infra.settings import Settings

INSTALL = "Install it with `apt install bubblewrap` or `dnf install bubblewrap`, and restart."


class NoIsolation(Exception):
    """Its message says why, for people and models."""


def working_bwrap(settings: Settings) -> str:
    """Returns the program's path. It blocks."""
    if not settings.sandbox:
        raise NoIsolation("The operator has switched it off, with ANTIPHON_SANDBOX.")
    if sys.platform != "linux" or platform.machine() not in MACHINES:
        raise NoIsolation("It needs Linux, on x86-64 or ARM64.")
    if not (bwrap := shutil.which("bwrap")):
        raise NoIsolation(f"The server lacks bubblewrap. {INSTALL}")
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=PATH)]:
        raise NoIsolation(f"The server lacks these programs: {', '.join(missing)}.")
    try:
        with ExitStack() as stack:
            archive, never = in_memory(stack), threading.Event()
            ended = run_confined(bwrap, settings, (), Command("true"), None, archive, never)
    except (NotStarted, OSError) as error:
        raise NoIsolation(
            f"Bubblewrap cannot confine a command here ({str(error)[:300].rstrip('.')}). It must "
            "be 0.8 or newer, and be allowed user namespaces: see docs/sandbox.md."
        ) from None
    if ended.exit_code or not ended.kept:
        said = ended.output.decode(errors="replace").strip()[:300] or "it needs GNU tar"
        raise NoIsolation(f"A trial command failed ({said}).")
    return bwrap
