"""Uppal et al., Two-Level Attention-based Fusion Learning for RGB-D Face Recognition."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from stages.models.networks.config import NetworkConfig
from stages.models.networks.network import Classifier, Network, Output, make_trunks, pool

_OPEN = 3.0  # The sigmoid of this is 0.95.


class _Gate(nn.Module):
    """Turns what its last layer gives into weights."""

    def __init__(self, kind: str) -> None:
        super().__init__()
        self._kind, self._offset = kind, 0.0

    def open(self, last: nn.Module) -> None:
        """Start with all weights equal, and near one."""
        self._offset = _OPEN
        for parameter in last.parameters():
            nn.init.zeros_(parameter)

    def _weights(self, theta: Tensor) -> Tensor:
        return theta.softmax(1) if self._kind == "softmax" else (theta + self._offset).sigmoid()


class MapAttention(_Gate):
    """Equations 2 and 3: one weight for each feature map, as (n, maps, 1, 1)."""

    def __init__(self, config: NetworkConfig, maps: int, positions: int, hidden: int = 0) -> None:
        """The LSTM is `hidden` wide, or else as in the paper: one unit for each map."""
        super().__init__(config.gate)
        self._config = config
        self._per_map = config.map_attention == "lstm" and config.lstm_steps == "maps"
        self.lstm, width = None, maps
        if config.map_attention == "lstm":
            self.lstm = nn.LSTM(
                positions if self._per_map else maps,
                hidden or maps,
                config.lstm_layers,
                batch_first=True,
                bidirectional=config.bidirectional,
            )
            width = self.lstm.hidden_size * (1 + config.bidirectional)
        self.dense = nn.Linear(width, 1 if self._per_map else maps)
        nn.init.kaiming_normal_(self.dense.weight)
        nn.init.zeros_(self.dense.bias)

    def forward(self, maps: Tensor) -> Tensor:
        vectors = maps.flatten(2)
        if self.lstm is None:
            theta = self.dense(vectors.mean(2))
        elif self._per_map:
            theta = self.dense(self.lstm(vectors)[0]).flatten(1)
        else:
            states = self.lstm(vectors.transpose(1, 2))[1][0]
            last = [states[-2], states[-1]] if self._config.bidirectional else [states[-1]]
            theta = self.dense(torch.cat(last, 1))
        if self._config.map_tanh:
            theta = theta.tanh()
        return self._weights(theta)[:, :, None, None]


class SpatialAttention(_Gate):
    """Equations 5 and 6: one weight for each position, as (n, 1, rows, columns)."""

    def __init__(self, config: NetworkConfig, positions: int) -> None:
        self._max_only = config.spatial_attention == "dense-max"
        super().__init__("softmax" if self._max_only else config.gate)
        self.layer: nn.Module
        if config.spatial_attention == "conv":
            kernel = config.spatial_kernel
            self.layer = nn.Conv2d(2, 1, kernel, padding=kernel // 2, bias=False)
        else:
            inputs = positions * (1 if self._max_only else 2)
            self.layer = nn.Sequential(nn.Flatten(), nn.Linear(inputs, positions))

    def forward(self, maps: Tensor) -> Tensor:
        pooled = maps.amax(1, keepdim=True)
        if not self._max_only:
            pooled = torch.cat([maps.mean(1, keepdim=True), pooled], 1)
        return self._weights(self.layer(pooled).flatten(1)).reshape(-1, 1, *maps.shape[2:])


class TwoLevelAttention(nn.Module):
    """Both gates, for a network that derives from this too. Either may be left out."""

    def add_gates(self, config: NetworkConfig, maps: int, positions: int, hidden: int = 0) -> None:
        """Make the gates that the config asks for."""
        self.map_attention = self.spatial_attention = None
        if config.map_attention != "none":
            self.map_attention = MapAttention(config, maps, positions, hidden)
        if config.spatial_attention != "none":
            self.spatial_attention = SpatialAttention(config, positions)

    def open_gates(self) -> None:
        """Have them start by letting everything through."""
        if self.map_attention is not None:
            self.map_attention.open(self.map_attention.dense)
        if self.spatial_attention is not None:
            self.spatial_attention.open(self.spatial_attention.layer)

    def joined(self, encoded: Sequence[Tensor]) -> Tensor:
        """Equation 1: the maps that the gates look at, from what `encode` gave."""
        return encoded[0]

    def attend(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        """The weights of the maps, and of the positions in the maps so weighed."""
        by_map, by_position = torch.ones_like(maps[..., :1, :1]), torch.ones_like(maps[:, :1])
        if self.map_attention is not None:
            by_map = self.map_attention(maps)
        if self.spatial_attention is not None:
            by_position = self.spatial_attention(by_map * maps)
        return by_map, by_position


class AttentionNetwork(Network, TwoLevelAttention):
    """Two streams, their maps joined, weighed by map and by position, and classified.

    Beside the classifier and its last hidden layer, each stream's pooled maps are a channel, so
    that a result shows what either modality gives before they are joined.
    """

    def __init__(self, config: NetworkConfig, classes: int) -> None:
        super().__init__(config, make_trunks(config, config.siamese))
        shapes = [self.trunk(name).shapes[-1] for name in config.modalities]
        self._widths, self._side = [shape[0] for shape in shapes], shapes[0][-1]
        maps = sum(self._widths)
        self.add_gates(config, maps, self._side**2)
        self.head, inputs = nn.Sequential(nn.Flatten()), maps * self._side**2
        for width in config.head:
            self.head.extend([nn.Linear(inputs, width), nn.ReLU(), nn.BatchNorm1d(width)])
            self.head.append(nn.Dropout(config.dropout))
            inputs = width
        self.classifier = Classifier(inputs, classes, config)

    def encode(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        """Equation 1: the last maps of both streams, colour first."""
        first, *others = (maps[-1] for maps in self.run_trunks(inputs))
        return [torch.cat([first, *(self._resized(maps) for maps in others)], 1)]

    def decide(self, encoded: Sequence[Tensor]) -> Output:
        by_map, by_position = self.attend(encoded[0])
        embedding = self.head(by_position * (by_map * encoded[0]))  # Equations 4 and 7.
        logits = self.classifier(embedding)
        channels = {"classifier": logits.float().softmax(1), "embedding": embedding}
        if len(self._widths) == 2 and not self.training:
            colour, depth = pool(encoded[0], self._side).split(self._widths, 1)
            channels |= {"rgb": colour.flatten(1), "depth": depth.flatten(1)}
        return Output(channels, {"loss": logits})

    def _resized(self, maps: Tensor) -> Tensor:
        if self.trunk("depth").shapes[-1][-1] == self._side:
            return maps
        return functional.interpolate(maps, (self._side, self._side))
