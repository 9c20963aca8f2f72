"""To be written."""

from pathlib import Path

from infra.settings import Settings


class FileStore:
    def __init__(self, settings: Settings, data_dir: Path) -> None:
        pass
