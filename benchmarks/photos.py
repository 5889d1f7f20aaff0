"""Class folders of made-up JPEGs, of about the size and weight of ImageNet's."""

import random
from collections.abc import Mapping
from pathlib import Path

from PIL import Image

SIZES = ((500, 375), (375, 500), (500, 333))


def write_photos(root: Path, counts: Mapping[str, int]) -> Path:
    for name, count in counts.items():
        (root / name).mkdir(parents=True)
        rng = random.Random(name)
        for number in range(count):
            coarse = Image.frombytes("RGB", (160, 120), rng.randbytes(3 * 160 * 120))
            coarse.resize(rng.choice(SIZES)).save(root / name / f"{number}.jpg", quality=90)
    return root
