"""A DOCX as Markdown, in reading order."""

from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from infra.extraction.formats import DAMAGED, Format, Reading, Unreadable
from infra.extraction.gathering import gathered
from infra.extraction.office import is_on, links, part, setting
from infra.extraction.word_styles import Marks

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOTES = {"footnote": "", "endnote": "end-", "comment": "comment-"}
_REFERENCES = {f"{kind}Reference": prefix for kind, prefix in _NOTES.items()}
_LEFT_OUT = {
    "blip": "pictures",
    "imagedata": "pictures",
    "chart": "charts",
    "relIds": "diagrams",
    "OLEObject": "embedded files",
    "altChunk": "embedded files",
    "sym": "characters of symbol fonts",
    "del": "text deleted in tracked changes",
    "moveFrom": "text deleted in tracked changes",
}
# Run together, an equation's 1 over 2 would read as 12.
_AROUND = {
    "num": ("(", ")/"),
    "den": ("(", ")"),
    "sup": ("^(", ")"),
    "sub": ("_(", ")"),
    "deg": ("[", "]"),
    "rad": ("√(", ")"),
    "d": ("(", ")"),
    "rt": ("(", ")"),
}


def read(file: BinaryIO, format: Format) -> Reading:
    notes: list[str] = []
    with ZipFile(file) as archive:
        return gathered(format, _Document(archive).lines(notes), notes)


class _Document:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self._main = dict(links(archive, "").values())["officeDocument"]
        self._links = links(archive, self._main)
        self._related = list(self._links.values())
        by_kind = dict(self._related)
        self._marks = Marks(*(part(archive, by_kind.get(k, "")) for k in ("styles", "numbering")))
        self._left_out: set[str] = set()

    def lines(self, notes: list[str]) -> Iterator[str]:
        body = part(self._archive, self._main).find("body")
        if body is None:
            raise Unreadable(DAMAGED)
        empty = True
        for line in self._everything(body):
            empty = False
            yield line
        if empty:
            notes.append("It has no text.")
        if self._left_out:
            notes.append(f"Left out: {', '.join(sorted(self._left_out))}.")

    def _everything(self, body: Element) -> Iterator[str]:
        body_links = self._links
        yield from self._margins("header")
        self._links = body_links
        yield from self._blocks(body)
        for kind, prefix in _NOTES.items():
            for root in self._parts(f"{kind}s"):
                for note in root:
                    if text := " ".join(self._blocks(note)).strip():
                        author = f"{note.get('author')}: " if note.get("author") else ""
                        yield f"[^{prefix}{note.get('id')}]: {author}{text}"
        yield from self._margins("footer")

    def _parts(self, wanted: str) -> Iterator[Element]:
        for kind, name in self._related:
            if kind == wanted:
                self._links = links(self._archive, name)
                yield part(self._archive, name)

    def _margins(self, kind: str) -> Iterator[str]:
        texts = dict.fromkeys(" ".join(self._blocks(root)) for root in self._parts(kind))
        return (f"[Page {kind}: {text}]" for text in texts if text)

    def _blocks(self, parent: Element) -> Iterator[str]:
        for element in parent:
            if element.tag == "p":
                mark = self._marks.before(element)
                boxes: list[str] = []
                if (text := self._inline(element, boxes)).strip():
                    yield mark + text
                yield from boxes
            elif element.tag == "tbl":
                yield from self._table(element)
            elif element.tag == "AlternateContent":
                yield from self._blocks(_one_of(element))
            elif element.tag in _LEFT_OUT:
                self._left_out.add(_LEFT_OUT[element.tag])
            else:
                yield from self._blocks(element)

    def _table(self, table: Element) -> Iterator[str]:
        ruled = False
        for row in _within(table, "tr"):
            if row.find("trPr/del") is not None:
                self._left_out.add(_LEFT_OUT["del"])
                continue
            cells = [""] * int(setting(row, "trPr/gridBefore") or 0)
            for cell in _within(row, "tc"):
                text = "\n".join(self._blocks(cell))
                cells.append(text.replace("|", "\\|").replace("\n", "<br>"))
                cells += [""] * (int(setting(cell, "tcPr/gridSpan") or 1) - 1)
            yield f"| {' | '.join(cells)} |"
            if not ruled:
                ruled = True
                yield "|" + " --- |" * len(cells)
        yield ""

    def _inline(self, parent: Element, boxes: list[str]) -> str:
        return "".join([self._piece(element, boxes) for element in parent])

    def _piece(self, element: Element, boxes: list[str]) -> str:
        tag = element.tag
        if tag == "t":
            return element.text or ""
        if tag in ("pPr", "rPr"):
            return ""
        if tag == "r":
            return self._run(element, boxes)
        if tag in _CHARACTERS:
            return _CHARACTERS[tag]
        if tag in _REFERENCES:
            return f"[^{_REFERENCES[tag]}{element.get('id')}]"
        if tag in _LEFT_OUT:
            self._left_out.add(_LEFT_OUT[tag])
            return "\ufffd" if tag == "sym" else ""
        if tag == "checkBox":
            ticked = setting(element, "checked") or setting(element, "default")
            return "☒" if is_on(ticked) else "☐"
        if tag == "ddList":
            choices = [entry.get("val", "") for entry in element.findall("listEntry")]
            return "".join(choices[int(setting(element, "result") or 0) :][:1])
        if tag == "nary":
            return (setting(element, "naryPr/chr") or "∫") + self._inline(element, boxes)
        if tag == "txbxContent":
            if text := "\n".join(self._blocks(element)):
                boxes.append(f"[Text box: {text}]")
            return ""
        text = self._inline(_one_of(element) if tag == "AlternateContent" else element, boxes)
        if tag == "hyperlink" and (link := self._links.get(element.get("id", ""))):
            return text if link[1] == text else f"[{text}]({link[1]})"
        return text.join(_AROUND[tag]) if text and tag in _AROUND else text

    def _run(self, run: Element, boxes: list[str]) -> str:
        text = self._inline(run, boxes)
        look = run.find("rPr")
        if look is None or not text.strip():
            return text
        if is_on(setting(look, "vanish")):
            self._left_out.add("hidden text")
            return ""
        if is_on(setting(look, "strike")) or is_on(setting(look, "dstrike")):
            return f"~~{text}~~"
        if text.strip("-\u2212").isdigit() and setting(look, "vertAlign") == "superscript":
            return f"^{text}"
        return text


def _one_of(alternatives: Element) -> Element:
    """Word writes a text box twice, for newer and for older programs."""
    return next((each for each in alternatives if each.find(".//t") is not None), alternatives[0])


def _within(parent: Element, tag: str) -> Iterator[Element]:
    """Through the content controls that can wrap a row or a cell."""
    for element in parent:
        if element.tag == tag:
            yield element
        else:
            yield from _within(element, tag)
