"""MAS: Aljundi et al., "Memory Aware Synapses: Learning What (not) to Forget", ECCV 2018."""

from typing import Any

from torch import Tensor

from cil.methods.anchored import Anchored, mean
from cil.settings import Share


class MAS(Anchored):
    factor = 1 / 2

    def __init__(self, retention: Share, **parts: Any) -> None:
        super().__init__(**parts)
        self.retention = retention

    def new_importance(self) -> Tensor:
        gradients = self.batch_gradients(lambda z: z.norm(dim=1).mean())
        sensitivity = mean(gradient.abs() for gradient in gradients)  # Eq. 2
        return sensitivity.lerp(self.importance, self.retention)
