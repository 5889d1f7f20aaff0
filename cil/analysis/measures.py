"""The formulas. Each takes one row per image, and works in float64."""

from collections.abc import Mapping

import torch
import torch.nn.functional as F
from torch import Tensor

NEGLIGIBLE = 1e-6  # of the largest singular value; the directions below it are arbitrary


def weight_distance(a: Mapping[str, Tensor], b: Mapping[str, Tensor]) -> float:
    """The L2 distance over the parameters that both have (RFC, Figures 5 and 11)."""
    return float(torch.stack([(a[k] - b[k]).double().norm() for k in a if k in b]).norm())


def cosine_similarity(a: Tensor, b: Tensor) -> float:
    """Between each image's two representations, on average (RFC, Figures 6 and 12)."""
    return float(F.cosine_similarity(a.double(), b.double()).mean())


def eigenvectors(rows: Tensor) -> Tensor:
    """Those of the uncentred covariance, as rows, by falling eigenvalue (IncBD, Eq. 1)."""
    _, values, vectors = torch.linalg.svd(rows.double(), full_matrices=False)
    return vectors[values > NEGLIGIBLE * values[0]]


def eigenvector_similarity(a: Tensor, b: Tensor, count: int) -> Tensor:
    """|cos| of the first `count` pairs of eigenvectors; NaN where one has no more (Eq. 2 and 8)."""
    shared = min(len(a), len(b), count)
    similarity = (a[:shared] * b[:shared]).sum(dim=1).abs()
    return F.pad(similarity, (0, count - shared), value=torch.nan)


def relation_shift(before: Tensor, after: Tensor, temperature: float) -> float:
    """The mean KL between a class's similarity distributions at two times (Eq. 3 and 4)."""
    units = (F.normalize(rows.double()) for rows in (before, after))
    log_p, log_q = ((rows @ rows.T / temperature).log_softmax(dim=1) for rows in units)
    return float((log_p.exp() * (log_p - log_q)).sum(dim=1).mean())
