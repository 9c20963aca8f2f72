"""Makes the data folder."""

from contextlib import suppress
from pathlib import Path


def make_data_folder(path: Path) -> None:
    """It holds conversations and the secret key, and often lies in someone's repository."""
    with suppress(FileExistsError):
        path.mkdir(mode=0o700, parents=True)
        (path / ".gitignore").write_text("*\n")
