"""What a session holds and waits for, without its transcript."""

from functools import partial
from typing import Annotated

import strawberry

from models import files as file_rows
from models import sessions as rows
from schema.common import Connection
from schema.context import Info, acting
from schema.documents import Document
from schema.fields import DEFAULT_PAGE_SIZE, After, First, or_none, page_size
from schema.files import File
from schema.records import Record
from schema.setup_requests import SetupRequest
from schema.subjects import touched_page
from schema.tools import Artifact
from schema.waits import Approval, BrowserCall, QuestionSet, present_wait
from services import overviews, waits
from services.paging import Page
from services.subjects import touched
from services.tools.artifacts import Revision, artifact_pages

OpenRequest = Annotated[
    Approval | QuestionSet | SetupRequest | BrowserCall,
    strawberry.union("OpenRequest", description="What waits for a person, or for their browser."),
]


async def open_waits(info: Info, row: rows.Session) -> list[waits.Waiting]:
    if not row.open_call_count:
        return []
    return await info.context.many(waits.open_waits_of, "listed_in", row.id)


async def artifacts_of(
    info: Info, session_id: str, first: int | None, after: str | None
) -> Connection[Artifact]:
    async def fetch(ids: list[str]) -> dict[str, Page[Revision]]:
        return await artifact_pages(*acting(info), ids, page_size(first), or_none(after))

    page = await info.context.load(("artifacts", first, or_none(after)), fetch, session_id)
    assert page is not None
    return Connection(page=page, present=Artifact.of)


async def _files_of(
    info: Info, session_id: str, first: int | None, after: str | None, *, produced: bool
) -> Connection[File]:
    async def fetch(ids: list[str]) -> dict[str, Page[file_rows.File]]:
        paging = page_size(first), or_none(after)
        return await overviews.file_pages(*acting(info), ids, *paging, produced=produced)

    page = await info.context.load(("files of", produced, first, or_none(after)), fetch, session_id)
    assert page is not None
    return Connection(page=page, present=File.of)


@strawberry.type(description="A session at a glance. Each field is one query for a whole list.")
class SessionOverview:
    row: strawberry.Private[rows.Session]

    @strawberry.field(
        description="The first 200 characters of the first message from a person or the agent, on "
        "one line, or else the names of its files."
    )
    async def first_message_preview(self, info: Info) -> str | None:
        fetch = partial(overviews.openings, *acting(info))
        return await info.context.load("openings", fetch, self.row.id) or None

    @strawberry.field(description="Every revision of the documents published here, newest first.")
    async def artifacts(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[Artifact]:
        return await artifacts_of(info, self.row.id, first, after)

    @strawberry.field(
        description="The records that its successful calls listed, read or wrote, newest first. "
        "Only those that the caller can see, from calls whose details they can see."
    )
    async def records(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[Record]:
        return await touched_page(info, touched.RECORDS, self.row.id, Record.of, first, after)

    @strawberry.field(description="Likewise, the documents that its calls read or wrote.")
    async def documents(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[Document]:
        return await touched_page(info, touched.DOCUMENTS, self.row.id, Document.of, first, after)

    @strawberry.field(description="The files that were sent or made here, newest first.")
    async def files(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[File]:
        return await _files_of(info, self.row.id, first, after, produced=False)

    @strawberry.field(
        description="`openApprovals`, `openQuestions`, `openSetupRequests` and `openBrowserCalls`, "
        "oldest first."
    )
    async def open_requests(self, info: Info) -> list[OpenRequest]:
        return [present_wait(each) for each in await open_waits(info, self.row)]


@strawberry.type
class HasOverview:
    row: strawberry.Private[rows.Session]

    @strawberry.field(description="What it holds and waits for, without reading its transcript.")
    def overview(self) -> SessionOverview:
        return SessionOverview(row=self.row)

    @strawberry.field(
        description="The files that its tools made, and its sub-agents'. Newest first."
    )
    async def files(
        self, info: Info, first: First = DEFAULT_PAGE_SIZE, after: After = strawberry.UNSET
    ) -> Connection[File]:
        return await _files_of(info, self.row.id, first, after, produced=True)
