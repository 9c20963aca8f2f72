"""What becomes of secrets and consents when a definition or a member changes."""

from sqlalchemy import Text, cast, delete, func, select, text
from sqlalchemy.dialects.postgresql import JSONB, insert

from infra.database import Queries
from models.agents import Definition, DefinitionKind, definitions, versions
from models.people import members
from models.secrets import Consent, consents, logins, variables

_FOLLOWS = text("'$[*] ? (@.skill_id == $id && @.version == null)'")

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


async def end_followers_consents(
    tx: Queries, workspace_id: str, skill_id: str, editor_id: str | None
) -> None:
    """Chats get a skill's new version at once. Runs keep theirs until an editor takes over."""
    uses = cast(versions.c.config.op("->>", return_type=Text)("skills"), JSONB)
    following = (
        select(versions.c.number)
        .join(definitions, definitions.c.id == versions.c.definition_id)
        .where(
            definitions.c.id == consents.c.definition_id,
            definitions.c.kind == DefinitionKind.AGENT,
            versions.c.number >= consents.c.from_version,  # an open session keeps its own
            func.jsonb_path_exists(
                uses, _FOLLOWS, func.jsonb_build_object("id", cast(skill_id, Text))
            ),
        )
    )
    others = consents.c.member_id.is_distinct_from(editor_id)
    ours = delete(consents).where(consents.c.workspace_id == workspace_id)
    await tx.run(ours.where(others, following.correlate(consents).exists()))


async def drop_secrets(tx: Queries, workspace_id: str, member_id: str) -> None:
    """Of a removed member, whose row stays."""
    for table in (variables, logins):
        its = (table.c.workspace_id == workspace_id, table.c.holder_id == member_id)
        await tx.run(delete(table).where(*its))
