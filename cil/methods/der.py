"""DER: Yan et al., CVPR 2021,
"DER: Dynamically Expandable Representation for Class Incremental Learning".

As in PyCIL: without pruning, and with weight alignment for the balancing stage.
"""

from typing import Any

import torch.nn.functional as F
from torch import nn

from cil.data.curriculum import Session
from cil.data.loader import Batch
from cil.losses import cross_entropy, old_as_one
from cil.method import Method, Parts, Step, Terms
from cil.nets.heads import LinearHead
from cil.nets.net import Output
from cil.settings import Weight


class DER(Method):
    needs_memory = True
    needs_head = LinearHead

    def __init__(self, auxiliary: Weight, **parts: Any) -> None:
        super().__init__(**parts)
        self.auxiliary = auxiliary

    def grow(self, session: Session) -> None:
        if session.index:
            self.net.branch()
            self.new_head = nn.Linear(self.net.backbone.widths[-1], 1 + len(session.new))
        super().grow(session)

    def plan(self) -> list[Step]:
        align: list[Step] = [self.net.head.align] if self.session.index else []
        return [self.main_phase(), *align, self.remember]

    def trainable(self) -> Parts:
        return [self.net.backbone, self.net.head, *([self.new_head] if self.session.index else [])]

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        targets = old_as_one(batch.probabilities(len(self.session.seen)), len(self.session.old))
        return {
            "cross_entropy": cross_entropy(out.logits, batch),
            "auxiliary": self.auxiliary * F.cross_entropy(self.new_head(out.embedding), targets),
        }
