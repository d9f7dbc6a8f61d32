"""What the three methods share: backbones that take pixels, and classifiers with their loss."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from stages.errors import UsageError
from stages.geometry.crop import HEIGHT_MAP_SHAPE
from stages.models.depth.networks import ReliefNet
from stages.models.networks.backbones import build_backbone
from stages.models.networks.backbones.base import Backbone, tapped
from stages.models.networks.config import NetworkConfig

MARGIN_SCALE = 30.0
POOLED_SIDE = 4
# The mean and the deviation of R, G and B, on the scale 0 to 255.
_VGG_FACE = ((129.186, 104.762, 93.594), (1.0, 1.0, 1.0))
_STATISTICS = {
    "imagenet": ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375)),
    "unit": ((0.0, 0.0, 0.0), (255.0, 255.0, 255.0)),
    "edges": ((-8.0, -8.0, -8.0), (1.0, 1.0, 1.0)),  # Keeps the logarithm of black finite.
    "vgg-face": _VGG_FACE,
    "vgg-face-bgr": _VGG_FACE,
}


class Output(NamedTuple):
    """A batch's embeddings by channel, and its logits by the name of their loss."""

    channels: dict[str, Tensor]
    logits: dict[str, Tensor]


class Trunk(nn.Module):
    """A backbone behind its preprocessing. It takes one of `Cutter.cut`'s batches.

    Attributes:
        shapes: The (channels, side, side) of the three maps that it gives.
    """

    backbone: nn.Module
    shapes: list[tuple[int, ...]]


class ImageTrunk(Trunk):
    """Takes (n, side, side, channels) pixels from 0 to 255."""

    backbone: Backbone

    def __init__(self, config: NetworkConfig, fc6: bool = False) -> None:
        super().__init__()
        mean, deviation = (
            (*values, sum(values) / 3) if config.stacked else values
            for values in _STATISTICS[config.normalise]
        )
        self.mean, self.deviation = (nn.Buffer(torch.tensor(one)) for one in (mean, deviation))
        self._order = [2, 1, 0, 3][: len(mean)] if config.normalise == "vgg-face-bgr" else None
        self._edges = config.normalise == "edges"
        self.backbone = build_backbone(config.backbone, len(mean), config.narrow)
        self.shapes = self._measure(config)
        if fc6:
            self.backbone.add_fc6(self.shapes[-1][-1])
            self.shapes = self._measure(config)

    def forward(self, pixels: Tensor) -> list[Tensor]:
        images = (pixels.float() - self.mean) / self.deviation
        if self._order:
            images = images[..., self._order]
        images = images.permute(0, 3, 1, 2)
        return self.backbone(_edges(images) if self._edges else images)

    def _measure(self, config: NetworkConfig) -> list[tuple[int, ...]]:
        side = config.input_size
        try:
            maps = self.eval()(torch.zeros(0, side, side, len(self.mean)))
        except RuntimeError as error:
            raise UsageError(
                f"an `input_size` of {side} is too small for {config.backbone}"
            ) from error
        self.train()
        return [tuple(one.shape[1:]) for one in maps]


class HeightMapTrunk(Trunk):
    """The shipped depth embedder's convolutions, whose maps are made square for the papers."""

    backbone: nn.Sequential

    def __init__(self) -> None:
        super().__init__()
        self.backbone = ReliefNet().features
        maps = self.eval().maps(torch.zeros(0, *HEIGHT_MAP_SHAPE))
        self.shapes = [(one.shape[1], one.shape[2], one.shape[2]) for one in maps]
        self.train()

    def maps(self, height_maps: Tensor) -> list[Tensor]:
        """The last three blocks' maps, of half a face each."""
        return tapped(self.backbone, (2, 3, 4), ReliefNet.fold(height_maps.float()))

    def forward(self, height_maps: Tensor) -> list[Tensor]:
        pairs = zip(self.maps(height_maps), self.shapes, strict=True)
        return [functional.interpolate(maps, shape[1:]) for maps, shape in pairs]


class Classifier(nn.Linear):
    """The last layer. Where it compares angles, its logits are scaled cosines."""

    def __init__(self, features: int, classes: int, config: NetworkConfig) -> None:
        super().__init__(features, classes, bias=not config.angular)

    def forward(self, features: Tensor) -> Tensor:
        if self.bias is not None:
            return super().forward(features)
        unit = functional.normalize
        return MARGIN_SCALE * functional.linear(unit(features), unit(self.weight))


