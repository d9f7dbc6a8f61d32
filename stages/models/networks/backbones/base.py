"""What a method asks of a backbone."""

from collections.abc import Container, Iterable

from torch import Tensor, nn


class Backbone(nn.Module):
    """Turns normalised images into three feature maps: two on the way, and the last.

    Zhang et al.'s losses 1 and 2 hang from the first two. Parameters have the names that timm
    and torchvision give them, so that files from either load as they are.
    """

    def add_fc6(self, side: int) -> None:
        """End in the first dense layer, if the architecture has one; `side` is the last map's."""

    def forward(self, images: Tensor) -> list[Tensor]:
        raise NotImplementedError


def tapped(layers: Iterable[nn.Module], taps: Container[int], maps: Tensor) -> list[Tensor]:
    """Run layers in turn, and return the outputs of those whose index is in `taps`."""
    outputs = []
    for index, layer in enumerate(layers):
        maps = layer(maps)
        if index in taps:
            outputs.append(maps)
    return outputs


def convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    """A padded convolution, batch norm and ReLU."""
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )
