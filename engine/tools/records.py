"""Runs the tools for records, with the rights of the person who is acted for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo

from engine.tools.base import Invocation, Outcome, Prepared, Toolkit, onwards
from infra.database import Queries
from models.agents import Visibility
from models.records import Attribute, ObjectType, Record
from models.triggers import Filter, FilterMatch, FilterOperator, Rule
from services.access import Caller
from services.definition_lists import definitions_by_id
from services.errors import invalid, not_found
from services.people import members_named
from services.records import comments, history, tools
from services.records.access import get_record, records_by_id
from services.records.changes import Action, Actor, Write
from services.records.finding import Wanted, list_records
from services.records.object_types import type_named, workspace_types
from services.records.writing import commit_writes
from services.tools.descriptors import Grantable, Tool
from services.tools.grants import Scene

PAGE_SIZE = 20
COMMENTS_SHOWN = 10
LISTED_CHARACTERS = 300  # of a value in a list
ATTRIBUTES_AT_ONCE = 100  # with more, a type's are given only when it is named

Json = dict[str, Any]


async def caller_of(invocation: Invocation) -> Caller:
    """A run whose output the workspace can read does not see what is private to its person."""
    run, caller = invocation.run, invocation.scene.caller
    if run is None or run.for_audience or caller.member is None:
        return caller
    its = await definitions_by_id(invocation.ctx, caller, [run.definition_id])
    return replace(caller, in_public=not its or its[0].visibility != Visibility.PRIVATE)


async def _actor_of(invocation: Invocation) -> Actor:
    run, session = invocation.run, invocation.session
    return Actor(
        await caller_of(invocation),
        session.definition_id,
        run.id if run else None,
        run.depth if run else 0,
        session.id,
        invocation.call.id,
        ZoneInfo(session.timezone or "UTC"),
    )


class RecordTools(Toolkit):
    name = tools.KIT

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        return () if owner_id else tools.grantables_for(await workspace_types(db, workspace_id))

    async def prepare(self, scene: Scene, tool: Tool, arguments: Any) -> Prepared:
        """Whoever approves is shown titles, since ids would tell them nothing."""
        if tool not in (tools.UPDATE, tools.COMMENT, tools.DELETE, tools.DELETE_MANY):
            return Prepared()
        ids = arguments.get("recordIds") or [arguments["recordId"]]
        titles = {r.id: r.title for r in await records_by_id(self.ctx, scene.caller, ids)}
        if missing := [each for each in ids if each not in titles]:
            raise not_found(f"record as `{missing[0][:64]}`" if len(ids) > 1 else "record")
        return Prepared(preview={"records": [{"recordId": i, "title": titles[i]} for i in ids]})

    async def run(self, invocation: Invocation) -> Outcome:
        actor, tool, given = await _actor_of(invocation), invocation.tool, invocation.call.arguments
        readers = {
            tools.DESCRIBE_TYPES: self._describe,
            tools.FIND.name: self._find,
            tools.READ.name: self._read,
            tools.ACTIVITY.name: self._activity,
        }
        if tool.name in readers:
            shorten = None if tool.name == tools.READ.name else _with_values_cut
            return Outcome(await readers[tool.name](actor, given), shorten=shorten)
        if tool is tools.COMMENT:
            made = await comments.create_comment(self.ctx, actor, given["recordId"], given["text"])
            return Outcome({"recordId": made.record_id, "commentId": made.id})
        changes = await commit_writes(self.ctx, actor, _writes(invocation))
        results = [{"change": str(each.kind or "NONE")} | _named(each.record) for each in changes]
        if tool in (tools.SAVE_MANY, tools.DELETE_MANY):
            return Outcome({"records": results})
        after = _shown(changes[0].after) if changes[0].after else {}
        return Outcome(results[0] | after, shorten=_with_values_cut)

    async def _types(self, actor: Actor) -> list[ObjectType]:
        return await workspace_types(self.ctx.db, actor.caller.workspace_id)

    async def _names(self, actor: Actor, ids: Sequence[str | None]) -> dict[str | None, str]:
        found = await members_named(self.ctx, actor.caller, [each for each in ids if each])
        return {member.id: member.name for member in found}

    async def _describe(self, actor: Actor, given: Json) -> Json:
        kinds = await self._types(actor)
        if given.get("type"):
            kinds = [type_named(kinds, given["type"])]
        if sum(len(kind.attributes) for kind in kinds) > ATTRIBUTES_AT_ONCE:
            listed = [{"type": kind.key, "name": kind.name} for kind in kinds]
            return {"types": listed, "note": "Pass a `type` for its attributes."}
        return {"types": [_described(kind) for kind in kinds]}

    async def _find(self, actor: Actor, given: Json) -> Json:
        rules = [
            Rule(rule["attribute"], FilterOperator(rule["operator"]), rule.get("value"))
            for rule in given.get("rules", ())
        ]
        filter = Filter(FilterMatch(given.get("match", "AND")), rules) if rules else None
        wanted = Wanted(given.get("type") or None, filter, given.get("search"))
        page = await list_records(self.ctx, actor.caller, wanted, *_paging(given), actor.typist)
        keys = {kind.id: kind.key for kind in await self._types(actor)}
        found = [_shown(each) | {"type": keys.get(each.type_id)} for each in page.rows]
        return {"records": found} | onwards(page)

    async def _read(self, actor: Actor, given: Json) -> Json:
        ctx, caller = self.ctx, actor.caller
        record = await get_record(ctx, caller, given["recordId"])
        kind = type_named(await self._types(actor), record.type_id)
        pages = await comments.comment_pages(ctx, caller, [record.id], COMMENTS_SHOWN, None)
        said = pages[record.id].rows
        names = await self._names(actor, [record.owner_id, *(each.author_id for each in said)])
        return _named(record) | {
            "type": kind.key,
            "values": record.values,
            "externalId": record.external_id,
            "owner": names.get(record.owner_id),
            "visibility": str(record.visibility),
            "version": record.version,
            "updatedAt": record.updated_at.isoformat(timespec="seconds"),
            "comments": [
                {
                    "author": names.get(each.author_id),
                    "at": each.created_at.isoformat(timespec="seconds"),
                    "text": each.text,
                }
                for each in said
            ],
            "hasOlderComments": pages[record.id].has_next,
        }

    async def _activity(self, actor: Actor, given: Json) -> Json:
        ctx, caller = self.ctx, actor.caller
        record_id, name = given.get("recordId") or None, given.get("member")
        if bool(record_id) == bool(name):
            raise invalid("recordId", "or `member` must be given, and not both")
        member_id = await history.member_called(ctx, caller, name) if name else None
        page = await history.history_of(ctx, caller, record_id, member_id, *_paging(given))
        names = await self._names(actor, [each.member_id for each in page.rows])
        ids = [each.definition_id for each in page.rows if each.definition_id]
        agents = {each.id: each.config.name for each in await definitions_by_id(ctx, caller, ids)}
        entries = [
            {
                "recordId": each.record_id,
                "title": each.title,
                "change": str(each.kind),
                "at": each.created_at.isoformat(timespec="seconds"),
                "member": names.get(each.member_id),
                "agent": agents.get(each.definition_id or ""),
                "values": {d.attribute: {"old": d.old, "new": d.new} for d in each.differences},
            }
            for each in page.rows
        ]
        return {"changes": entries} | onwards(page)


def _writes(invocation: Invocation) -> list[Write]:
    tool, given = invocation.tool, invocation.call.arguments
    if tool is tools.CREATE:
        private = given.get("private") or invocation.scene.for_audience
        facts = {"visibility": Visibility.PRIVATE} if private else {}
        return [Write(Action.CREATE, given["type"], given["values"], facts)]
    if tool is tools.UPDATE:
        version = given.get("expectedVersion")
        return [Write(Action.UPDATE, given["recordId"], given["values"], {}, version)]
    if tool is tools.DELETE:
        return [Write(Action.DELETE, given["recordId"])]
    if tool is tools.DELETE_MANY:
        listed = enumerate(given["recordIds"])
        return [Write(Action.DELETE, each, place=f"recordIds.{n}.") for n, each in listed]
    return [_item(each, f"records.{n}.") for n, each in enumerate(given["records"])]


def _item(given: Json, place: str) -> Write:
    facts = {"external_id": given["externalId"]} if given.get("externalId") else {}
    if given.get("recordId"):
        return Write(Action.UPDATE, given["recordId"], given["values"], facts, place=place)
    if not given.get("type"):
        raise invalid(place[:-1], "needs a `recordId` or a `type`")
    action = Action.UPSERT if facts else Action.CREATE
    return Write(action, given["type"], given["values"], facts, place=place)


def _paging(given: Json) -> tuple[int, str | None]:
    return int(given.get("limit", PAGE_SIZE)), given.get("after") or None


def _with_values_cut(part: Any) -> Any:
    if isinstance(part, list):
        return [*map(_with_values_cut, part)]
    if isinstance(part, dict):
        return {k: _cut(v) if k == "values" else _with_values_cut(v) for k, v in part.items()}
    return part


def _cut(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _cut(each) for key, each in value.items()}
    if isinstance(value, str) and len(value) > LISTED_CHARACTERS:
        return f"{value[:LISTED_CHARACTERS]}… [cut; `read_record` has all of it]"
    return value


def _named(record: Record) -> Json:
    return {"recordId": record.id, "title": record.title}


def _shown(record: Record) -> Json:
    return _named(record) | {"values": record.values, "version": record.version}


def _described(kind: ObjectType) -> Json:
    attributes = [_attribute(each) for each in kind.attributes]
    about = {"type": kind.key, "name": kind.name, "description": kind.description}
    return about | {"attributes": attributes}


def _attribute(attribute: Attribute) -> Json:
    about = {
        "key": attribute.key,
        "name": attribute.name != attribute.key and attribute.name,
        "type": str(attribute.type),
        "required": attribute.required,
        "choices": list(attribute.choices),
        "target": attribute.target,
    }
    return {name: value for name, value in about.items() if value}
