"""Reading attached files: what each is, and its text or picture."""

from infra.extraction.extractor import Extractor

__all__ = ["Extractor"]
