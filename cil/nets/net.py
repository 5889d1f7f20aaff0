"""The network of a method: backbones side by side, and a head that grows with the classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from cil.nets.heads import Head


class Backbone(nn.Module):
    """Turns normalised images into one (N, C, H, W) map per stage, and a float32 embedding."""

    widths: tuple[int, ...]  # channels of each stage; the last is the embedding's size

    def forward(self, x: Tensor) -> tuple[list[Tensor], Tensor]:
        raise NotImplementedError


@dataclass
class Output:
    logits: Tensor
    features: Tensor  # what the head reads
    embedding: Tensor  # of the newest backbone, which is the one in training
    stages: list[Tensor]  # likewise, shallow to deep


class Net(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        backbone: Backbone,
        head: Head,
        mean: Sequence[float],
        std: Sequence[float],
        dtype: torch.dtype,
    ) -> None:
        super().__init__()
        self.branches = nn.ModuleList([backbone])
        self.head = head
        self.compute_dtype = dtype
        self.register_buffer("mean", 255 * torch.tensor(mean).view(-1, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std).view(-1, 1, 1))

    @property
    def backbone(self) -> Backbone:
        """The newest backbone. Most methods have only one."""
        newest = self.branches[-1]
        assert isinstance(newest, Backbone)
        return newest

    def grow(self, classes: int) -> None:
        self.head.grow(classes, len(self.branches) * self.backbone.widths[-1])

    def forward(self, x: Tensor) -> Output:
        x = (x - self.mean) / self.std
        with self.autocast():
            stages, embeddings = zip(*(branch(x) for branch in self.branches), strict=True)
        features = torch.cat(embeddings, dim=1)
        return Output(self.head(features), features, embeddings[-1], stages[-1])

    def autocast(self) -> torch.autocast:
        low = self.compute_dtype == torch.bfloat16
        return torch.autocast(self.mean.device.type, torch.bfloat16, enabled=low)
