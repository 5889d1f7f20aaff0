"""SimCLR: Chen et al., "A Simple Framework for Contrastive Learning of Visual Representations".

It learns without labels, and is here for RFC's Figure 2b: it records the ranks after each epoch.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cil import metrics
from cil.data.loader import Batch
from cil.errors import UserError
from cil.method import Parts, Terms
from cil.methods.nearest_mean import ByExemplarMeans
from cil.nets.net import Output
from cil.settings import Count, Positive


class SimCLR(ByExemplarMeans):
    def __init__(
        self, temperature: Positive, projection: Count, probe: Count, **parts: Any
    ) -> None:
        super().__init__(**parts)
        self.temperature, self.probe = temperature, probe
        if self.recipe.repeats != 2 or self.recipe.batch_size % 2:
            raise UserError("SimCLR needs recipe.repeats=2 and an even recipe.batch_size.")
        width = self.net.width
        self.projector = nn.Sequential(
            nn.Linear(width, width), nn.ReLU(), nn.Linear(width, projection)
        )

    def trainable(self) -> Parts:
        return [self.net.backbone, self.projector]

    def base_loss(self, batch: Batch, out: Output) -> Terms:
        return {"contrastive": nt_xent(self.projector(out.features), self.temperature)}

    novel_loss = base_loss

    def measurements(self) -> dict[str, float]:
        samples = self.session.samples
        return metrics.ranks(self.embed(samples[:: max(1, len(samples) // self.probe)]))


def nt_xent(views: Tensor, temperature: float) -> Tensor:
    """Rows 2k and 2k + 1 show one image, and each must pick the other out of the batch."""
    views = F.normalize(views[: len(views) // 2 * 2])
    similarity = (views @ views.T / temperature).fill_diagonal_(-torch.inf)
    return F.cross_entropy(similarity, torch.arange(len(views), device=views.device) ^ 1)
