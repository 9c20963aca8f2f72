"""What a command sees of the machine, as bubblewrap's arguments."""

import os
import stat
import sys
from collections.abc import Iterable
from pathlib import Path

from infra.settings import Settings

_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_ETC = ("alternatives", "ld.so.cache", "fonts", "mime.types", "protocols", "services")
_ETC_FOR_NETWORK = (
    *("resolv.conf", "hosts", "ca-certificates", "ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf"),
    *("pki/ca-trust", "pki/tls/certs", "pki/tls/cert.pem"),
)
# A service's home or Python's prefix can be one of these, which no command could do without.
_SHARED = {
    Path(prefix, name)
    for prefix in ("/", "/usr", "/usr/local")
    for name in ("", "bin", "sbin", "lib", "share")
}


def servers_own(settings: Settings, data_dir: Path) -> list[Path]:
    places = [
        *(data_dir, settings.file_store, settings.agents_file, settings.mcp_file, settings.web_dir),
        *(Path(__file__).parents[2], sys.prefix, os.environ.get("HOME"), ".", "/usr/local/etc"),
    ]
    return [Path(place) for place in places if place]


def system_view(hidden: Iterable[Path], *, network: bool) -> list[str]:
    """The machine's programs, read-only, with a cover on whatever of `hidden` lies among them."""
    arguments, shown = [], []
    for place in map(Path, _PROGRAMS):
        if place.is_symlink():
            arguments += ["--symlink", str(place.readlink()), str(place)]
        elif place.is_dir():
            arguments += ["--ro-bind", str(place), str(place)]
            shown.append(place)
    for name in _ETC + (_ETC_FOR_NETWORK if network else ()):
        arguments += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
    among = [path for path in map(Path.resolve, hidden) if any(map(path.is_relative_to, shown))]
    covered = {_outermost_closed(path) for path in among if os.path.lexists(path)} - _SHARED
    for path in sorted(covered):
        if covered.isdisjoint(path.parents):
            folder = ["--tmpfs", str(path), "--remount-ro", str(path)]
            arguments += folder if path.is_dir() else ["--ro-bind", "/dev/null", str(path)]
    return arguments


def _outermost_closed(path: Path) -> Path:
    """Nothing can be mounted inside a folder that the command's user may not enter."""
    closed = (folder for folder in path.parents[::-1] if not folder.stat().st_mode & stat.S_IXOTH)
    return next(closed, path)
