"""Shortens what a command printed, and never in the middle of a secret."""

from collections.abc import Iterable

from infra.text import decoded

HEAD_BYTES = 10_000
TAIL_BYTES = 20_000


def shortened(output: bytes, secrets: Iterable[str], *, interrupted: bool) -> str:
    """Its start and its end. A secret stays whole or goes whole, so that redaction can find it."""
    values = [secret.encode() for secret in secrets if secret]
    end = len(output)
    if interrupted:  # it may have been in the middle of printing one
        end -= max((_begun(output, value) for value in values), default=0)
        end = _clear_of(values, output, end, forward=False)
    if end <= HEAD_BYTES + TAIL_BYTES:
        return decoded(output[:end], None)
    head = _clear_of(values, output, HEAD_BYTES, forward=False)
    tail = min(_clear_of(values, output, end - TAIL_BYTES, forward=True), end)
    gap = f"\n[{tail - head:,} bytes left out]\n"
    return decoded(output[:head], None) + gap + decoded(output[tail:end], None)


def _begun(output: bytes, value: bytes) -> int:
    """The length of the longest start of `value` with which the output ends."""
    last = memoryview(output)[-len(value) :]
    return next((len(last) - at for at in range(len(last)) if value.startswith(last[at:])), 0)


def _clear_of(values: list[bytes], output: bytes, cut: int, *, forward: bool) -> int:
    """The nearest place in that direction that lies inside no value."""
    while True:
        across = [
            at + len(value) if forward else at
            for value in values
            if (at := output.find(value, max(cut - len(value) + 1, 0), cut + len(value) - 1)) >= 0
        ]
        if not across:
            return cut
        cut = max(across) if forward else min(across)
