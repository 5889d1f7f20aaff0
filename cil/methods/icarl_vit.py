"""The IncBD paper's "iCaRL w/ ConViT / PVTv2": DyTox+'s training without its task tokens."""

from typing import Any

from timm.layers import DropPath

from cil.data.loader import Batch
from cil.losses import mean_kl_distillation
from cil.method import Distilling, Parts, Phase, Step, Terms
from cil.nets.net import Output
from cil.recipe import Schedule
from cil.settings import Positive


class ICaRLViT(Distilling):
    needs_memory = True

    def __init__(self, temperature: Positive, finetuning: Schedule, **parts: Any) -> None:
        super().__init__(**parts)
        self.temperature, self.finetuning = temperature, finetuning

    def plan(self) -> list[Step]:
        if not self.session.index:
            return super().plan()
        # Stochastic depth has no weights, and stays on in the frozen blocks.
        tuned = [*self.tuned(), *(m for m in self.net.modules() if isinstance(m, DropPath))]
        tune = Phase("finetune", self.net, tuned, self.exemplars, self.base_loss, self.finetuning)
        return [*super().plan(), tune]

    def tuned(self) -> Parts:
        """What the balanced fine-tuning trains."""
        return [self.net.head]

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        (classification,) = self.base_loss(batch, out).values()
        drift = mean_kl_distillation(out.logits, self.teacher(batch.x).logits, self.temperature)
        return self.blend(classification, drift)
