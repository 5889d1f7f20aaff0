"""Pillow's image operations, for a batch in which each image has its own amount.

`x` is uint8 (N, 3, H, W), and `amount` is float32 (N, 1, 1, 1). The names are AutoAugment's.
"""

from collections.abc import Callable, Mapping

import torch
import torch.nn.functional as F
import torchvision.transforms.v2.functional as V
from torch import Tensor

Operation = Callable[[Tensor, Tensor], Tensor]
Source = Callable[[Tensor, Tensor, Tensor], tuple[Tensor, Tensor]]  # column, row and amount
GREY = 128  # shows where a moved image has left the frame


def operations(interpolation: str, height: int, width: int) -> Mapping[str, Operation]:
    def rotated(column: Tensor, row: Tensor, degrees: Tensor) -> tuple[Tensor, Tensor]:
        right, down = column - width / 2, row - height / 2
        cos, sin = degrees.deg2rad().cos(), degrees.deg2rad().sin()
        return width / 2 + cos * right - sin * down, height / 2 + sin * right + cos * down

    sources: dict[str, Source] = {
        "ShearX": lambda column, row, slope: (column + slope * row, row),
        "ShearY": lambda column, row, slope: (column, row + slope * column),
        "TranslateX": lambda column, row, pixels: (column + pixels, row),
        "TranslateY": lambda column, row, pixels: (column, row + pixels),
        "Rotate": rotated,
    }
    return {
        **{name: _moving(source, interpolation) for name, source in sources.items()},
        "Brightness": _away_from(torch.zeros_like),
        "Color": _away_from(V.rgb_to_grayscale),
        "Contrast": _away_from(lambda x: V.rgb_to_grayscale(x).float().mean((2, 3), keepdim=True)),
        "Sharpness": _away_from(lambda x: V.adjust_sharpness(x, 0)),
        "Hue": _turn_hue,
        "Posterize": lambda x, bits: x & (256 - 2 ** (8 - bits)).byte(),
        "Solarize": lambda x, threshold: torch.where(x < threshold, x, ~x),
        "SolarizeAdd": lambda x, added: torch.where(x < 128, x + added.byte(), x),
        "AutoContrast": lambda x, _: V.autocontrast(x),
        "Equalize": lambda x, _: V.equalize(x),
        "Invert": lambda x, _: ~x,
    }


def _moving(source: Source, interpolation: str) -> Operation:
    """Each pixel takes the colour of the point that `source` gives for its centre."""

    def move(x: Tensor, amount: Tensor) -> Tensor:
        height, width = x.shape[2:]
        rows, columns = (torch.arange(side, device=x.device) + 0.5 for side in (height, width))
        column, row = torch.broadcast_tensors(*source(columns, rows[:, None], amount[:, 0]))
        grid = 2 * torch.stack([column / width, row / height], dim=3) - 1
        moved = F.grid_sample(x.float(), grid, interpolation, "border", align_corners=False)
        inside = (column >= 0) & (column < width) & (row >= 0) & (row < height)
        return torch.where(inside[:, None], moved.round_().clamp_(0, 255).byte(), GREY)

    return move


def _away_from(plain: Callable[[Tensor], Tensor]) -> Operation:
    """An amount of -1 gives the `plain` image, and one above 0 goes the other way."""
    return lambda x, amount: (x + amount * (x.float() - plain(x))).clamp_(0, 255).byte()


def _turn_hue(x: Tensor, turns: Tensor) -> Tensor:
    """In HSV, with hues from 0 to 6 and red, green and blue at 0, 2 and 4."""
    x = x.float()
    value, strongest = x.max(dim=1, keepdim=True)
    chroma = value - x.amin(dim=1, keepdim=True)
    lean = (x.roll(-1, dims=1) - x.roll(1, dims=1)).gather(1, strongest)
    hue = 2 * strongest + lean / chroma.clamp_min(1) + 6 * turns
    primaries = 2 * torch.arange(3, device=x.device).view(3, 1, 1)
    distance = ((hue - primaries + 3) % 6 - 3).abs()
    return (value - chroma * (distance - 1).clamp_(0, 1)).round_().byte()
