"""Zhang et al., RGB-D Face Recognition via Deep Complementary and Common Feature Learning."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from stages.models.networks.backbones.base import convolution
from stages.models.networks.config import NetworkConfig
from stages.models.networks.network import (
    POOLED_SIDE,
    Classifier,
    Network,
    Output,
    Trunk,
    make_trunks,
    pool,
)

_LOSSES = ("loss1", "loss2", "loss3")


class Branch(nn.Module):
    """One of losses 1 to 3, after its pooling: a 1x1 convolution, FC1024 and a classifier."""

    def __init__(self, config: NetworkConfig, shape: tuple[int, ...], classes: int) -> None:
        super().__init__()
        width, side = shape[0], min(shape[-1], POOLED_SIDE)
        self.reduce: nn.Module = nn.Identity()
        if side > 1:  # FC6 is a vector already.
            reduced = max(config.features // 8, 1)
            self.reduce, width = convolution(width, reduced, 1), reduced
        self.dense = _dense(width * side * side, config.features)
        self.classifier = Classifier(config.features, classes, config)
        self._angular = config.angular

    def forward(self, pooled: Tensor) -> tuple[Tensor, Tensor]:
        """The features, before their ReLU, and the logits."""
        features = self.dense(self.reduce(pooled).flatten(1))
        return features, self.classifier(features if self._angular else features.relu())


class JointUnit(nn.Module):
    """Loss 4 (Fig. 5): FC1536 is a part from each stream, and the average of one from both."""

    def __init__(self, config: NetworkConfig, classes: int) -> None:
        super().__init__()
        part = config.features // 2
        self.colour_own, self.colour_shared, self.depth_own, self.depth_shared = (
            _dense(config.features, part) for _ in range(4)
        )
        self.classifier = Classifier(3 * part, classes, config)

    def join(self, colour: Tensor, depth: Tensor) -> Tensor:
        """FC1536, from the activations of the two FC1024 layers."""
        shared = (self.colour_shared(colour) + self.depth_shared(depth)) / 2
        return torch.cat([self.colour_own(colour), shared, self.depth_own(depth)], 1).relu()

    def forward(self, colour: Tensor, depth: Tensor) -> Tensor:
        return self.classifier(self.join(colour.relu(), depth.relu()))


class ComplementaryNetwork(Network):
    """Equation 1: a stream for each modality with losses 1 to 3, and loss 4 on both.

    The baselines are the same without loss 4, and one stream on four channels.
    """

    def __init__(self, config: NetworkConfig, classes: int) -> None:
        super().__init__(config, make_trunks(config, config.stacked or config.siamese, fc6=True))
        self.branches = nn.ModuleDict()
        for channel in config.channels:
            self.branches.update(_branches(config, self.trunk(channel), classes, f"{channel}_"))
        joined = config.fusion == "joint" and config.modality == "both"
        self.joint = JointUnit(config, classes) if joined else None

    def encode(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        if self.config.stacked:
            streams = [self.trunk("shared")(torch.cat([inputs[0], inputs[1][..., :1]], 3))]
        else:
            streams = self.run_trunks(inputs)
        return _pooled(self, streams)

    def decide(self, encoded: Sequence[Tensor]) -> Output:
        features, logits = {}, {}
        for (name, branch), pooled in zip(self.branches.items(), encoded, strict=True):
            features[name], logits[name] = branch(pooled)
        channels = {channel: features[f"{channel}_loss3"] for channel in self.config.channels}
        if self.joint is not None:
            logits["loss4"] = self.joint(channels["rgb"], channels["depth"])
        return Output(channels, logits)


class CommonNetwork(Network):
    """Equation 2: one network for colour and depth images alike.

    An image's features are those of the FC layers of losses 1 and 2, side by side.
    """

    def __init__(self, config: NetworkConfig, classes: int) -> None:
        super().__init__(config, make_trunks(config, shared=True, fc6=True))
        self.branches = nn.ModuleDict(_branches(config, self.trunk("shared"), classes))

    def encode(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        return _pooled(self, self.run_trunks(inputs))

    def decide(self, encoded: Sequence[Tensor]) -> Output:
        features, logits = [], {}
        for index, (name, branch) in enumerate(self.branches.items()):
            # One batch of 2m images, so that batch norm sees the mixture that it will be used on.
            found, scores = branch(torch.cat([encoded[index], encoded[index + len(_LOSSES)]]))
            features.append(found)
            logits[f"rgb_{name}"], logits[f"depth_{name}"] = scores.chunk(2)
        colour, depth = torch.cat(features[:2], 1).chunk(2)
        return Output({"rgb": colour, "depth": depth}, logits)


def _dense(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, outputs, bias=False), nn.BatchNorm1d(outputs))


def _branches(
    config: NetworkConfig, trunk: Trunk, classes: int, prefix: str = ""
) -> dict[str, Branch]:
    shapes = zip(_LOSSES, trunk.shapes, strict=True)
    return {prefix + name: Branch(config, shape, classes) for name, shape in shapes}


def _pooled(network: Network, streams: list[list[Tensor]]) -> list[Tensor]:
    return [
        pool(maps, shape[-1])
        for channel, stream in zip(network.config.channels, streams, strict=True)
        for maps, shape in zip(stream, network.trunk(channel).shapes, strict=True)
    ]
