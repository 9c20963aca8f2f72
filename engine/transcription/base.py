"""What the two ways to transcribe have in common."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from infra.extraction.formats import Unreadable
from models.tokens import Usage


@dataclass(frozen=True, slots=True)
class Transcript:
    text: str
    usage: Usage


class SpeechModel(Protocol):
    name: str  # in usage reports

    async def has_price(self) -> bool: ...

    async def transcribe(self, path: Path, media_type: str) -> Transcript:
        """Raises Unreadable. Cancelling stops the work."""


def not_transcribed(reason: str) -> Unreadable:
    return Unreadable(f"was not transcribed: {reason.rstrip('.')}")
