"""Whisper on this machine: a process for each recording, and one at a time."""

import asyncio
import json
import math
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import structlog

from engine.transcription.base import Transcript, not_transcribed
from infra.model_settings import UnusableModel
from models.tokens import Usage

log = structlog.get_logger()

_FOLDER_PREFIXES = ("/", ".", "~")
LOCAL_PREFIXES = ("local:", *_FOLDER_PREFIXES)
PROGRAM = Path(__file__).with_name("whisper_program.py")
# Without its tokenizer, the library would fetch one from Hugging Face.
_MODEL_FILES = ("model.bin", "tokenizer.json")
# The process decodes strangers' files, so it gets none of the server's secrets.
_PASSED_ON = ("PATH", "HOME", "PYTHON", "LD_", "XDG_", "TMPDIR", "HF_", "SSL_CERT_", "OMP_")
_LOGGED_BYTES = 500


class LocalWhisper:
    def __init__(self, setting: str, seconds: float) -> None:
        self._model = name = setting.removeprefix("local:")
        if not name:
            raise UnusableModel("Write a model or a folder after local:, as in local:small.")
        if find_spec("faster_whisper") is None:
            raise UnusableModel(
                "A local model needs an extra. In the clone: pip install '.[whisper]'"
            )
        if name.startswith(_FOLDER_PREFIXES) or Path(name).is_dir():  # as the library sees it
            folder = Path(name).expanduser().absolute()
            for file in _MODEL_FILES:
                if not (folder / file).is_file():
                    raise UnusableModel(f"{folder} has no {file}. Name a faster-whisper model.")
            self._model, name = str(folder), folder.name
        self.name = f"local:{name}"
        self._seconds = seconds
        self._turn = asyncio.Lock()

    async def has_price(self) -> bool:
        return True

    async def transcribe(self, path: Path, media_type: str) -> Transcript:
        arguments = (PROGRAM, self._model, path, str(math.ceil(self._seconds) + 1))
        async with self._turn:
            process = await asyncio.create_subprocess_exec(
                sys.executable,
                "-P",
                *arguments,
                stdin=DEVNULL,
                stdout=PIPE,
                stderr=PIPE,
                env=_environment(),
            )
            try:
                output, errors = await process.communicate()
            except BaseException:
                with suppress(ProcessLookupError):
                    process.kill()
                await process.communicate()
                raise
        if process.returncode:
            cause = errors[-_LOGGED_BYTES:].decode(errors="replace").strip()
            log.error("Whisper failed", model=self.name, status=process.returncode, cause=cause)
            raise not_transcribed(f"{self.name} failed, and the server's log says why")
        answer = json.loads(output.splitlines()[-1])
        if "problem" in answer:
            raise not_transcribed(answer["problem"])
        return Transcript(answer["text"], Usage(output_tokens=answer["tokens"], cost_usd=0.0))


def _environment() -> dict[str, str]:
    passed = {
        name: value
        for name, value in os.environ.items()
        if name.startswith(_PASSED_ON) or name.upper().endswith("_PROXY")
    }
    threads = {"OMP_NUM_THREADS": str(min(4, max(1, (os.cpu_count() or 1) // 2)))}
    # Both libraries report to their makers unless told not to.
    return threads | passed | {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1"}
