"""Reads and writes the triggers of a definition that is locked. It checks no rights."""

from pydantic_core import to_jsonable_python
from sqlalchemy import delete, select
from sqlalchemy.dialects.postgresql import insert

from infra.database import Queries, Statement, as_row
from models.agents import Definition
from models.triggers import Trigger, continuations, triggers
from services.access import ONE_ID

_IN_DEFINITION = Statement(
    select(triggers).where(triggers.c.definition_id == ONE_ID).order_by(triggers.c.id),
    as_row(Trigger),
)


async def triggers_in(tx: Queries, locked: Definition) -> list[Trigger]:
    return await tx.all(_IN_DEFINITION, wanted=locked.id)


async def store(tx: Queries, trigger: Trigger) -> None:
    values = trigger.model_dump() | {"last_call": to_jsonable_python(trigger.last_call)}
    await tx.run(
        insert(triggers).values(values).on_conflict_do_update(index_elements=["id"], set_=values)
    )


async def remove(tx: Queries, trigger: Trigger) -> None:
    await tx.run(delete(triggers).where(triggers.c.id == trigger.id))
    await end_continuations(tx, trigger)


async def end_continuations(tx: Queries, trigger: Trigger) -> None:
    await tx.run(delete(continuations).where(continuations.c.trigger_id == trigger.id))
