"""A published training protocol: optimizer, augmentation and learning-rate schedules."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import torch
from torch import nn

from cil.data.augment import Augmentation
from cil.settings import Count, Positive, Share, Weight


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

    def rate(self, time: float) -> float:
        """The learning rate `time` epochs into the phase. Only the warm-up moves within an epoch."""
        epoch, rate = int(time), self.lr
        if self.cosine_to is not None:
            wave = (1 + math.cos(math.pi * epoch / self.epochs)) / 2
            rate = self.cosine_to + (rate - self.cosine_to) * wave
        drops = [m if m >= 1 else max(1, int(m * self.epochs + 1e-9)) for m in self.milestones]
        rate *= self.gamma ** sum(epoch >= drop for drop in drops)
        return rate * min(1.0, time / (self.warmup * self.epochs)) if self.warmup else rate


@dataclass(frozen=True)
class Recipe:
    name: str
    optimizer: Literal["sgd", "adamw"]
    momentum: Share  # SGD only
    batch_size: Count
    augment: Augmentation
    base: Schedule
    novel: Schedule
    clip_value: Positive | None = None

    def make_optimizer(
        self, parameters: Sequence[nn.Parameter], schedule: Schedule
    ) -> torch.optim.Optimizer:
        lr, decay = schedule.lr, schedule.weight_decay
        if self.optimizer == "adamw":
            return torch.optim.AdamW(parameters, lr, weight_decay=decay, fused=True)
        return torch.optim.SGD(parameters, lr, self.momentum, weight_decay=decay, fused=True)
