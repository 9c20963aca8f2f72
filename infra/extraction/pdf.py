"""The text of a PDF, page by page."""

from typing import BinaryIO

import pypdfium2 as pdfium
from pypdfium2 import raw

from infra.extraction.formats import ENCRYPTED, Format, Reading, Unreadable
from infra.extraction.gathering import gathered


def read(file: BinaryIO, format: Format) -> Reading:
    try:
        document = pdfium.PdfDocument(file.read())
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise Unreadable(ENCRYPTED) from None
        raise
    pages = (
        f"[Page {n}]\n{page.get_textpage().get_text_range()}" for n, page in enumerate(document, 1)
    )
    return gathered(format, pages, [])
