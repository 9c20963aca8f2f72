"""Looks for a search's words in a column of `words_of`, whichever table has it."""

from typing import Any

from sqlalchemy import ARRAY, ColumnElement, Table, Text, all_, bindparam, cast, func
from sqlalchemy.dialects.postgresql import TSQUERY

from infra.words import Search
from models.search import ANY_WORD


def has_phrases(words: ColumnElement[Any]) -> ColumnElement[bool]:
    """The exact test. It takes `phrases_of`."""
    wanted, unwanted = (bindparam(name, type_=ARRAY(Text)) for name in ("with", "without"))
    return words.like(all_(wanted)) & words.not_like(all_(unwanted))


def phrases_of(search: Search) -> dict[str, list[str]]:
    """Words hold no punctuation, so neither these nor the terms need escaping."""
    both = {"with": search.wanted, "without": search.unwanted}
    return {name: [f"%{each.needle}%" for each in phrases] for name, phrases in both.items()}


def has_terms(table: Table) -> ColumnElement[bool]:
    """What the table's index of `search_terms` can find. It takes `terms_of`."""
    terms = func.search_terms(table.c.workspace_id, table.c.words)
    return terms.bool_op("@@")(cast(bindparam("terms", type_=Text), TSQUERY))


def terms_of(workspace_id: str, search: Search) -> dict[str, str]:
    every = " & ".join(f"'{word}'{':*' if is_start else ''}" for word, is_start in search.terms)
    return {"terms": f"'{workspace_id}' & ('{ANY_WORD}' | {every})"}
