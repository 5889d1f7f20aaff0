"""Your own images: a folder of class folders, or train/ beside test/ or val/."""

import os
import unicodedata
from functools import cached_property
from pathlib import Path
from typing import Annotated

import torch
from pydantic import Field

from cil.data import folders
from cil.data.curriculum import by_class, hold_out
from cil.data.files import FileImages
from cil.data.images import Images, Source
from cil.errors import UserError
from cil.settings import Whole
from cil.view import View

LAYOUT = "CLASS/*.jpg, or train/CLASS/*.jpg beside test/ or val/"
TEST_FOLDERS = ("test", "val", "valid", "validation")  # the first that exists is scored on


class Folder(Source):
    def __init__(
        self,
        root: str | None,
        test_share: Annotated[float, Field(ge=0, lt=1)],
        view: View,
        workers: Whole | None,
    ) -> None:
        if root is None or not Path(root).expanduser().is_dir():
            raise UserError(f"data.root={root} is not a folder. Name one that holds {LAYOUT}.")
        self.test_share, self.view, self.workers = test_share, view, workers
        self.classes, self.test_classes = _classes(Path(root).expanduser()), None
        parts = {name.lower(): folder for name, folder in self.classes.items()}
        # A class may be called train too: then other classes lie beside it.
        if "train" in parts and set(parts) <= {"train", *TEST_FOLDERS}:
            self.classes = _classes(parts["train"])
            self.test_classes = next((_classes(parts[n]) for n in TEST_FOLDERS if n in parts), None)
        elif "train" in parts and folders.class_names(parts["train"]):
            other = next(
                folder for name, folder in parts.items() if name not in ("train", *TEST_FOLDERS)
            )
            raise UserError(
                f"{other} lies beside train/, which has class folders. Keep to {LAYOUT}."
            )
        self.names = sorted(self.classes)
        for name in set(self.test_classes or ()) - set(self.names):
            raise UserError(
                f"The class {name!r} has test images only. Add it to train/, or remove it."
            )

    def train(self) -> Images:
        return self._all if self.test_classes else self._part(0)

    def test(self) -> Images:
        if self.test_classes:
            return FileImages.of([*map(self.test_classes.get, self.names)], self.view, self.workers)
        return self._part(1)

    @cached_property
    def _all(self) -> Images:
        return FileImages.of([*map(self.classes.get, self.names)], self.view, self.workers)

    def _part(self, side: int) -> Images:
        images = self._all
        groups = zip(by_class(images, list(range(len(self.names)))), self.names, strict=True)
        parts = [hold_out(samples, self.test_share, name, "test")[side] for samples, name in groups]
        return images.select(torch.cat(parts))


def _classes(folder: Path) -> dict[str, Path]:
    """By name, with accents spelt alike on every system."""
    found: dict[str, Path] = {}
    for raw in folders.class_names(folder):
        name = unicodedata.normalize("NFC", os.fsencode(raw).decode(errors="replace"))
        if found.setdefault(name, folder / raw) != folder / raw:
            raise UserError(f"{folder} has two folders that read {name!r}. Merge them.")
    if not found:
        raise UserError(f"{folder} has no class folders. Sort its images into {LAYOUT}.")
    return found
