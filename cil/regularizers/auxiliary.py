"""IncBD's auxiliary classifiers, which make the shallower layers tell classes apart (Eq. 7)."""

from typing import Any

import torch
from torch import Tensor, nn

from cil.data.curriculum import Session
from cil.data.loader import Batch
from cil.losses import cross_entropy
from cil.nets.net import Output
from cil.regularizer import Regularizer
from cil.regularizers.incbd import layers_after
from cil.settings import Whole


class AuxiliaryClassifiers(Regularizer):
    def __init__(self, skip: Whole, **settings: Any) -> None:
        super().__init__(**settings)
        self.skip = skip

    def attach(self, widths: tuple[int, ...]) -> None:
        self.widths = layers_after(self.skip, widths, "aux")

    def grow(self, session: Session, batch_size: int) -> None:
        shallow = self.widths[:-1]
        self.heads = nn.ModuleList(nn.Linear(width, len(session.seen)) for width in shallow)

    def begin(self, labels: Tensor, batch_size: int) -> None:
        self.first = int(labels.min())  # without a memory, only the new classes compete

    def forward(self, batch: Batch, out: Output) -> Tensor:
        pairs = zip(self.heads, out.pooled[self.skip : -1], strict=True)
        return torch.stack([cross_entropy(head(r), batch, self.first) for head, r in pairs]).sum()
