"""Inception-v2, or BN-Inception: Ioffe and Szegedy, Batch Normalization, 2015."""

import torch
from torch import Tensor, nn

from stages.models.networks.backbones.base import Backbone, convolution, tapped

# Widths of: 1x1; 3x3 and its reduction; double 3x3 and its reduction; the pooling's projection.
# A block without the first and the last halves the maps.
_BLOCKS = {
    "3a": (64, 64, 64, 96, 64, 32),
    "3b": (64, 96, 64, 96, 64, 64),
    "3c": (0, 160, 128, 96, 64, 0),
    "4a": (224, 96, 64, 128, 96, 128),
    "4b": (192, 128, 96, 128, 96, 128),
    "4c": (160, 160, 128, 160, 128, 96),
    "4d": (96, 192, 128, 192, 160, 96),
    "4e": (0, 192, 128, 256, 192, 0),
    "5a": (352, 320, 192, 224, 160, 128),
    "5b": (352, 320, 192, 224, 192, 128),
}
_TAPS = [list(_BLOCKS).index(name) for name in ("4a", "4d", "5b")]


class _Block(nn.Module):
    def __init__(self, inputs: int, widths: list[int], last: bool) -> None:
        super().__init__()
        point, single, before_single, double, before_double, projection = widths
        stride = 1 if point else 2
        pool = nn.MaxPool2d(3, stride, 1) if last or not point else nn.AvgPool2d(3, 1, 1)
        paths: list[nn.Module] = [
            nn.Sequential(
                convolution(inputs, before_single, 1), convolution(before_single, single, 3, stride)
            ),
            nn.Sequential(
                convolution(inputs, before_double, 1),
                convolution(before_double, double, 3),
                convolution(double, double, 3, stride),
            ),
            nn.Sequential(pool, convolution(inputs, projection, 1)) if point else pool,
        ]
        self.paths = nn.ModuleList([convolution(inputs, point, 1), *paths] if point else paths)
        self.width = point + single + double + (projection or inputs)

    def forward(self, maps: Tensor) -> Tensor:
        return torch.cat([path(maps) for path in self.paths], 1)


class InceptionV2(Backbone):
    """Gives 4a and 4d, where GoogLeNet's auxiliary classifiers hang, and 5b: 8x8x1024 at 256."""

    def __init__(self, channels: int, narrow: int) -> None:
        super().__init__()
        first, width = 64 // narrow, 192 // narrow
        self.stem = nn.Sequential(
            convolution(channels, first, 7, 2),
            nn.MaxPool2d(3, 2, 1),
            convolution(first, first, 1),
            convolution(first, width, 3),
            nn.MaxPool2d(3, 2, 1),
        )
        self.blocks = nn.ModuleDict()
        for name, widths in _BLOCKS.items():
            block = _Block(width, [one // narrow for one in widths], last=name == "5b")
            self.blocks[name], width = block, block.width

    def forward(self, images: Tensor) -> list[Tensor]:
        return tapped(self.blocks.values(), _TAPS, self.stem(images))
