"""Creating, changing and deleting sessions."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import msgspec

from infra.database import Queries
from models.agents import Definition
from models.base import new_id, now
from models.parts import ChangeKind, ChangePart
from models.sessions import Session, SessionKind, SessionMode, WorkMode
from models.tools import ApprovalMode
from models.waits import WaitKind
from services.access import Caller
from services.agents import active_agent, agent_not_active
from services.architect.mode import require_architect
from services.context import Context
from services.errors import Code, Refusal, check_length, invalid, too_large
from services.model_choice import check_model
from services.participants import Invitation, invite
from services.people import set_chat_model
from services.records.access import get_record
from services.turns.advance import request_stop
from services.turns.commit import commit, committing, whole
from services.turns.edit import Edit, State, first_words
from services.turns.people import add_change, require_owner, require_writable, set_mode
from services.usage.budgets import require_conversations

MAX_MESSAGE_CHARACTERS = 1_000_000
MAX_METADATA_BYTES = 16_384
MAX_CONTEXT_PAIRS = 20
MAX_CONTEXT_CHARACTERS = 2000
TITLE_CHARACTERS = 80
_CONTEXT_KEY = re.compile(r"[A-Za-z0-9_.-]{1,64}")

Pairs = Sequence[tuple[str, str]]
Details = Mapping[str, Any]
"""Any of `title`, `purpose`, `model`, `approval_mode`, `context` (as pairs), `metadata`, `mode`,
`work_mode`, `is_space` and `agent_id`, where None is the general chat."""


class Transcript(Protocol):
    """The messages that a new session starts with."""

    def describe(self, edit: Edit) -> None:
        """Set what the session's row says of them."""

    async def store(self, tx: Queries, session: Session) -> None: ...


async def new_session(ctx: Context, caller: Caller, agent_id: str | None) -> State:
    """A session that is stored by its first commit."""
    owner, instant = caller.chatting(), now()
    require_conversations(ctx)
    agent = None if agent_id is None else await active_agent(ctx, caller, agent_id)
    session = Session(
        id=new_id("ses"),
        workspace_id=caller.workspace_id,
        owner_id=owner.id,
        **_agent_columns(agent),
        created_at=instant,
        last_activity_at=instant,
    )
    return State(session, is_new=True)


async def create_session(
    ctx: Context,
    caller: Caller,
    details: Details,
    invitations: Sequence[Invitation],
    transcript: Transcript | None = None,
) -> Session:
    """An imported transcript makes no events: nobody can be following yet."""
    state = await new_session(ctx, caller, details.get("agent_id"))
    columns = _checked_columns(ctx, caller, details)
    if (subject_id := details.get("subject_id")) is not None:
        await get_record(ctx, caller, subject_id)

    def fill(edit: Edit) -> None:
        _set_details(edit, caller, columns, shared=bool(invitations))
        if transcript:
            transcript.describe(edit)
        edit.session_changed = False

    async def together() -> Session:
        async with committing(ctx) as commits:
            filled = await commits.apply(state, fill)
            if transcript:
                await transcript.store(commits.tx, filled.session)
            if invitations:
                return await invite(commits, caller, filled.after, invitations)
            return filled.session

    if invitations or transcript:
        session = await whole(ctx, together())
    else:
        session = (await commit(ctx, caller, state, fill)).session
    await remember_model(ctx, caller, session, columns.get("model"))
    return session


async def update_session(
    ctx: Context, caller: Caller, session_id: str, details: Details, archived: bool | None
) -> Session:
    columns = _checked_columns(ctx, caller, details)
    agent_id = details.get("agent_id")
    agent = None if agent_id is None else await active_agent(ctx, caller, agent_id)

    def change(edit: Edit) -> None:
        session = edit.session
        require_owner(session, caller)
        if archived is not False and details:
            require_writable(session)
        _set_details(edit, caller, columns, shared=session.invited_count > 0)
        if "agent_id" in details and agent_id != session.definition_id:
            _switch_agent(edit, caller, agent)
        if archived is not None and archived != (session.archived_at is not None):
            _set_columns(edit, {"archived_at": edit.now if archived else None})

    session = (await commit(ctx, caller, session_id, change)).session
    await remember_model(ctx, caller, session, columns.get("model"))
    return session


async def delete_session(ctx: Context, caller: Caller, session_id: str) -> None:
    """Leaves a tombstone. Housekeeping removes the content once the turn has stopped."""

    def bury(edit: Edit) -> None:
        require_owner(edit.session, caller)
        _set_columns(edit, {"deleted_at": edit.now})
        request_stop(edit)

    await commit(ctx, caller, session_id, bury)


async def remember_model(ctx: Context, caller: Caller, session: Session, model: str | None) -> None:
    """Picking a model in a general chat makes it the person's default."""
    if model is not None and session.definition_id is None:
        await set_chat_model(ctx, caller, model)


