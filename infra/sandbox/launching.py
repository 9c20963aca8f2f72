"""Starts a sandbox. Its working folder is in memory, unpacked from an archive and packed again.

So the kernel bounds the folder's size, and the server never opens a path that a command made.
"""

import os
import platform
import re
import shlex
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from infra.extraction.formats import MAX_FILE_BYTES
from infra.sandbox.limits import MB, SCRATCH, WORK
from infra.sandbox.syscalls import seccomp_filter
from infra.sandbox.view import system_view
from infra.settings import Settings

PATH = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"
PROGRAMS = ("bash", "tar", "chmod", "head", "nice", "prlimit", "choom", "setpriv")
ATTACHMENTS = "attachments"
NICENESS = 10
# For a server that is root, whom no process limit binds. Not `nobody`: that one runs Postgres.
UNPRIVILEGED_ID = 65533

_ENVIRONMENT = {"PATH": PATH, "HOME": WORK, "USER": "agent", "LANG": "C.UTF-8"}
_ETC = {
    "passwd": f"agent:x:1000:1000:Agent:{WORK}:/bin/bash\n",
    "group": "agent:x:1000:\n",
    "gitconfig": "[user]\nname = Agent\nemail = agent@sandbox.invalid\n",
}
_ARCHIVE_BYTES_A_FILE = 2048
_UNPACK = "tar -xp --no-overwrite-dir 2>/dev/null"  # the folder itself stays writable

# It is process 1, which a command cannot kill, and its program is unreadable, so that a command
# cannot trace it either. It reports on its output, and waits for the server's word on its input.
_SUPERVISOR = """
{restore} || {{ echo unfit; exit; }}
exec 2>/dev/null
trap 'kill -KILL -1' USR1
echo ready; read -r || exit
set -m
BASH_ENV=/run/environment nice -n {niceness} prlimit {limits} bash /run/command \
  </dev/null >&{output} 2>&1 {closed} &
wait $!
echo $?; read -r || exit
kill -KILL -1; set +m
chmod -R u+rX "$PWD"
{share}
prlimit --fsize={archive_bytes} tar -cS --anchored --exclude=./{attachments} . >&{archive}
[ $? -le 1 ] && echo packed && read -r
"""


@dataclass(frozen=True, slots=True)
class Command:
    text: str
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    attachments: Mapping[str, Path] = field(default_factory=dict)  # by safe name
    share: Sequence[str] = ()  # paths to read afterwards, as the sandbox resolves them


@dataclass(frozen=True, slots=True)
class Ends:
    """The descriptors that the supervisor is given."""

    info: int
    output: int
    saved: int | None
    archive: int
    shared: Sequence[int]


def in_memory(stack: ExitStack, content: bytes = b"") -> IO[bytes]:
    file = stack.enter_context(os.fdopen(os.memfd_create("sandbox"), "w+b"))
    file.write(content)
    file.seek(0)
    return file


def program(name: str) -> str:
    return shutil.which(name, path=PATH) or name


def launch(
    bwrap: str, settings: Settings, hidden: Sequence[Path], command: Command, ends: Ends
) -> subprocess.Popen[bytes]:
    """The sandbox dies with the thread that calls this."""
    kept = [ends.output, ends.archive, *ends.shared, *([] if ends.saved is None else [ends.saved])]
    passed = [ends.info, *kept]
    with ExitStack() as stack:

        def given(source: str | bytes | Path) -> str:
            if isinstance(source, Path):
                passed.append(stack.enter_context(source.open("rb")).fileno())
            else:
                content = source.encode() if isinstance(source, str) else source
                passed.append(in_memory(stack, content).fileno())
            return str(passed[-1])

        options = ["--unshare-all", "--unshare-user", "--disable-userns", "--as-pid-1"]
        options += ["--die-with-parent", "--new-session", "--hostname", "sandbox"]
        options += ["--uid", "1000", "--gid", "1000", "--info-fd", str(ends.info)]
        options += ["--seccomp", given(seccomp_filter(platform.machine()))]
        options += system_view(hidden, network=settings.sandbox_network)
        if settings.sandbox_network:
            options += ["--share-net"]
        else:
            options += ["--file", given("127.0.0.1 localhost sandbox\n"), "/etc/hosts"]
        for name, content in _ETC.items():
            options += ["--file", given(content), f"/etc/{name}"]
        options += ["--perms", "0111", "--file", given(Path(program("bash"))), "/run/init"]
        options += ["--file", given(_supervisor(settings, command, ends, kept)), "/run/supervisor"]
        options += ["--file", given(_exports(command.variables)), "/run/environment"]
        options += ["--file", given(command.text), "/run/command"]
        options += ["--proc", "/proc", "--dev", "/dev"]
        for folder in SCRATCH:
            options += ["--size", str(settings.sandbox_memory_mb * MB), "--tmpfs", folder]
        options += ["--size", str(settings.sandbox_disk_mb * MB), "--tmpfs", WORK, "--chdir", WORK]
        options += ["--tmpfs", attached := f"{WORK}/{ATTACHMENTS}"]
        for name, path in command.attachments.items():
            options += ["--perms", "0444", "--file", given(path), f"{attached}/{name}"]
        for folder in (attached, "/proc", "/dev", "/"):
            options += ["--remount-ro", folder]
        arguments = given(b"".join(os.fsencode(option) + b"\0" for option in options))
        return subprocess.Popen(
            [*_lowered(), bwrap, "--args", arguments, "/run/init", "/run/supervisor"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=passed,
            env=_ENVIRONMENT,
            cwd="/",
            start_new_session=True,
        )


def _lowered() -> list[str]:
    """If the machine runs out of memory, the kernel ends commands first."""
    arguments = [program("choom"), "-n", "1000", "--"]
    if os.geteuid() == 0:
        ids = [f"--reuid={UNPRIVILEGED_ID}", f"--regid={UNPRIVILEGED_ID}", "--clear-groups"]
        arguments += [program("setpriv"), *ids]
    return arguments


def _supervisor(settings: Settings, command: Command, ends: Ends, kept: Sequence[int]) -> str:
    """The kernel's limits lie above those that are measured, to hold between two measurements."""
    processes, data = 2 * settings.sandbox_processes, 4 * settings.sandbox_memory_mb * MB
    return _SUPERVISOR.format(
        restore="true" if ends.saved is None else f"{_UNPACK} <&{ends.saved}",
        niceness=NICENESS,
        limits=f"--nproc={processes} --data={data} --nofile=1024 --core=0",
        output=ends.output,
        closed=" ".join(f"{descriptor}>&-" for descriptor in kept),
        share="\n".join(
            f"[ -f {path} ] && head -c {MAX_FILE_BYTES + 1} <{path} >&{descriptor}"
            for path, descriptor in zip(map(shlex.quote, command.share), ends.shared, strict=True)
        ),
        archive_bytes=(settings.sandbox_disk_mb + 1) * MB
        + settings.sandbox_files * _ARCHIVE_BYTES_A_FILE,
        attachments=ATTACHMENTS,
        archive=ends.archive,
    )


def _exports(variables: Mapping[str, str]) -> str:
    """Only the command's shell reads them: one such as LD_PRELOAD must not reach the supervisor."""
    lines = [
        f"export {name}={shlex.quote(value)}"
        for name, value in variables.items()
        if re.fullmatch(r"\w+", name, re.ASCII) and not name[0].isdigit() and "\0" not in value
    ]
    return "\n".join(["unset BASH_ENV", *lines])
