"""The networks in torch, for training. Running the shipped models does not import this."""

import torch
from torch import Tensor, nn

from stages.models.depth.chart import COLUMNS, ROWS


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, 1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layer = _layer(channels, channels)

    def forward(self, maps: Tensor) -> Tensor:
        return maps + self.layer(maps)


class ReliefNet(nn.Module):
    """Embeds height maps (n, 2, 64, 80), given as floats with the values of `HeightMap.image`.

    A narrower one with a single output is the head check's.
    """

    def __init__(
        self, widths: tuple[int, int, int] = (24, 48, 96), hidden: int = 256, size: int = 128
    ) -> None:
        super().__init__()
        first, second, third = widths
        self.features = nn.Sequential(
            _layer(5, first, 4, 2),
            _layer(first, second, stride=2),
            _Residual(second),
            _layer(second, third, stride=2),
            _Residual(third),
        )
        self.dense = nn.Sequential(
            nn.Flatten(),
            nn.Linear(third * ROWS * COLUMNS // 128, hidden, bias=False),
            nn.BatchNorm1d(hidden),
        )
        self.mix = nn.Sequential(nn.Linear(hidden, hidden), nn.ReLU(), nn.Linear(hidden, hidden))
        self.embed = nn.Linear(hidden, size)

    @staticmethod
    def fold(images: Tensor) -> Tensor:
        """The face folded along its middle (n, 5, 64, 40), so that each side fills the other."""
        left, right = images[..., : COLUMNS // 2], images[..., COLUMNS // 2 :].flip(-1)
        seen_left, seen_right = left[:, 1:] / 100, right[:, 1:] / 100
        a, b = seen_left * seen_left, seen_right * seen_right
        height = (left[:, :1] * a + right[:, :1] * b) / (a + b + 1e-3) / 30
        skew = (left[:, :1] - right[:, :1]) * torch.minimum(seen_left, seen_right) / 30
        known = (8 * (seen_left + seen_right)).clamp(max=1)
        folded = torch.cat([height, skew, known, seen_left + seen_right, seen_left - seen_right], 1)
        return folded.contiguous(memory_format=torch.channels_last)

    def forward_features(self, images: Tensor) -> Tensor:
        """The last convolution's maps (n, 96, 8, 5)."""
        return self.features(self.fold(images))

    def forward_hidden(self, maps: Tensor) -> Tensor:
        """The layer (n, 256) before the embedding."""
        hidden = self.dense(maps)
        return hidden + self.mix(hidden)

    def forward_head(self, maps: Tensor) -> Tensor:
        """The embedding (n, 128), which is compared by cosine."""
        return self.embed(self.forward_hidden(maps))

    def forward(self, images: Tensor) -> Tensor:
        return self.forward_head(self.forward_features(images))


class SpotNet(nn.Module):
    """From patches (n, side, side) of `Patch.cut`, a face's logit and its landmarks.

    The output is (n, 11): the logit, then five times X and Y in mm from the patch's middle.
    """

    def __init__(self, side: int, widths: tuple[int, int, int]) -> None:
        super().__init__()
        first, second, third = widths
        self.layers = nn.Sequential(
            _layer(3, first, 4, 2),
            _layer(first, second, stride=2),
            _Residual(second),
            _layer(second, third, stride=2),
            _Residual(third),
            nn.Flatten(),
            nn.Linear(third * (side // 8) ** 2, 128, bias=False),
            nn.BatchNorm1d(128),
            nn.ReLU(),
            nn.Linear(128, 11),
        )
        self.units: Tensor
        self.register_buffer("units", torch.tensor([1.0] + [20.0] * 10))

    def forward(self, patches: Tensor) -> Tensor:
        known = (patches[:, None] + 128).clamp(max=1)
        depth = patches[:, None] * known
        mean, share = nn.functional.avg_pool2d(torch.cat([depth, known], 1), 5, 1, 2).split(1, 1)
        detail = (depth - mean / (share + 1e-3)).clamp(-8, 8) * known
        maps = torch.cat([depth / 40, detail / 3, known], 1)
        return self.layers(maps.contiguous(memory_format=torch.channels_last)) * self.units
