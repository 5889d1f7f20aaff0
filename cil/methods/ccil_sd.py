"""CCIL-SD: Mittal et al., "Essentials for Class Incremental Learning", CVPR Workshops 2021."""

import copy
from typing import Any

from torch import Tensor

from cil.data.curriculum import Session
from cil.data.loader import Batch
from cil.losses import cross_entropy, mean_kl_distillation
from cil.method import Distilling, Step, Terms
from cil.nets.net import Output
from cil.recipe import Schedule
from cil.settings import Positive, Weight, Whole


class CCIL(Distilling):
    needs_memory = True

    def __init__(
        self,
        distillation: Weight,
        exponent: Weight,
        temperature: Positive,
        self_distillation: Weight,
        generations: Whole,
        generation: Schedule,
        **parts: Any,
    ) -> None:
        super().__init__(**parts)
        self.distillation, self.exponent, self.temperature = distillation, exponent, temperature
        self.self_distillation = self_distillation
        self.generations, self.generation = generations, generation

    def grow(self, session: Session) -> None:
        super().grow(session)
        if not session.index:
            self.teacher = copy.deepcopy(self.net)

    def plan(self) -> list[Step]:
        session = self.session
        if session.index:  # remembering first makes the replayed batches even over all classes
            train = self.main_phase(samples=lambda: session.samples, replay=self.exemplars)
            return [self.remember, train]
        steps: list[Step] = [self.main_phase()]
        for number in range(1, self.generations + 1):
            name, loss = f"generation-{number}", self.generation_loss
            again = self.main_phase(name=name, loss=loss, schedule=self.generation)
            steps += [self.refresh_teacher, again]
        return [*steps, self.remember]

    def generation_loss(self, batch: Batch, out: Output) -> Terms:
        drift = self.drift(batch, out)
        return self.base_loss(batch, out) | {"distillation": self.self_distillation * drift}

    def novel_loss(self, batch: Batch, out: Output) -> Terms:
        assert batch.replay
        session, replayed = self.session, self.net(batch.replay.x)
        weight = self.distillation * (len(session.seen) / len(session.new)) ** self.exponent
        return {
            "new_classes": cross_entropy(out.logits, batch, first=len(session.old)),
            "all_classes": cross_entropy(replayed.logits, batch.replay),
            "distillation": weight * (self.drift(batch, out) + self.drift(batch.replay, replayed)),
        }

    def drift(self, batch: Batch, out: Output) -> Tensor:
        return mean_kl_distillation(out.logits, self.teacher(batch.x).logits, self.temperature)
