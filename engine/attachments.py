"""To be written."""

from engine.providers.base import Prompt
from infra.database import Queries
from infra.file_store import FileStore
from services.model_catalog import ModelCatalog


class Attachments:
    def __init__(self, db: Queries, store: FileStore, catalog: ModelCatalog) -> None:
        pass

    async def resolve(self, prompt: Prompt, model: str) -> Prompt:
        """Replaces each file with its text, its picture, or a note of why it has neither."""
        return prompt
