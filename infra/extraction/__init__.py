"""To be written."""

from pathlib import Path

from infra.extraction.formats import Reading


class Extractor:
    async def read(self, path: Path, name: str) -> Reading:
        """In a limited subprocess. A recording is only recognised. Raises Unreadable."""
        raise NotImplementedError

    async def close(self) -> None:
        pass
