"""The contract of a regularizer: one extra loss term, on any method."""

from typing import Literal

from torch import Tensor, nn

from cil.data.curriculum import Session
from cil.data.loader import Batch
from cil.nets.net import Output
from cil.settings import Weight


class Regularizer(nn.Module):
    """Its parameters train along with the network. Keep all other state in buffers."""

    def __init__(self, weight: Weight, sessions: Literal["base", "all"]) -> None:
        super().__init__()
        self.weight, self.sessions = weight, sessions

    def acts_in(self, session: Session) -> bool:
        return self.weight > 0 and (self.sessions == "all" or session.index == 0)

    def attach(self, widths: tuple[int, ...]) -> None:
        """Hear the widths of the backbone's stages, once, and refuse them if they cannot work."""
        self.widths = widths

    def grow(self, session: Session, batch_size: int) -> None:
        """Make this session's modules and buffers."""

    def begin(self, labels: Tensor, batch_size: int) -> None:
        """Hear the labels of a phase's samples, whenever that phase starts or resumes."""

    def forward(self, batch: Batch, out: Output) -> Tensor:
        """The term, before it is multiplied by `weight`."""
        raise NotImplementedError
