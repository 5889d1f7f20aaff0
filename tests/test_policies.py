import random
from typing import get_args

import numpy as np
import pytest
import torch
from PIL import Image, ImageEnhance, ImageOps
from timm.data import auto_augment as timm
from torchvision import transforms

from cil.data import policies
from cil.data.augment import Augmentation
from cil.data.operations import operations
from cil.data.policies import Policy, apply_policy

HEIGHT, WIDTH = 20, 28
MOVES = {
    "ShearX": (timm.shear_x, [-0.27, 0.13]),
    "ShearY": (timm.shear_y, [-0.27, 0.13]),
    "TranslateX": (timm.translate_x_abs, [-9, 3.3]),
    "TranslateY": (timm.translate_y_abs, [-9, 3.3]),
    "Rotate": (timm.rotate, [-29, 11]),
}
COLOURS = {
    **{
        name: (lambda image, by, name=name: getattr(ImageEnhance, name)(image).enhance(1 + by), at)
        for name in ("Brightness", "Color", "Contrast", "Sharpness")
        for at in [[-1, -0.4, 0.9]]
    },
    "Posterize": (timm.posterize, [0, 1, 5, 8]),
    "Solarize": (ImageOps.solarize, [0, 100, 256]),
    "SolarizeAdd": (timm.solarize_add, [0, 110]),
    "AutoContrast": (lambda image, _: ImageOps.autocontrast(image), [0]),
    "Equalize": (lambda image, _: ImageOps.equalize(image), [0]),
    "Invert": (lambda image, _: ImageOps.invert(image), [0]),
}


def picture(seed=0):
    """Smooth, colourful, and short of the full range."""
    coarse = np.random.default_rng(seed).integers(40, 200, (5, 7, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC)


def batch(images):
    return torch.from_numpy(np.stack(images)).permute(0, 3, 1, 2)


def errors(name, reference, amounts, interpolation="nearest"):
    images = [picture(seed) for seed in range(len(amounts))]
    amount = torch.tensor(amounts, dtype=torch.float32).view(-1, 1, 1, 1)
    ours = operations(interpolation, HEIGHT, WIDTH)[name](batch(images), amount)
    return (ours.float() - batch(list(map(reference, images, amounts)))).abs()


@pytest.mark.parametrize("name", COLOURS)
def test_colour_operations_are_pillows_but_for_rounding(name):
    assert errors(name, *COLOURS[name]).max() <= (2 if name in dir(ImageEnhance) else 1)


@pytest.mark.parametrize("name", MOVES)
@pytest.mark.parametrize(("interpolation", "tolerance"), [("nearest", 0), ("bicubic", 5)])
def test_moves_are_pillows(name, interpolation, tolerance):
    """Its cubic kernel is a little sharper than PyTorch's."""
    move, amounts = MOVES[name]
    options = {"resample": Image.Resampling[interpolation.upper()], "fillcolor": (128,) * 3}
    found = errors(name, lambda image, by: move(image, by, **options), amounts, interpolation)
    assert found.max() <= tolerance


def test_hue_is_torchvisions():
    def turned(image, by):
        floats = transforms.functional.adjust_hue(batch([image])[0] / 255, by)
        return (255 * floats).permute(1, 2, 0).numpy()

    assert errors("Hue", turned, [-0.5, -0.1, 0, 0.07]).max() <= 0.51


def test_auto_augment_draws_torchvisions_amounts():
    published = transforms.AutoAugment(transforms.AutoAugmentPolicy.IMAGENET)
    space = published._augmentation_space(10, (200, 300))
    rounds = policies._auto_augment(np.random.default_rng(0), 2000, 200, 300, "imagenet")
    for place, (names, amounts) in enumerate(rounds):
        steps = [pair[place] for pair in published.policies if pair[place][1]]
        expected = {(n, round(0.0 if k is None else float(space[n][0][k]), 2)) for n, _, k in steps}
        assert {(n, round(abs(amounts[n][k]), 2)) for k, n in enumerate(names) if n} == expected


@pytest.mark.parametrize(
    ("policy", "reference"),
    [
        (
            "rand-m9-mstd0.5-inc1",
            timm.rand_augment_transform("rand-m9-mstd0.5-inc1", {"interpolation": Image.BICUBIC}),
        ),
        (
            "auto-cifar10",
            transforms.AutoAugment(transforms.AutoAugmentPolicy.CIFAR10, fill=[128] * 3),
        ),
        (
            "simclr",
            transforms.Compose(
                [
                    transforms.RandomApply([transforms.ColorJitter(0.4, 0.4, 0.4, 0.1)], p=0.8),
                    transforms.RandomGrayscale(0.2),
                ]
            ),
        ),
    ],
)
def test_a_policy_changes_images_as_often_and_as_much_as_its_library(policy, reference):
    random.seed(0)
    np.random.seed(0)
    same = batch([image := picture()] * 2000)
    ours, theirs = (
        (changed.float() - same).abs().mean((1, 2, 3))
        for changed in (apply_policy(policy, same, 0), batch([reference(image) for _ in same]))
    )
    for limit in (0, 10, 20, 30, 45, 60):
        assert abs((ours > limit).float().mean() - (theirs > limit).float().mean()) < 0.05


@pytest.mark.parametrize("policy", get_args(Policy))
def test_policies_follow_their_seed_alone(policy):
    images = batch([picture()] * 16)
    augment, state = Augmentation(0, False, policy=policy), torch.get_rng_state()
    assert torch.equal(augment(images, 1), augment(images, 1))
    assert not torch.equal(augment(images, 1), augment(images, 2))
    assert len(augment(images, 1).unique(dim=0)) > 4
    assert augment(images, 1).is_contiguous(memory_format=torch.channels_last)
    assert torch.equal(images, batch([picture()] * 16))
    assert torch.equal(torch.get_rng_state(), state)
