"""What a record trigger watches, and whether that still fits its object type."""

from sqlalchemy import select

from infra.database import Queries, Statement, as_row
from models.records import ChangeKind, ObjectType
from models.triggers import Trigger, TriggerType, triggers
from services import definition_locks
from services.access import WORKSPACE
from services.errors import Refusal
from services.records.rules import read_filter
from services.records.values import Typist, attribute_named
from services.trigger_rows import store, triggers_in

TYPE_FOR = {
    ChangeKind.CREATED: TriggerType.RECORD_CREATED,
    ChangeKind.UPDATED: TriggerType.RECORD_UPDATED,
    ChangeKind.DELETED: TriggerType.RECORD_DELETED,
}

_ENABLED = Statement(
    select(triggers)
    .where(
        triggers.c.workspace_id == WORKSPACE, triggers.c.enabled, triggers.c.settings.is_not(None)
    )
    .order_by(triggers.c.definition_id),
    as_row(Trigger),
)


async def enabled_triggers(db: Queries, workspace_id: str) -> list[Trigger]:
    return await db.all(_ENABLED, workspace=workspace_id)


def watches(trigger: Trigger, type_key: str) -> bool:
    settings = trigger.settings or {}
    return trigger.type in TYPE_FOR.values() and settings.get("objectType") == type_key


def watched_keys(trigger: Trigger, kind: ObjectType) -> list[str]:
    """Refuses one that the type lacks."""
    names = (trigger.settings or {}).get("watchedFields", ())
    field = "settings.watchedFields"
    return [attribute_named(kind, f"{field}.{n}", name).key for n, name in enumerate(names)]


def filter_path(trigger: Trigger, kind: ObjectType) -> str:
    """The same jsonpath that lists of records use. Refuses a filter that does not fit the type."""
    if trigger.filter is None:
        return "true"
    return read_filter(kind, trigger.filter, Typist(trigger.author_id))[0]


def fits(trigger: Trigger, kind: ObjectType) -> bool:
    try:
        watched_keys(trigger, kind)
        filter_path(trigger, kind)
    except Refusal:
        return False
    return True


async def switch_off_misfits(tx: Queries, kind: ObjectType, *, deleted: bool = False) -> None:
    """After a change to a type. Dropping a rule instead could make one fire for everything."""
    enabled = await enabled_triggers(tx, kind.workspace_id)
    for definition_id in dict.fromkeys(t.definition_id for t in enabled if watches(t, kind.key)):
        for trigger in await triggers_in(tx, await definition_locks.lock(tx, definition_id)):
            if watches(trigger, kind.key) and (deleted or not fits(trigger, kind)):
                trigger.enabled = False
                await store(tx, trigger)
