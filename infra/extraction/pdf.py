"""The text of a PDF, page by page, with what was filled in or noted on it."""

import ctypes
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any, BinaryIO

import pypdfium2 as pdfium  # type: ignore[import-untyped]
from pypdfium2 import raw

from infra.extraction.formats import DAMAGED, ENCRYPTED, Format, Reading, Unreadable
from infra.extraction.gathering import gathered

_SCANNED = "No text could be read from the scans or pictures on {}."
_GARBLED = "The text on {} is left out, because its fonts do not say which letters they draw."
_DOUBTFUL = "Letters on {} may be wrong, because its fonts do not say which they draw."
_BROKEN = "Damage to the file has made {} unreadable."
_NO_TEXT = "This PDF has no text. If it is a scan, run OCR on it or attach its pages as pictures."
_NO_LETTER = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd]")


def read(file: BinaryIO, format: Format) -> Reading:
    try:
        document = pdfium.PdfDocument(file)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable(ENCRYPTED) from None
        raise
    notes = []
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        notes.append("Its XFA form is left out; print it to a new PDF to include that.")
    else:
        document.init_forms()
    if document.count_attachments():
        notes.append("The files embedded in it are left out.")
    troubles: defaultdict[str, list[int]] = defaultdict(list)
    worded, number = False, 0

    def pages() -> Iterator[str]:
        nonlocal worded, number
        for number in range(1, len(document) + 1):
            try:
                text, trouble = _page(document, number - 1)
            except pdfium.PdfiumError:
                text, trouble = "", _BROKEN
            if trouble:
                troubles[trouble].append(number)
            worded = worded or bool(text)
            yield f"[Page {number}]\n{text}".rstrip()

    reading = gathered(
        format, pages(), notes, lambda: f"It ends on page {number} of {len(document)}."
    )
    if len(troubles.get(_BROKEN, ())) == len(document):
        raise Unreadable(DAMAGED)
    found = [] if worded else [_NO_TEXT]
    if not worded:
        troubles.pop(_SCANNED, None)
    found += [trouble.format(_listed(numbers)) for trouble, numbers in troubles.items()]
    note = " ".join(filter(None, [*found, reading.note]))
    return replace(reading, text=reading.text if worded else "", note=note or None)


def _page(document: pdfium.PdfDocument, index: int) -> tuple[str, str | None]:
    page = document[index]
    letters = page.get_textpage()
    # PDFium marks a hyphen at the end of a line so, and drops the line break.
    text = re.sub("[\x02\ufffe]", "-\n", letters.get_text_range(errors="replace"))
    text = re.sub("[\ufb00-\ufb06]", lambda tied: unicodedata.normalize("NFKC", tied[0]), text)
    text = text.replace("\r\n", "\n").replace("\r", " ").strip()
    count = letters.count_chars()
    sample = range(0, count, count // 20 + 1)
    unmapped = sum(raw.FPDFText_HasUnicodeMapError(letters, at) == 1 for at in sample)
    trouble = None
    if len(_NO_LETTER.findall(text)) > max(len(text) / 5, 3):
        text, trouble = "", _GARBLED
    elif unmapped > len(sample) / 2:
        trouble = _DOUBTFUL
    elif len(text) < 200 and _is_scan(page, text):
        trouble = _SCANNED
    text = "\n".join(filter(None, [_NO_LETTER.sub("\ufffd", text), *_annotations(document, page)]))
    page.close()
    return text, trouble


def _is_scan(page: pdfium.PdfPage, text: str) -> bool:
    """A scanner often stamps a line of real text on its picture."""
    if not text:
        return bool(raw.FPDFPage_CountObjects(page))
    bounds = (image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    covered = sum((right - left) * (top - bottom) for left, bottom, right, top in bounds)
    return bool(covered > page.get_width() * page.get_height() / 2)


def _annotations(document: pdfium.PdfDocument, page: pdfium.PdfPage) -> Iterator[str]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        kind = raw.FPDFAnnot_GetSubtype(annotation)
        if kind == raw.FPDF_ANNOT_WIDGET and (form := document.formenv):
            if value := _string(raw.FPDFAnnot_GetFormFieldValue, form, annotation):
                name = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, annotation)
                name = name or _string(raw.FPDFAnnot_GetFormFieldName, form, annotation)
                yield f"[Field {name}: {value}]"
        elif kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP) and (
            comment := _string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
        ):
            yield f"[Comment: {comment}]"
        raw.FPDFPage_CloseAnnot(annotation)


def _string(getter: Any, *arguments: object) -> str:
    size = getter(*arguments, None, 0)
    buffer = ctypes.create_string_buffer(size)
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return re.sub("\r\n?", "\n", buffer.raw[:-2].decode("utf-16-le", "replace"))


def _listed(numbers: list[int]) -> str:
    runs = [[n for _, n in run] for _, run in groupby(enumerate(numbers), lambda p: p[1] - p[0])]
    spans = [f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs]
    listed = ", ".join(spans[:30]) + (" and others" if spans[30:] else "")
    return f"pages {listed}" if numbers[1:] else f"page {listed}"
