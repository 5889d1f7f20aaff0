"""List folders of class folders, and decode the images in them."""

import os
from pathlib import Path

from PIL import Image

from cil.errors import UserError

SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp")


def class_names(folder: Path) -> list[str]:
    """The visible subfolders, sorted."""
    with os.scandir(folder) as entries:
        return sorted(e.name for e in entries if e.is_dir() and not e.name.startswith((".", "__")))


def image_files(folder: Path) -> list[os.DirEntry[str]]:
    """The visible images, sorted. `.DS_Store`, `._*`, `Thumbs.db` and the like are passed over."""
    with os.scandir(folder) as entries:
        found = [e for e in entries if e.name.lower().endswith(SUFFIXES) and e.name[0] != "."]
    return sorted(found, key=lambda entry: entry.name)


def decode(path: str) -> Image.Image:
    try:
        with Image.open(path) as image:
            return image.convert("RGB")
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise UserError(f"{path} is not a readable image ({error}). Replace it.") from error
