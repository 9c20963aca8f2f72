"""Who the caller is, and the statements that every read starts from.

Expressions never change, so those that many statements contain are built once.
"""

from dataclasses import dataclass
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from sqlalchemy import (
    ARRAY,
    Boolean,
    ColumnElement,
    FromClause,
    Select,
    Table,
    any_,
    bindparam,
    func,
    literal_column,
    or_,
    select,
    true,
)

from models.agents import (
    HIDES_TOOL_DETAILS,
    AccessLevel,
    AgentStatus,
    DefinitionKind,
    RunFor,
    Visibility,
    definitions,
    shares,
)
from models.base import ID
from models.deliveries import endpoints
from models.inbox import notifications
from models.messages import CALLS, messages
from models.people import Member, MemberStatus, credentials, members
from models.runs import runs
from models.sessions import participants, sessions
from models.tools import host_tools
from services.errors import Code, Refusal
from services.permissions import WORKSPACE_KEY, Permission, member_holds, permissions_of


@dataclass(frozen=True)
class Caller:
    workspace_id: str
    member: Member | None  # None for a workspace key
    permissions: frozenset[Permission]
    credential_id: str  # for an access token, the key that minted it
    expires_at: datetime | None = None
    in_public: bool = False  # others will read what it finds, so its private records are hidden

    @staticmethod
    def of(member: Member) -> "Caller":
        """For what the server does in a person's name: their rights, and no credential."""
        return Caller(member.workspace_id, member, permissions_of(member), credential_id="")

    @staticmethod
    def of_workspace(workspace_id: str) -> "Caller":
        """For a run that acts for no person, which has the rights of the key that armed it."""
        return Caller(workspace_id, None, WORKSPACE_KEY, credential_id="")

    @property
    def member_id(self) -> str | None:
        return self.member.id if self.member else None

    @cached_property
    def scope(self) -> dict[str, Any]:
        """The parameters of the visibility statements."""
        return {
            "caller": self.member_id,
            "keeper": None if self.in_public else self.member_id,
            "workspace": self.workspace_id,
            "reads_definitions": self.may(Permission.READ_DEFINITIONS),
            "reads_members": self.may(Permission.READ_MEMBERS),
            "reads_records": self.may(Permission.READ_RECORDS),
            "creates_definitions": self.may(Permission.CREATE_DEFINITIONS),
            "edits_definitions": self.may(Permission.EDIT_ANY_DEFINITION),
            "manages_agents": self.may(Permission.MANAGE_AGENTS),
            "manages_keys": self.may(Permission.WORKSPACE_KEYS),
            "manages_members": self.may(Permission.MANAGE_MEMBERS),
            "has_keys": self.may(Permission.PERSONAL_KEYS),
        }

    def may(self, permission: Permission) -> bool:
        return permission in self.permissions

    def require(self, permission: Permission) -> None:
        if not self.may(permission):
            raise Refusal(Code.FORBIDDEN, f"This needs the `{permission}` permission.")

    def person(self) -> Member:
        if self.member is None:
            raise Refusal(
                Code.PERSON_REQUIRED,
                "A workspace key acts for no person. "
                "Use a personal key, or a token from `createAccessToken`.",
            )
        return self.member

    def chatting(self) -> Member:
        member = self.person()
        self.require(Permission.CHAT)
        return member


CALLER = bindparam("caller", type_=ID)
KEEPER = bindparam("keeper", type_=ID)  # of the private records and documents that are in sight
WORKSPACE = bindparam("workspace", type_=ID)
ONE_ID = bindparam("wanted", type_=ID)
IDS = bindparam("ids", type_=ARRAY(ID))
ANY_ID = any_(IDS)
CALLERS_ROLE = select(participants.c.role).where(
    participants.c.session_id == ONE_ID, participants.c.member_id == CALLER
)
_MANAGES_AGENTS = bindparam("manages_agents", type_=Boolean)
_READS_DEFINITIONS = bindparam("reads_definitions", type_=Boolean)
_CREATES_DEFINITIONS = bindparam("creates_definitions", type_=Boolean)
_EDITS_DEFINITIONS = bindparam("edits_definitions", type_=Boolean)
_HIDES = literal_column(f"({HIDES_TOOL_DETAILS})", Boolean).is_(true())
_IN_THE_OPEN = definitions.c.visibility == Visibility.WORKSPACE


