"""Classifiers with one block of weights per session, so that old classes can be frozen whole."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cil.settings import Count, Positive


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

    def append(self, outputs: int, width: int, bias: bool) -> nn.Linear:
        """Add a linear block. If the features have widened, so do the old blocks."""
        for index, old in enumerate(self.blocks):
            if isinstance(old, nn.Linear) and old.in_features < width:
                wide = self.blocks[index] = nn.Linear(width, old.out_features, bias)
                wide.weight.data[:, : old.in_features], wide.bias = old.weight.data, old.bias
        self.blocks.append(block := nn.Linear(width, outputs, bias))
        return block


class LinearHead(Head):
    def grow(self, classes: int, width: int) -> None:
        self.append(classes, width, bias=True)

    def forward(self, features: Tensor) -> Tensor:
        return F.linear(features, self.joined("weight"), self.joined("bias"))

    @torch.no_grad()
    def align(self) -> None:
        """Scale the newest class vectors to the old ones' mean length (weight aligning)."""
        new = self.blocks[-1].get_parameter("weight")
        lengths = self.joined("weight").norm(dim=1)
        new.mul_(lengths[: -len(new)].mean() / lengths[-len(new) :].mean())


class NormedHead(LinearHead):
    """One LayerNorm before all classes, as on dytox's plain transformers."""

    def grow(self, classes: int, width: int) -> None:
        if not len(self.blocks):
            self.norm = nn.LayerNorm(width)
        super().grow(classes, width)

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(self.norm(features))


class CorrectedHead(LinearHead):
    """Each session's logits become α z + β (BiC, Eq. 4)."""

    def __init__(self) -> None:
        super().__init__()
        self.corrections = nn.ParameterList()

    def grow(self, classes: int, width: int) -> None:
        super().grow(classes, width)
        self.corrections.append(torch.tensor([1.0, 0.0]))

    def forward(self, features: Tensor) -> Tensor:
        sizes = [len(block.get_parameter("bias")) for block in self.blocks]
        pairs = zip(self.corrections, sizes, strict=True)
        alpha, beta = torch.cat([pair.expand(size, 2) for pair, size in pairs]).T
        return alpha * super().forward(features) + beta


class TaskHead(Head):
    """Each session's classes read only that session's share of the features (DyTox)."""

    def __init__(self, start_at_prior: bool) -> None:
        super().__init__()
        self.start_at_prior = start_at_prior

    def grow(self, classes: int, width: int) -> None:
        block = normed_linear(width // (len(self.blocks) + 1), classes)
        if self.start_at_prior:  # or the sigmoids spend their first epochs learning to say no
            nn.init.constant_(block.get_parameter("1.bias"), -math.log(classes))
        self.blocks.append(block)

    def forward(self, features: Tensor) -> Tensor:
        shares = zip(self.blocks, features.chunk(len(self.blocks), dim=1), strict=True)
        return torch.cat([block(share) for block, share in shares], dim=1)


def normed_linear(width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.LayerNorm(width), nn.Linear(width, outputs))


class CosineHead(Head):
    """Cosines between features and class vectors, times one learned scale (UCIR, Eq. 4)."""

    def __init__(self) -> None:
        super().__init__()
        self.scale = nn.Parameter(torch.ones(()))

    def grow(self, classes: int, width: int) -> None:
        self.append(classes, width, bias=False)

    def cosines(self, features: Tensor) -> Tensor:
        return F.linear(F.normalize(features), F.normalize(self.joined("weight")))

    def forward(self, features: Tensor) -> Tensor:
        return self.scale * self.cosines(features)


class ProxyHead(Head):
    """PODNet's local similarity classifier: several vectors per class (Eq. 10 and 11)."""

    def __init__(self, proxies: Count, sharpness: Positive, learn_scale: bool) -> None:
        super().__init__()
        self.proxies, self.sharpness = proxies, sharpness
        self.scale = nn.Parameter(torch.ones(())) if learn_scale else 1.0

    def grow(self, classes: int, width: int) -> None:
        block = self.append(classes * self.proxies, width, bias=False)
        nn.init.kaiming_normal_(block.weight, nonlinearity="linear")

    def forward(self, features: Tensor) -> Tensor:
        cosines = F.linear(F.normalize(features), F.normalize(self.joined("weight")))
        closeness = (2 * self.sharpness**2 * (cosines - 1)).unflatten(1, (-1, self.proxies))
        return self.scale * (closeness.softmax(dim=2) * closeness).sum(dim=2)
