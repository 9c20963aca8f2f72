"""Fields about files. Their bytes go by `/files`."""

from typing import Any

import strawberry

from infra.extraction.formats import ACCEPTED
from schema.common import DeletePayload
from schema.context import Info, acting
from schema.fields import Input
from schema.files import File, FileIdInput, FileType
from services.files import reading, uploading

NODES: dict[str, Any] = {"fil": (reading.files_by_id, File.of)}


@strawberry.type
class FileQueries:
    @strawberry.field(description="What can be uploaded to `POST /files`: at most 50 kinds.")
    def accepted_file_types(self) -> list[FileType]:
        return [FileType.of(each) for each in ACCEPTED]


@strawberry.type
class FileMutations:
    @strawberry.mutation(description="Drops an upload that has not been sent.")
    async def delete_file(self, info: Info, input: Input[FileIdInput]) -> DeletePayload:
        await uploading.discard(*acting(info), input.file_id)
        return DeletePayload(deleted_id=input.file_id)
