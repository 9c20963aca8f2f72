"""The tools of the `memory` group, and what a call of each may do."""

from dataclasses import dataclass
from typing import Any

from infra.database import Database, Queries
from infra.words import parse_search, words_of
from models.memory import MemoryKind, WriteMemory
from services.errors import Code, Refusal
from services.memory.access import SeenPage, kind_of, pages_of, search_pages
from services.memory.editing import editable_page
from services.memory.lines import one_line
from services.memory.recalling import (
    MAX_RECORD_PAGES,
    Reach,
    fit_for,
    named_pages,
    reach_of,
    subjects_of,
)
from services.permissions import Permission
from services.tools.descriptors import Grantable, Group, Tool, object_schema, text_schema
from services.tools.grants import Scene

_PAGE = text_schema(64) | {"description": "user, agent, workspace, or a record's id"}
_NO_PAGE = "This session has no such page. There can be user, agent, workspace and a record's id."

READ_MEMORY = Tool(
    "read_memory",
    "Read one memory page, or search them all for words.",
    object_schema([], page=_PAGE, search=text_schema(200)),
    group=Group.MEMORY,
    kit="memory",
)
PROPOSE_MEMORY = Tool(  # a read, since its job is stored with its result
    "propose_memory",
    "Keep one lasting fact for later conversations. Others read every page but `user`.",
    object_schema(["page", "text"], page=_PAGE, text=text_schema(500) | {"pattern": r"\S"}),
    group=Group.MEMORY,
    kit="memory",
)
MEMORY = Grantable(
    Group.MEMORY,
    "Starts with the memory pages that concern it, and can search them and add to them.",
    [READ_MEMORY, PROPOSE_MEMORY],
    by_default=True,
)


@dataclass(frozen=True, slots=True)
class Proposal:
    page: SeenPage
    text: str
    by_person: bool
    asks: bool

    def job(self, scene: Scene, call_id: str) -> WriteMemory:
        session, member = scene.session, scene.member
        agent = scene.grants.configs[0].name[:40]
        return WriteMemory(
            call_id=call_id,
            workspace_id=session.workspace_id,
            session_id=session.id,
            member_id=scene.caller.member_id,
            subject_id=self.page.subject_id,
            text=self.text,
            signer=f"{agent} for {member.name}" if member else agent,
            by_person=self.by_person,
        )


def for_model(named: dict[str, str], of_records: list[SeenPage]) -> list[dict[str, str]]:
    return [
        *({"page": name, "text": text} for name, text in named.items()),
        *({"page": each.subject_id, "of": each.title, "text": each.text} for each in of_records),
    ]


async def read_pages(db: Database, scene: Scene, arguments: Any) -> list[dict[str, str]]:
    name, search, caller = arguments.get("page"), arguments.get("search", ""), scene.caller
    if name and kind_of(name) == MemoryKind.RECORD:
        if not (found := await fit_for(db, scene, await pages_of(db, caller, [name]))):
            raise Refusal(Code.NOT_FOUND, _NO_PAGE)
        return for_model({}, found)
    named = named_pages(scene, (await reach_of(db, scene)).pages)
    if not caller.may(Permission.READ_DEFINITIONS):
        named.pop("agent", None)  # a guest reads the results of calls
    if name in subjects_of(scene):
        return for_model({name: named[name]} if name in named else {}, [])
    if name:
        raise Refusal(Code.NOT_FOUND, _NO_PAGE)
    named = {key: text for key, text in named.items() if _is_found(text, search)}
    of_records = await search_pages(db, caller, search, MAX_RECORD_PAGES, of_records=True)
    return for_model(named, await fit_for(db, scene, of_records.rows))


def _is_found(page: str, typed: str) -> bool:
    search, (words,) = parse_search(typed.strip()), words_of([page])
    is_unwanted = any(each.needle in words for each in search.unwanted)
    return all(each.needle in words for each in search.wanted) and not is_unwanted


async def proposal_of(db: Queries, scene: Scene, arguments: Any) -> Proposal:
    name, reach = arguments["page"], await reach_of(db, scene)
    subject_id = name if kind_of(name) == MemoryKind.RECORD else subjects_of(scene).get(name)
    if subject_id is None or (name == "agent" and not reach.has_its_page):
        raise Refusal(Code.NOT_FOUND, _NO_PAGE)
    if name == "user" and not reach.is_alone:
        raise Refusal(Code.FORBIDDEN, "Others can read this session, so it has no `user` page.")
    try:
        page = await editable_page(db, scene.caller, subject_id)
    except Refusal as refusal:
        raise (
            refusal if refusal.code == Code.FORBIDDEN else Refusal(refusal.code, _NO_PAGE)
        ) from None
    by_person = scene.in_chat or reach.is_written_in
    asks = page.kind != MemoryKind.MEMBER and (by_person or _run_asks(page.kind, reach))
    return Proposal(page, one_line(arguments["text"]), by_person, asks)


def _run_asks(kind: MemoryKind, reach: Reach) -> bool:
    """A private run is its person's alone, and a stranger's input can steer any."""
    if kind == MemoryKind.WORKSPACE:
        return True
    if reach.is_open:
        return reach.is_private_run
    return kind == MemoryKind.RECORD or reach.has_other_editors
