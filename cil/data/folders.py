"""List folders of images, and decode the images as people have them."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pillow_heif
from PIL import Image, ImageOps

from cil.errors import UserError

SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".webp", ".heic", ".heif", ".avif"),
    *(".bmp", ".gif", ".tif", ".tiff", ".ppm", ".pgm"),
)
FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "PPM", "HEIF", "AVIF")
MOST_PIXELS = 150_000_000
LITTER = (".", "__MACOSX", "__pycache__", "@eaDir")

pillow_heif.register_heif_opener()
Image.init()
READABLE = [name for name in FORMATS if name in Image.OPEN]


def class_names(folder: Path) -> list[str]:
    """The visible subfolders, sorted."""
    with os.scandir(folder) as entries:
        return sorted(e.name for e in entries if e.is_dir() and not e.name.startswith(LITTER))


def image_files(
    folder: Path | str, above: frozenset[str] = frozenset()
) -> Iterator[os.DirEntry[str]]:
    """The visible images in and below a folder, sorted. `._*`, `Thumbs.db` and the like are not."""
    if (real := os.path.realpath(folder)) in above:  # a link that leads in a circle
        return
    with os.scandir(folder) as entries:
        visible = sorted(
            (e for e in entries if not e.name.startswith(LITTER)), key=lambda e: e.name
        )
    for entry in visible:
        if entry.is_dir():
            yield from image_files(entry.path, above | {real})
        elif entry.name.lower().endswith(SUFFIXES):
            yield entry


def decode(path: str, detail: int | None = None) -> Image.Image:
    """Upright 8-bit RGB. A JPEG is decoded at a fraction of its size, if that keeps `detail`."""
    too_large = UserError(f"{path} has over {MOST_PIXELS:,} pixels. Scale it down.")
    try:
        with Image.open(path, formats=READABLE) as image:
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            if detail:
                image.draft(None, (detail, detail))
            ImageOps.exif_transpose(image, in_place=True)
            return _rgb(image)
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or str(error).replace(f" {path!r}", "")
        raise UserError(f"{path} is not a readable image ({cause}). Replace it.") from error


def _rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey, and not scale it
        image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
    elif image.mode == "F":
        raise ValueError("its floating-point values have no set range")
    if image.has_transparency_data:
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image.convert("RGB")
