"""Runs the tools for documents, with the rights of the person who is acted for."""

from collections.abc import Sequence
from typing import Any

from engine.tools.base import Invocation, Outcome, Prepared, Toolkit, onwards
from engine.tools.records import caller_of
from infra.database import Queries
from models.agents import Visibility
from models.documents import Document
from services.access import Caller
from services.documents import tools
from services.documents.reading import get_document, list_documents
from services.documents.writing import Wording, create_document, update_document
from services.errors import invalid
from services.records.access import get_record
from services.records.object_types import workspace_types
from services.tools.descriptors import Grantable, Tool
from services.tools.grants import Scene

PAGE_SIZE = 20
LISTED_CHARACTERS = 200

Json = dict[str, Any]


class DocumentTools(Toolkit):
    name = tools.KIT

    async def grantables(
        self, db: Queries, workspace_id: str, owner_id: str | None
    ) -> Sequence[Grantable]:
        if owner_id:
            return ()
        return [tools.grantable(has_records=bool(await workspace_types(db, workspace_id)))]

    async def prepare(self, scene: Scene, tool: Tool, arguments: Any) -> Prepared:
        """Whoever approves is shown titles, since ids would tell them nothing."""
        if tool is not tools.WRITE:
            return Prepared()
        if document := await self._replaced(scene.caller, arguments):
            return Prepared(preview={"documents": [_named(document)]})
        if arguments.get("recordId"):
            record = await get_record(self.ctx, scene.caller, arguments["recordId"])
            return Prepared(preview={"records": [{"recordId": record.id, "title": record.title}]})
        return Prepared()

    async def run(self, invocation: Invocation) -> Outcome:
        handler = self._write if invocation.tool is tools.WRITE else self._read
        result = await handler(await caller_of(invocation), invocation.call.arguments)
        return Outcome(result, shorten=_with_starts_cut)

    async def _read(self, caller: Caller, given: Json) -> Json:
        if given.get("documentId"):
            document = await get_document(self.ctx, caller, given["documentId"])
            return _shown(document) | {"content": document.content}
        record_id, after = given.get("recordId") or None, given.get("after") or None
        page = await list_documents(
            self.ctx, caller, record_id, given.get("search"), PAGE_SIZE, after
        )
        found = [_shown(each) | {"start": each.content} for each in page.rows]
        return {"documents": found} | onwards(page)

    async def _write(self, caller: Caller, given: Json) -> Json:
        """A model can make a document private, and never the reverse."""
        visibility = Visibility.PRIVATE if given.get("private") else None
        wording = Wording(given.get("title") or None, given.get("content"), visibility)
        if old := await self._replaced(caller, given):
            version = given["expectedVersion"]
            return _shown(await update_document(self.ctx, caller, old.id, wording, version))
        record_id = given.get("recordId") or None
        return _shown(await create_document(self.ctx, caller, wording, record_id))

    async def _replaced(self, caller: Caller, given: Json) -> Document | None:
        if not given.get("documentId"):
            return None
        document = await get_document(self.ctx, caller, given["documentId"])
        if "expectedVersion" not in given:
            raise invalid("expectedVersion", "is needed with `documentId`; read the document first")
        if (given.get("recordId") or document.record_id) != document.record_id:
            raise invalid("recordId", "cannot be changed; write a new document instead")
        return document


def _with_starts_cut(result: Json) -> Json:
    for each in result.get("documents", ()):
        each["start"] = each["start"][:LISTED_CHARACTERS]
    return result


def _named(document: Document) -> Json:
    return {"documentId": document.id, "title": document.title}


def _shown(document: Document) -> Json:
    place = {"recordId": document.record_id} if document.record_id else {}
    if document.visibility:
        place["visibility"] = str(document.visibility)
    return _named(document) | place | {"version": document.version}
