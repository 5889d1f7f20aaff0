"""BiC: Wu et al., "Large Scale Incremental Learning", CVPR 2019."""

import math
from typing import Any

import torch
from torch import Tensor

from cil.data.curriculum import place_in_class
from cil.data.loader import Batch
from cil.errors import UserError
from cil.losses import cross_entropy, softmax_distillation
from cil.method import Distilling, Parts, Phase, Step, Terms
from cil.nets.heads import CorrectedHead
from cil.nets.net import Output
from cil.recipe import Schedule
from cil.settings import Fraction, Positive, Weight


class BiC(Distilling):
    needs_memory = True
    needs_head = CorrectedHead

    def __init__(
        self,
        temperature: Positive,
        hold_out: Fraction,
        shift_decay: Weight,
        correction: Schedule,
        **parts: Any,
    ) -> None:
        super().__init__(**parts)
        self.temperature, self.hold_out = temperature, hold_out
        self.shift_decay, self.correction = shift_decay, correction
        if self.memory.selection == "all":
            raise UserError("BiC holds out a share of a budget. Use memory=herding or random.")

    def plan(self) -> list[Step]:
        newest = [self.net.head.corrections[-1]]
        fit = Phase("correct", self.net, newest, self.held_out, self.bias_loss, self.correction)
        return [self.main_phase(), *([fit] if self.session.index else []), self.remember]

    def trainable(self) -> Parts:
        return [self.net.backbone, self.net.head.blocks]

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        drift = softmax_distillation(out.logits, self.teacher(batch.x).logits, self.temperature)
        return self.blend(cross_entropy(out.logits, batch), drift)  # Eq. 3

    def bias_loss(self, batch: Batch, out: Output) -> Terms:
        _, shift = self.net.head.corrections[-1]
        return {
            "cross_entropy": cross_entropy(out.logits, batch),  # Eq. 5
            "shift_decay": self.shift_decay * shift**2,
        }

    def budget(self) -> tuple[int, int]:
        """How many of a class's exemplars are held out, and how many are replayed."""
        quota = self.memory.quota(len(self.session.seen))
        held = min(math.ceil(round(self.hold_out * quota, 9)), quota - 1)
        return held, quota - held

    def held_out(self) -> Tensor:
        """The first images of each class, which the network never trains on. One always stays."""
        labels = self.session.labels
        limit = (labels.bincount()[labels] - 1).clamp_max(self.budget()[0])
        return (place_in_class(labels) < limit).nonzero().flatten()

    def without_held_out(self, samples: Tensor) -> Tensor:
        return samples[~torch.isin(samples, self.held_out())]

    def available(self) -> Tensor:
        return self.without_held_out(super().available())

    def exemplars(self) -> Tensor:
        return torch.cat([self.memory.samples, self.held_out()])

    def remember(self) -> None:
        samples = self.without_held_out(self.session.samples)
        self.memory.update(self.session, samples, self.embed, quota=self.budget()[1])
