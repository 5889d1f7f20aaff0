"""SI: Zenke et al., "Continual Learning Through Synaptic Intelligence", ICML 2017."""

from typing import Any

import torch
from torch import Tensor

from cil.methods.anchored import Anchored, flatten
from cil.settings import Positive


class PathIntegral(Anchored):
    """Records how much each weight's steps have lowered the loss in this session (Eq. 3)."""

    path: Tensor

    def __init__(self, damping: Positive, **parts: Any) -> None:
        super().__init__(**parts)
        self.damping = damping
        self.register_buffer("path", torch.zeros_like(self.anchor))

    def task_gradient(self, theta: Tensor) -> Tensor:
        """The step's gradient without the penalty's, which spares a second backward pass."""
        parameters = self.net.backbone.parameters()
        total = flatten(torch.zeros_like(p) if p.grad is None else p.grad for p in parameters)
        return total - 2 * self.stiffness() * (theta - self.anchor)

    @torch.no_grad()
    def on_before_optimizer_step(self, optimizer: Any) -> None:
        self.before = self.theta()
        self.slope = self.task_gradient(self.before)

    @torch.no_grad()
    def on_train_batch_end(self, *_: Any) -> None:
        self.path -= self.slope * (self.theta() - self.before)

    def consolidate(self) -> None:
        super().consolidate()
        self.path.zero_()

    def squared_drift(self) -> Tensor:
        return (self.theta().detach() - self.anchor).square()


class SI(PathIntegral):
    def __init__(self, clamp: bool, **parts: Any) -> None:
        super().__init__(**parts)
        self.clamp = clamp

    def new_importance(self) -> Tensor:
        importance = self.importance + self.path / (self.squared_drift() + self.damping)  # Eq. 5
        return importance.clamp_min(0) if self.clamp else importance  # below 0 it rewards drift
