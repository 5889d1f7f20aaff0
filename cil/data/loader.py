"""The shuffled, augmented batches of a phase."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cil import seeds
from cil.data.curriculum import Session
from cil.recipe import Recipe


@dataclass
class Batch:
    x: Tensor  # (N, 3, H, W) with values from 0 to 255; the network normalises them
    y: Tensor  # class ids, in the order of learning; under mixup, of the stronger image
    soft: Tensor | None = None  # under mixup, (N, classes) probabilities
    replay: "Batch | None" = None  # as many samples again, where the phase asks for them

    def probabilities(self, classes: int) -> Tensor:
        return F.one_hot(self.y, classes).float() if self.soft is None else self.soft

    def tensors(self) -> list[Tensor]:
        own = [self.x, self.y] if self.soft is None else [self.x, self.y, self.soft]
        return own + self.replay.tensors() if self.replay else own


@dataclass
class Loader:
    """An epoch's batches depend only on `seed` and `epoch`. The last may be short."""

    session: Session
    recipe: Recipe
    samples: Tensor
    seed: int
    repeats: int = 1  # copies of each image, side by side, in an epoch that is no longer for it
    replay: Tensor | None = None
    epoch: int = 0

    def __len__(self) -> int:
        return math.ceil(len(self.samples) / self.recipe.batch_size)

    def __iter__(self) -> Iterator[Batch]:
        batches = self._draw(self.samples, "main")
        if self.replay is None:
            return batches
        pairs = zip(batches, self._draw(self.replay, "replay"), strict=True)
        return (Batch(main.x, main.y, main.soft, replay) for main, replay in pairs)

    def _draw(self, pool: Tensor, stream: str) -> Iterator[Batch]:
        recipe, length = self.recipe, len(self.samples)
        seed = seeds.derive(self.seed, self.epoch, stream)
        rng = seeds.generator(seed, device=pool.device)
        rounds = range(math.ceil(length / len(pool)))
        order = torch.cat(
            [torch.randperm(len(pool), generator=rng, device=pool.device) for _ in rounds]
        )
        batches = list(
            pool[order].repeat_interleave(self.repeats)[:length].split(recipe.batch_size)
        )
        if len(batches[-1]) == 1:  # BatchNorm cannot train on one value
            batches[-1] = batches[-1].repeat(2)
        host_rng = np.random.default_rng(seed)
        pixels = self.session.images.read(batches, recipe.augment, seed)
        for samples, x in zip(batches, pixels, strict=True):
            batch = Batch(x, self.session.labels[samples])
            if recipe.mixup:
                share = host_rng.beta(recipe.mixup.alpha, recipe.mixup.alpha)
                batch = mix(batch, share, recipe.mixup.smoothing, len(self.session.seen))
            yield batch


def mix(batch: Batch, share: float, smoothing: float, classes: int) -> Batch:
    """Mixup (Zhang et al., 2018) of a batch with itself in reverse."""
    partner = min(share, 1 - share)  # the same pairs either way, and `y` stays the stronger label
    x, soft = batch.x.float(), (1 - smoothing) * batch.probabilities(classes) + smoothing / classes
    return Batch(x.lerp(x.flip(0), partner), batch.y, soft.lerp(soft.flip(0), partner))
