"""Exemplars: the few training images of old classes that later sessions may see."""

import sys
from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cil.data.curriculum import Session
from cil.errors import UserError
from cil.settings import Count


class Memory(nn.Module):
    ranks: Tensor  # for each sample, its place in its class's order of picking, or -1

    def __init__(
        self,
        selection: Literal["none", "herding", "random", "all"],
        per_class: Count | None = None,
        total: Count | None = None,
    ) -> None:
        super().__init__()
        if selection in ("herding", "random") and (per_class is None) == (total is None):
            raise UserError("Set exactly one of memory.per_class and memory.total.")
        self.selection, self.per_class, self.total = selection, per_class, total
        self.register_buffer("ranks", torch.empty(0, dtype=torch.long))

    @property
    def keeps_any(self) -> bool:
        return self.selection != "none"

    @property
    def samples(self) -> Tensor:
        return (self.ranks >= 0).nonzero().flatten()

    def quota(self, classes: int) -> int:
        """Exemplars per class once there are `classes` classes."""
        if self.selection in ("none", "all"):
            return sys.maxsize if self.keeps_any else 0
        return self.total // classes if self.total else self.per_class or 0

    def grow(self, session: Session) -> None:
        self.ranks = F.pad(self.ranks, (0, len(session.images) - len(self.ranks)), value=-1)

    def update(
        self, session: Session, samples: Tensor, embed: Callable[[Tensor], Tensor], quota: int
    ) -> None:
        """Pick `quota` of each class's sorted `samples`. Other classes keep their first `quota`."""
        self.ranks[samples] = -1
        self.ranks[self.ranks >= quota] = -1
        if not quota:
            return
        counts = session.labels[samples].unique_consecutive(return_counts=True)[1].tolist()
        if self.selection == "herding":
            picks = [herd(features, quota) for features in embed(samples).split(counts)]
        else:
            picks = [torch.randperm(count)[:quota] for count in counts]
        for group, picked in zip(samples.split(counts), picks, strict=True):
            self.ranks[group[picked]] = torch.arange(len(picked), device=samples.device)


def herd(features: Tensor, count: int) -> Tensor:
    """Pick rows one by one, keeping the picks' mean nearest the class's (iCaRL, Algorithm 4)."""
    features = F.normalize(features.double())
    mean = features.mean(dim=0)
    gap = torch.zeros_like(mean)  # k times the mean, less the sum of the k - 1 picks so far
    cost = features.square().sum(dim=1) / 2
    picks = torch.empty(min(count, len(features)), dtype=torch.long, device=features.device)
    for k in range(len(picks)):
        gap += mean
        picks[k] = pick = (cost - features @ gap).argmin()  # ranks rows as |gap - row| does
        gap -= features[pick]
        cost[pick] = torch.inf
    return picks
