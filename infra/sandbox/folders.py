"""Where each session's archive and copies of its attachments lie between commands. All blocks."""

import shutil
import time
import uuid
from collections.abc import Callable, Container, Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from infra.data_folder import make_data_folder
from infra.sandbox.running import Ended, UnfitFolder


class Folders:
    def __init__(self, data_dir: Path) -> None:
        self.root = data_dir.absolute() / "sandbox"

    def open(self, session_id: str) -> Path:
        """Marks it as used now."""
        make_data_folder(self.root.parent)
        self.root.mkdir(mode=0o700, exist_ok=True)
        folder = self.root / session_id
        folder.mkdir(exist_ok=True)
        folder.touch()
        return folder

    def change(
        self,
        session_id: str,
        agent_id: str | None,
        run: Callable[[IO[bytes] | None, IO[bytes]], Ended],
        *,
        alone: bool = True,
        has_secrets: bool = False,
    ) -> Ended:
        """`run` reads the old archive and writes a new one, which replaces it only if whole.

        What one person's commands may have kept of their secrets goes once they are not `alone`.
        """
        archive = self.root / session_id / f"{agent_id or 'general'}.tar"
        mark = archive.with_suffix(".personal")
        if alone and has_secrets:
            mark.touch()
        elif not alone and mark.exists():
            archive.unlink(missing_ok=True)
            mark.unlink(missing_ok=True)
        for anothers in {*archive.parent.glob("*.tar")} - {archive}:  # it may hold their variables
            anothers.unlink(missing_ok=True)
        for stale in archive.parent.glob("*.new"):  # of a crash, or a command that is being ended
            stale.unlink(missing_ok=True)
        draft = archive.with_name(f"{uuid.uuid4().hex}.new")
        with ExitStack() as stack:
            stack.callback(draft.unlink, missing_ok=True)
            saved = stack.enter_context(archive.open("rb")) if archive.exists() else None
            try:
                ended = run(saved, stack.enter_context(draft.open("xb")))
            except UnfitFolder:
                archive.unlink(missing_ok=True)
                raise
            if ended.kept:
                try:
                    draft.replace(archive)
                except FileNotFoundError:  # another process has swept it
                    ended.kept = False
            return ended

    def sessions(self) -> list[str]:
        return [folder.name for folder in self.root.glob("ses_*")]

    def remove(self, session_ids: Iterable[str]) -> None:
        for session_id in session_ids:
            shutil.rmtree(self.root / session_id, ignore_errors=True)

    def trim(self, idle_seconds: float, most_bytes: int, in_use: Container[str]) -> None:
        """Removes the long idle, and then the least lately used until the rest fit."""
        found = []
        for session_id in self.sessions():
            with suppress(FileNotFoundError):
                folder = self.root / session_id
                size = sum(file.stat().st_size for file in folder.iterdir())
                found.append((folder.stat().st_mtime, size, session_id))
        total = sum(size for _, size, _ in found)
        for used_at, size, session_id in sorted(found):
            spare = total > most_bytes or used_at < time.time() - idle_seconds
            if spare and session_id not in in_use:
                self.remove([session_id])
                total -= size
