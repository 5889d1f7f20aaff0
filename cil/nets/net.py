"""The network of a method: backbones side by side, and a head that grows with the classes."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cil import distributed
from cil.nets.compiling import compiled, plainly
from cil.nets.heads import Head
from cil.view import View


class Backbone(nn.Module):
    """Turns normalised images into one (N, C, H, W) map per stage, and a float32 embedding."""

    widths: tuple[int, ...]  # channels of each stage; the last is the embedding's size
    statistics: tuple[Sequence[float], Sequence[float]] | None = None  # pretrained mean and std
    view: View | None = None  # pretrained resizing and cropping

    @property
    def outputs(self) -> int:
        """Features for the head: the embedding, after those of earlier sessions if it has any."""
        return self.widths[-1]

    def grow(self) -> None:
        """Make room for a later session."""

    def forward(self, x: Tensor) -> tuple[list[Tensor], Tensor]:
        raise NotImplementedError


@dataclass
class Output:
    logits: Tensor
    features: Tensor  # what the head reads
    embedding: Tensor  # of the newest backbone, which is the one in training
    maps: list[Tensor]  # likewise, of this rank's share of the batch only

    @cached_property
    def stages(self) -> list[Tensor]:
        """That backbone's (N, C, H, W) map of each stage, shallow to deep."""
        return [distributed.join(stage, len(self.features)) for stage in self.maps]

    @cached_property
    def pooled(self) -> list[Tensor]:
        """One float32 vector per stage and sample. The last is the embedding."""
        shallow = [distributed.join(pool(stage), len(self.features)) for stage in self.maps[:-1]]
        return [*shallow, self.embedding]


def pool(stage: Tensor) -> Tensor:
    """Global average pooling, into float32."""
    pixels = stage.permute(0, 2, 3, 1).flatten(1, 2)  # so that the gradient is channels-last too
    return (
        pixels.sum(dim=1, dtype=torch.promote_types(stage.dtype, torch.float32)) / pixels.shape[1]
    )


def resize(x: Tensor, size: int | None) -> Tensor:
    """For backbones that were designed for another size than the data's."""
    if size is None or x.shape[2:] == (size, size):
        return x
    return F.interpolate(x, (size, size), mode="bicubic", antialias=max(x.shape[2:]) > size)


class Net(nn.Module):
    head: Any  # a Head, of the kind that the method needs
    mean: Tensor
    std: Tensor

    def __init__(
        self,
        backbone: Backbone,
        head: Head,
        mean: Sequence[float],
        std: Sequence[float],
    ) -> None:
        super().__init__()
        self.branches = nn.ModuleList([backbone])
        self.head = head
        self.compute_dtype = torch.float32  # of the backbones
        self.compiled_count = 0  # training batches of this many images run compiled
        for layer in backbone.modules():
            if isinstance(layer, nn.Conv2d) and layer.stride[1] > 1 and layer.kernel_size[1] % 2:
                layer.register_forward_pre_hook(_at_least_two_columns)
        mean, std = backbone.statistics or (mean, std)
        self.register_buffer("mean", 255 * torch.tensor(mean).view(-1, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std).view(-1, 1, 1))

    @property
    def backbone(self) -> Backbone:
        """The newest backbone. Most methods have only one."""
        newest = self.branches[-1]
        assert isinstance(newest, Backbone)
        return newest

    @property
    def width(self) -> int:
        return len(self.branches) * self.backbone.outputs

    def branch(self) -> None:
        """Add a backbone that starts as a copy of the newest."""
        self.branches.append(copy.deepcopy(self.backbone))

    def grow(self, classes: int) -> None:
        if len(self.head.blocks):
            self.backbone.grow()
        self.head.grow(classes, self.width)

    def forward(self, x: Tensor) -> Output:
        count = x.shape[0]
        own = x[distributed.share(count)] if distributed.size() > 1 else x
        own = (own - self.mean) / self.std
        # Compiling for scoring, or for each session's last batch, would cost more than it saves.
        run = compiled if count == self.compiled_count and torch.is_grad_enabled() else plainly
        with self.autocast():
            stages, embeddings = zip(*(run(branch, own) for branch in self.branches), strict=True)
        features = distributed.join(torch.cat(embeddings, dim=1), count)
        embedding = features[:, -self.backbone.widths[-1] :]
        return Output(self.head(features), features, embedding, stages[-1])

    def autocast(self) -> torch.autocast:
        low = self.compute_dtype == torch.bfloat16
        return torch.autocast(self.mean.device.type, torch.bfloat16, enabled=low)


def _at_least_two_columns(layer: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor | None:
    """In bfloat16, oneDNN returns garbage as the weight gradient of a strided convolution over
    a map of one column. A second column of zeros changes no output."""
    return F.pad(inputs[0], (0, 1)) if inputs[0].shape[-1] == 1 else None
