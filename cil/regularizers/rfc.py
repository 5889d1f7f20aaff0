"""RFC: "Learning Forward Compatible Representation in Class Incremental Learning by Increasing
Effective Rank"."""

import math

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from cil.data.loader import Batch
from cil.nets.net import Output
from cil.regularizer import Regularizer

OCTAVES = range(-8, 32)  # of t in `logarithm`, which is true to 1e-5 for eigenvalues above 1e-8


class RFC(Regularizer):
    def forward(self, batch: Batch, out: Output) -> Tensor:
        """Σ λ log λ over the eigenvalues of the normalised rows' Gram matrix (Eq. 3 and 5)."""
        rows = F.normalize(out.embedding.double())
        # Both Gram matrices have the same non-zero eigenvalues, so take the smaller.
        gram = (rows @ rows.T if len(rows) < rows.shape[1] else rows.T @ rows) / len(rows)
        # The logarithm's own gradient is that of the trace, which normalising holds at 1.
        return (gram * logarithm(gram.detach())).sum().to(out.embedding.dtype)


def logarithm(gram: Tensor) -> Tensor:
    """Of a matrix with eigenvalues from 0 to 1, by products alone: a solver makes a GPU wait.

    Up to a constant, log λ is the integral of 1 - exp(-tλ) over log t. Doubling t squares the
    exponential, so each octave takes one product.
    """
    start = 2.0 ** OCTAVES[0] * gram  # also the sum of all lower octaves
    terms = [start, torch.addmm(start, start, start, alpha=-0.5)]
    for _ in OCTAVES[1:]:
        terms.append(torch.addmm(terms[-1], terms[-1], terms[-1], beta=2, alpha=-1))
    integral = math.log(2) * torch.stack(terms).sum(dim=0)
    integral.diagonal().sub_((OCTAVES[-1] + 0.5) * math.log(2) + np.euler_gamma)
    return integral
