"""Training augmentation, a whole batch at a time, on the batch's own device."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from cil.settings import Share, Whole


@dataclass(frozen=True)
class Augmentation:
    pad: Whole  # black border, in pixels, before a random crop back to the original size
    flip: bool
    brightness: Share = 0.0

    def __call__(self, images: Tensor, rng: torch.Generator) -> Tensor:
        """Augment uint8 (N, 3, H, W) images, each with its own draws."""
        if self.pad or self.flip:
            images = _crop_and_flip(images, self.pad, self.flip, rng)
        if self.brightness:
            draw = torch.rand(len(images), 1, 1, 1, generator=rng, device=images.device)
            images = (images * (1 + self.brightness * (2 * draw - 1))).clamp_(max=255).byte()
        return images


def _crop_and_flip(images: Tensor, pad: int, flip: bool, rng: torch.Generator) -> Tensor:
    """One gather does both."""
    count, _, height, width = images.shape
    device = images.device
    top, left = torch.randint(2 * pad + 1, (2, count, 1), generator=rng, device=device)
    rows = top + torch.arange(height, device=device)
    columns = left + torch.arange(width, device=device)
    if flip:
        mirrored = torch.rand(count, 1, generator=rng, device=device) < 0.5
        columns = torch.where(mirrored, columns.flip(1), columns)
    padded = F.pad(images.permute(0, 2, 3, 1), (0, 0, pad, pad, pad, pad))
    each = torch.arange(count, device=device)[:, None, None]
    return padded[each, rows[:, :, None], columns[:, None, :]].permute(0, 3, 1, 2)
