"""The nearest-mean-of-exemplars rule (iCaRL, Algorithm 1)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class NearestMean(nn.Module):
    """Among means of unit length, the nearest is the one with the highest cosine."""

    means: Tensor

    def __init__(self, classes: int, width: int) -> None:
        super().__init__()
        self.register_buffer("means", torch.zeros(classes, width))

    def forward(self, features: Tensor) -> Tensor:
        return F.linear(F.normalize(features), F.normalize(self.means))
