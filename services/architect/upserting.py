"""Applies a setup that an agent proposes, or tries it and says what it would do."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast

from infra.bus import Bus
from infra.database import Queries
from services import definition_locks
from services.access import Caller
from services.architect.arguments import wanted_setup
from services.architect.snapshots import Snapshot, differences
from services.context import Context
from services.errors import Code, Refusal, invalid
from services.setups import WantedSetup, WantedTrigger, over_template, write_setup
from services.trigger_rows import triggers_in


@dataclass(frozen=True, slots=True)
class _Upsert:
    before: Snapshot | None
    after: Snapshot

    def preview(self) -> dict[str, Any]:
        """The ids of what is new are left out, since a trial's are thrown away."""
        before, after = self.before, self.after
        authors = {each.id: each.author_id for each in before.triggers} if before else {}
        setup = after.setup(known_triggers=authors)
        return {
            "action": "UPDATE" if before else "CREATE",
            "kind": after.definition.kind.value,
            "definitionId": before.definition.id if before else None,
            "on": after.is_on,
            "takesOver": any(authors.get(t.id, t.author_id) != t.author_id for t in after.triggers),
            "setup": setup,
            "changes": differences(before.setup(), setup) if before else [],
        }


class _Undo(Exception):
    pass


class _Unheard:
    def publish(self, signal: object) -> None:
        return


async def try_upsert(ctx: Context, caller: Caller, given: Mapping[str, Any]) -> dict[str, Any]:
    """The preview. It does the real thing and rolls that back, so it refuses all that would be."""
    wanted = await over_template(ctx, caller, wanted_setup(given))
    quiet = replace(ctx, bus=cast(Bus, _Unheard()))
    with suppress(_Undo):
        async with definition_locks.saving(quiet, caller) as tx:
            tried = await _write(quiet, tx, caller, wanted, given.get("revision"))
            raise _Undo
    preview = tried.preview()
    if tried.before and not preview["changes"]:
        raise Refusal(Code.INVALID_STATE, "It is like that already, so there is nothing to apply.")
    return preview


async def upsert(ctx: Context, caller: Caller, given: Mapping[str, Any]) -> dict[str, Any]:
    wanted = await over_template(ctx, caller, wanted_setup(given))
    async with definition_locks.saving(ctx, caller) as tx:
        done = await _write(ctx, tx, caller, wanted, given.get("revision"))
    return done.after.heading() | {"created": done.before is None}


async def _write(
    ctx: Context, tx: Queries, caller: Caller, wanted: WantedSetup, revision: str | None
) -> _Upsert:
    before = None
    if (wanted.definition_id is None) != (revision is None):
        raise invalid("revision", "and `definitionId` go together. `get_agents` gives both")
    if wanted.definition_id is not None:
        locked = await definition_locks.lock_editable(tx, caller, wanted.definition_id, wanted.kind)
        before = await Snapshot.of(tx, caller, locked, await triggers_in(tx, locked))
        if revision != before.revision:
            message = "It has changed since that revision. Read it again with `get_agents`."
            raise Refusal(Code.CONFLICT, message)
        wanted = _less_what_it_has(wanted, before)
    written, _ = await write_setup(ctx, tx, caller, wanted)
    return _Upsert(before, await Snapshot.of(tx, caller, written, await triggers_in(tx, written)))


def _less_what_it_has(wanted: WantedSetup, stored: Snapshot) -> WantedSetup:
    """A model sends back what it has read, and to save a trigger again is to take it over."""
    existing = {each.id: each for each in stored.triggers}

    def changed(trigger: WantedTrigger) -> WantedTrigger:
        if (old := existing.get(trigger.id or "")) is None:
            return trigger
        fields = {k: v for k, v in trigger.fields.items() if v != getattr(old, k)}
        return replace(trigger, fields=fields)

    if wanted.triggers is not None:
        wanted = replace(wanted, triggers=[*map(changed, wanted.triggers)])
    has = wanted_setup(stored.setup()).schedule
    if wanted.schedule and has:
        said = {name: getattr(wanted.schedule, name) for name in has.__dataclass_fields__}
        if replace(has, **{k: v for k, v in said.items() if v is not None}) == has:
            wanted = replace(wanted, sets_schedule=False)
    return wanted