class Network(nn.Module):
    """A method's network, in two halves so that frozen backbones need run only once.

    Attributes:
        trunks: The backbones, by the input that they take, or `shared`.
        starts_at_means: Whether its classifiers start at the means of their classes.
    """

    starts_at_means = False

    def __init__(self, config: NetworkConfig, trunks: Mapping[str, Trunk]) -> None:
        super().__init__()
        self.config, self.trunks = config, nn.ModuleDict(trunks)

    def trunk(self, modality: str) -> Trunk:
        """The backbone that takes a modality."""
        trunk = self.trunks[modality if modality in self.trunks else "shared"]
        assert isinstance(trunk, Trunk)
        return trunk

    def run_trunks(self, inputs: Sequence[Tensor]) -> list[list[Tensor]]:
        """Each modality's three maps. A shared backbone sees both modalities in one batch."""
        if "shared" in self.trunks and len(inputs) == 2:
            halves = [maps.chunk(2) for maps in self.trunks["shared"](torch.cat(list(inputs)))]
            return [list(maps) for maps in zip(*halves, strict=True)]
        names = self.config.modalities
        return [self.trunk(name)(one) for name, one in zip(names, inputs, strict=True)]

    def encode(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """All that the rest of the network needs from the backbones, one row per capture."""
        raise NotImplementedError

    def decide(self, encoded: Sequence[Tensor]) -> Output:
        """The rest of the network."""
        raise NotImplementedError

    def forward(self, inputs: Sequence[Tensor], encoded: bool = False) -> Output:
        """Run on one batch for each of the config's modalities, or on what `encode` gave."""
        return self.decide([one.float() for one in inputs] if encoded else self.encode(inputs))

    def loss(self, output: Output, labels: Tensor) -> Tensor:
        """The sum of all losses, as in Zhang et al.'s equations 1 and 2, averaged over rows."""
        terms = [
            cross_entropy(logits, labels, self.config.margin)
            * (self.config.auxiliary_weight if name.endswith(("loss1", "loss2")) else 1)
            for name, logits in output.logits.items()
        ]
        return torch.stack(terms).sum()


def make_trunks(config: NetworkConfig, shared: bool, fc6: bool = False) -> dict[str, Trunk]:
    """A config's backbones with random weights: one for each modality, or one that is `shared`."""
    return {
        name: HeightMapTrunk()
        if config.height_maps and name == "depth"
        else ImageTrunk(config, fc6)
        for name in (("shared",) if shared else config.modalities)
    }


def _edges(images: Tensor) -> Tensor:
    """The logarithm's slope across, down and in all, each against the mean slope around it."""
    logs = functional.pad(images.contiguous().log(), (1, 1, 1, 1), "replicate")
    across = (logs[..., 1:-1, 2:] - logs[..., 1:-1, :-2]).square().mean(1, keepdim=True)
    down = (logs[..., 2:, 1:-1] - logs[..., :-2, 1:-1]).square().mean(1, keepdim=True)
    slopes = torch.cat([across, down, across + down], 1).sqrt()
    around = slopes[:, 2:]
    for kernel, padding in (((9, 1), (4, 0)), ((1, 9), (0, 4))):
        around = functional.avg_pool2d(around, kernel, 1, padding, count_include_pad=False)
    edges = (slopes / (around + 0.02)).clamp(max=4) - 2
    return edges.contiguous(memory_format=torch.channels_last)


def pool(maps: Tensor, side: int) -> Tensor:
    """Average maps of this side down to 4x4; from 14 that is GoogLeNet's 5x5 with stride 3."""
    if side <= POOLED_SIDE:
        return maps
    stride = side // POOLED_SIDE
    return functional.avg_pool2d(maps, side - (POOLED_SIDE - 1) * stride, stride)


def cross_entropy(logits: Tensor, labels: Tensor, margin: float) -> Tensor:
    """The softmax loss; with a margin, ArcFace's, which widens the angle to the true class."""
    logits = logits.float()
    if margin:
        cosine = (logits.gather(1, labels[:, None]) / MARGIN_SCALE).clamp(-1 + 1e-6, 1 - 1e-6)
        # Past 180 degrees the cosine would rise again, and reward the worst samples.
        widened = (cosine.acos() + margin).clamp(max=torch.pi).cos()
        logits = logits.scatter(1, labels[:, None], MARGIN_SCALE * widened)
    return functional.cross_entropy(logits, labels)
