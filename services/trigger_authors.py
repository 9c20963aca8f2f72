"""Whose rights a trigger fires with, and who takes it over when they lose them."""

from sqlalchemy import bindparam, select

from infra.database import Queries, Statement
from models.agents import Definition, RunFor, Visibility
from models.agents import definitions as definition_rows
from models.base import ID, now
from models.people import Member, MemberStatus, members
from models.triggers import Trigger, triggers
from services import cron, definition_locks
from services.access import ONE_ID, Caller, editable_by_member
from services.permissions import Permission, permissions_of
from services.trigger_rows import end_continuations, store, triggers_in

_AUTHORED = Statement(
    select(triggers.c.definition_id).where(triggers.c.author_id == ONE_ID).distinct(),
    lambda record: str(record["definition_id"]),
)
_AUTHOR = Statement(
    select(members, editable_by_member().label("edits"))
    .join_from(members, definition_rows, definition_rows.c.id == bindparam("definition", type_=ID))
    .where(members.c.id == ONE_ID),
    lambda record: (Member(**record), bool(record["edits"])),
)


async def switch(tx: Queries, caller: Caller, trigger: Trigger, enabled: bool) -> None:
    """Store a trigger as the caller's. Occurrences that were missed while it was off never fire."""
    if enabled:
        caller.require(Permission.MANAGE_AGENTS)
    if trigger.author_id != caller.member_id:
        await _hand_to(tx, trigger, caller.member_id)
    trigger.enabled = enabled
    if not enabled:
        trigger.next_run_at = None
    elif trigger.schedule and trigger.next_run_at is None:
        trigger.next_run_at = cron.next_after(trigger.schedule, now())
    await store(tx, trigger)


async def check_author(
    tx: Queries, locked: Definition, trigger: Trigger, *, firing: bool = True, by: str | None = None
) -> None:
    """An author who can no longer edit gives way to the owner. If neither can, it goes off.

    So it does if the author has left, or is suspended when it fires: a suspension may be brief.
    And if it was `by` their own act, or any editor could have their words run as the owner.
    """
    author, edits = await _standing(tx, locked, trigger.author_id)
    status = author.status if author else MemberStatus.ACTIVE
    if author and trigger.schedule and locked.run_for == RunFor.AUDIENCE:
        stays = edits and Permission.ROUTINE_AUDIENCES in permissions_of(author)
    else:
        stays = edits
    if stays or (status == MemberStatus.SUSPENDED and not firing):
        return
    gives_way = status == MemberStatus.ACTIVE and not edits
    if gives_way and (await _standing(tx, locked, locked.owner_id))[1]:
        if author and author.id == by:
            trigger.enabled, trigger.next_run_at = False, None
        await _hand_to(tx, trigger, locked.owner_id)
    else:
        trigger.enabled, trigger.next_run_at = False, None
        trigger.secret_version += 1
    await store(tx, trigger)


async def check_authors(tx: Queries, locked: Definition, by: str | None = None) -> None:
    """After a change, `by` a member, to who may edit it."""
    for trigger in await triggers_in(tx, locked):
        await check_author(tx, locked, trigger, firing=False, by=by)


async def recheck_author(tx: Queries, member_id: str, by: str | None = None) -> None:
    """After a change to a member's role or status, with the workspace's row locked."""
    for definition_id in await tx.all(_AUTHORED, wanted=member_id):
        await check_authors(tx, await definition_locks.lock(tx, definition_id), by)


async def take_over(tx: Queries, caller: Caller, trigger: Trigger) -> None:
    if trigger.author_id != caller.member_id:
        await _hand_to(tx, trigger, caller.member_id)
        await store(tx, trigger)


def withholds_payload(caller: Caller, definition: Definition, trigger: Trigger) -> bool:
    """That of its last call is a run's input, so it is as private as that."""
    call, since = trigger.last_call, trigger.taken_over_at
    own = trigger.author_id == caller.member_id and not (call and since and call.at < since)
    return definition.visibility == Visibility.PRIVATE and not own


async def _hand_to(tx: Queries, trigger: Trigger, author_id: str | None) -> None:
    trigger.author_id, trigger.taken_over_at = author_id, now()
    trigger.secret_version += 1
    await end_continuations(tx, trigger)


async def _standing(
    tx: Queries, definition: Definition, member_id: str | None
) -> tuple[Member | None, bool]:
    """The member, and whether they can edit it. None is a workspace key."""
    if member_id is None:
        return None, definition.visibility == Visibility.WORKSPACE
    (found,) = await tx.all(_AUTHOR, wanted=member_id, definition=definition.id)
    return found
