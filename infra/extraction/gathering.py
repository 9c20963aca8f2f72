"""Gathers a document's text, up to the limit, and the notes about what it leaves out."""

from collections.abc import Callable, Iterable

from infra.extraction.formats import MAX_TEXT_CHARACTERS, Format, Reading
from infra.text import storable


def gathered(
    format: Format, lines: Iterable[str], notes: list[str], where_cut: Callable[[], str] = str
) -> Reading:
    """`lines` is read no further than the limit, and may add to `notes` as it goes."""
    kept, size = [], -1
    for line in lines:
        kept.append(line)
        size += len(line) + 1
        if size > MAX_TEXT_CHARACTERS:
            break
    text = "\n".join(kept)
    if size > MAX_TEXT_CHARACTERS:
        # Half a row would read as a whole one with other numbers.
        end = text.rfind("\n", MAX_TEXT_CHARACTERS - 10_000, MAX_TEXT_CHARACTERS + 1)
        text = text[: end if end > 0 else MAX_TEXT_CHARACTERS]
        notes.append(
            f"The text is cut at the limit of {MAX_TEXT_CHARACTERS:,} characters; "
            f"the rest of the file is left out. {where_cut()}".rstrip()
        )
    return Reading(format, storable(text), storable(" ".join(notes)) or None)
