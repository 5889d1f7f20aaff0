"""LwF: Li and Hoiem, "Learning without Forgetting", ECCV 2016."""

from typing import Any

from cil.data.loader import Batch
from cil.losses import softmax_distillation
from cil.method import Distilling, Terms
from cil.nets.net import Output
from cil.settings import Positive, Weight


class LwF(Distilling):
    def __init__(self, distillation: Weight, temperature: Positive, **parts: Any) -> None:
        super().__init__(**parts)
        self.distillation, self.temperature = distillation, temperature

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        drift = softmax_distillation(out.logits, self.teacher(batch.x).logits, self.temperature)
        return super().novel_loss(batch, out) | {"distillation": self.distillation * drift}
