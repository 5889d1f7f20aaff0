"""ResNets of basic blocks (He et al., 2016)."""

from typing import Annotated, Literal

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from cil.nets.net import Backbone, pool
from cil.settings import Count


class ConvNorm(nn.Module):
    """A convolution and its BatchNorm, which is folded into the weights whenever it is fixed."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)
        nn.init.kaiming_normal_(self.conv.weight, mode="fan_out", nonlinearity="relu")

    def forward(self, x: Tensor) -> Tensor:
        conv, norm = self.conv, self.norm
        if norm.training or norm.running_mean is None or norm.running_var is None:
            return norm(conv(x))
        gain = norm.weight * (norm.running_var + norm.eps).rsqrt()
        weight, bias = conv.weight * gain.view(-1, 1, 1, 1), norm.bias - norm.running_mean * gain
        return F.conv2d(x, weight, bias, conv.stride, conv.padding)


class PadShortcut(nn.Module):
    """Every second pixel, with zeros for the added channels."""

    def __init__(self, added: int) -> None:
        super().__init__()
        self.added = added

    def forward(self, x: Tensor) -> Tensor:
        pixels = x.permute(0, 2, 3, 1)  # so that the gradient is channels-last too
        return F.pad(pixels[:, ::2, ::2], (0, self.added)).permute(0, 3, 1, 2)


class Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, pad: bool = False) -> None:
        super().__init__()
        self.first = ConvNorm(inputs, outputs, 3, stride)
        self.second = ConvNorm(outputs, outputs, 3)
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1:
            added = outputs - inputs
            self.shortcut = PadShortcut(added) if pad else ConvNorm(inputs, outputs, 1, stride)
        self.relu = True

    def forward(self, x: Tensor) -> Tensor:
        x = self.second(self.first(x).relu_()).add_(self.shortcut(x))
        return x.relu_() if self.relu else x


class ResNet(Backbone):
    """`style="signed"` drops the last ReLU, so that features can be negative.

    The stem for 32 pixels is a 3 x 3 convolution, and `"pooled"` adds max-pooling to it.
    The one for 224 is 7 x 7 with stride 2, and max-pooling.
    """

    def __init__(
        self,
        widths: Annotated[tuple[Count, ...], Field(min_length=1)],
        blocks: Count,
        stem: Literal[32, 224, "pooled"],
        shortcut: Literal["conv", "pad"],
        style: Literal["plain", "signed", "podnet"],
    ) -> None:
        super().__init__()
        self.stem = nn.Sequential(
            ConvNorm(3, widths[0], *((7, 2) if stem == 224 else (3, 1))),
            nn.ReLU(inplace=True),
            nn.Identity() if stem == 32 else nn.MaxPool2d(3, stride=2, padding=1),
        )
        stages = []
        for depth, width in enumerate(widths):
            first = Block(widths[max(depth - 1, 0)], width, 2 if depth else 1, shortcut == "pad")
            stages.append([first, *(Block(width, width, 1) for _ in range(blocks - 1))])
        stages[-1][-1].relu = style == "plain"
        if style == "podnet":
            stages = _as_in_podnet(stages, small_images=stem == 32)
        self.widths = tuple(stage[-1].second.conv.out_channels for stage in stages)
        self.stages = nn.ModuleList(nn.Sequential(*stage) for stage in stages)
        self.to(memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, x: Tensor) -> tuple[list[Tensor], Tensor]:
        x = self.stem(x)
        maps = [x := stage(x) for stage in self.stages]
        return maps, pool(x)


def _as_in_podnet(stages: list[list[Block]], small_images: bool) -> list[list[Block]]:
    """No stage ends in a ReLU. On small images no block does, and the last is a stage alone."""
    for stage in stages:
        for block in stage:
            block.relu = not small_images and block is stage[0] and block is not stage[-1]
            nn.init.zeros_(block.second.norm.weight)
    *early, last = stages
    return [*early, last[:-1], last[-1:]] if small_images and len(last) > 1 else stages
