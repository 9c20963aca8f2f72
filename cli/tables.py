"""Prints lists."""

from collections.abc import Iterable, Sequence


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(*headings, box=None)
    for row in rows:
        table.add_row(*row)
    # Wider than any row: fitting the terminal would crop ids and whole columns.
    Console(markup=False, emoji=False, highlight=False, width=1000).print(table)
