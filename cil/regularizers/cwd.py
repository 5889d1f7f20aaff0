"""CwD: Shi et al., "Mimicking the Oracle: An Initial Phase Decorrelation Approach", CVPR 2022."""

from dataclasses import dataclass
from typing import Any

import torch.nn.functional as F
from torch import Tensor

from cil.data.loader import Batch
from cil.nets.net import Output
from cil.regularizer import Regularizer
from cil.settings import Count, Positive


@dataclass(frozen=True)
class Batches:
    """Batches drawn evenly from some classes."""

    size: Count
    classes: Count

    def loss_per_correlation(self) -> float:
        """The expected (n - 1)² over the expected n, for a class's n >= 2 samples in a batch."""
        p = 1 / self.classes
        mean, absent = self.size * p, (1 - p) ** self.size
        alone = mean * (1 - p) ** (self.size - 1)
        return (
            ((mean - 1) ** 2 + mean * (1 - p) - absent) / (mean - alone) if self.size > 1 else 1.0
        )


class CwD(Regularizer):
    """The released loss grows with a class's samples per batch, and wrecks a small base session.

    So it is scaled down wherever batches are more crowded than those it was `tuned_on`.
    """

    def __init__(self, tuned_on: Batches | None, epsilon: Positive, **settings: Any) -> None:
        super().__init__(**settings)
        self.tuned_on, self.epsilon = tuned_on, epsilon
        self.scale = 1.0

    def begin(self, labels: Tensor, batch_size: int) -> None:
        if self.tuned_on:
            # As many even classes as would meet in a batch as often as these uneven ones do.
            classes = round(1 / float((labels.bincount() / len(labels)).square().sum()))
            actual = Batches(min(batch_size, len(labels)), classes)
            self.scale = min(
                1.0, self.tuned_on.loss_per_correlation() / actual.loss_per_correlation()
            )

    def forward(self, batch: Batch, out: Output) -> Tensor:
        return self.scale * class_correlation(out.embedding, batch.y, self.epsilon)


def class_correlation(features: Tensor, y: Tensor, epsilon: float) -> Tensor:
    """Squared correlations between feature dimensions within each class, all classes at once."""
    features = F.normalize(features)
    same = (y[:, None] == y).to(features.dtype)
    count = same.sum(dim=1, keepdim=True)
    centred = features - same @ features / count  # zero for a sample alone in its class
    variance = same @ centred.square() / (count - 1).clamp_min(1)
    z = centred * (variance + epsilon).rsqrt()
    # |ZᵀZ|² = |ZZᵀ|², which spares a d x d matrix per class.
    whole = (same * (z @ z.T).square()).sum()
    diagonal = ((same @ z.square()).square() / count).sum()
    pairs = max(1, z.shape[1] * (z.shape[1] - 1))
    return (whole - diagonal) / pairs / (count > 1).sum().clamp_min(1)
