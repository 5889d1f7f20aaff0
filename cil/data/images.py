"""Labelled images, and what a data set must provide."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from cil import seeds
from cil.data.augment import Augmentation
from cil.view import View


class Images(ABC):
    """Labelled images that are read a batch at a time. A sample is an index into them."""

    labels: Tensor
    view: View  # what makes any other image look like these

    def __len__(self) -> int:
        return len(self.labels)

    def viewed(self, view: View) -> "Images":
        """Images that are cut to size as they are read are cut to this view."""
        return self

    @abstractmethod
    def read(
        self, batches: Sequence[Tensor], augment: Augmentation | None = None, seed: int = 0
    ) -> Iterator[Tensor]:
        """Each batch as uint8 (N, 3, H, W) on the labels' device. Training passes `augment`."""

    @abstractmethod
    def select(self, samples: Tensor | slice, labels: Tensor | None = None) -> "Images":
        """Only these samples, with new `labels` if given."""

    @abstractmethod
    def to(self, device: torch.device) -> "Images": ...

    @abstractmethod
    def fingerprint(self) -> str:
        """Changes with the images and their labels, but not with where they are stored."""


@dataclass(frozen=True, eq=False)
class PixelImages(Images):
    """Small images, all held on the device."""

    pixels: Tensor  # uint8 (N, H, W, 3), so that batches come out channels-last
    labels: Tensor

    @property
    def view(self) -> View:  # type: ignore[override]
        _, height, width, _ = self.pixels.shape
        size = height if height == width else (height, width)
        return View(size, size, "bilinear")

    def read(
        self, batches: Sequence[Tensor], augment: Augmentation | None = None, seed: int = 0
    ) -> Iterator[Tensor]:
        for number, batch in enumerate(batches):
            x = self.pixels.index_select(0, batch.to(self.pixels.device)).permute(0, 3, 1, 2)
            yield augment(x, seeds.derive(seed, number)) if augment else x

    def select(self, samples: Tensor | slice, labels: Tensor | None = None) -> Images:
        return PixelImages(self.pixels[samples], self.labels[samples] if labels is None else labels)

    def to(self, device: torch.device) -> Images:
        return PixelImages(self.pixels.to(device), self.labels.to(device))

    def fingerprint(self) -> str:
        digest = hashlib.sha256(self.pixels.cpu().contiguous().numpy().data)
        digest.update(self.labels.cpu().numpy().tobytes())
        return digest.hexdigest()


class Source(ABC):
    """A data set. Label i is the class `names[i]`."""

    names: list[str]

    @abstractmethod
    def train(self) -> Images: ...

    @abstractmethod
    def test(self) -> Images: ...
