"""UCIR: Hou et al., "Learning a Unified Classifier Incrementally via Rebalancing", CVPR 2019."""

import math
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from cil.data.loader import Batch
from cil.losses import cosine_distance, cross_entropy
from cil.method import Distilling, Parts, Step, Terms
from cil.nets.heads import CosineHead
from cil.nets.net import Output
from cil.settings import Count, Weight


class UCIR(Distilling):
    needs_head = CosineHead

    def __init__(
        self,
        less_forget: Weight,
        ranking: Weight,
        margin: Weight,
        negatives: Count,
        imprint: bool,
        freeze_backbone: bool,
        **parts: Any,
    ) -> None:
        super().__init__(**parts)
        self.less_forget, self.ranking = less_forget, ranking
        self.margin, self.negatives = margin, negatives
        self.imprint, self.freeze_backbone = imprint, freeze_backbone

    def plan(self) -> list[Step]:
        first: list[Step] = [self.imprint_classes] if self.imprint and self.session.index else []
        return first + super().plan()

    def trainable(self) -> Parts:
        if self.freeze_backbone and self.session.index:
            return self.net.head.newest
        return [self.net.backbone, *self.net.head.newest]

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        old, new = len(self.session.old), len(self.session.new)
        cosines = self.net.head.cosines(out.features)
        ranking = margin_ranking(cosines, batch.y, old, self.margin, self.negatives)  # Eq. 8
        terms = {
            "cross_entropy": cross_entropy(out.logits, batch),  # Eq. 1
            "margin_ranking": self.ranking * ranking,
        }
        if not self.freeze_backbone:
            drift = cosine_distance(out.features, self.teacher(batch.x).features)  # Eq. 6
            terms["less_forget"] = self.less_forget * math.sqrt(old / new) * drift  # Eq. 7
        return terms

    def imprint_classes(self) -> None:
        """Start each new class vector at its mean feature, as long as the old ones on average."""
        session, head = self.session, self.net.head
        features = F.normalize(self.embed(session.samples))
        means = F.normalize(self.class_means(session.samples, features)[session.new.start :])
        length = head.joined("weight")[: len(session.old)].norm(dim=1).mean()
        head.blocks[-1].load_state_dict({"weight": length * means})


def margin_ranking(cosines: Tensor, y: Tensor, old: int, margin: float, negatives: int) -> Tensor:
    """Keep each old sample's own class a margin above the new classes that it most resembles."""
    hardest = cosines[:, old:].topk(min(negatives, cosines.shape[1] - old)).values
    hinge = F.relu(margin - cosines.gather(1, y[:, None]) + hardest).mean(dim=1)
    is_old = y < old
    return (hinge * is_old).sum() / is_old.sum().clamp_min(1)
