"""Prints lists."""

from collections.abc import Iterable, Sequence


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Nothing is cropped. Rich's own tables take half a millisecond a row."""
    from rich.cells import cell_len, set_cell_size

    lines = [[_printable(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(set_cell_size, line, widths)).rstrip())


def _printable(text: str) -> str:
    """Members choose these names, which must not steer the operator's terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
