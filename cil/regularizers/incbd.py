"""IncBD: "Mining Shallow Layer Representations in Class-Incremental Learning".

Each layer learns from the one before it which samples of a class resemble each other.
"""

from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from cil.data.curriculum import Session
from cil.data.loader import Batch
from cil.errors import UserError
from cil.nets.net import Output
from cil.regularizer import Regularizer
from cil.settings import Count, Positive, Whole


class IncBD(Regularizer):
    keys: Tensor  # the queue, newest first, with all layers side by side
    labels: Tensor  # -1 where it is not yet filled

    def __init__(
        self,
        temperature: Positive,
        queue: Count,
        normalize: bool,
        include_self: bool,
        divisor: Literal["present", "trained"],
        skip: Whole,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        self.temperature, self.queue, self.normalize = temperature, queue, normalize
        self.include_self, self.divisor, self.skip = include_self, divisor, skip

    def attach(self, widths: tuple[int, ...]) -> None:
        self.widths = layers_after(self.skip, widths, "incbd")

    def grow(self, session: Session, batch_size: int) -> None:
        self.register_buffer("keys", torch.zeros(self.queue * batch_size, sum(self.widths)))
        self.register_buffer("labels", torch.full((len(self.keys),), -1))

    def begin(self, labels: Tensor, batch_size: int) -> None:
        self.classes = len(labels.unique())

    def forward(self, batch: Batch, out: Output) -> Tensor:
        layers, y = out.pooled[self.skip :], batch.y
        layers = [F.normalize(layer) for layer in layers] if self.normalize else layers
        # The batch joins the queue first. It stays attached there until the next step.
        keys = torch.cat([torch.cat(layers, dim=1), self.keys])[: len(self.keys)]
        self.keys.copy_(keys.detach())
        self.labels.copy_(torch.cat([y, self.labels])[: len(keys)])
        partners = y[:, None] == self.labels
        if not self.include_self:
            partners.diagonal().fill_(False)
        pairs = zip(layers, keys.split(self.widths, dim=1), strict=True)
        similarity = torch.stack([layer @ key.T for layer, key in pairs]) / self.temperature
        floor = torch.finfo(similarity.dtype).min / 2
        log_g = similarity.masked_fill(~partners, floor).log_softmax(dim=2)  # Eq. 3
        shallow, deep = log_g[:-1].detach(), log_g[1:]
        divergence = (shallow.exp() * (shallow - deep)).sum(dim=(0, 2))
        counted = partners.sum(dim=1) >= (1 if self.include_self else 2)
        share = counted / (y[:, None] == y).sum(dim=1)  # a mean within each class
        classes = share.sum().clamp_min(1) if self.divisor == "present" else self.classes
        return (share * divergence).sum() / classes  # Eq. 5 and 6


def layers_after(skip: int, widths: tuple[int, ...], name: str) -> tuple[int, ...]:
    if len(widths) - skip < 2:
        raise UserError(
            f"reg={name} needs two stages. The backbone has {len(widths)}, and reg.{name}.skip "
            f"is {skip}. Skip fewer, or choose another backbone."
        )
    return widths[skip:]
