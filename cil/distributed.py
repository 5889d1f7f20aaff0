"""Several processes as one. In a single process, every function here does nothing.

All ranks hold the same batch. Each runs the backbones on its `share`, the features are `join`ed,
and every rank then computes the whole loss. So no method or regularizer has to know about ranks.
"""

from collections.abc import Callable, Iterable
from typing import Any

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor


def size() -> int:
    return dist.get_world_size() if dist.is_initialized() else 1


def rank() -> int:
    return dist.get_rank() if dist.is_initialized() else 0


def is_leader() -> bool:
    """Only the leader writes to the run folder, and speaks."""
    return rank() == 0


def share(count: int) -> slice:
    """This rank's rows of a batch. One with under two for each rank is not split."""
    if count < 2 * size():
        return slice(0, count)
    return slice(count * rank() // size(), count * (rank() + 1) // size())


def join(rows: Tensor, count: int) -> Tensor:
    """All `count` rows, from each rank's share of them."""
    return rows if size() == 1 or len(rows) == count else _Join.apply(rows, count)


class _Join(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, count: int) -> Tensor:
        lengths = [count * (r + 1) // size() - count * r // size() for r in range(size())]
        padded = F.pad(rows.flatten(1), (0, 0, 0, max(lengths) - len(rows))).contiguous()
        shares = [torch.empty_like(padded) for _ in lengths]
        dist.all_gather(shares, padded)
        whole = torch.cat([each[:length] for each, length in zip(shares, lengths, strict=True)])
        return whole.view(count, *rows.shape[1:])

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        # The shares' gradients must add up, and `average` will divide them.
        return gradient[share(len(gradient))] * size(), None


def average(tensors: Iterable[Tensor]) -> None:
    """Replace each tensor by its mean over the ranks, in one exchange."""
    if size() > 1:
        tensors = list(tensors)
        flat = torch.cat([tensor.flatten() for tensor in tensors]) / size()
        dist.all_reduce(flat)
        for tensor, part in zip(tensors, flat.split([t.numel() for t in tensors]), strict=True):
            tensor.copy_(part.view(tensor.shape))


def follow_leader(tensors: Iterable[Tensor]) -> None:
    """Overwrite each tensor with the leader's."""
    for tensor in tensors if size() > 1 else ():
        dist.broadcast(packed := tensor.contiguous(), src=0)
        tensor.copy_(packed)


def from_leader[T](decide: Callable[[], T]) -> T:
    """What `decide` returns on the leader, which alone calls it."""
    box: list[Any] = [decide() if is_leader() else None]
    if size() > 1:
        dist.broadcast_object_list(box, src=0)
    return box[0]
