"""A training protocol: optimizer, augmentation and learning-rate schedules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal

import torch
from pydantic import Field
from torch import nn

from cil.data.augment import Augmentation
from cil.errors import UserError
from cil.muon import Muon
from cil.settings import Count, Positive, Share, Weight

ADAM_BETA_2 = 0.999  # PyTorch's default


@dataclass(frozen=True)
class Schedule:
    """The length and learning rate of one phase."""

    epochs: Count
    lr: Positive
    weight_decay: Weight
    milestones: tuple[Positive, ...] = ()  # epochs, or below 1 shares of the phase
    gamma: Share = 1.0  # the rate's factor at each milestone
    cosine_to: Weight | None = None
    warmup: Share = 0.0  # share of the phase
    muon: Positive | None = None  # convolutions leave SGD for Muon, at the rate times this

    def rate(self, time: float) -> float:
        """The rate `time` epochs into the phase. Only the warm-up moves within an epoch."""
        epoch, rate = int(time), self.lr
        if self.cosine_to is not None:
            wave = (1 + math.cos(math.pi * epoch / self.epochs)) / 2
            rate = self.cosine_to + (rate - self.cosine_to) * wave
        drops = [m if m >= 1 else max(1, int(m * self.epochs + 1e-9)) for m in self.milestones]
        rate *= self.gamma ** sum(epoch >= drop for drop in drops)
        return rate * min(1.0, time / (self.warmup * self.epochs)) if self.warmup else rate


@dataclass(frozen=True)
class Mixup:
    alpha: Positive  # of the beta distribution
    smoothing: Share  # of the labels


@dataclass(frozen=True)
class Recipe:
    name: str
    optimizer: Literal["sgd", "adamw"]
    momentum: Annotated[float, Field(ge=0, lt=1)]  # AdamW's β₁
    batch_size: Count
    augment: Augmentation
    base: Schedule
    novel: Schedule
    clip_value: Positive | None = None  # of each element of the gradient
    mixup: Mixup | None = None
    repeats: Count = 1  # repeated augmentation, in main phases
    head_lr_factor: Positive = 1.0  # a new head on pretrained weights has further to go

    def __post_init__(self) -> None:
        if self.optimizer != "sgd" and (self.base.muon or self.novel.muon):
            raise UserError("Muon works beside SGD only. Set recipe.optimizer=sgd.")

    def check_fits(self, backbone: nn.Module) -> None:
        normalised = any(isinstance(layer, nn.BatchNorm2d) for layer in backbone.modules())
        if (self.base.muon or self.novel.muon) and not normalised:
            raise UserError(
                f"recipe={self.name} uses Muon, which needs a backbone with BatchNorm. "
                "Leave out recipe=, or choose a ResNet."
            )

    def make_optimizer(
        self, head: Sequence[nn.Parameter], rest: Sequence[nn.Parameter], schedule: Schedule
    ) -> torch.optim.Optimizer:
        """Each group's rate is to be the schedule's, times its `factor`."""
        filters = [p for p in rest if schedule.muon and p.dim() == 4]
        others = [p for p in rest if not schedule.muon or p.dim() != 4]
        parts = ((others, 1.0), (head, self.head_lr_factor), (filters, schedule.muon))
        groups = [{"params": p, "factor": factor, "muon": p is filters} for p, factor in parts if p]
        lr, decay = schedule.lr, schedule.weight_decay
        if self.optimizer == "adamw":
            betas = (self.momentum, ADAM_BETA_2)
            return torch.optim.AdamW(groups, lr, betas, weight_decay=decay, fused=True)
        kind = Muon if filters else torch.optim.SGD
        return kind(groups, lr, self.momentum, weight_decay=decay, fused=True)
