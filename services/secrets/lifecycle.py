"""What becomes of secrets and consents when a definition or a member changes."""

from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries
from models.agents import Definition, definitions
from models.people import members
from models.secrets import Consent, consents, logins, variables

# For the step's one read, which has the member and the definition.
CONSENTED_FROM = (
    select(consents.c.from_version)
    .where(consents.c.definition_id == definitions.c.id, consents.c.member_id == members.c.id)
    .correlate_except(consents)
    .scalar_subquery()
    .label("consented_from")
)


async def add_consent(tx: Queries, locked: Definition, member_id: str | None) -> None:
    """Whoever makes a definition has given it, since all its words are their own."""
    if member_id:
        consent = Consent(
            definition_id=locked.id,
            member_id=member_id,
            workspace_id=locked.workspace_id,
            from_version=locked.version,
        )
        await tx.run(insert(consents).values(consent.model_dump()).on_conflict_do_nothing())


async def end_others_consents(tx: Queries, locked: Definition, editor_id: str | None) -> None:
    """Otherwise an editor could have their own words run with someone else's secrets."""
    others = consents.c.member_id.is_distinct_from(editor_id)
    await tx.run(delete(consents).where(consents.c.definition_id == locked.id, others))


async def drop_secrets(tx: Queries, workspace_id: str, member_id: str) -> None:
    """Of a removed member, whose row stays."""
    for table in (variables, logins):
        its = (table.c.workspace_id == workspace_id, table.c.holder_id == member_id)
        await tx.run(delete(table).where(*its))
