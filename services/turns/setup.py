"""What a step needs to know: the rights that hold now, the agent, its tools and the transcript."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from sqlalchemy import bindparam, case, select

from infra.database import Queries, Record, Statement, as_record
from infra.memo import remember
from infra.model_settings import DEMO_MODEL
from infra.tasks import sized
from models.agents import AgentStatus, Config, RunFor, definitions
from models.base import ID, now
from models.messages import Message
from models.people import Member, credentials, members, workspaces
from models.runs import Run, RunSource
from models.sessions import Session, SessionKind
from models.summaries import StepInput, Summary
from models.tools import ApprovalMode
from models.turns import Failure, Turn
from services.access import WORKSPACE, Caller, usable_by
from services.definition_lists import config_at
from services.memory.recalling import PAGES
from services.model_catalog import ModelCatalog
from services.permissions import Permission, permissions_of
from services.secrets.lifecycle import CONSENTED_FROM
from services.tools.descriptors import Grantable, Tool
from services.tools.grants import Grants, Scene, general_chat, offered_tools
from services.tools.holdings import describe_holdings
from services.tools.routines import granted_routines, routine_tools
from services.tools.shelves import Shelves
from services.turns.edit import Edit
from services.turns.parents import parent_of
from services.turns.transcript import (
    END,
    History,
    Said,
    Shape,
    as_columns,
    extended,
    parameters,
    read_history,
    shape_of,
)
from services.usage import allowances

MAX_CACHED = 500
_MOST_IN_A_BATCH = 100  # messages; a longer read would hold up the others

_MEMBER = bindparam("member", type_=ID)
_revoked = select(credentials.c.revoked_at).where(credentials.c.id == bindparam("key", type_=ID))
_rights = (
    select(
        members,
        workspaces.c.tools_version,
        definitions.c.status.label("agent_status"),
        definitions.c.version.label("agent_version"),
        definitions.c.kind.label("agent_kind"),
        definitions.c.deleted_at.label("agent_deleted_at"),
        definitions.c.run_for,
        _revoked.scalar_subquery().label("key_revoked_at"),
        usable_by(members.c.id).label("usable"),
        CONSENTED_FROM,
    )
    .outerjoin_from(workspaces, members, members.c.id == _MEMBER)
    .outerjoin(definitions, definitions.c.id == bindparam("agent", type_=ID))
    .where(workspaces.c.id == WORKSPACE)
)
_RIGHTS = Statement(_rights, as_record)
_allowances = case((allowances.HAS_BUDGETS, allowances.binding(_MEMBER))).label("allowances")


@cache
def _with_transcript(shape: Shape) -> Statement[Record]:
    return Statement(_rights.add_columns(*as_columns(shape), _allowances, PAGES), as_record)


@cache
def _transcript_alone(shape: Shape) -> Statement[Record]:
    return Statement(select(*as_columns(shape)), as_record)


@dataclass(frozen=True, slots=True)
class Setup:
    session: Session
    member: Member | None  # None in a run that acts for no person
    config: Config
    models: list[str]  # the chosen one, then its fallbacks
    grants: Grants
    tools: dict[str, Tool]
    transcript: list[Said]
    denial: Failure | None  # why the turn may not go on
    limits_cost: bool = False  # a workspace's or member's budget does, so models need prices
    parents_run: Run | None = None  # a sub-agent's, with all that its siblings have used
    summary: Summary | None = None  # of what came before the transcript
    whole_from: int | None = None  # under a `history_window`, where the current exchange begins
    parents_mode: ApprovalMode | None = None  # a sub-agent follows it, also when it is changed
    briefing: str = ""  # what follows the instructions; read with the transcript
    scene: Scene | None = None  # None in one that is recalled


class Setups:
    """Versions never change, so they are remembered."""

    def __init__(self, db: Queries, catalog: ModelCatalog, shelves: Shelves) -> None:
        self._db = db
        self._catalog = catalog
        self._versions: dict[tuple[str, int | None], Config] = {}
        self._shelves = shelves

    async def read(
        self,
        session: Session,
        turn: Turn,
        run: Run | None = None,
        *,
        transcript: bool,
        until: int = END,
        added: Sequence[Message] = (),
    ) -> Setup:
        """With the `transcript` it is for a model call, and only those are held to budgets."""
        agent_id, window = session.definition_id, await self._window(session)
        is_brief = session.next_position + (session.inherits_until or 0) < _MOST_IN_A_BATCH
        record = await (self._db.batched if is_brief else self._db.first)(
            _with_transcript(shape_of(session, window)) if transcript else _RIGHTS,
            **parameters(session, turn.id, window, until),
            workspace=session.workspace_id,
            member=turn.acts_for_id,
            key=turn.credential_id,
            agent=session.definition_id,
            **allowances.current_periods(),
        )
        assert record is not None
        if added:
            record = extended(record, added)
        member, denial = Member(**record) if turn.acts_for_id else None, None
        rights = permissions_of(member) if member else frozenset()
        budgets = allowances.read_allowances(record.get("allowances"))
        if member and Permission.CHAT not in rights:
            denial = Failure("FORBIDDEN", "The sender may no longer chat.", retryable=False)
        elif record["key_revoked_at"]:
            denial = Failure("FORBIDDEN", "The sender's key has been revoked.", retryable=True)
        elif record["agent_deleted_at"]:
            reason = f"The {record['agent_kind'].lower()} has been deleted."
            denial = Failure("AGENT_NOT_ACTIVE", reason, retryable=False)
        elif member and session.definition_id and not record["usable"]:
            denial = Failure("FORBIDDEN", "The sender may no longer use this.", retryable=False)
        elif record["agent_status"] not in (None, AgentStatus.ACTIVE):
            denial = Failure("AGENT_NOT_ACTIVE", "The agent is no longer active.", retryable=False)
        elif refusal := allowances.exhaustion(budgets):
            denial = allowances.as_failure(refusal)
        if agent_id:
            numbers = (session.version, record["agent_version"])
            configs = [await self._version(agent_id, number) for number in numbers]
        else:
            configs = [general_chat(session.loaded_groups)]
        grants = Grants(configs)
        models = self._models(
            turn, configs[0], member.chat_model if member and not agent_id else None
        )
        ids, routines = granted_routines(configs[0].tool_groups), list[Tool]()
        if ids and member and Permission.MANAGE_AGENTS in rights:
            routines = await routine_tools(self._db, Caller.of(member), ids)
        parent = await parent_of(self._db, session)
        denial = denial or parent.denial
        shelf = await self._shelf(session, member, configs[0], record["tools_version"])
        in_chat = parent.kind == SessionKind.CHAT
        for_audience = record["run_for"] == RunFor.AUDIENCE or _began_for_audience(run)
        scene = Scene(session, member, grants, in_chat, for_audience, shelf, record)
        tools, without_room = offered_tools(scene, routines, demo=models[0] == DEMO_MODEL)
        unfolded = session.next_position - session.folded_until if window is None else 0
        history = (
            await sized(unfolded, read_history, session, record) if transcript else History([])
        )
        limits_cost = allowances.limits_cost(budgets)
        return Setup(
            session,
            member,
            configs[0],
            models,
            grants,
            tools,
            history.said,
            denial,
            limits_cost,
            parent.run,
            history.summary,
            history.whole_from,
            parent.approval_mode,
            await self._briefing(scene, without_room) if transcript else "",
            scene,
        )

    async def read_ahead(self, edit: Edit) -> Setup | None:
        """What `read` will give once `edit` is written, or None if only Postgres can tell.

        The write succeeds only if the session is unchanged, so what is stored still holds then.
        """
        session, until = edit.session, edit.before.session.next_position
        added = sorted(edit.changes.messages.values(), key=lambda each: each.position or 0)
        if not (edit.turn and _is_private_chat(edit.before.session) and _is_private_chat(session)):
            return None
        if edit.before.is_new or edit.changes.calls or edit.summaries:
            return None
        if [each.position for each in added] != [*range(until, session.next_position)]:
            return None
        if await self._window(session) is not None:
            return None
        return await self.read(session, edit.turn, transcript=True, until=until, added=added)

    async def recall(self, session: Session, step: StepInput) -> Setup:
        """The agent and the transcript as a stored step read them. It holds no rights or tools."""
        config = general_chat([])
        if step.definition_id:
            config = await self._version(step.definition_id, step.version)
        then = {"folded_until": step.folded_until, "inherits_whole_from": step.whole_from}
        session, window = session.model_copy(update=then), config.history_window
        (record,) = await self._db.all(
            _transcript_alone(shape_of(session, window)),
            **parameters(session, "", window, step.until_position),
        )
        history = await sized(session.next_position, read_history, session, record)
        for call in (call for said in history.said for call in said.calls):
            if call.id in step.open_call_ids:
                call.result_position = None
        bare = Setup(session, None, config, [], Grants([config]), {}, history.said, None)
        return replace(bare, summary=history.summary, briefing=step.briefing or "")

    def _models(self, turn: Turn, config: Config, preferred: str | None) -> list[str]:
        """A preference that is no longer usable reads as Auto."""
        catalog = self._catalog
        if preferred and catalog.problem(preferred):
            preferred = None
        chosen = turn.model or config.model or preferred or catalog.default
        return list(dict.fromkeys(map(catalog.current, [chosen, *config.fallback_models])))

    async def _window(self, session: Session) -> int | None:
        if session.definition_id is None:
            return None
        return (await self._version(session.definition_id, session.version)).history_window

    async def _version(self, agent_id: str, number: int | None) -> Config:
        if (config := self._versions.get((agent_id, number))) is None:
            config = await config_at(self._db, agent_id, number)
            remember(self._versions, (agent_id, number), config, MAX_CACHED)
        return config

    async def _shelf(
        self, session: Session, member: Member | None, config: Config, version: int
    ) -> Sequence[Grantable]:
        """A person's own is read only if it can matter, since most people are met once."""
        shared = await self._shelves.shelf(self._db, session.workspace_id, version)
        if member is None:
            return shared
        if session.definition_id:
            matters = any(":" in grant for grant in config.tool_groups)
        else:
            matters = Permission.CREATE_DEFINITIONS in permissions_of(member)
        if not matters:
            return shared
        own = await self._shelves.shelf(self._db, session.workspace_id, version, member.id)
        return [*shared, *own]

    async def _briefing(self, scene: Scene, without_room: int) -> str:
        told = [await source.brief(scene) for source in self._shelves.sources]
        return "\n\n".join(filter(None, [describe_holdings(scene, without_room), *told]))


def _is_private_chat(session: Session) -> bool:
    """Which memory pages a step is shown depends on these columns of its session's row."""
    is_shared = session.invited_count or session.has_others_words
    return session.kind == SessionKind.CHAT and not (is_shared or session.run_id)


def _began_for_audience(run: Run | None) -> bool:
    """Even after the mode has ended, it has one person's words and another's rights."""
    return run is not None and run.for_audience and run.source == RunSource.SCHEDULE


def stand_in_turn(session: Session, member_id: str | None) -> Turn:
    """For a read outside any turn. It says whose rights and which model apply."""
    return Turn(
        id="",
        workspace_id=session.workspace_id,
        session_id=session.id,
        acts_for_id=member_id,
        model=session.model,
        first_seq=0,
        created_at=now(),
    )
