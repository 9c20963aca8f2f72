"""Options that several commands take."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

DEFAULT_DATA_DIR = Path(".antiphon")
DEFAULT_HOST = "127.0.0.1"
DEFAULT_PORT = 8000
DEFAULT_URL = f"http://{DEFAULT_HOST}:{DEFAULT_PORT}"

DataDir = Annotated[
    Path,
    typer.Option(
        envvar="ANTIPHON_DATA_DIR", help="Holds the embedded database and the secret key."
    ),
]
Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(help="The port to listen on.", min=0, max=65535)]

# Read by options rather than by a class of settings.
OPTION_VARIABLES = ("ANTIPHON_DATA_DIR", "ANTIPHON_URL", "ANTIPHON_KEY")


def program() -> str:
    """How to call this program in a command to paste. After `make run` it is not on PATH."""
    return "antiphon" if shutil.which("antiphon") else shlex.quote(sys.argv[0])
