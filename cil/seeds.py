"""Randomness is derived from where a run stands, so a resumed run has none to restore."""

import hashlib

import torch


def derive(*place: object) -> int:
    """A seed that depends on every part of `place` and on nothing else."""
    return int.from_bytes(hashlib.sha256(repr(place).encode()).digest()[:7], "big")


def reseed(*place: object) -> None:
    torch.manual_seed(derive(*place))


def generator(*place: object, device: torch.device | str = "cpu") -> torch.Generator:
    return torch.Generator(device).manual_seed(derive(*place))
