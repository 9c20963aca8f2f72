"""Words as a search compares them, in any script, and whatever the database's locale."""

import re
import unicodedata
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, islice

MAX_WORD_CHARACTERS = 100
MAX_FOLDED_CHARACTERS = 6_000_000  # room for 2 million emoji; one ligature can fold to 18
SNIPPET_CHARACTERS = 200
_LEAD_CHARACTERS = 60
_AT_ONCE = 20_000  # characters, so that a thread soon lets go of the interpreter

# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han, and Hangul, whose words carry their particles.
_UNSPACED = (
    "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u31ff\u3400-\u9fff"
    "\uac00-\ud7a3\U00020000-\U0003ffff"
)
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")
_RUN = re.compile(f"[{_UNSPACED}]+|[^ {_UNSPACED}]+")
# Accents, Hebrew points, Arabic vowels and stretching, and variation selectors.
_OPTIONAL = re.compile("[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f]")
_PLAIN = {"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
_QUOTES = '"“”„«»「」'
_TERM = re.compile(
    r"(?P<minus>(?<!\S)-(?!-))?"
    rf"(?:[{_QUOTES}](?P<quoted>[^{_QUOTES}]*)[{_QUOTES}]?|(?P<bare>[^\s{_QUOTES}]+))"
)


class _Folding(dict[int, str]):
    """A table for `str.translate`. Each character folds alone, so a match can be traced back."""

    def __missing__(self, point: int) -> str:
        character = chr(point)
        if not "\uac00" <= character <= "\ud7a3":  # a Hangul syllable stays whole
            character = unicodedata.normalize("NFKD", character).casefold()
        folded = self[point] = "".join(map(_plain, character))
        return folded


class _FoldingApart(_Folding):
    """With a space at every place where a match may start or end."""

    def __missing__(self, point: int) -> str:
        folded = self[point] = _apart(super().__missing__(point))
        return folded


def _apart(folded: str) -> str:
    return _IS_UNSPACED.sub(r" \g<0> ", folded)


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if category == "So":  # an emoji is a word
        return f" {character} "
    if category[0] in "LMN":
        return "" if _OPTIONAL.match(character) else _PLAIN.get(character, character)
    return "" if category == "Cf" and character != "\u200b" else " "


def _fold(text: str, table: _Folding) -> str:
    pieces, size = [], 0
    for start in range(0, len(text), _AT_ONCE):
        pieces.append(text[start : start + _AT_ONCE].translate(table))
        if (size := size + len(pieces[-1])) >= MAX_FOLDED_CHARACTERS:
            break
    return "".join(pieces)


def _split(folded: str) -> list[str]:
    """Where a script has no spaces, each character is a word together with the next."""
    words = []
    for found in _RUN.finditer(folded):
        if _IS_UNSPACED.match(run := found[0]):
            words += [run[start : start + 2] for start in range(len(run))]
        else:
            words.append(run[:MAX_WORD_CHARACTERS])
    return words


def words_of(texts: Sequence[str]) -> list[str]:
    """Each text's words in order, with a space before and after each. Empty if it has none."""
    table = _Folding()
    found = (_split(_fold(text, table)) for text in texts)
    return [f" {' '.join(words)} " if words else "" for words in found]


@dataclass(frozen=True, slots=True)
class Phrase:
    """Words that must follow one another."""

    folded: str
    is_open: bool  # its last word may go on

    @property
    def needle(self) -> str:
        """What the `words_of` a matching text contain."""
        return f" {' '.join(_split(self.folded))}{'' if self.is_open else ' '}"

    @property
    def terms(self) -> list[tuple[str, bool]]:
        """Words that a matching text has, each with whether it is only the start of one."""
        *before, last = _split(self.folded)
        whole = [(word, False) for word in before]
        is_implied = _IS_UNSPACED.fullmatch(self.folded[-2:-1]) and _IS_UNSPACED.match(last)
        return whole if is_implied else [*whole, (last, self.is_open)]

    @property
    def pattern(self) -> str:
        """Finds it in text that `_FoldingApart` has folded."""
        words = " +".join(map(re.escape, _apart(self.folded).split()))
        return f"(?<![^ ]){words}{'' if self.is_open else '(?![^ ])'}"


@dataclass(frozen=True, slots=True)
class Search:
    wanted: list[Phrase]
    unwanted: list[Phrase]

    @property
    def terms(self) -> list[tuple[str, bool]]:
        return list(dict.fromkeys(term for phrase in self.wanted for term in phrase.terms))


def parse_search(typed: str) -> Search:
    """Any text is a search. Only quotes, and a minus before a word, have a meaning."""
    search, table = Search([], []), _Folding()
    for term in _TERM.finditer(typed):
        if folded := _fold(term["bare"] or term["quoted"], table).strip():
            is_last = term.end() == len(typed) and _fold(typed[-1], table).strip() != ""
            is_open = (is_last and not term["minus"]) or bool(_IS_UNSPACED.match(folded[-1]))
            (search.unwanted if term["minus"] else search.wanted).append(Phrase(folded, is_open))
    return search


@dataclass(frozen=True, slots=True)
class Snippet:
    parts: list[tuple[str, bool]]  # text, and whether it is a match
    cut_before: bool
    cut_after: bool


def snippet_of(text: str, search: Search) -> Snippet:
    """The text around its first match."""
    table = _FoldingApart()
    longest_first = sorted(search.wanted, key=lambda phrase: -len(phrase.folded))
    pattern = re.compile("|".join(phrase.pattern for phrase in longest_first))
    found = islice(pattern.finditer(_fold(text, table)), SNIPPET_CHARACTERS)
    spans = [match.span() for match in found]
    if not text.isascii():
        ends = array("I", accumulate(len(table[ord(character)]) for character in text))
        spans = [
            # A match takes in the accents that follow it, which fold to nothing.
            (bisect_right(ends, start), bisect_right(ends, ends[bisect_left(ends, end)]))
            for start, end in spans
        ]
    first = max(0, spans[0][0] - _LEAD_CHARACTERS) if spans else 0
    if first:
        first = text.find(" ", first, spans[0][0]) + 1 or first
    last = min(len(text), first + SNIPPET_CHARACTERS)
    parts, done = [], first
    for start, end in spans:
        start, end = min(max(start, done), last), min(end, last)
        parts += [(text[done:start], False), (text[start:end], True)]
        done = end
    parts.append((text[done:last], False))
    return Snippet([part for part in parts if part[0]], first > 0, last < len(text))
