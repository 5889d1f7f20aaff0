"""EWC: Kirkpatrick et al., "Overcoming Catastrophic Forgetting in Neural Networks", 2017."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from cil.methods.anchored import Anchored, mean
from cil.settings import Share


class EWC(Anchored):
    factor = 1 / 2  # Eq. 3

    def __init__(self, retention: Share, **parts: Any) -> None:
        super().__init__(**parts)
        self.retention = retention

    def new_importance(self) -> Tensor:
        return fisher(self).lerp(self.importance, self.retention)


def fisher(method: Anchored) -> Tensor:
    """Squared gradients of the log-likelihood of the network's own predictions."""
    gradients = method.batch_gradients(lambda z: F.cross_entropy(z, z.argmax(dim=1)))
    return mean(gradient.square() for gradient in gradients)
