"""Plain stacks of convolutions: VGG-16, AlexNet, and a tiny one for CPUs.

Narrowed, VGG-16 and AlexNet gain batch norm: no weights exist for them, and without it they
barely train from a random start.
"""

from torch import Tensor, nn

from stages.models.networks.backbones.base import Backbone, convolution, tapped

_FC6_WIDTH = 4096


class _Classic(Backbone):
    """Convolutions with biases, and optionally FC6, where Zhang et al. join such networks."""

    def __init__(self, channels: int, narrow: int) -> None:
        super().__init__()
        self.features = nn.Sequential()
        self.fc6: nn.Module = nn.Identity()
        self._width, self._narrow = channels, narrow
        self._taps: list[int] = []

    def add_fc6(self, side: int) -> None:
        self.fc6 = nn.Sequential(*self._layer(_FC6_WIDTH, side, 1, 0))

    def forward(self, images: Tensor) -> list[Tensor]:
        first, second, last = tapped(self.features, self._taps[-3:], images)
        return [first, second, self.fc6(last)]

    def _layer(self, width: int, kernel: int, stride: int, padding: int) -> list[nn.Module]:
        layer = nn.Conv2d(self._width, width // self._narrow, kernel, stride, padding)
        nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
        self._width = layer.out_channels
        norm = [nn.BatchNorm2d(self._width)] if self._narrow > 1 else []
        return [layer, *norm, nn.ReLU(inplace=True)]

    def _add(self, layers: list[nn.Module], tap: bool = False) -> None:
        self.features.extend(layers)
        if tap:
            self._taps.append(len(self.features) - 1)


class Vgg16(_Classic):
    """Simonyan and Zisserman's 13 convolutions, up to the fifth pooling: 7x7x512 at 224."""

    def __init__(self, channels: int, narrow: int) -> None:
        super().__init__(channels, narrow)
        for width, repeats in ((64, 2), (128, 2), (256, 3), (512, 3), (512, 3)):
            for _ in range(repeats):
                self._add(self._layer(width, 3, 1, 1))
            self._add([nn.MaxPool2d(2)], tap=True)


class AlexNet(_Classic):
    """Krizhevsky's single-tower AlexNet, with no response normalisation: 6x6x256 at 224."""

    def __init__(self, channels: int, narrow: int) -> None:
        super().__init__(channels, narrow)
        self._add([*self._layer(64, 11, 4, 2), nn.MaxPool2d(3, 2)])
        self._add([*self._layer(192, 5, 1, 2), nn.MaxPool2d(3, 2)])
        self._add(self._layer(384, 3, 1, 1), tap=True)
        self._add(self._layer(256, 3, 1, 1), tap=True)
        self._add([*self._layer(256, 3, 1, 1), nn.MaxPool2d(3, 2)], tap=True)


class Tiny(Backbone):
    """Five convolutions and 70,000 weights: 7x7x64 at 56, so attention still has 49 positions."""

    def __init__(self, channels: int, narrow: int) -> None:
        super().__init__()
        self.features = nn.Sequential()
        for width, stride in ((16, 2), (32, 2), (32, 1), (64, 2), (64, 1)):
            self.features.append(convolution(channels, width // narrow, 3, stride))
            channels = width // narrow

    def forward(self, images: Tensor) -> list[Tensor]:
        return tapped(self.features, (2, 3, 4), images)
