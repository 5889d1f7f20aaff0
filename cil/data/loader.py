"""The shuffled, augmented batches of a phase."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from cil import seeds
from cil.data.augment import Augmentation
from cil.data.images import Images


@dataclass
class Batch:
    x: Tensor  # (N, 3, H, W) with values from 0 to 255; the network normalises them
    y: Tensor  # class ids, in the order of learning


@dataclass
class Loader:
    """An epoch's batches depend only on `seed` and `epoch`. The last may be short."""

    images: Images
    samples: Tensor
    batch_size: int
    augment: Augmentation
    seed: int
    epoch: int = 0

    def __len__(self) -> int:
        return math.ceil(len(self.samples) / self.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        labels = self.images.labels
        rng = seeds.generator(self.seed, self.epoch, device=labels.device)
        order = torch.randperm(len(self.samples), generator=rng, device=labels.device)
        batches = self.samples[order].split(self.batch_size)
        pixels = self.images.read(batches, seeds.derive(self.seed, self.epoch))
        for batch, x in zip(batches, pixels, strict=True):
            yield Batch(self.augment(x, rng), labels[batch])
