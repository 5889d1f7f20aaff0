"""Accuracy, forgetting and rank. Accuracies are top-1 percentages, without the task's identity."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

RANK_ENERGY = 0.99  # ρ of the thresholded rank, which the paper leaves open


def accuracy(predictions: Tensor, labels: Tensor, classes: range) -> float | None:
    """Pooled over the images of `classes`; None if there are none."""
    hits = (predictions == labels)[(labels >= classes.start) & (labels < classes.stop)]
    return 100 * int(hits.sum()) / len(hits) if len(hits) else None


def forgetting(matrix: Sequence[Sequence[float | None]]) -> float:
    """The mean drop of each earlier task from its best earlier accuracy to its last.

    `matrix[t][u]` is the accuracy on task u after session t. The result may be negative.
    """
    drops = [
        max(row[task] or 0.0 for row in matrix[task:-1]) - last
        for task, last in enumerate(matrix[-1][:-1])
        if last is not None
    ]
    return sum(drops) / len(drops) if drops else 0.0


def ranks(features: Tensor) -> dict[str, float]:
    """RFC's three ranks of the rows, once normalised (Eq. 1 to 3)."""
    values = torch.linalg.svdvals(F.normalize(features.double().nan_to_num()))
    energy = values.square().cumsum(dim=0)
    noise = values[0] * max(features.shape) ** 0.5 * torch.finfo(torch.float32).eps
    return {
        "algebraic_rank": int((values > noise).sum()),
        "thresholded_rank": int((energy < RANK_ENERGY * energy[-1]).sum()) + 1,
        "effective_rank": float(torch.special.entr(values.square() / len(features)).sum().exp()),
    }
