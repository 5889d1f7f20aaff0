"""RWalk: Chaudhry et al., "Riemannian Walk for Incremental Learning", ECCV 2018.

As in FACIL, the Fisher information and the scores are updated once per session.
"""

from typing import Any

import torch
from torch import Tensor

from cil.data.loader import Batch
from cil.losses import cross_entropy
from cil.method import Terms
from cil.methods.anchored import gradient
from cil.methods.ewc import fisher
from cil.methods.si import PathIntegral
from cil.nets.net import Output
from cil.settings import Share


class RWalk(PathIntegral):
    fisher: Tensor
    score: Tensor
    own_gradient: Tensor

    def __init__(self, retention: Share, **parts: Any) -> None:
        super().__init__(**parts)
        self.retention = retention
        self.register_buffer("fisher", torch.zeros_like(self.anchor))
        self.register_buffer("score", torch.zeros_like(self.anchor))
        self.register_buffer("own_gradient", torch.zeros_like(self.anchor), persistent=False)

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        if not self.memory.keeps_any:  # the path follows all classes, and training only the new
            self.own_gradient.copy_(gradient(cross_entropy(out.logits, batch), self.net.backbone))
        return super().novel_loss(batch, out)

    def task_gradient(self, theta: Tensor) -> Tensor:
        has_own = self.session.index and not self.memory.keeps_any
        return self.own_gradient if has_own else super().task_gradient(theta)

    def new_importance(self) -> Tensor:
        self.fisher = fisher(self).lerp(self.fisher, self.retention)
        score = self.path / (self.fisher * self.squared_drift() + self.damping)  # Eq. 7
        self.score = (self.score + score.clamp_min(0)) / 2
        return self.fisher + self.score  # Eq. 8
