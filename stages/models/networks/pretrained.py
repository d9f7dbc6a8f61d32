"""The papers' methods on streams that already know faces.

Every part starts by changing nothing, so an untrained network matches as the default models do.
"""

import math
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

from stages.models.networks.attention import TwoLevelAttention
from stages.models.networks.config import NetworkConfig
from stages.models.networks.network import Classifier, Network, Output
from stages.models.networks.streams import Features, GridMapping, Stream

# In a joined embedding, depth's cosine starts at half the weight of colour's.
LENGTHS = {"rgb": 1.0, "depth": math.sqrt(0.5)}
_LSTM_WIDTH = 32
_SHARED_WIDTH = 64
_ADAPTER_GAIN = 0.03


class PretrainedNetwork(Network):
    """Whole embedders as streams. `encode` gives each one's maps and then its vector.

    Attributes:
        sizes: The length of each stream's vector.
        grid: Takes depth's maps to colour's positions, if there are both.
    """

    starts_at_means = True

    def __init__(self, config: NetworkConfig, streams: Mapping[str, Stream]) -> None:
        super().__init__(config, streams)
        self.streams = dict(streams)
        self.sizes = {
            name: one.embed(torch.zeros(1, *one.shapes[-1])).shape[1]
            for name, one in streams.items()
        }
        grids = {name: one.shapes[-1][1:] for name, one in streams.items()}
        self.grid = GridMapping(grids["depth"], grids["rgb"]) if len(grids) == 2 else None

    def encode(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        return [part for features in self.run_trunks(inputs) for part in features]

    def features(self, encoded: Sequence[Tensor]) -> dict[str, Features]:
        """What `encode` gave, by modality."""
        return dict(zip(self.streams, map(Features, encoded[::2], encoded[1::2]), strict=True))

    def aligned(self, name: str, maps: Tensor) -> Tensor:
        """A stream's maps, on the positions of the first stream."""
        return self.grid.to_colour(maps) if self.grid and name == "depth" else maps


class Adapter(nn.Module):
    """A dense layer on unit vectors that starts as the identity."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.change = nn.Linear(size, size, bias=False)
        nn.init.zeros_(self.change.weight)

    def forward(self, vectors: Tensor) -> Tensor:
        units = normalize(vectors)
        return normalize(units + _ADAPTER_GAIN * self.change(units))


def _as_long_as(units: Tensor, vectors: Tensor) -> Tensor:
    """A stream's own length says how good a capture is, and is 0 if the modality is missing."""
    return units * vectors.norm(dim=1, keepdim=True)


class PretrainedAttention(PretrainedNetwork, TwoLevelAttention):
    """Uppal et al.'s two gates, between the halves of both streams.

    The streams' own last layers stand for the paper's dense ones. Those would take maps that are
    faint all over for another face, so they get only the gates' pattern, and the gates' mean
    becomes the stream's weight in the embedding.
    """

    def __init__(self, config: NetworkConfig, classes: int, streams: Mapping[str, Stream]) -> None:
        super().__init__(config, streams)
        self._widths = [one.shapes[-1][0] for one in streams.values()]
        positions = math.prod(next(iter(streams.values())).shapes[-1][1:])
        self.add_gates(config, sum(self._widths), positions, _LSTM_WIDTH)
        self.open_gates()
        self.adapters = nn.ModuleDict({name: Adapter(size) for name, size in self.sizes.items()})
        self.classifier = Classifier(sum(self.sizes.values()), classes, config)

    def joined(self, encoded: Sequence[Tensor]) -> Tensor:
        joined = [self.aligned(name, one.maps) for name, one in self.features(encoded).items()]
        # The streams' maps differ in scale, which is no sign of their worth.
        scaled = [maps * maps.square().mean((1, 2, 3), True).add(1e-6).rsqrt() for maps in joined]
        return torch.cat(scaled, 1)

    def decide(self, encoded: Sequence[Tensor]) -> Output:
        features, channels, parts = self.features(encoded), {}, []
        by_map, by_position = self.attend(self.joined(encoded))
        for (name, one), own in zip(features.items(), by_map.split(self._widths, 1), strict=True):
            moved = (
                self.grid.to_depth(by_position) if self.grid and name == "depth" else by_position
            )
            gates = own * moved
            trust = gates.mean((1, 2, 3), True)
            units = self.adapters[name](self.streams[name].embed(one.maps * (gates / trust)))
            channels[name] = _as_long_as(units, one.vector)
            parts.append(normalize(channels[name]) * (LENGTHS[name] * trust.flatten(1)))
        embedding = torch.cat(parts, 1)
        logits = self.classifier(embedding)
        channels |= {"classifier": logits.float().softmax(1), "embedding": embedding}
        return Output(channels, {"loss": logits})


class PretrainedComplementary(PretrainedNetwork):
    """Zhang et al.'s losses 3 and 4, on a dense layer after each stream.

    Losses 1 and 2 are left out: they help deep layers to learn from nothing.
    """

    def __init__(self, config: NetworkConfig, classes: int, streams: Mapping[str, Stream]) -> None:
        super().__init__(config, streams)
        sizes = self.sizes.items()
        self.adapters = nn.ModuleDict({name: Adapter(size) for name, size in sizes})
        self.classifiers = nn.ModuleDict(
            {name: Classifier(n, classes, config) for name, n in sizes}
        )
        joined = config.fusion == "joint" and config.modality == "both"
        self.joint = _JointUnit(config, self.sizes, classes) if joined else None

    def decide(self, encoded: Sequence[Tensor]) -> Output:
        channels = {
            name: _as_long_as(self.adapters[name](one.vector), one.vector)
            for name, one in self.features(encoded).items()
        }
        logits = {f"{name}_loss3": self.classifiers[name](one) for name, one in channels.items()}
        if self.joint is not None:
            logits["loss4"] = self.joint(channels)
        return Output(channels, logits)


class _JointUnit(nn.Module):
    """Loss 4 (Fig. 5): a part from each stream, and the average of one from both."""

    def __init__(self, config: NetworkConfig, sizes: Mapping[str, int], classes: int) -> None:
        super().__init__()
        self.own = nn.ModuleDict({name: Adapter(size) for name, size in sizes.items()})
        self.shared = nn.ModuleDict(
            {name: nn.Linear(size, _SHARED_WIDTH, bias=False) for name, size in sizes.items()}
        )
        self.classifier = Classifier(sum(sizes.values()) + _SHARED_WIDTH, classes, config)

    def forward(self, channels: Mapping[str, Tensor]) -> Tensor:
        units = {name: normalize(one) for name, one in channels.items()}
        own = [LENGTHS[name] * self.own[name](one) for name, one in units.items()]
        shared = torch.stack([self.shared[name](one) for name, one in units.items()]).mean(0)
        return self.classifier(torch.cat([*own, shared], 1))
