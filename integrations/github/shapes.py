"""What GitHub's ids, names and tokens look like. No other text goes into an address or a header."""

import re

_LOGIN = r"[A-Za-z0-9_-]{1,100}"  # 39 for a person, and an enterprise adds a suffix

NUMBER = re.compile(r"[0-9]{1,18}")
ORGANIZATION = re.compile(_LOGIN)
LOGIN = re.compile(rf"{_LOGIN}(\[bot])?")
REPOSITORY = re.compile(rf"{_LOGIN}/(?!\.\.?\Z)[A-Za-z0-9_.-]{{1,100}}")
CODE = re.compile(r"[A-Za-z0-9_-]{1,200}")
TOKEN = re.compile(r"[!-~]{1,4000}")
