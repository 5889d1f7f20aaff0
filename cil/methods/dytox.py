"""DyTox: Douillard et al., CVPR 2022,
"DyTox: Transformers for Continual Learning with DYnamic TOken eXpansion".
"""

from typing import Any

import torch.nn.functional as F

from cil.data.curriculum import Session
from cil.data.loader import Batch
from cil.errors import UserError
from cil.losses import old_as_one
from cil.method import Parts, Terms
from cil.methods.icarl_vit import ICaRLViT
from cil.nets.convit import ConViT
from cil.nets.heads import TaskHead, normed_linear
from cil.nets.net import Output
from cil.settings import Weight


class DyTox(ICaRLViT):
    """The backbone adds a task token each session, and the head a classifier that reads it."""

    needs_head = TaskHead

    def __init__(self, divergence: Weight, **parts: Any) -> None:
        super().__init__(**parts)
        self.divergence = divergence
        if not isinstance(backbone := self.net.backbone, ConViT) or not backbone.task_tokens:
            raise UserError("DyTox needs its ConViT with task tokens. Leave out backbone=.")

    def grow(self, session: Session) -> None:
        super().grow(session)
        if session.index:
            self.new_head = normed_linear(self.net.backbone.widths[-1], 1 + len(session.new))

    def trainable(self) -> Parts:
        """All but the earlier sessions' tokens and classifiers."""
        convit: Any = self.net.backbone
        shared = [convit.patch_embed, convit.pos_embed, convit.local, convit.last]
        new = [convit.tokens[-1], *self.net.head.newest]
        return [*shared, *new, *([self.new_head] if self.session.index else [])]

    def tuned(self) -> Parts:
        convit: Any = self.net.backbone
        return [convit.last, convit.tokens, self.net.head]

    def base_loss(self, batch: Batch, out: Output) -> Terms:
        targets = batch.probabilities(len(self.session.seen))
        return {"classification": F.binary_cross_entropy_with_logits(out.logits, targets)}

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        targets = old_as_one(batch.probabilities(len(self.session.seen)), len(self.session.old))
        apart = F.binary_cross_entropy_with_logits(self.new_head(out.embedding), targets)
        return super().novel_loss(batch, out) | {"divergence": self.divergence * apart}
