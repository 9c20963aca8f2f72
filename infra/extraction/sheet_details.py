"""What calamine does not tell of an XLSX: number formats, and formulas that have no result."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile

from infra.extraction.office import is_on, links, local, part

_BUILT_IN = {"9": "0%", "10": "0.00%"} | dict.fromkeys(("2", "4", "7", "8", "39", "40"), "0.00")
_LEFT_OUT = {
    "xl/media/": "pictures",
    "xl/charts/": "charts",
    "xl/comments": "comments",
    "xl/drawings/drawing": "drawings",
}


class Detail(NamedTuple):
    number_format: str = ""
    formula: str | None = None  # only if it was never calculated


@cache
def _column(letters: str) -> int:
    return (_column(letters[:-1]) + 1) * 26 + ord(letters[-1]) - ord("A") if letters else -1


class Details:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        book, targets = part(archive, "xl/workbook.xml"), links(archive, "xl/workbook.xml")
        self._sheets = {
            sheet.get("name"): targets[sheet.attrib["id"]][1]
            for sheet in book.findall("sheets/sheet")
            if sheet.get("id") in targets
        }
        # Programs that cannot calculate write a result of 0, and ask Excel to do it on opening.
        postponed = any(is_on(each.get("fullCalcOnLoad")) for each in book.findall("calcPr"))
        self._no_result = ("", "0") if postponed else ("",)
        styles = part(archive, "xl/styles.xml")
        codes = _BUILT_IN | {
            each.attrib["numFmtId"]: each.get("formatCode", "")
            for each in styles.findall("numFmts/numFmt")
        }
        self._formats = {
            str(index): codes.get(style.get("numFmtId", ""), "")
            for index, style in enumerate(styles.findall("cellXfs/xf"))
        }

    def left_out(self) -> list[str]:
        names = self._archive.namelist()
        return [
            what for start, what in _LEFT_OUT.items() if any(n.startswith(start) for n in names)
        ]

    def rows(self, sheet: str) -> Iterator[tuple[int, dict[int, Detail]]]:
        """Every stored row, with details by column. Both count from 0."""
        index = -1
        with self._archive.open(self._sheets[sheet]) as stream:
            for _, row in iterparse(stream):
                if local(row.tag) != "row":
                    continue
                index = int(row.get("r", index + 2)) - 1
                namespace = row.tag.removesuffix("row")
                details, column = {}, -1
                for cell in row:
                    place = cell.get("r")
                    column = _column(place.rstrip("0123456789")) if place else column + 1
                    formula = cell.findtext(f"{namespace}f")
                    if formula is not None:
                        result = cell.findtext(f"{namespace}v")
                        is_blank_text = result == "" and cell.get("t") == "str"
                        if (result or "") in self._no_result and not is_blank_text:
                            details[column] = Detail(formula=f"={formula or '(as its neighbour)'}")
                            continue
                    if number_format := self._formats.get(cell.get("s", "")):
                        details[column] = Detail(number_format)
                row.clear()
                yield index, details
