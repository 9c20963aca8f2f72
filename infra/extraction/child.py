"""The subprocess: limits itself, then reads the file that is its standard input."""

import math
import os
import resource
import signal
import sys
from contextlib import suppress
from importlib import import_module
from typing import BinaryIO

from infra.extraction import answers
from infra.extraction.formats import DAMAGED, DOCX, PDF, WORKBOOKS, FileKind, Reading, Unreadable
from infra.extraction.recognition import recognise


def _limit(seconds: float, memory_bytes: int) -> None:
    os.nice(19)
    # The kernel ends us on time, even inside a C library or after the server has died.
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    cpu = math.ceil(seconds / 2)
    for kind, limits in (
        (resource.RLIMIT_CORE, (0, 0)),
        (resource.RLIMIT_CPU, (cpu, cpu + 1)),
        (resource.RLIMIT_AS, (memory_bytes, memory_bytes)),
    ):
        with suppress(ValueError):  # a tighter limit is in force, or macOS has no such limit
            resource.setrlimit(kind, limits)


def read(file: BinaryIO, extension: str) -> Reading:
    if extension == "page":
        from infra.extraction import pages

        return pages.read(file)
    format = recognise(file, extension)
    if format.kind == FileKind.RECORDING:
        return Reading(format)
    modules = {PDF: "pdf", DOCX: "word"} | dict.fromkeys(WORKBOOKS, "workbooks")
    module = "pictures" if format.kind == FileKind.PICTURE else modules.get(format, "plain")
    file.seek(0)
    # Each file pays for loading its own library only.
    reading: Reading = import_module(f"infra.extraction.{module}").read(file, format)
    return reading


def main(extension: str, seconds: str, memory_bytes: str) -> None:
    _limit(float(seconds), int(memory_bytes))
    try:
        answers.give(read(sys.stdin.buffer, extension))
    except Unreadable as error:
        answers.refuse(str(error))
    except MemoryError:
        answers.refuse("takes too much memory to read; attach a smaller part")
    except BaseException:  # a panic in Rust is no Exception
        answers.refuse(DAMAGED)
    os._exit(0)  # freeing a large document takes as long as reading it


if __name__ == "__main__":
    main(*sys.argv[1:])
