"""Who sees and who changes the secrets of a workspace, a person or a definition."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Boolean, ColumnElement, Select, Table, any_, bindparam, case, select
from sqlalchemy.dialects.postgresql import array

from infra.database import Queries
from models.agents import Definition, definitions
from models.people import Member
from models.secrets import SecretScope, logins, variables
from services.access import CALLER, WORKSPACE, Caller, editable_by_caller, visible_definitions
from services.definition_locks import lock_for_upkeep
from services.errors import Code, Refusal, invalid
from services.permissions import Permission


@dataclass(frozen=True, slots=True)
class Holder:
    id: str
    workspace_id: str
    member_id: str | None = None
    definition: Definition | None = None

    @property
    def its(self) -> dict[str, str]:
        """The parameters of `VARIABLES_OF` and `LOGINS_OF`."""
        return {"workspace": self.workspace_id, "wanted": self.id}


def secret_scope(caller: Caller) -> dict[str, Any]:
    """The parameters of the visibility statements."""
    return caller.scope | {
        "sees_shared": caller.may(Permission.READ_SECRETS) or caller.may(Permission.WRITE_SECRETS),
        "sees_own": caller.may(Permission.PERSONAL_SECRETS),
    }


def _shared_or_own(table: Table) -> ColumnElement[bool]:
    """As an array, which an index can serve."""
    shared = case((bindparam("sees_shared", type_=Boolean), WORKSPACE))
    own = case((bindparam("sees_own", type_=Boolean), CALLER))
    return table.c.holder_id == any_(array([shared, own]))


def visible_variables() -> Select[Any]:
    edited = visible_definitions().where(
        definitions.c.id == variables.c.definition_id, editable_by_caller()
    )
    return select(variables).where(
        variables.c.workspace_id == WORKSPACE,
        _shared_or_own(variables) | edited.correlate(variables).exists(),
    )


def visible_logins() -> Select[Any]:
    return select(logins).where(logins.c.workspace_id == WORKSPACE, _shared_or_own(logins))


def in_person(caller: Caller) -> Member:
    """An agent acts with its person's rights, but holds no credential of theirs."""
    member = caller.person()
    caller.require(Permission.PERSONAL_SECRETS)
    if not caller.credential_id:
        raise Refusal(Code.PERSON_REQUIRED, "Only the person can do this, and not their agent.")
    return member


async def changeable_holder(
    db: Queries, caller: Caller, scope: SecretScope, definition_id: str | None = None
) -> Holder:
    """Refuses a caller who may not change its secrets. In a transaction it locks a definition."""
    if (scope == SecretScope.DEFINITION) != (definition_id is not None):
        raise invalid("definitionId", "goes with the scope DEFINITION, which needs it")
    if definition_id is not None:
        definition = await lock_for_upkeep(db, caller, definition_id)
        return Holder(definition.id, caller.workspace_id, definition=definition)
    if scope == SecretScope.PERSONAL:
        member = in_person(caller)
        return Holder(member.id, caller.workspace_id, member.id)
    caller.require(Permission.WRITE_SECRETS)
    return Holder(caller.workspace_id, caller.workspace_id)
