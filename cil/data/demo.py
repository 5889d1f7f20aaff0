"""A data set that needs no download: the numbers 00 to 99, as pairs of handwritten digits.

The digits are scikit-learn's copy of E. Alpaydin and C. Kaynak's "Optical Recognition of
Handwritten Digits" (UCI Machine Learning Repository, CC BY 4.0).
"""

import itertools

import torch
from sklearn.datasets import load_digits
from torch import Tensor

from cil import seeds
from cil.data.images import Images, PixelImages, Source
from cil.settings import Count, Fraction


class DigitPairs(Source):
    """Images of 8 x 16 pixels. A digit's image serves training or test, never both."""

    def __init__(self, train_images: Count, test_images: Count, test_digits: Fraction) -> None:
        self.names = [f"{number:02}" for number in range(100)]
        self.train_images, self.test_images = train_images, test_images
        digits = load_digits()
        pixels = (torch.from_numpy(digits.images) * 255 / digits.images.max()).round().byte()
        self.train_digits, self.test_digits = [], []
        for digit in range(10):
            drawn = pixels[digits.target == digit]
            drawn = drawn[torch.randperm(len(drawn), generator=seeds.generator("digit", digit))]
            cut = min(max(1, round(test_digits * len(drawn))), len(drawn) - 1)
            self.test_digits.append(drawn[:cut])
            self.train_digits.append(drawn[cut:])

    def train(self) -> Images:
        return _pairs(self.train_digits, self.train_images)

    def test(self) -> Images:
        return _pairs(self.test_digits, self.test_images)


def _pairs(digits: list[Tensor], per_class: int) -> Images:
    rng = seeds.generator("pairs")
    classes = [
        torch.cat([d[torch.randint(len(d), (per_class,), generator=rng)] for d in pair], dim=2)
        for pair in itertools.product(digits, repeat=2)
    ]
    pixels = torch.cat(classes).unsqueeze(3).repeat(1, 1, 1, 3)
    return PixelImages(pixels, torch.arange(len(classes)).repeat_interleave(per_class))
