"""Checks that this Python can run the comparison, before anything else is imported."""

import sys
from importlib.util import find_spec

if sys.version_info < (3, 12):
    sys.exit(
        "The peers' pins need Python 3.12 or later, and every side runs on the same Python.\n"
        "Run `make install-peers`, then use .venv/peers/bin/python."
    )
if not find_spec("psycopg"):
    sys.exit("Run `make install-peers`, then use .venv/peers/bin/python.")

from benchmarks.peers.run import main

sys.exit(main())
