"""FOSTER: Wang et al., ECCV 2022,
"FOSTER: Feature Boosting and Compression for Class-Incremental Learning".
"""

import copy
from typing import Any

from torch import Tensor, nn

from cil.data.curriculum import Session
from cil.data.loader import Batch
from cil.losses import cross_entropy, softmax_distillation
from cil.method import Method, Parts, Phase, Step, Terms
from cil.nets.heads import LinearHead
from cil.nets.net import Net, Output
from cil.recipe import Schedule
from cil.settings import Fraction, Positive, Share, Weight


class FOSTER(Method):
    """`net` is the boosted network of two backbones, and `student` its compressed copy."""

    needs_memory = True
    needs_head = LinearHead
    student: Net
    counts: Tensor  # training images of each class in this session

    def __init__(
        self,
        distillation: Weight,
        temperature: Positive,
        boosting_beta: tuple[Fraction, Fraction],
        beta_step: Share,
        compression_beta: Fraction,
        compression: Schedule,
        **parts: Any,
    ) -> None:
        super().__init__(**parts)
        self.distillation, self.temperature = distillation, temperature
        self.boosting_beta, self.beta_step = boosting_beta, beta_step
        self.compression_beta, self.compression = compression_beta, compression

    def grow(self, session: Session) -> None:
        if session.index:
            compact = self.side_models()["student"]
            self.old_head = compact.head
            self.net, self.student = copy.deepcopy(compact), copy.deepcopy(compact)
            self.net.branch()
            self.student.grow(len(session.new))
            self.new_head = nn.Linear(self.net.backbone.widths[-1], len(session.seen))
        super().grow(session)
        counts = session.labels[self.available()].bincount(minlength=len(session.seen))
        self.register_buffer("counts", counts)

    def plan(self) -> list[Step]:
        if not self.session.index:
            return super().plan()
        student, loss = self.student, self.compression_loss
        compress = Phase("compress", student, [student], self.available, loss, self.compression)
        return [self.main_phase(name="boost"), compress, self.remember]

    def trainable(self) -> Parts:
        return [self.net.backbone, self.net.head, *([self.new_head] if self.session.index else [])]

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        first, last = self.boosting_beta
        beta = max(last, first - self.beta_step * (self.session.index - 1))
        old = self.old_head(out.features[:, : self.net.backbone.outputs])  # the frozen half
        drift = softmax_distillation(out.logits, old, self.temperature)
        return {
            "cross_entropy": cross_entropy(out.logits / self.class_weights(beta), batch),  # L_LA
            "enhancement": cross_entropy(self.new_head(out.embedding), batch),  # L_FE
            "distillation": self.distillation * drift,  # L_KD
        }

    def compression_loss(self, batch: Batch, out: Output) -> Terms:
        """Balanced distillation (L_BKD): a weight on a probability is its log on a logit."""
        shift = self.temperature * self.class_weights(self.compression_beta).log()
        teacher = self.net(batch.x).logits + shift
        return {"distillation": softmax_distillation(out.logits, teacher, self.temperature)}

    def class_weights(self, beta: float) -> Tensor:
        """Inverse effective numbers of samples, with mean 1."""
        weights = 1 / (1 - beta**self.counts)
        return weights / weights.mean()

    def side_models(self) -> dict[str, Net]:
        return {"student": self.student if self.session.index else self.net}
