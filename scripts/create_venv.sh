#!/bin/sh
# Creates .venv with $PYTHON, or else with the first Python on PATH that is new enough.
set -eu

if [ -n "${PYTHON:-}" ]; then
    set -- "$PYTHON"
else
    set -- python3 python3.13 python3.12 python3.11
fi

for python in "$@"; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        # If Python lacks its venv module, it names the package to install.
        exec "$python" -m venv .venv
    fi
done

found=$("$1" --version 2>&1) || found="none"
echo "Antiphon needs Python 3.11 or newer (found: $found). Install one, or name it with PYTHON=/path/to/python." >&2
exit 1
