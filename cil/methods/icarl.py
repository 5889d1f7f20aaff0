"""iCaRL: Rebuffi et al., "Incremental Classifier and Representation Learning", CVPR 2017."""

from typing import Any

import torch.nn.functional as F

from cil.data.loader import Batch
from cil.losses import softmax_distillation
from cil.method import Distilling, Terms
from cil.methods.nearest_mean import ByExemplarMeans
from cil.nets.net import Output
from cil.settings import Positive, Weight


class ICaRL(ByExemplarMeans, Distilling):
    """Distils sigmoids, as FACIL does, or with a `temperature` a softmax, as PyCIL does."""

    def __init__(self, distillation: Weight, temperature: Positive | None, **parts: Any) -> None:
        super().__init__(**parts)
        self.distillation, self.temperature = distillation, temperature

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        teacher = self.teacher(batch.x).logits
        if self.temperature:
            drift = softmax_distillation(out.logits, teacher, self.temperature)
        else:
            old = out.logits[:, : len(self.session.old)]
            each = F.binary_cross_entropy_with_logits(old, teacher.sigmoid(), reduction="none")
            drift = each.sum(dim=1).mean()  # Algorithm 3
        return super().novel_loss(batch, out) | {"distillation": self.distillation * drift}
