"""Lists, filters and searches records, newest first.

Both indexes are cut into blocks of consecutive records. A page looks into one block after another
until it is full, so a common value costs one block's rows, and a rare one a probe of each block.
"""

import re
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
from sqlalchemy import (
    ARRAY,
    BigInteger,
    Double,
    Integer,
    Select,
    TableValuedAlias,
    Text,
    bindparam,
    cast,
    func,
    literal_column,
    select,
    true,
    union,
    union_all,
)
from sqlalchemy.dialects.postgresql import JSONPATH, TSQUERY

from infra.database import BITMAP_SCANS, INDEX_SCANS, Statement, as_row
from infra.words import Search, parse_search
from models.agents import Visibility
from models.base import ID
from models.records import BLOCK_BITS, Record, measures, records
from models.triggers import Filter
from services.access import WORKSPACE, Caller
from services.context import Context
from services.errors import check_length, invalid
from services.paging import LIMIT, Page, forward_page, read_cursor, rows_to_fetch
from services.permissions import Permission
from services.records.access import visible_records
from services.records.object_types import type_named, workspace_types
from services.records.rules import Lead, read_filter, term
from services.records.terms import IN_THE_OPEN, owner_term, type_term
from services.records.values import Typist
from services.records.writing import BY_EXTERNAL_ID
from services.search.matching import has_phrases, phrases_of

MAX_SEARCH_CHARACTERS = 200
MANY = 5000  # a lead's records are counted no further

_AFTER_ALL = 2**40
_Cursor: Any = tuple[Annotated[int, msgspec.Meta(ge=1, le=_AFTER_ALL)]]
_ZERO, _BITS = literal_column("0", Integer), literal_column(str(BLOCK_BITS), Integer)
_BEFORE = bindparam("before", type_=BigInteger)
_TYPE, _OWNER = bindparam("type", type_=ID), bindparam("owner", type_=ID)
_TEST = bindparam("test", type_=Text)


def _end(order: Any) -> Any:
    ours = records.c.workspace_id == WORKSPACE
    block = cast(records.c.number.op(">>")(_BITS), Integer)
    last = select(block).where(ours, records.c.number < _BEFORE).order_by(order).limit(1)
    return last.correlate(None).scalar_subquery()


_blocks = (
    func.generate_series(
        _end(records.c.number.desc()), _end(records.c.number), literal_column("-1")
    )
    .table_valued("block")
    .render_derived()
)
_prefix = func.concat(func.right(WORKSPACE, 4), _blocks.c.block, "/")
_indexed = records.c.terms.concat(func.record_parts(records.c["values"]))
_has_terms = func.record_terms(*records.c["workspace_id", "number"], _indexed).bool_op("@@")(
    cast(func.replace(bindparam("terms", type_=Text), "#", _prefix), TSQUERY)
)


def _given_ranges(name: str) -> tuple[TableValuedAlias, Select[Any]]:
    """The ranges in three parameters, and the numbers that one of them has in the block."""
    kinds: dict[str, Any] = {"key": Text, "low": Double, "high": Double}
    lists = (bindparam(f"{name}_{part}", type_=ARRAY(kind)) for part, kind in kinds.items())
    given = func.unnest(*lists).table_valued(*kinds).render_derived()
    return given, (
        select(measures.c.number)
        .where(measures.c.type_id == _TYPE, measures.c.attribute == given.c.key)
        .where(measures.c.block == _blocks.c.block)
        .where(measures.c.amount > given.c.low, measures.c.amount < given.c.high)
        .offset(_ZERO)  # which keeps the planner from merging it into a join
        .correlate(given, _blocks)
    )


_gates, _in_gate = _given_ranges("gates")
_shut = select(_gates.c.key).where(~_in_gate.exists()).offset(_ZERO).correlate(_blocks).exists()
_ranges, _in_range = _given_ranges("ranges")
_measured = _in_range.lateral()
_in_ranges = select(_measured.c.number).select_from(_ranges.join(_measured, true()))
_matching = visible_records().where(
    records.c.number + _ZERO < _BEFORE,  # no index is to be read by this alone
    _TYPE.is_(None) | (records.c.type_id == _TYPE),
    _OWNER.is_(None) | (records.c.owner_id == _OWNER),
    _TEST.is_(None)
    | records.c["values"].bool_op("@@")(select(cast(_TEST, JSONPATH)).scalar_subquery()),
    has_phrases(records.c.terms),
)


def _of_each_block(rows: Any, most: Any) -> Select[Any]:
    """Blocks come in order. An ORDER BY here would have all of them read."""
    found = rows.lateral()
    return select(found).select_from(_blocks.join(found, true())).limit(most)


