"""RandAugment, AutoAugment and SimCLR's colours, on the batch's own device.

A policy is a few rounds, in each of which an image undergoes one operation at most. The draws are
made on the host, and the images that drew the same operation are changed together.
"""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torchvision.transforms import AutoAugment, AutoAugmentPolicy

from cil.data.operations import operations

Policy = Literal["rand-m9-mstd0.5-inc1", "auto-cifar10", "auto-imagenet", "simclr"]
Amounts = dict[str, np.ndarray]  # for each operation, what each image would get
Round = tuple[np.ndarray, Amounts]  # with the name of each image's operation, or ""


def apply_policy(policy: Policy, images: Tensor, seed: int) -> Tensor:
    count, _, height, width = images.shape
    rng, interpolation = np.random.default_rng(seed), "nearest"
    if policy == "simclr":
        rounds = _simclr(rng, count)
    elif policy.startswith("auto-"):
        rounds = _auto_augment(rng, count, height, width, policy.removeprefix("auto-"))
    else:
        rounds, interpolation = _rand_augment(rng, count, height, width), "bicubic"
    images, change = images.clone(), operations(interpolation, height, width)
    for drawn, amounts in rounds:
        for name in np.unique(drawn[drawn != ""]):
            chosen = np.flatnonzero(drawn == name)
            rows, amount = (
                torch.from_numpy(values).to(images.device, non_blocking=True)
                for values in (chosen, amounts[name][chosen].astype(np.float32))
            )
            images[rows] = change[name](images[rows], amount.view(-1, 1, 1, 1))
    return images


def _rand_augment(rng: Generator, count: int, height: int, width: int) -> Iterator[Round]:
    """Cubuk et al., 2020, as in timm: two operations of about level 9 in 10, each half the time."""
    for _ in range(2):
        level, sign = rng.normal(0.9, 0.05, count).clip(0, 1), rng.choice([-1, 1], count)
        amounts = _common_amounts(sign * level) | {
            "TranslateX": 0.45 * width * sign * level,
            "TranslateY": 0.45 * height * sign * level,
            "Posterize": 4 - np.floor(4 * level),
            "Solarize": 256 - np.floor(256 * level),
            "SolarizeAdd": np.floor(110 * level),
        }
        yield np.where(rng.random(count) < 0.5, rng.choice(list(amounts), count), ""), amounts


def _auto_augment(
    rng: Generator, count: int, height: int, width: int, data: str
) -> Iterator[Round]:
    """Cubuk et al., 2019, as in torchvision: one of 25 pairs of operations, with levels 0 to 9."""
    pairs: Any = AutoAugment(AutoAugmentPolicy(data)).policies
    for steps in zip(*(pairs[k] for k in rng.integers(len(pairs), size=count)), strict=True):
        names, chances, levels = zip(*steps, strict=True)
        level, sign = np.array([each or 0 for each in levels]) / 9, rng.choice([-1, 1], count)
        amounts = _common_amounts(sign * level) | {
            "TranslateX": sign * np.floor(150 / 331 * width * level),
            "TranslateY": sign * np.floor(150 / 331 * height * level),
            "Posterize": 8 - np.round(4 * level),
            "Solarize": 255 * (1 - level),
        }
        yield np.where(rng.random(count) < chances, names, ""), amounts


def _common_amounts(signed_level: np.ndarray) -> Amounts:
    strongest = {
        "Rotate": 30,
        **dict.fromkeys(("ShearX", "ShearY"), 0.3),
        **dict.fromkeys(("Brightness", "Color", "Contrast", "Sharpness"), 0.9),
        **dict.fromkeys(("AutoContrast", "Equalize", "Invert"), 0),
    }
    return {name: most * signed_level for name, most in strongest.items()}


def _simclr(rng: Generator, count: int) -> Iterator[Round]:
    """Chen et al., 2020, at strength 0.5: four jitters in any order, and then perhaps grey."""
    strongest = {"Brightness": 0.4, "Contrast": 0.4, "Color": 0.4, "Hue": 0.1}
    amounts = {name: rng.uniform(-most, most, count) for name, most in strongest.items()}
    jittered = rng.random(count) < 0.8
    for names in rng.permuted(np.tile(list(strongest), (count, 1)), axis=1).T:
        yield np.where(jittered, names, ""), amounts
    yield np.where(rng.random(count) < 0.2, "Color", ""), {"Color": -np.ones(count)}
