"""EEIL: Castro et al., "End-to-End Incremental Learning", ECCV 2018."""

import copy
from typing import Any

import torch
from torch import Tensor

from cil.data.curriculum import Session
from cil.data.loader import Batch
from cil.losses import cross_entropy
from cil.method import Distilling, Phase, Step, Terms
from cil.nets.net import Output
from cil.recipe import Schedule
from cil.settings import Positive, Weight


class EEIL(Distilling):
    needs_memory = True

    def __init__(
        self, distillation: Weight, temperature: Positive, balancing: Schedule, **parts: Any
    ) -> None:
        super().__init__(**parts)
        self.distillation, self.temperature, self.balancing = distillation, temperature, balancing
        self.sizes: list[int] = []  # classes of each session

    def grow(self, session: Session) -> None:
        super().grow(session)
        self.sizes.append(len(session.new))
        if session.index:  # with the new classes, which it teaches while balancing
            self.teacher.head = copy.deepcopy(self.net.head)

    def plan(self) -> list[Step]:
        if not self.session.index:
            return super().plan()
        balance = Phase(
            "balance", self.net, [self.net], self.exemplars, self.balanced_loss, self.balancing
        )
        return [*super().plan(), self.refresh_teacher, balance, self.remember]

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        return self.cross_distilled(batch, out, tasks=self.session.index)

    def balanced_loss(self, batch: Batch, out: Output) -> Terms:
        return self.cross_distilled(batch, out, tasks=self.session.index + 1)

    def cross_distilled(self, batch: Batch, out: Output, tasks: int) -> Terms:
        """Eq. 1, with one distillation term for each of the first `tasks` sessions."""
        both = torch.stack([out.logits, self.teacher(batch.x).logits]) / self.temperature
        drift = torch.stack([softmax_bce(*pair) for pair in both.split(self.sizes, dim=2)[:tasks]])
        return {
            "cross_entropy": cross_entropy(out.logits, batch),
            "distillation": self.distillation * drift.sum(),
        }


def softmax_bce(logits: Tensor, teacher: Tensor) -> Tensor:
    """Binary cross-entropy between two softmaxes, averaged over samples and classes."""
    log_p, q = logits.log_softmax(dim=1), teacher.softmax(dim=1)
    log_rest = (-log_p.expm1()).clamp_min(torch.finfo(q.dtype).eps).log()  # log(1 - p)
    return -(q * log_p + (1 - q) * log_rest).mean()
