"""Large images, which stay on disk and are decoded by worker processes as they are needed."""

import dataclasses
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms

from cil import distributed, seeds
from cil.data import folders
from cil.data.augment import Augmentation
from cil.data.images import Images
from cil.errors import UserError
from cil.settings import Count, Whole

MOST_DEFAULT_WORKERS = 16


@dataclass(frozen=True)
class View:
    """Training sees a random resized crop, and everything else the centre after `resize`."""

    size: Count
    resize: Count  # of the shorter side
    interpolation: Literal["bilinear", "bicubic"]

    def transform(self, training: bool) -> transforms.Compose:
        mode = transforms.InterpolationMode(self.interpolation)
        if training:
            return transforms.Compose([transforms.RandomResizedCrop(self.size, interpolation=mode)])
        steps = [transforms.Resize(self.resize, mode), transforms.CenterCrop(self.size)]
        return transforms.Compose(steps)


@dataclass(frozen=True, eq=False)
class FileImages(Images):
    root: Path
    names: np.ndarray  # of bytes, relative to `root`; an array, so that workers share its pages
    sizes: np.ndarray  # of the files
    labels: Tensor
    view: View
    workers: Whole | None

    @classmethod
    def list(cls, root: Path, classes: Sequence[str], view: View, workers: int | None) -> Images:
        """The images in these class folders of `root`."""
        names, sizes, labels = [], [], []
        for label, name in enumerate(classes):
            if not (entries := folders.image_files(root / name)):
                raise UserError(f"{root / name} holds no image. Put this class's images there.")
            names += [os.fsencode(f"{name}/{entry.name}") for entry in entries]
            sizes += [entry.stat().st_size for entry in entries]
            labels += [label] * len(entries)
        return cls(root, np.array(names), np.array(sizes), torch.tensor(labels), view, workers)

    def read(
        self, batches: Sequence[Tensor], augment: Augmentation | None = None, seed: int = 0
    ) -> Iterator[Tensor]:
        device = self.labels.device
        names = [
            self.names[batch[distributed.share(len(batch))].cpu().numpy()] for batch in batches
        ]
        workers = self.workers
        if workers is None:
            workers = min(MOST_DEFAULT_WORKERS, torch.get_num_threads(), len(batches) - 1)
        loader = DataLoader(
            _Decoder(self.root, names, self.view, augment, seed),
            batch_size=None,
            num_workers=workers,
            pin_memory=device.type == "cuda",
            generator=torch.Generator(),  # or it would draw from the network's
        )
        for batch, pixels in zip(batches, loader, strict=True):
            if isinstance(pixels, UserError):
                raise pixels
            whole = distributed.join(pixels.to(device, non_blocking=True), len(batch))
            yield whole.permute(0, 3, 1, 2)

    def select(self, samples: Tensor | slice, labels: Tensor | None = None) -> Images:
        index = samples if isinstance(samples, slice) else samples.cpu().numpy()
        labels = self.labels[samples] if labels is None else labels
        names, sizes = self.names[index], self.sizes[index]
        return dataclasses.replace(self, names=names, sizes=sizes, labels=labels)

    def to(self, device: torch.device) -> Images:
        return dataclasses.replace(self, labels=self.labels.to(device))

    def fingerprint(self) -> str:
        """By names and sizes: reading every byte would take minutes at each start."""
        parts = [b"\0".join(self.names), self.sizes.tobytes(), self.labels.cpu().numpy().tobytes()]
        return hashlib.sha256(b"".join([*parts, repr(self.view).encode()])).hexdigest()


@dataclass
class _Decoder(Dataset[Tensor | UserError]):
    """An item is a whole batch with its own seed, so the number of workers changes no bit."""

    root: Path
    batches: Sequence[np.ndarray]
    view: View
    augment: Augmentation | None
    seed: int

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, number: int) -> Tensor | UserError:
        crop = self.view.transform(bool(self.augment))
        seed = seeds.derive(self.seed, number, self.batches[number][0].item())  # differs by rank
        paths = [str(self.root / os.fsdecode(name)) for name in self.batches[number]]
        try:
            with seeds.borrowed(seed, "crop"):
                pixels = torch.from_numpy(np.stack([crop(folders.decode(p)) for p in paths]))
        except UserError as error:
            return error  # raised here, it would reach the user inside a worker's traceback
        if self.augment:
            pixels = self.augment(pixels.permute(0, 3, 1, 2), seed).permute(0, 2, 3, 1)
        return pixels.contiguous()
