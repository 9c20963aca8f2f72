"""What marks a DOCX paragraph as a heading or a list item. Word stores no item's number."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from infra.extraction.office import setting

_ROMAN = list(
    zip(
        (1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1),
        ["m", "cm", "d", "cd", "c", "xc", "l", "xl", "x", "ix", "v", "iv", "i"],
        strict=True,
    )
)


def _spelled(number: int, style: str) -> str:
    text = str(number)
    if style.endswith("Letter") and 0 < number < 1000:
        text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif style.endswith("Roman") and 0 < number < 4000:
        text = ""
        for worth, letters in _ROMAN:
            times, number = divmod(number, worth)
            text += letters * times
    elif style == "decimalZero":
        text = text.zfill(2)
    return text.upper() if style.startswith("upper") else text


class Marks:
    def __init__(self, styles: Element, numbering: Element) -> None:
        self._styles = {style.get("styleId"): style for style in styles.iter("style")}
        self._lists = {item.get("numId"): item for item in numbering.findall("num")}
        self._schemes = {
            item.get("abstractNumId"): item for item in numbering.findall("abstractNum")
        }
        self._counts: dict[Element, dict[int, int]] = {}
        self._begun: set[tuple[Element, int]] = set()

    def before(self, paragraph: Element) -> str:
        """As in Markdown. Call it once a paragraph, in order: it counts the list items."""
        lineage = list(self._lineage(paragraph))

        def inherited(path: str) -> str | None:
            return next(filter(None, (setting(each, path) for each in lineage)), None)

        outline = int(inherited("pPr/outlineLvl") or 9)
        if named := re.fullmatch(r"heading (\d)|title", (inherited("name") or "").lower()):
            outline = int(named[1] or 1) - 1
        level = int(inherited("pPr/numPr/ilvl") or 0)
        label = self._label(inherited("pPr/numPr/numId"), level)
        if outline < 9:
            return "#" * (outline + 1) + " " + label
        return "  " * level + label if label else ""

    def _lineage(self, paragraph: Element) -> Iterator[Element]:
        yield paragraph
        name = setting(paragraph, "pPr/pStyle")
        for _ in range(10):  # styles can be based on each other in a circle
            if name is None or (style := self._styles.get(name)) is None:
                return
            yield style
            name = setting(style, "basedOn")

    def _label(self, list_id: str | None, level: int) -> str:
        if list_id is None or (listed := self._lists.get(list_id)) is None:
            return ""
        scheme = self._schemes.get(setting(listed, "abstractNumId"), listed)
        if link := setting(scheme, "numStyleLink"):
            linked = (each for each in self._schemes.values() if setting(each, "styleLink") == link)
            scheme = next(linked, scheme)

        def rule(depth: int, name: str) -> str | None:
            path = f"lvl[@ilvl='{depth}']/{name}"
            return setting(listed, f"lvlOverride/{path}") or setting(scheme, path)

        # Lists of one scheme count on from each other, unless one restarts.
        counts = self._counts.setdefault(scheme, {})
        restart = setting(listed, f"lvlOverride[@ilvl='{level}']/startOverride")
        if restart and (listed, level) not in self._begun:
            counts[level] = int(restart) - 1
        self._begun.add((listed, level))
        for depth in range(level + 1):
            counts.setdefault(depth, int(rule(depth, "start") or 1) - (depth == level))
        counts[level] += 1
        for depth in [depth for depth in counts if depth > level]:
            del counts[depth]

        def number(match: re.Match[str]) -> str:
            depth = int(match[1]) - 1
            style = "" if rule(level, "isLgl") else rule(depth, "numFmt") or ""
            return _spelled(counts.get(depth, 1), style)

        if rule(level, "numFmt") in ("bullet", None):
            return "- "
        label = re.sub(r"%(\d)", number, rule(level, "lvlText") or "")
        return label and f"{label} "
