"""Which pages a session has, which is fewer than its person can read."""

import re
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Select, bindparam, case, func, select, true

from infra.database import Queries, Record, Statement
from infra.tasks import sized
from models.agents import AccessLevel, RunFor, Visibility, definitions, shares
from models.base import ID
from models.memory import memory_pages
from models.messages import MessageRole, messages
from models.people import members, workspaces
from models.runs import runs
from models.sessions import SessionKind, sessions
from services.access import WORKSPACE, editable_by_member
from services.memory.access import SeenPage, pages_of
from services.permissions import Permission
from services.tools.grants import Scene

MAX_RECORD_PAGES = 5
MAX_MENTIONS = 50  # that are looked up, since most records have no page
_MENTION = re.compile(r"\brec_[0-9a-f]{26}\b")

_MEMBER, _AGENT = bindparam("member", type_=ID), bindparam("agent", type_=ID)
_ROOT = bindparam("root", type_=ID)  # the session, or a sub-agent's parent
_page = memory_pages.c
_IS_OPEN = definitions.c.visibility == Visibility.WORKSPACE


def _any(lookup: Select[Any]) -> ColumnElement[bool]:
    around = (members, definitions, memory_pages)
    return lookup.limit(1).correlate(*around).scalar_subquery().is_not(None)


# Every member reads the output of a run whose definition is the workspace's.
_IS_ALONE = _any(
    select(true()).where(
        sessions.c.id == _ROOT,
        sessions.c.invited_count == 0,
        ~sessions.c.has_others_words,
        (sessions.c.kind == SessionKind.CHAT) | ~_IS_OPEN,
    )
)
_HAS_ITS_PAGE = (_IS_OPEN | editable_by_member()) & (definitions.c.run_for == RunFor.AUTHOR)
# An edit takes over the triggers, but a run from before it still acts for the earlier author.
_IS_NEWER_THAN_RUN = _page.editor_id.is_distinct_from(_MEMBER) & _any(
    select(true()).where(
        sessions.c.id == _ROOT, runs.c.id == sessions.c.run_id, runs.c.created_at < _page.edited_at
    )
)
PAGES = (
    select(func.json_object_agg(_page.subject_id, _page.text))
    .where(
        _page.subject_id.in_([WORKSPACE, _MEMBER, _AGENT]),
        _page.text != "",
        case(
            (_page.subject_id == _MEMBER, _IS_ALONE),
            (_page.subject_id == _AGENT, _HAS_ITS_PAGE & ~_IS_NEWER_THAN_RUN),
            else_=true(),
        ),
    )
    .correlate(members, definitions)
    .scalar_subquery()
    .label("pages")
)
"""For a statement that has the member's row and the definition's."""


@dataclass(frozen=True, slots=True)
class Reach:
    pages: dict[str, str] | None  # as PAGES has them
    is_alone: bool  # nobody but its person can read what the session says
    has_its_page: bool | None  # its definition's
    is_open: bool | None  # its definition is the workspace's
    is_private_run: bool  # whatever its definition is
    has_other_editors: bool
    is_written_in: bool  # by a person, and not only by what starts runs


_its_editors = select(true()).where(
    shares.c.definition_id == _AGENT, shares.c.level == AccessLevel.EDIT
)
_written = select(true()).where(
    messages.c.session_id == _ROOT, messages.c.credential_id.is_not(None)
)
_private_run = select(true()).where(
    sessions.c.id == _ROOT, runs.c.id == sessions.c.run_id, runs.c.for_audience
)
_REACH = Statement(
    select(
        PAGES,
        _IS_ALONE.label("is_alone"),
        _HAS_ITS_PAGE.label("has_its_page"),
        _IS_OPEN.label("is_open"),
        _any(_private_run).label("is_private_run"),
        (_any(_its_editors) | definitions.c.owner_id.is_distinct_from(_MEMBER)).label(
            "has_other_editors"
        ),
        _any(_written).label("is_written_in"),
    )
    .outerjoin_from(workspaces, members, members.c.id == _MEMBER)
    .outerjoin(definitions, definitions.c.id == _AGENT)
    .where(workspaces.c.id == WORKSPACE),
    lambda record: Reach(**record),
)


async def reach_of(db: Queries, scene: Scene) -> Reach:
    session = scene.session
    (reach,) = await db.all(
        _REACH,
        workspace=session.workspace_id,
        member=scene.caller.member_id,
        agent=session.definition_id,
        root=session.parent_id or session.id,
    )
    return reach


def subjects_of(scene: Scene) -> dict[str, str | None]:
    """By the names that a model has for their pages."""
    session = scene.session
    return {
        "workspace": session.workspace_id,
        "agent": session.definition_id,
        "user": scene.caller.member_id,
    }


def named_pages(scene: Scene, pages: Record | None) -> dict[str, str]:
    """Of PAGES. A guest could have the workspace's page read out, so their sessions lack it."""
    if not pages:
        return {}
    named = {name: pages[key] for name, key in subjects_of(scene).items() if key and key in pages}
    if not scene.caller.may(Permission.READ_DEFINITIONS):
        named.pop("workspace", None)
    return named


async def fit_for(db: Queries, scene: Scene, pages: list[SeenPage]) -> list[SeenPage]:
    """A private record's page stays out of what others can read, as a person's own does."""
    shared = [page for page in pages if not page.of_private_record]
    return pages if shared == pages or (await reach_of(db, scene)).is_alone else shared


class _Part(msgspec.Struct):
    text: str = ""


class _Said(msgspec.Struct):
    role: str
    parts: list[_Part]


def _mentions(instructions: str, transcript: str) -> list[str]:
    """Those of the instructions, and then the newest. What a model or a tool wrote has none."""
    said = msgspec.json.decode(transcript, type=list[_Said])
    texts = [p.text for each in reversed(said) if each.role == MessageRole.USER for p in each.parts]
    return [found for text in (instructions, *texts) for found in _MENTION.findall(text)]


async def mentioned_pages(db: Queries, scene: Scene, also: list[str]) -> list[SeenPage]:
    """`also` are records that come first. A session that names no record costs no query."""
    instructions = scene.grants.configs[0].instructions
    transcript, ids = scene.record["transcript"] or "[]", list(also)
    if "rec_" in instructions or "rec_" in transcript:
        ids += await sized(scene.session.next_position, _mentions, instructions, transcript)
    if not (ids := list(dict.fromkeys(ids))[:MAX_MENTIONS]):
        return []
    written = [page for page in await pages_of(db, scene.caller, ids) if page.text]
    found = {page.subject_id: page for page in await fit_for(db, scene, written)}
    chosen = [each for each in ids if each in found][:MAX_RECORD_PAGES]
    return [found[each] for each in sorted(chosen)]  # so that the prompt's prefix stays the same
