"""Training augmentation, a whole batch at a time, on the batch's own device."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from cil.data.policies import Policy, apply_policy
from cil.settings import Share, Whole


@dataclass(frozen=True)
class Augmentation:
    pad: Whole  # black border, in pixels, before a random crop back to the original size
    flip: bool
    brightness: Share = 0.0
    policy: Policy | None = None  # RandAugment, AutoAugment or SimCLR's colours
    cutout: Whole = 0  # side of a black square

    def __call__(self, images: Tensor, seed: int) -> Tensor:
        """Augment uint8 (N, 3, H, W) images, each with its own draws."""
        rng = torch.Generator(images.device).manual_seed(seed)
        if self.pad or self.flip:
            images = _crop_and_flip(images, self.pad, self.flip, rng)
        if self.brightness:
            draw = torch.rand(len(images), 1, 1, 1, generator=rng, device=images.device)
            images = (images * (1 + self.brightness * (2 * draw - 1))).clamp_(max=255).byte()
        if self.policy:
            images = apply_policy(self.policy, images, seed)
        return _cut_out(images, self.cutout, rng) if self.cutout else images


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


def _cut_out(images: Tensor, side: int, rng: torch.Generator) -> Tensor:
    """The square's centre lies anywhere in the image, so it may hang over the edge."""

    def inside(length: int) -> Tensor:
        centre = torch.randint(length, (len(images), 1), generator=rng, device=images.device)
        offset = torch.arange(length, device=images.device) - centre + side // 2
        return (offset >= 0) & (offset < side)

    rows, columns = map(inside, images.shape[2:])
    return images * ~(rows[:, None, :, None] & columns[:, None, None, :])
