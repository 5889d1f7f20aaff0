"""Large images, which stay on disk and are decoded as they are needed."""

import dataclasses
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from cil import distributed, seeds
from cil.data import folders
from cil.data.augment import Augmentation
from cil.data.decoding import Decoder
from cil.data.images import Images
from cil.errors import UserError
from cil.store import files
from cil.view import View

MOST_HASHED_BYTES = 500_000_000


@dataclass(frozen=True, eq=False)
class FileImages(Images):
    paths: np.ndarray  # of bytes; an array, so that workers share its pages
    labels: Tensor
    view: View
    workers: int | None

    @classmethod
    def of(cls, classes: Sequence[Path | None], view: View, workers: int | None) -> "FileImages":
        """The images in these folders, one for each class that has any."""
        paths: list[bytes] = []
        labels: list[int] = []
        for label, folder in enumerate(classes):
            found = [os.fsencode(e.path) for e in folders.image_files(folder)] if folder else []
            if folder and not found:
                raise UserError(f"{folder} holds no image. Fill it, or remove it.")
            paths += found
            labels += [label] * len(found)
        return cls(
            np.array(paths, dtype=bytes), torch.tensor(labels, dtype=torch.long), view, workers
        )

    def read(
        self, batches: Sequence[Tensor], augment: Augmentation | None = None, seed: int = 0
    ) -> Iterator[Tensor]:
        device = self.labels.device
        own = [self.paths[batch[distributed.share(len(batch))].cpu().numpy()] for batch in batches]
        draws = [seeds.derive(seed, number, distributed.rank()) for number in range(len(own))]
        decoder = Decoder(own, self.view, draws if augment else ())
        decoded = decoder.stream(device, self.workers)
        for batch, draw, (pixels, faults) in zip(batches, draws, decoded, strict=True):
            if faults:
                raise UserError("\n".join(faults.values()))
            pixels = pixels.to(device, non_blocking=True)
            if augment:
                pixels = augment(pixels.permute(0, 3, 1, 2), draw).permute(0, 2, 3, 1).contiguous()
            yield distributed.join(pixels, len(batch)).permute(0, 3, 1, 2)

    def select(self, samples: Tensor | slice, labels: Tensor | None = None) -> Images:
        index = samples if isinstance(samples, slice) else samples.cpu().numpy()
        labels = self.labels[samples] if labels is None else labels
        return dataclasses.replace(self, paths=self.paths[index], labels=labels)

    def viewed(self, view: View) -> Images:
        return dataclasses.replace(self, view=view)

    def to(self, device: torch.device) -> Images:
        return dataclasses.replace(self, labels=self.labels.to(device))

    def fingerprint(self) -> str:
        """By content. Where reading it all would hold up each start, by names and sizes."""
        paths = self.paths.tolist()
        sizes = [os.path.getsize(path) for path in paths]
        stamps: list[object] = list(zip(map(os.path.basename, paths), sizes, strict=True))
        if sum(sizes) <= MOST_HASHED_BYTES:
            stamps = [files.checksum(Path(os.fsdecode(path))) for path in paths]
        return hashlib.sha256(repr([stamps, self.labels.tolist()]).encode()).hexdigest()
