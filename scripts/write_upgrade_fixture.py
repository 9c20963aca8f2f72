"""Records what a release writes and answers, for tests/test_upgrades.py.

    .venv/bin/python scripts/write_upgrade_fixture.py [COMMIT]

The commit's own code runs, in a copy. The fixture is named after its newest migration.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).absolute().parent.parent


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout


def main(name="HEAD"):
    commit = git("rev-parse", "--short", name).decode().strip()
    with tempfile.TemporaryDirectory() as copy:
        subprocess.run(["tar", "-x", "-C", copy], input=git("archive", commit), check=True)
        command = [sys.executable, ROOT / "tests/upgrades/recording.py", commit]
        environment = {"PATH": os.environ["PATH"], "PYTHONPATH": copy}
        sys.exit(subprocess.run(command, cwd=copy, env=environment).returncode)


main(*sys.argv[1:])
