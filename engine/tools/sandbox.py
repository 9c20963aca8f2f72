"""To be written."""

from collections.abc import Sequence
from pathlib import Path

from engine.tools.base import Toolkit
from services.context import Context


class SandboxTools(Toolkit):
    name = "sandbox"

    def __init__(self, ctx: Context, data_dir: Path, kits: Sequence[Toolkit]) -> None:
        """Each of `kits` adds its `environment` to a command's, and a later one wins."""
        super().__init__(ctx)
