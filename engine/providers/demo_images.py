"""The pictures of `offline:demo`: a gradient whose colours follow from the prompt."""

import asyncio
import hashlib
from io import BytesIO

from engine.providers.openai_images import Drawn
from models.tokens import Usage

_LONGER_SIDE = 512


class DemoImages:
    async def create(self, prompt: str, size: str | None) -> Drawn:
        return Drawn(await asyncio.to_thread(_gradient, prompt, size or "1x1"), Usage())


def _gradient(prompt: str, size: str) -> bytes:
    from PIL import Image, ImageOps

    sides = [int(side) for side in size.split("x")]
    width, height = (side * _LONGER_SIDE // max(sides) for side in sides)
    colours = hashlib.sha256(prompt.encode()).hexdigest()
    shades, out = Image.linear_gradient("L").resize((width, height)), BytesIO()
    ImageOps.colorize(shades, f"#{colours[:6]}", f"#{colours[6:12]}").save(out, "PNG")
    return out.getvalue()