@cache
def visible_sessions(member: ColumnElement[Any] = CALLER) -> Select[Any]:
    """A run that acts for no person is open to the people who can edit its definition.

    A sub-agent's session is its person's, while they take part in its parent. It shows a call's
    arguments and result, so it is hidden with them.
    """
    takes_part = select(participants).where(
        participants.c.session_id == func.coalesce(sessions.c.parent_id, sessions.c.id),
        participants.c.member_id == member,
    )
    has_no_owner = sessions.c.owner_id.is_(None)
    sees_details = select(members).where(
        members.c.id == member,
        members.c.workspace_id == sessions.c.workspace_id,
        definitions.c.id == sessions.c.definition_id,
        editable_by_member() | ~(has_no_owner | _HIDES),
    )
    is_plain = sessions.c.parent_id.is_(None) & ~has_no_owner
    return select(sessions).where(
        sessions.c.deleted_at.is_(None),
        has_no_owner | _for_each_row(takes_part.correlate_except(participants)),
        is_plain
        | (
            (has_no_owner | (sessions.c.owner_id == member))
            & _for_each_row(sees_details.correlate_except(members, definitions))
        ),
    )


def within_visible_sessions(table: Table, by: ColumnElement[Any] | None = None) -> Select[Any]:
    """The rows of a table that belong to sessions."""
    its_session = visible_sessions().where(
        sessions.c.id == (table.c.session_id if by is None else by)
    )
    return select(table).where(_for_each_row(its_session.correlate(table)))


def _for_each_row(lookup: Select[Any]) -> ColumnElement[bool]:
    """Not a join or EXISTS, which Postgres may start from, and so read all a member's sessions."""
    return lookup.with_only_columns(true(), maintain_column_froms=True).scalar_subquery()


@cache
def visible_messages() -> Select[Any]:
    return within_visible_sessions(messages).add_columns(CALLS)


def visible_notifications() -> Select[Any]:
    """Those of a deleted session go at once. Few sessions are deleted and not yet purged."""
    deleted = select(sessions.c.id).where(sessions.c.deleted_at.is_not(None))
    return select(notifications).where(
        notifications.c.member_id == CALLER,
        notifications.c.in_app,
        notifications.c.session_id.is_(None) | notifications.c.session_id.not_in(deleted),
    )


def visible_host_tools() -> Select[Any]:
    return select(host_tools).where(host_tools.c.workspace_id == WORKSPACE, _MANAGES_AGENTS)


def visible_endpoints() -> Select[Any]:
    return select(endpoints).where(endpoints.c.workspace_id == WORKSPACE, _MANAGES_AGENTS)


def _holds(member: ColumnElement[Any], *levels: AccessLevel) -> ColumnElement[bool]:
    """Whether a definition is the member's own, or shared with them at one of these levels."""
    share = select(shares).where(
        shares.c.definition_id == definitions.c.id,
        shares.c.member_id == member,
        or_(*(shares.c.level == level for level in levels)),
    )
    shared = (definitions.c.visibility == Visibility.PRIVATE) & _for_each_row(
        share.correlate_except(shares)
    )
    return ((definitions.c.owner_id == member) | shared).is_(true())


@cache
def known_to_caller() -> ColumnElement[bool]:
    """Of a row of `definitions`: whether sharing lets the caller see it."""
    return _IN_THE_OPEN | _holds(CALLER, *AccessLevel)


@cache
def usable_by(member: ColumnElement[Any] = CALLER) -> ColumnElement[bool]:
    """Of a row of `definitions`: whether sharing lets the member chat with it or run it."""
    return _IN_THE_OPEN | _holds(member, AccessLevel.USE, AccessLevel.EDIT)


