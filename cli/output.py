"""A server's own output, which may go to a file on a disk that fills up."""

import io
import sys
from typing import Any, TextIO

from infra.disk import lacked_room


class _Lossy(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if not lacked_room(error):
                raise
            return len(data)


def drop_output_without_room() -> None:
    """Or a line of the log would fail whatever wrote it, such as a turn that outwaits an outage."""
    sys.stdout, sys.stderr = _lossy(sys.stdout), _lossy(sys.stderr)


def _lossy(stream: TextIO) -> TextIO:
    buffered = io.BufferedWriter(_Lossy(stream.fileno(), "w", closefd=False))
    return io.TextIOWrapper(buffered, stream.encoding, stream.errors, line_buffering=True)
