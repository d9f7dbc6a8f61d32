"""ResNet-18 and ResNet-50: He et al., Deep Residual Learning, 2016."""

from torch import Tensor, nn
from torch.nn import functional

from stages.models.networks.backbones.base import Backbone, convolution, tapped


class _Block(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, bottleneck: bool) -> None:
        super().__init__()
        layers = [(width, 3, stride), (width, 3, 1)]
        if bottleneck:
            layers = [(width, 1, 1), (width, 3, stride), (4 * width, 1, 1)]
        self._count, self.width = len(layers), inputs
        for number, (outputs, kernel, step) in enumerate(layers, 1):
            layer, norm, _ = convolution(self.width, outputs, kernel, step)
            self.add_module(f"conv{number}", layer)
            self.add_module(f"bn{number}", norm)
            self.width = outputs
        self.downsample: nn.Module = nn.Identity()
        if stride > 1 or inputs != self.width:
            self.downsample = convolution(inputs, self.width, 1, stride)[:2]

    def forward(self, maps: Tensor) -> Tensor:
        change = maps
        for number in range(1, self._count + 1):
            change = self.get_submodule(f"conv{number}")(change.relu() if number > 1 else change)
            change = self.get_submodule(f"bn{number}")(change)
        return (change + self.downsample(maps)).relu()


class ResNet18(Backbone):
    """Gives the last three of its four stages: 7x7x512 at 224."""

    repeats, bottleneck = (2, 2, 2, 2), False

    def __init__(self, channels: int, narrow: int) -> None:
        super().__init__()
        width = 64 // narrow
        self.conv1, self.bn1, _ = convolution(channels, width, 7, 2)
        for stage, repeats in enumerate(self.repeats):
            blocks = nn.Sequential()
            for index in range(repeats):
                stride = 2 if stage and not index else 1
                block = _Block(width, (64 << stage) // narrow, stride, self.bottleneck)
                blocks.append(block)
                width = block.width
            self.add_module(f"layer{stage + 1}", blocks)

    def forward(self, images: Tensor) -> list[Tensor]:
        maps = functional.max_pool2d(self.bn1(self.conv1(images)).relu(), 3, 2, 1)
        return tapped((self.get_submodule(f"layer{n}") for n in (1, 2, 3, 4)), (1, 2, 3), maps)


class ResNet50(ResNet18):
    """The same with bottlenecks, strided in their 3x3 convolution: 7x7x2048 at 224."""

    repeats, bottleneck = (3, 4, 6, 3), True