@cache
def editable_by_caller() -> ColumnElement[bool]:
    """Of a row of `definitions` in the caller's workspace."""
    return _is_editor(CALLER, _CREATES_DEFINITIONS, _EDITS_DEFINITIONS) & _not_kept_from(CALLER)


@cache
def editable_by_member() -> ColumnElement[bool]:
    """Of a row of `definitions`, and a row of `members` in its workspace."""
    creates = member_holds(Permission.CREATE_DEFINITIONS)
    edits_any = member_holds(Permission.EDIT_ANY_DEFINITION)
    return _is_editor(members.c.id, creates, edits_any) & _not_kept_from(members.c.id)


def shareable_by_caller() -> ColumnElement[bool]:
    """Of a row of `definitions`. If it has no owner, or they have left, any editor stands in."""
    owner = members.alias()
    anothers = select(owner).where(
        owner.c.id == definitions.c.owner_id,
        owner.c.id.is_distinct_from(CALLER),
        owner.c.status != MemberStatus.REMOVED,
    )
    is_editor = _is_editor(CALLER, _CREATES_DEFINITIONS, _EDITS_DEFINITIONS)
    return (
        is_editor & CALLER.is_not(None) & _for_each_row(anothers.correlate_except(owner)).is_(None)
    )


def _is_editor(
    member: ColumnElement[Any], creates: ColumnElement[bool], edits_any: ColumnElement[bool]
) -> ColumnElement[bool]:
    return (edits_any & _IN_THE_OPEN) | (creates & _holds(member, AccessLevel.EDIT))


def _not_kept_from(member: ColumnElement[Any]) -> ColumnElement[bool]:
    """What runs with the rights of a whole audience is only its owner's to alter."""
    return (definitions.c.run_for == RunFor.AUTHOR) | (definitions.c.owner_id == member).is_(true())


def withheld_from_caller(of: FromClause = runs) -> ColumnElement[bool]:
    """Of a run, or a group of alike ones: whether input, output and error are another's alone."""
    its = definitions.alias()
    private = select(its).where(
        its.c.id == of.c.definition_id, its.c.visibility == Visibility.PRIVATE
    )
    return of.c.acts_for_id.is_distinct_from(CALLER) & (
        of.c.for_audience | _for_each_row(private.correlate_except(its)).is_not(None)
    )


@cache
def visible_definitions(*, deleted: bool = False) -> Select[Any]:
    """Guests see only the agents that they can chat with. Not even admins see a private one."""
    chats = (definitions.c.kind == DefinitionKind.AGENT) & (
        definitions.c.status == AgentStatus.ACTIVE
    )
    found = select(definitions).where(
        definitions.c.workspace_id == WORKSPACE, _READS_DEFINITIONS | chats, known_to_caller()
    )
    return found if deleted else found.where(definitions.c.deleted_at.is_(None))


def within_visible_definitions(table: Table) -> Select[Any]:
    """The rows of a table that belong to definitions: triggers and runs. Guests see none."""
    its_definition = visible_definitions().where(definitions.c.id == table.c.definition_id)
    return select(table).where(_READS_DEFINITIONS, _for_each_row(its_definition.correlate(table)))


def visible_members() -> Select[Any]:
    return select(members).where(
        members.c.workspace_id == WORKSPACE,
        bindparam("reads_members", type_=Boolean) | (members.c.id == CALLER),
    )


def visible_keys() -> Select[Any]:
    own = bindparam("has_keys", type_=Boolean) & (credentials.c.member_id == CALLER)
    shared = bindparam("manages_keys", type_=Boolean) & credentials.c.member_id.is_(None)
    others = bindparam("manages_members", type_=Boolean) & credentials.c.member_id.is_not(None)
    return select(credentials).where(credentials.c.workspace_id == WORKSPACE, own | shared | others)
