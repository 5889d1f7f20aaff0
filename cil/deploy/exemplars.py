"""The training images that a model file carries, as PNGs without their metadata."""

import io
import os
import warnings
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from cil.data import folders
from cil.data.files import FileImages
from cil.data.images import Images, PixelImages
from cil.view import View


@dataclass(frozen=True)
class Exemplars:
    files: list[bytes]
    labels: Tensor

    @classmethod
    def of(cls, images: Images) -> "Exemplars":
        if isinstance(images, FileImages):
            detail = images.view.detail
            pictures = (
                _limit(folders.decode(os.fsdecode(p), detail), detail) for p in images.paths
            )
        else:
            rows = (x[0] for x in images.read(torch.arange(len(images)).view(-1, 1).unbind()))
            pictures = (Image.fromarray(x.permute(1, 2, 0).cpu().numpy()) for x in rows)
        with warnings.catch_warnings(action="ignore"):  # Pillow's, of oddities that it copes with
            return cls([_png(picture) for picture in pictures], images.labels.cpu())

    @classmethod
    def take(cls, tensors: dict[str, Tensor]) -> "Exemplars":
        """Remove what `tensors()` added."""
        content, lengths, labels = (
            tensors.pop(f"exemplars/{k}") for k in ("png", "lengths", "labels")
        )
        return cls([part.numpy().tobytes() for part in content.split(lengths.tolist())], labels)

    def tensors(self) -> dict[str, Tensor]:
        return {
            "exemplars/png": torch.from_numpy(np.frombuffer(b"".join(self.files), np.uint8).copy()),
            "exemplars/lengths": torch.tensor([len(file) for file in self.files], dtype=torch.long),
            "exemplars/labels": self.labels,
        }

    def placeholders(self) -> Images:
        """Enough for a method to grow around."""
        return PixelImages(torch.zeros(len(self.labels), 1, 1, 3, dtype=torch.uint8), self.labels)

    def unpack(self, folder: Path, view: View) -> FileImages:
        paths = [folder / f"{number}.png" for number in range(len(self.files))]
        for path, content in zip(paths, self.files, strict=True):
            path.write_bytes(content)
        return FileImages(
            np.array([*map(os.fsencode, paths)], dtype=bytes), self.labels, view, None
        )


def _limit(picture: Image.Image, detail: int) -> Image.Image:
    scale = min(1.0, detail / min(picture.size))
    size = round(scale * picture.width), round(scale * picture.height)
    return picture.resize(size, Image.Resampling.LANCZOS)


def _png(picture: Image.Image) -> bytes:
    picture.info.clear()
    picture.save(file := io.BytesIO(), "PNG", compress_level=1)
    return file.getvalue()
