"""Randomness is derived from where a run stands, so a resumed run has none to restore."""

import contextlib
import hashlib
import threading
from collections.abc import Iterator

import torch

_BORROWING = threading.Lock()


def derive(*place: object) -> int:
    """A seed that depends on every part of `place` and on nothing else."""
    return int.from_bytes(hashlib.sha256(repr(place).encode()).digest()[:7], "big")


def reseed(*place: object) -> None:
    torch.manual_seed(derive(*place))


def generator(*place: object, device: torch.device | str = "cpu") -> torch.Generator:
    return torch.Generator(device).manual_seed(derive(*place))


@contextlib.contextmanager
def borrowed(*place: object) -> Iterator[None]:
    """Seed the global CPU generator, which torchvision draws from, and then put it back."""
    with _BORROWING, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(derive(*place))
        yield
