"""Decode batches of image files in worker processes, a few batches ahead."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from cil import seeds
from cil.data import folders
from cil.errors import UserError
from cil.view import View

MOST_DEFAULT_WORKERS = 16
Decoded = tuple[Tensor, dict[int, str]]  # uint8 (N, H, W, 3), and why some rows are left black


@dataclass
class Decoder(Dataset[Decoded]):
    """An item is a whole batch with its own seed, so the number of workers changes no bit."""

    batches: Sequence[Any]  # of paths
    view: View
    crop_seeds: Sequence[int] = ()  # one for each batch; without them, crops are central

    def stream(self, workers: int | None = None, pin: bool = False) -> Iterator[Decoded]:
        if workers is None:
            workers = min(MOST_DEFAULT_WORKERS, torch.get_num_threads(), max(0, len(self) - 1))
        rng = torch.Generator()  # or the loader would draw from the network's
        return iter(DataLoader(self, None, num_workers=workers, pin_memory=pin, generator=rng))

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, number: int) -> Decoded:
        paths, crop = self.batches[number], self.view.transform(training=bool(self.crop_seeds))
        pixels, faults = np.zeros((len(paths), *self.view.shape, 3), np.uint8), {}
        with seeds.borrowed(*self.crop_seeds[number : number + 1], "crop"):
            for row, path in enumerate(paths):
                try:
                    image = folders.decode(os.fsdecode(path), self.view.detail)
                    pixels[row] = np.asarray(crop(image))
                except UserError as error:  # raised here, it would come inside a traceback
                    faults[row] = str(error)
        return torch.from_numpy(pixels), faults
