"""WA: Zhao et al., CVPR 2020,
"Maintaining Discrimination and Fairness in Class Incremental Learning".
"""

from typing import Any

from cil.data.loader import Batch
from cil.losses import cross_entropy, softmax_distillation
from cil.method import Distilling, Step, Terms
from cil.nets.heads import LinearHead
from cil.nets.net import Output
from cil.settings import Positive


class WA(Distilling):
    needs_memory = True
    needs_head = LinearHead

    def __init__(self, temperature: Positive, **parts: Any) -> None:
        super().__init__(**parts)
        self.temperature = temperature

    def plan(self) -> list[Step]:
        align: list[Step] = [self.net.head.align] if self.session.index else []
        return [self.main_phase(), *align, self.remember]

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        drift = softmax_distillation(out.logits, self.teacher(batch.x).logits, self.temperature)
        return self.blend(cross_entropy(out.logits, batch), drift)
