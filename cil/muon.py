"""Muon (Jordan et al., 2024) for convolutions, and SGD for all other parameters."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

POLYNOMIAL = (3.4445, -4.7750, 2.0315)  # Muon's: it lifts small singular values fastest
ITERATIONS = 3


class Muon(torch.optim.SGD):
    """In a group marked `muon`, a step turns each weight by about `lr` radians.

    Its length stays, since BatchNorm ignores it, so it needs no weight decay. PyTorch's own Muon
    takes matrices only.
    """

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        groups = self.param_groups
        self.param_groups = [group for group in groups if not group["muon"]]
        super().step()
        self.param_groups = groups
        for group in (group for group in groups if group["muon"]):
            alike = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    alike[weight.shape].append(weight)
            for weights in alike.values():
                self._turn(weights, group["lr"], group["momentum"])
        return loss

    @torch.no_grad()
    def _turn(self, weights: list[nn.Parameter], angle: float, momentum: float) -> None:
        """Weights of one shape move together, which saves many small matrix products."""
        ahead = []
        for weight in weights:
            assert weight.grad is not None
            velocity = self.state[weight].setdefault("momentum_buffer", torch.zeros_like(weight))
            velocity.mul_(momentum).add_(weight.grad)
            ahead.append(weight.grad.add(velocity, alpha=momentum))  # Nesterov
        before = torch.stack([w.flatten(1) for w in weights])
        length = before.norm(dim=(1, 2), keepdim=True)
        length = length.where(length > 0, 1)  # or a weight that starts at zero would stay there
        step = orthogonal(torch.stack([a.flatten(1) for a in ahead]))
        after = length * _unit(_unit(before) - angle * _unit(step))
        for weight, value in zip(weights, after, strict=True):
            weight.copy_(value.view_as(weight))


def orthogonal(matrices: Tensor) -> Tensor:
    """The same singular vectors with nearly equal singular values, by Newton-Schulz iteration."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonal(matrices.mT).mT
    a, b, c = POLYNOMIAL
    x = _unit(matrices)
    for _ in range(ITERATIONS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x


def _unit(matrices: Tensor) -> Tensor:
    return F.normalize(matrices.flatten(1)).view(matrices.shape)
