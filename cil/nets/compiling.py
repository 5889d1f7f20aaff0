"""Run backbones through torch.compile, for `trainer.compile`."""

from collections.abc import Callable
from functools import cache

import torch
from torch import Tensor, nn

from cil.errors import UserError

Forward = Callable[[nn.Module, Tensor], tuple[list[Tensor], Tensor]]


def plainly(backbone: nn.Module, x: Tensor) -> tuple[list[Tensor], Tensor]:
    return backbone(x)


def compiled(backbone: nn.Module, x: Tensor) -> tuple[list[Tensor], Tensor]:
    try:
        return _compiled()(backbone, x)
    except torch._dynamo.exc.TorchDynamoException as error:
        cause = str(error).strip().partition("\n")[0]
        raise UserError(f"torch.compile failed ({cause}). Leave out trainer.compile.") from error


@cache
def _compiled() -> Forward:
    """One for all backbones, so that each session's copies share their kernels."""
    forward = torch.compile(plainly, dynamic=False, options={"deterministic": True})
    torch._functorch.config.donated_buffer = False  # RWalk goes backward twice
    return forward
