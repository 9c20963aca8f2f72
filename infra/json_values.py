"""Counts JSON values without parsing, which for tiny ones takes seconds and 20 times their size."""

_AT_ONCE = 2**18  # bytes


class ValueCount:
    """Of a text that comes in pieces. An empty list or object counts twice."""

    def __init__(self) -> None:
        self._count = 1
        self._in_string = 0
        self._escape = b""

    def add(self, piece: bytes) -> int:
        """Returns the count so far."""
        plain = (self._escape + piece).replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" * plain.endswith(b"\\")
        stretches = plain.split(b'"')
        self._count += _separators(b"".join(stretches[self._in_string :: 2]))
        self._in_string = (self._in_string + len(stretches) - 1) % 2
        return self._count


def has_more_values(data: bytes, most: int) -> bool:
    if _separators(data) < most:
        return False
    count = ValueCount()
    return any(count.add(data[at : at + _AT_ONCE]) > most for at in range(0, len(data), _AT_ONCE))


def _separators(data: bytes) -> int:
    """One comes before each value but the outermost."""
    return data.count(b",") + data.count(b"[") + data.count(b"{")
