"""Classifiers with one block of weights per session, so that old classes can be frozen whole."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.ModuleList()

    def grow(self, classes: int, width: int) -> None:
        """Add a block for `classes` new classes that reads `width` features."""
        raise NotImplementedError

    @property
    def newest(self) -> list[nn.Module | nn.Parameter]:
        """What trains while the old classes are frozen: the last block and any shared scale."""
        return [self.blocks[-1], *self.parameters(recurse=False)]

    def joined(self, name: str) -> Tensor:
        """The parameter `name` of all blocks, class by class."""
        return torch.cat([block.get_parameter(name) for block in self.blocks])


class LinearHead(Head):
    def grow(self, classes: int, width: int) -> None:
        self.blocks.append(nn.Linear(width, classes))

    def forward(self, features: Tensor) -> Tensor:
        return F.linear(features, self.joined("weight"), self.joined("bias"))


class CosineHead(Head):
    """Cosines between features and class vectors, times one learned scale (UCIR, Eq. 4)."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(()))

    def grow(self, classes: int, width: int) -> None:
        self.blocks.append(nn.Linear(width, classes, bias=False))

    def cosines(self, features: Tensor) -> Tensor:
        return F.linear(F.normalize(features), F.normalize(self.joined("weight")))

    def forward(self, features: Tensor) -> Tensor:
        return self.scale * self.cosines(features)
