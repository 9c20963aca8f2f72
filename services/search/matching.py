"""Looks for a search's words in a column of `words_of`, whichever table has it."""

from typing import Any

from sqlalchemy import (
    ARRAY,
    Column,
    ColumnElement,
    FromClause,
    Select,
    Text,
    all_,
    bindparam,
    cast,
    func,
    literal_column,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import TSQUERY

from infra.words import Search
from models.search import ANY_WORD
from services.paging import LIMIT


def has_phrases(words: ColumnElement[Any]) -> ColumnElement[bool]:
    """The exact test. It takes `phrases_of`."""
    wanted, unwanted = (bindparam(name, type_=ARRAY(Text)) for name in ("with", "without"))
    return words.like(all_(wanted)) & words.not_like(all_(unwanted))


def phrases_of(search: Search) -> dict[str, list[str]]:
    """Words hold no punctuation, so neither these nor the terms need escaping."""
    both = {"with": search.wanted, "without": search.unwanted}
    return {name: [f"%{each.needle}%" for each in phrases] for name, phrases in both.items()}


def has_terms(table: FromClause) -> ColumnElement[bool]:
    """What the table's index of `search_terms` can find. It takes `terms_of`."""
    terms = func.search_terms(table.c.workspace_id, table.c.words)
    return terms.bool_op("@@")(cast(bindparam("terms", type_=Text), TSQUERY))


def first_matches(rows: Select[Any], key: Column[Any]) -> Select[Any]:
    """A page of the `rows` that match, by falling `key`. It takes `terms_of` and `phrases_of`.

    The keys that the index finds are sorted first, so that only as many rows as fill the page have
    their words and their access checked.
    """
    same = key.table.alias()
    keys = select(same.c[key.name]).where(has_terms(same))
    found = keys.order_by(same.c[key.name].desc()).offset(literal_column("0")).subquery()
    row = rows.where(key == found.c[0], has_phrases(key.table.c.words))
    each = row.offset(literal_column("0")).lateral()
    return select(each).join_from(found, each, true()).order_by(found.c[0].desc()).limit(LIMIT)


def terms_of(workspace_id: str, search: Search) -> dict[str, str]:
    every = " & ".join(f"'{word}'{':*' if is_start else ''}" for word, is_start in search.terms)
    return {"terms": f"'{workspace_id}' & ('{ANY_WORD}' | {every})"}
