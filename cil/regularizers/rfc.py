"""RFC: "Learning Forward Compatible Representation in Class Incremental Learning by Increasing
Effective Rank"."""

from torch import Tensor

from cil.data.loader import Batch
from cil.metrics import spectral_entropy
from cil.nets.net import Output
from cil.regularizer import Regularizer


class RFC(Regularizer):
    def forward(self, batch: Batch, out: Output) -> Tensor:
        return -spectral_entropy(out.embedding)  # Eq. 5
