"""Every sheet of a workbook as CSV, with its cells where they stand."""

import re
from collections.abc import Iterator
from heapq import merge
from itertools import groupby
from operator import itemgetter
from typing import Any, BinaryIO
from zipfile import ZipFile

import python_calamine as calamine

from infra.extraction import answers
from infra.extraction.cells import shown
from infra.extraction.formats import DAMAGED, ENCRYPTED, ODS, XLS, XLSX, Format, Reading, Unreadable
from infra.extraction.gathering import gathered
from infra.extraction.sheet_details import Detail, Details

MAX_CELLS = 10_000_000
_TOO_WIDE = (
    f"has a sheet that spans more than {MAX_CELLS:,} cells, like a decompression bomb; "
    "delete any stray cell far from the rest, or attach a smaller part"
)
_NEEDS_QUOTES = re.compile('[,"\n\r]')


def read(file: BinaryIO, format: Format) -> Reading:
    # Calamine lays a sheet out in full, and aborts the process if that does not fit in memory.
    answers.refuse(_TOO_WIDE)
    try:
        book = calamine.load_workbook(file)
    except calamine.PasswordError:
        raise Unreadable(ENCRYPTED) from None
    except calamine.CalamineError:
        # It tries one format after another, and forgets why each failed.
        causes = {
            XLS: "is encrypted or damaged; save it as XLSX, without a password",
            ODS: f"is damaged or {_TOO_WIDE}",
        }
        raise Unreadable(causes.get(format, DAMAGED)) from None
    details = Details(ZipFile(file)) if format == XLSX else None
    notes = []
    if details and (left_out := details.left_out()):
        notes.append(f"Left out: {', '.join(left_out)}.")
    if not details:
        notes.append("Numbers are without their formats, so 15% reads 0.15.")
    unfinished = [sheet.name for sheet in book.sheets_metadata]

    def lines() -> Iterator[str]:
        for sheet in book.sheets_metadata:
            if sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                hidden = "" if sheet.visible == calamine.SheetVisibleEnum.Visible else ", hidden"
                yield f"[Sheet: {sheet.name}{hidden}]"
                yield from _lines(_sheet(book, sheet.name), details, notes)
            unfinished.remove(sheet.name)

    def cut() -> str:
        return f"Sheets that are incomplete or missing: {', '.join(unfinished[:50])}."

    return gathered(format, lines(), notes, cut)


def _sheet(book: calamine.CalamineWorkbook, name: str) -> calamine.CalamineSheet:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    except calamine.CalamineError as error:
        raise Unreadable(_TOO_WIDE if "Cell limit" in str(error) else DAMAGED) from None
    if sheet.height * sheet.width > MAX_CELLS:
        raise Unreadable(_TOO_WIDE)
    return sheet


def _values(sheet: calamine.CalamineSheet) -> Iterator[tuple[int, Any]]:
    if sheet.start is None:
        return
    # Its rows start at the top of the sheet, but at the first column that is used.
    margin = [""] * sheet.start[1]
    rows: Iterator[Any] = sheet.iter_rows(preserve_errors=True)
    for index, row in enumerate(rows):
        if row.count("") < len(row):
            yield index, margin + row


def _lines(
    sheet: calamine.CalamineSheet, details: Details | None, notes: list[str]
) -> Iterator[str]:
    uncalculated = (
        "Formulas that were saved without a result are shown as formulas; "
        "opening and saving the workbook calculates them."
    )
    rows = merge(_values(sheet), details.rows(sheet.name) if details else (), key=itemgetter(0))
    expected = 0
    for index, found in groupby(rows, itemgetter(0)):
        values: list[Any] = []
        extras: dict[int, Detail] = {}
        for _, item in found:
            if isinstance(item, list):
                values = item
            else:
                extras = item
        for column, detail in extras.items():
            if detail.formula:
                values += [""] * (column + 1 - len(values))
                values[column] = detail.formula
                if uncalculated not in notes:
                    notes.append(uncalculated)
        cells = (_cell(value, extras.get(column)) for column, value in enumerate(values))
        if line := ",".join(cells).rstrip(","):
            gap = index - expected
            yield from [f"[Rows {expected + 1} to {index} are empty]"] if gap > 5 else [""] * gap
            yield line
            expected = index + 1
    if not expected:
        yield "[Empty]"


def _cell(value: object, detail: Detail | None) -> str:
    if isinstance(value, calamine.CellError):
        return value.value
    text = shown(value, detail.number_format if detail else "")
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text
