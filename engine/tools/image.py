"""To be written."""

from engine.tools.base import Toolkit
from infra.model_settings import ModelSettings
from services.context import Context


class ImageTools(Toolkit):
    name = "image"

    def __init__(self, ctx: Context, settings: ModelSettings) -> None:
        super().__init__(ctx)