def require_agent(state: State) -> None:
    """Before the caller starts a turn."""
    if not state.agent_usable:
        raise Refusal(Code.FORBIDDEN, "The agent is private. Ask its owner to share it with you.")
    if not state.agent_active:
        raise agent_not_active()


def require_purpose(session: Session) -> None:
    if session.requires_purpose and session.purpose is None and session.last_turn_id is None:
        raise invalid("purpose", "is required by this agent; set it on the session first")


def give_title(edit: Edit, text: str) -> None:
    """A space goes by who is in it, until it is named."""
    if edit.session.title is None and not edit.session.is_space:
        _set_columns(edit, {"title": first_words(text, TITLE_CHARACTERS)})


def check_text(field: str, text: str, *, may_be_blank: bool = False) -> None:
    if len(text) > MAX_MESSAGE_CHARACTERS:
        raise too_large(field, f"{MAX_MESSAGE_CHARACTERS:,} characters")
    if not may_be_blank and (not text or text.isspace()):
        raise invalid(field, "must not be blank")


def checked_context(pairs: Pairs, field: str = "context") -> dict[str, str]:
    if len(pairs) > MAX_CONTEXT_PAIRS:
        raise invalid(field, f"can hold at most {MAX_CONTEXT_PAIRS} pairs")
    for key, value in pairs:
        if not _CONTEXT_KEY.fullmatch(key):
            raise invalid(field, "keys must be 1 to 64 letters, digits, `_`, `.` or `-`")
        if len(value) > MAX_CONTEXT_CHARACTERS:
            raise invalid(field, f"values can hold 2,000 characters, and `{key}` has more")
    if len(context := dict(pairs)) < len(pairs):
        raise invalid(field, "must not repeat a key")
    return context


def _checked_columns(ctx: Context, caller: Caller, details: Details) -> dict[str, Any]:
    columns = {name: value for name, value in details.items() if name != "agent_id"}
    for field, most in (("title", 500), ("purpose", 2000)):
        if field in columns:
            columns[field] = (columns[field] or "").strip() or None
            check_length(field, columns[field], most)
    check_model(ctx, caller, "model", columns.get("model"))
    if "approval_mode" in columns:
        columns["approval_mode"] = columns["approval_mode"] or ApprovalMode.ASK
    if "mode" in columns:
        columns["mode"] = columns["mode"] or SessionMode.UNDECIDED
    if "work_mode" in columns:
        columns["work_mode"] = columns["work_mode"] or WorkMode.EXECUTE
    if "is_space" in columns:
        columns["is_space"] = bool(columns["is_space"])
    if "context" in columns:
        columns["context"] = checked_context(columns["context"] or ())
    if "metadata" in columns:
        metadata = columns["client_metadata"] = columns.pop("metadata")
        if len(msgspec.json.encode(metadata)) > MAX_METADATA_BYTES:
            raise too_large("metadata", "16 KB of JSON")
    return columns


def _agent_columns(agent: Definition | None) -> dict[str, Any]:
    return {
        "definition_id": agent.id if agent else None,
        "version": agent.version if agent else None,
        "requires_purpose": agent.config.requires_purpose if agent else False,
        "declines_approvals": agent.config.decline_approvals_on_message if agent else False,
    }


def _switch_agent(edit: Edit, caller: Caller, agent: Definition | None) -> None:
    if edit.session.kind != SessionKind.CHAT:
        raise Refusal(Code.INVALID_STATE, "A run's session keeps its routine or agent.")
    awaited = {wait.kind for wait in edit.waits.values()}
    if edit.turn or awaited & {WaitKind.APPROVAL, WaitKind.REPORT}:
        message = "A turn is running, or an approval or a sub-agent is awaited. Stop it first."
        raise Refusal(Code.INVALID_STATE, message)
    _set_columns(edit, _agent_columns(agent))
    name = agent.name if agent else None
    add_change(edit, caller.member_id, ChangePart(ChangeKind.AGENT, value=name))


def _set_details(edit: Edit, caller: Caller, columns: Mapping[str, Any], *, shared: bool) -> None:
    if columns.get("is_space") and not (shared or edit.session.is_space):
        raise invalid("isSpace", "needs a shared session; invite someone first")
    if columns.get("mode") == SessionMode.DISCUSSION and edit.session.kind != SessionKind.CHAT:
        raise invalid("mode", "cannot be DISCUSSION in a run's session")
    if columns.get("work_mode") == WorkMode.ARCHITECT:
        require_architect(caller, edit.session.kind)
    set_mode(edit, caller.member_id, columns.get("mode", edit.session.mode))
    _set_columns(edit, columns)


def _set_columns(edit: Edit, columns: Mapping[str, Any]) -> None:
    for name, value in columns.items():
        # Compared as text, since Python holds that 1 == True.
        if repr(getattr(edit.session, name)) != repr(value):
            setattr(edit.session, name, value)
            edit.session_changed = True
