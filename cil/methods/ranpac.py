"""RanPAC: McDonnell et al., NeurIPS 2023,
"RanPAC: Random Projections and Pre-trained Models for Continual Learning".

Ridge regression needs only sums over images, so learning in sessions equals learning at once.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from cil.data.curriculum import Session
from cil.methods.fixed import FixedFeatures
from cil.settings import Count, Positive

SHARPNESS = 20  # turns outputs near 0 and 1 into confidences, and changes no prediction


class RanPAC(FixedFeatures):
    projection: Tensor  # W
    gram: Tensor  # G
    prototypes: Tensor  # C
    readout: Tensor
    count: Tensor  # of all images so far

    def __init__(self, width: Count, ridge: Positive, **parts: Any) -> None:
        super().__init__(**parts)
        self.ridge = ridge
        self.register_buffer("projection", torch.randn(self.net.width, width))
        self.register_buffer("gram", torch.zeros(width, width))
        self.register_buffer("prototypes", torch.zeros(width, 0))
        self.register_buffer("count", torch.tensor(0))

    def grow(self, session: Session) -> None:
        super().grow(session)
        self.prototypes = F.pad(self.prototypes, (0, len(session.new)))
        self.register_buffer("readout", torch.zeros_like(self.prototypes))

    def expand(self, features: Tensor) -> Tensor:
        return F.relu(features @ self.projection)

    def learn(self) -> None:
        """Each class weighs the same, however many images it has."""
        for features, y, weight in self.new_features():
            h = self.expand(features)
            self.gram.addmm_(h.T, weight * h)
            self.prototypes.addmm_(h.T, weight * F.one_hot(y, len(self.session.seen)))
            self.count += len(y)
        gram = self.gram.double()
        gram.diagonal().add_(self.ridge * gram.trace() / self.count)  # λ, in units of the data
        self.readout = torch.linalg.solve(gram, self.prototypes.double()).float()

    def scores(self, features: Tensor) -> Tensor:
        return SHARPNESS * self.expand(features) @ self.readout
