"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DATA_DIR = Path(".antiphon")
DataDir = Annotated[
    Path,
    typer.Option(
        envvar="ANTIPHON_DATA_DIR", help="Holds the embedded database and the secret key."
    ),
]
