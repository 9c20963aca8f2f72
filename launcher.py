"""The entry point of the installed package, where this file is `antiphon/__init__.py`."""

import sys
from importlib.util import find_spec
from pathlib import Path


def _source_folder() -> Path:
    here = Path(__file__).parent
    if (here / "cli").is_dir():
        return here
    # An editable install copies only this file; its original lies beside the source.
    original = find_spec("launcher")
    if original is None or original.origin is None:
        sys.exit("Antiphon's source folder has moved. Install it again from where it is now.")
    return Path(original.origin).parent


def main() -> None:
    # Imports are flat, so our folders go first, ahead of any installed package of the same name.
    sys.path.insert(0, str(_source_folder()))
    from cli.main import main as run

    run()