def _page() -> Select[Any]:
    by_terms = _matching.where(~_shut, _has_terms).order_by(records.c.number.desc()).limit(LIMIT)
    numbers = _in_ranges.distinct().order_by(_measured.c.number.desc()).correlate(_blocks).lateral()
    its = (records.c.workspace_id == WORKSPACE) & (records.c.number == numbers.c.number)
    one = _matching.where(its).offset(_ZERO).correlate(numbers).lateral()
    by_ranges = select(one).select_from(numbers.join(one, true())).limit(LIMIT)
    both = union(by_terms.correlate(_blocks), by_ranges)
    return _of_each_block(both.order_by(both.selected_columns.number.desc()), LIMIT)


_reached = union_all(
    select(records.c.number).where(_has_terms).correlate(_blocks), _in_ranges.correlate(_blocks)
)
_some = _of_each_block(_reached.offset(_ZERO), bindparam("most", type_=Integer)).subquery()
_REACH = Statement(select(func.count().label("n")).select_from(_some), lambda row: int(row["n"]))
_COULD_BE_AN_ID = re.compile(r"\w{1,64}")  # any other text might not fit in a tsquery
_PAGE = Statement(_page(), as_row(Record))


@dataclass(frozen=True, slots=True)
class Wanted:
    type: str | None = None  # its key or id
    filter: Filter | None = None
    search: str | None = None
    owner_id: str | None = None


async def list_records(
    ctx: Context,
    caller: Caller,
    wanted: Wanted,
    first: int,
    after: str | None,
    typist: Typist | None = None,
) -> Page[Record]:
    limit = rows_to_fetch("first", first)
    (before,) = (_AFTER_ALL,) if after is None else read_cursor("after", after, _Cursor)
    check_length("search", wanted.search or None, MAX_SEARCH_CHARACTERS)
    search, kind, test, leads = parse_search(wanted.search or ""), None, None, [Lead("")]
    if wanted.type is not None:
        kind = type_named(await workspace_types(ctx.db, caller.workspace_id), wanted.type)
    if wanted.filter is not None:
        if kind is None:
            raise invalid("type", "must be given with a filter")
        test, leads = read_filter(kind, wanted.filter, typist or Typist(caller.member_id))
    has_no_words = (wanted.search or "").strip() and not (search.wanted or search.unwanted)
    if has_no_words or not _COULD_BE_AN_ID.fullmatch(wanted.owner_id or "mem"):
        return forward_page([], first, after, _place)
    shared = _shared_terms(caller, kind.id if kind else None, wanted.owner_id, search)
    given = caller.scope | {
        "type": kind and kind.id,
        "owner": wanted.owner_id,
        "test": test,
        **phrases_of(search),
        "before": before,
        "page_limit": limit,
    }
    ways = [given | _parameters(lead, shared) for lead in leads]
    async with ctx.db.transaction(BITMAP_SCANS) as tx:
        best, most = ways[0], MANY
        for way in ways[::-1] if len(ways) > 1 else ():
            if (reach := sum(await tx.all(_REACH, most=most, **way))) < most:
                best, most = way, reach
        return forward_page(await tx.all(_PAGE, **best), first, after, _place)


async def record_by_external_id(
    ctx: Context, caller: Caller, type_name: str, external_id: str
) -> Record | None:
    """The caller's private one comes before the workspace's."""
    kind = type_named(await workspace_types(ctx.db, caller.workspace_id), type_name)
    async with ctx.db.transaction(INDEX_SCANS) as tx:
        found = await tx.all(BY_EXTERNAL_ID, ids=[kind.id], names=[external_id], **caller.scope)
    return min(found, key=lambda each: each.visibility != Visibility.PRIVATE, default=None)


def _place(record: Record) -> tuple[int]:
    return (record.number,)


def _shared_terms(caller: Caller, type_id: str | None, owner_id: str | None, search: Search) -> str:
    seen = [owner_term(caller.member_id or "")]
    seen += [IN_THE_OPEN] if caller.may(Permission.READ_RECORDS) else []
    terms = [f"({' | '.join(map(term, seen))})"]
    terms += [term(type_term(type_id))] if type_id else []
    terms += [term(owner_term(owner_id))] if owner_id else []
    terms += [term(word) + ":*" * is_start for word, is_start in search.terms]
    lone = [phrase.terms[0] for phrase in search.unwanted if len(phrase.needle.split()) == 1]
    return " & ".join([*terms, *(f"!{term(word)}" for word, _ in lone)])


def _parameters(lead: Lead, shared: str) -> dict[str, Any]:
    terms = f"{shared} & ({lead.terms})" if lead.terms else shared
    return {"terms": None if lead.terms is None else terms} | {
        f"{name}_{part}": [each[index] for each in ranges]
        for name, ranges in (("ranges", lead.ranges), ("gates", lead.gates))
        for index, part in enumerate(("key", "low", "high"))
    }
