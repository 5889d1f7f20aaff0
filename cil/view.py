"""How an image of any size becomes a network's input."""

from dataclasses import dataclass
from typing import Literal

from PIL import Image
from torchvision import transforms
from torchvision.transforms.functional import resized_crop

from cil import seeds
from cil.settings import Count


@dataclass(frozen=True)
class View:
    """Training sees a random resized crop, and everything else the centre after `resize`."""

    size: Count | tuple[Count, Count]  # a side, or height and width
    resize: Count | tuple[Count, Count]  # the shorter side, or height and width
    interpolation: Literal["bilinear", "bicubic"]

    @property
    def shape(self) -> tuple[int, int]:
        return (self.size, self.size) if isinstance(self.size, int) else self.size

    @property
    def detail(self) -> int:
        """A shorter side beyond this adds next to nothing."""
        return 2 * (self.resize if isinstance(self.resize, int) else max(self.resize))

    def cut(self, image: Image.Image, seed: int | None = None) -> Image.Image:
        """A random part of the image, or without a seed its centre."""
        mode = transforms.InterpolationMode(self.interpolation)
        if seed is None:
            image = transforms.Resize(self.resize, mode)(_without_far_ends(image))
            return transforms.CenterCrop(self.size)(image)
        crop = transforms.RandomResizedCrop(self.size)
        with seeds.borrowed(seed):
            box = crop.get_params(image, crop.scale, crop.ratio)
        return resized_crop(image, *box, crop.size, mode)


def _without_far_ends(image: Image.Image) -> Image.Image:
    """A thin strip would grow to gigabytes when resized, only for its middle to be cut out."""
    longest = 16 * min(image.size)
    if max(image.size) <= longest:
        return image
    return transforms.CenterCrop([min(side, longest) for side in image.size[::-1]])(image)
