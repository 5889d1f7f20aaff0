"""Decode batches of image files: in threads, or for a GPU in processes that work ahead."""

import os
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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

MOST_AT_ONCE = 16  # images, unless more workers are asked for
Decoded = tuple[Tensor, dict[int, str]]  # uint8 (N, H, W, 3), and why some rows are left black


@dataclass
class Decoder(Dataset[Decoded]):
    """An item is a whole batch. Each image has its own seed, so who decodes it changes no bit."""

    batches: Sequence[Any]  # of paths
    view: View
    crop_seeds: Sequence[int] = ()  # one for each batch; without them, crops are central

    def stream(self, device: torch.device, workers: int | None = None) -> Iterator[Decoded]:
        on_gpu = device.type == "cuda"
        if workers is None:
            # A CPU has no idle cores to work ahead on, and after each fork it would have to
            # fault in all the memory of its activations again.
            workers = min(_cores(), max(0, len(self) - 1)) if on_gpu else 0
        rng = torch.Generator()  # or the loader would draw from the network's
        # Python's default, a fork server, would have each epoch's workers import PyTorch anew.
        pool: Any = {"num_workers": workers, "multiprocessing_context": "fork"} if workers else {}
        return iter(DataLoader(self, None, pin_memory=on_gpu, generator=rng, **pool))

    def __len__(self) -> int:
        return len(self.batches)

    def __getitem__(self, number: int) -> Decoded:
        paths, faults = self.batches[number], {}
        pixels = np.zeros((len(paths), *self.view.shape, 3), np.uint8)

        def fill(row: int) -> None:
            seed = seeds.derive(self.crop_seeds[number], row) if self.crop_seeds else None
            try:
                image = folders.decode(os.fsdecode(paths[row]), self.view.detail)
                pixels[row] = np.asarray(self.view.cut(image, seed))
            except UserError as error:  # raised here, it would come inside a traceback
                faults[row] = str(error)

        # Pillow warns of oddities that it copes with. Its decoders run without the GIL.
        with warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(_cores()) as threads:
            list(threads.map(fill, range(len(paths))))
        return torch.from_numpy(pixels), dict(sorted(faults.items()))


def _cores() -> int:
    """One, in a worker process."""
    return min(MOST_AT_ONCE, torch.get_num_threads())
