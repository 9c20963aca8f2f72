"""Pictures, made upright, opaque, bare of metadata and small enough for every provider."""

from contextlib import suppress
from io import BytesIO
from typing import BinaryIO

from PIL import Image, ImageCms, ImageOps, ImageStat

from infra.extraction.formats import JPEG, PNG, Format, Picture, Reading, Unreadable

# Anthropic's limit once a request holds more than 20 pictures. OpenAI shrinks to 2,048.
MAX_SIDE = 2000
# Far below what either takes for one picture, because a request repeats all earlier ones.
MAX_BYTES = 2**20
MAX_PIXELS = 64_000_000
# A JPEG is shrunk while it is decoded, so a phone's 200 megapixels cost little.
MAX_JPEG_PIXELS = 210_000_000


def read(file: BinaryIO, format: Format) -> Reading:
    Image.MAX_IMAGE_PIXELS = None  # checked below, with a better message
    source = Image.open(file, formats=[format.media_type.removeprefix("image/").upper()])
    width, height = source.size
    most = MAX_JPEG_PIXELS if format == JPEG else MAX_PIXELS
    if width * height > most:
        raise Unreadable(
            f"has {width:,} by {height:,} pixels, like a decompression bomb; "
            f"shrink it to under {most // 10**6} megapixels"
        )
    notes = []
    # A JPEG's further frames are previews and depth maps.
    if format != JPEG and getattr(source, "is_animated", False):
        notes.append("Only the first of its frames or pages is shown.")
    scale = min(1, MAX_SIDE / max(width, height))
    source.draft(None, (max(1, int(width * scale)), max(1, int(height * scale))))
    ImageOps.exif_transpose(source, in_place=True)
    image = _opaque(source)
    image.thumbnail((MAX_SIDE, MAX_SIDE), Image.Resampling.LANCZOS)
    picture = _encoded(_in_srgb(image, source.info.get("icc_profile")), sharp=format != JPEG)
    if scale < 0.5 and min(picture.width, picture.height) < 600:
        notes.append(
            f"It was shrunk to {picture.width} by {picture.height} pixels, "
            "so small print may be illegible."
        )
    return Reading(format, note=" ".join(notes) or None, picture=picture)


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # converting would clip deep greys to white
        image = image.convert("F")
        peak = image.getextrema()[1]
        assert isinstance(peak, float)
        return image.point(lambda value: value * (255 / (peak or 1))).convert("L")
    if not image.has_transparency_data:
        return image if image.mode in ("RGB", "L", "CMYK") else image.convert("RGB")
    # Providers drop transparency, each in its own way. White lettering needs a dark ground.
    image = image.convert("RGBA")
    alpha = image.getchannel("A")
    seen = ImageStat.Stat(image.convert("L"), alpha)
    light = seen.count[0] and seen.extrema[0][0] > 200
    ground = Image.new("RGB", image.size, "#333" if light else "white")
    ground.paste(image, mask=alpha)
    return ground


def _in_srgb(image: Image.Image, profile: bytes | None) -> Image.Image:
    if profile:
        with suppress(ImageCms.PyCMSError):  # viewers ignore a broken profile too
            srgb = ImageCms.createProfile("sRGB")
            image = (
                ImageCms.profileToProfile(image, BytesIO(profile), srgb, outputMode="RGB") or image
            )
    return image.convert("RGB")


def _encoded(image: Image.Image, sharp: bool) -> Picture:
    """Without loss where that fits, which keeps a screenshot's lettering crisp."""
    image.info = {}
    attempts = [(PNG, 0)] * sharp + [(JPEG, 88), (JPEG, 70)]
    while True:
        for format, quality in attempts:
            out = BytesIO()
            image.save(out, "PNG" if format == PNG else "JPEG", quality=quality, compress_level=3)
            if out.tell() <= MAX_BYTES:
                return Picture(out.getvalue(), format.media_type, *image.size)
        attempts = attempts[-1:]
        side = max(image.size) * 3 // 4
        image.thumbnail((side, side), Image.Resampling.LANCZOS)
