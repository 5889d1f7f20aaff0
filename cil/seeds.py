"""Randomness is derived from where a run stands, so a resumed run has none to restore."""

import contextlib
import hashlib
import random
from collections.abc import Iterator

import numpy as np
import torch


def derive(*place: object) -> int:
    """A seed that depends on every part of `place` and on nothing else."""
    return int.from_bytes(hashlib.sha256(repr(place).encode()).digest()[:7], "big")


def reseed(*place: object) -> None:
    torch.manual_seed(derive(*place))


def generator(*place: object, device: torch.device | str = "cpu") -> torch.Generator:
    return torch.Generator(device).manual_seed(derive(*place))


@contextlib.contextmanager
def borrowed(*place: object) -> Iterator[None]:
    """Seed the global CPU generators, which image libraries draw from, and then put them back."""
    states = random.getstate(), np.random.get_state(), torch.get_rng_state()
    seed = derive(*place)
    random.seed(seed)
    np.random.seed(seed % 2**32)
    torch.default_generator.manual_seed(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        torch.set_rng_state(states[2])
