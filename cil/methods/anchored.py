"""What EWC, MAS, SI and RWalk share: springs that hold important backbone weights in place."""

import copy
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from cil import distributed
from cil.data.loader import Batch
from cil.method import Method, Step, Terms
from cil.nets.net import Output
from cil.settings import Weight


class Anchored(Method):
    """The term is `factor` · λ Σ importance · (θ - anchor)². Each paper has its own importance.

    The backbone's parameters are treated as one vector θ. Heads are never penalised.
    """

    factor: ClassVar[float] = 1.0
    anchor: Tensor  # θ at the end of the previous session, or at the start
    importance: Tensor

    def __init__(self, penalty: Weight, **parts: Any) -> None:
        super().__init__(**parts)
        self.penalty = penalty
        self.register_buffer("anchor", self.theta().detach())
        self.register_buffer("importance", torch.zeros_like(self.anchor))

    def plan(self) -> list[Step]:
        return [*super().plan(), self.consolidate]

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        penalty = (self.stiffness() * (self.theta() - self.anchor).square()).sum()
        return super().novel_loss(batch, out) | {"penalty": penalty}

    def stiffness(self) -> Tensor:
        return self.factor * self.penalty * self.importance

    def consolidate(self) -> None:
        self.importance = self.new_importance()
        self.anchor = self.theta().detach()

    def new_importance(self) -> Tensor:
        raise NotImplementedError

    def theta(self) -> Tensor:
        return flatten(self.net.backbone.parameters())

    def batch_gradients(self, objective: Callable[[Tensor], Tensor]) -> Iterator[Tensor]:
        """The gradient of `objective(logits)` on each full, augmented batch of the new classes."""
        net = copy.deepcopy(self.net).train().requires_grad_()  # a copy: BatchNorm must not move
        loader = self.loader(self.session.samples)
        full = max(1, len(loader.samples) // self.recipe.batch_size)
        for batch in itertools.islice(loader, full):
            yield gradient(objective(net(batch.x).logits), net.backbone)


def flatten(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors])


def gradient(loss: Tensor, module: nn.Module) -> Tensor:
    parameters = list(module.parameters())
    parts = torch.autograd.grad(loss, parameters, retain_graph=True, materialize_grads=True)
    distributed.average([flat := flatten(parts)])
    return flat


def mean(tensors: Iterable[Tensor]) -> Tensor:
    """Without holding them all."""
    total, count = torch.zeros(()), 0
    for tensor in tensors:
        total, count = total + tensor, count + 1
    return total / count
