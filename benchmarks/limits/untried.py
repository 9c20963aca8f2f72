"""The limits that docs/limits.md states and that have no trial. The page says why."""

from benchmarks.limits.cases import Stated
from services.issuers import MAX_STREAM_SECONDS

LIMITS = [
    Stated("A stream under an OIDC issuer's JWT", MAX_STREAM_SECONDS, "seconds", "TOKEN_EXPIRED"),
    Stated("A recording, for the [local Whisper](voice.md)", 30, "minutes", "not transcribed"),
]
