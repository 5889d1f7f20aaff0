"""Predicting by the nearest class mean (iCaRL, Algorithm 1), for the methods that do."""

import torch
import torch.nn.functional as F
from torch import Tensor

from cil.data.curriculum import Session
from cil.method import Method, Step

SHARPNESS = 20  # turns cosines into confidences, and changes no prediction


class ByClassMeans(Method):
    means: Tensor

    def grow(self, session: Session) -> None:
        super().grow(session)
        known = getattr(self, "means", torch.empty(0, self.net.width))
        self.register_buffer("means", F.pad(known, (0, 0, 0, len(session.new))))

    def scores(self, features: Tensor) -> Tensor:
        """Among means of unit length, the nearest is the one with the highest cosine."""
        return SHARPNESS * F.linear(F.normalize(features), F.normalize(self.means))


class ByExemplarMeans(ByClassMeans):
    """The means are those of the exemplars, as the network sees them after each session."""

    needs_memory = True

    def plan(self) -> list[Step]:
        return [*super().plan(), self.update_means]

    def update_means(self) -> None:
        samples = self.exemplars()
        features = self.infer(self.session.images, samples, self.direction)
        self.means = self.class_means(samples, features)

    def direction(self, x: Tensor) -> Tensor:
        return F.normalize(self.net(x).features)
