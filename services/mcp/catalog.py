"""The operator's file: HTTP servers that members can connect, and commands for workspaces."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, StringConstraints
from yarl import URL

from infra.toml_file import fault_in, read_toml
from models.mcp import McpCredential

HEADER_NAME = r"^[A-Za-z0-9_-]{1,100}$"
_Id = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9_-]{0,63}$")]
_Word = Annotated[str, StringConstraints(pattern=r"^[^\x00]*$")]
_Variable = Annotated[str, StringConstraints(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class _Entry(BaseModel, extra="forbid", defer_build=True):
    id: _Id
    name: _Word = Field(min_length=1, max_length=100)
    description: _Word = Field("", max_length=500)
    workspaces: list[str] | None = None  # None is all of them

    def serves(self, workspace_id: str) -> bool:
        return self.workspaces is None or workspace_id in self.workspaces


class HttpEntry(_Entry):
    url: str = Field(max_length=2000, repr=False)
    credential: Literal["none", "headers", "oauth"] = "none"
    headers: list[Annotated[str, StringConstraints(pattern=HEADER_NAME)]] = ["Authorization"]


class StdioEntry(_Entry):
    command: _Word
    args: list[_Word] = Field([], repr=False)
    cwd: Path = Path()
    env: dict[_Variable, _Word] = Field({}, repr=False)
    pass_env: list[_Variable] = []


class _File(BaseModel, extra="forbid", defer_build=True):
    http: list[HttpEntry] = Field([], max_length=200)
    stdio: list[StdioEntry] = Field([], max_length=50)


Entry = HttpEntry | StdioEntry


def credential_of(entry: Entry) -> McpCredential:
    return McpCredential(entry.credential.upper() if isinstance(entry, HttpEntry) else "NONE")


def headers_of(entry: Entry) -> list[str]:
    """The names of those that whoever connects it must give."""
    return entry.headers if isinstance(entry, HttpEntry) and entry.credential == "headers" else []


def read_catalog(path: Path) -> dict[str, Entry]:
    file, entries = read_toml(path, _File), dict[str, Entry]()
    kinds: dict[str, Sequence[Entry]] = {"http": file.http, "stdio": file.stdio}
    for kind, listed in kinds.items():
        for number, entry in enumerate(listed, 1):
            fault = _http_fault(entry) if isinstance(entry, HttpEntry) else _settle(entry, path)
            if entry.id in entries:
                fault = ("id", f"another server has the id `{entry.id}`")
            if fault:
                raise fault_in(path, f"{kind}.{number}.{fault[0]}", fault[1])
            entries[entry.id] = entry
    return entries


def _http_fault(entry: HttpEntry) -> tuple[str, str] | None:
    try:
        url = URL(entry.url)
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.raw_host or url.user or url.password:
        return "url", "write an http or https address, with no user name or password"
    if "headers" in entry.model_fields_set and not headers_of(entry):
        return "headers", 'name at least one, and only with `credential = "headers"`'
    return None


def _settle(entry: StdioEntry, path: Path) -> tuple[str, str] | None:
    """Resolves its folder, command and variables, or says which cannot be."""
    entry.cwd = path.absolute().parent / entry.cwd
    if not entry.cwd.is_dir():
        return "cwd", f"{entry.cwd} is not a folder"
    wanted = str(entry.cwd / entry.command) if "/" in entry.command else entry.command
    if not (found := shutil.which(wanted, path=entry.env.get("PATH"))):
        return "command", f"there is no program `{entry.command}`"
    if unset := [name for name in entry.pass_env if name not in os.environ]:
        return "pass_env", f"{unset[0]} is not set"
    entry.command = found
    entry.env = {name: os.environ[name] for name in entry.pass_env} | entry.env
    return None
