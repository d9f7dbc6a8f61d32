"""The streams of the preset `pretrained`: a pack's face embedder, and the bundled depth one."""

from typing import NamedTuple, Self

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from stages.geometry import warp
from stages.geometry.crop import HEIGHT_MAP_SHAPE, TEMPLATE, TEMPLATE_SIZE
from stages.models.depth.chart import COLUMNS, ROWS, directions, load_template
from stages.models.depth.networks import ReliefNet
from stages.models.depth.weights import TEMPLATE as TEMPLATE_FILE
from stages.models.depth.weights import weights_file
from stages.models.networks.graph import Graph
from stages.models.networks.network import Trunk

COLOUR_SHAPE = (3, TEMPLATE_SIZE, TEMPLATE_SIZE)


class Features(NamedTuple):
    """What a stream makes of a batch.

    Attributes:
        maps: Its last feature maps, (captures, channels, rows, columns).
        vector: Its embedding, (captures, size); zeros for a capture that lacks the modality.
    """

    maps: Tensor
    vector: Tensor


class Stream(Trunk):
    """A whole embedder, cut open at its last maps. Its batch norms keep their statistics."""

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def maps(self, inputs: Tensor) -> Tensor:
        """The first half."""
        raise NotImplementedError

    def embed(self, maps: Tensor) -> Tensor:
        """The second half."""
        raise NotImplementedError

    def forward(self, inputs: Tensor) -> Features:
        inputs = inputs.float()
        maps, present = self.maps(inputs), inputs.flatten(1).abs().amax(1, keepdim=True) > 0
        return Features(maps, self.embed(maps) * present)


class ColourStream(Stream):
    """Takes (n, 112, 112, 3) pixels from 0 to 255, aligned to ArcFace's template."""

    backbone: Graph

    def __init__(self, model: onnx.ModelProto) -> None:
        super().__init__()
        self.backbone = Graph(model, COLOUR_SHAPE)
        self.shapes = [self.backbone.shape]
        self.order = nn.Buffer(torch.arange(3))
        self.mean, self.deviation = nn.Buffer(torch.zeros(3)), nn.Buffer(torch.ones(3))

    def maps(self, inputs: Tensor) -> Tensor:
        images = (inputs[..., self.order] - self.mean) / self.deviation
        return self.backbone(images.contiguous().permute(0, 3, 1, 2))

    def embed(self, maps: Tensor) -> Tensor:
        return self.backbone.embed(maps)


class DepthStream(Stream):
    """Takes height maps. Its own maps cover half a face, on the chart's grid and not colour's."""

    backbone: ReliefNet

    def __init__(self) -> None:
        super().__init__()
        self.backbone = ReliefNet().eval()
        self.shapes = [tuple(self.maps(torch.zeros(0, *HEIGHT_MAP_SHAPE)).shape[1:])]

    def maps(self, inputs: Tensor) -> Tensor:
        return self.backbone.forward_features(inputs)

    def embed(self, maps: Tensor) -> Tensor:
        return self.backbone.forward_head(maps)


class GridMapping(nn.Module):
    """Moves maps between the depth stream's positions and the colour stream's.

    Both are fixed on the face: one by the fit of the average face, one by the landmarks. So the
    average face, seen from the front, says which positions show the same part.
    """

    def __init__(self, depth: tuple[int, ...], colour: tuple[int, ...]) -> None:
        """The (rows, columns) of each stream's maps."""
        super().__init__()
        self._depth, self._colour = depth, colour
        self.overlaps = nn.Buffer(torch.tensor(_overlaps(depth, colour), dtype=torch.float32))

    def to_colour(self, maps: Tensor) -> Tensor:
        """Depth's maps on colour's grid; zeros beside the head."""
        return _resampled(maps, self.overlaps, self._colour)

    def to_depth(self, maps: Tensor) -> Tensor:
        """Colour's maps on depth's grid, where the two halves of the face are averaged."""
        return _resampled(maps, self.overlaps.T, self._depth)


def _resampled(maps: Tensor, overlaps: Tensor, shape: tuple[int, ...]) -> Tensor:
    shares = overlaps / overlaps.sum(0).clamp(min=1e-6)
    return (maps.flatten(2) @ shares).reshape(-1, maps.shape[1], *shape)


def _overlaps(depth: tuple[int, ...], colour: tuple[int, ...]) -> np.ndarray:
    """For each position of depth and each of colour, the area of the face that both cover."""
    face = load_template(weights_file(TEMPLATE_FILE))
    points = (directions() * face.cells[..., :1]).reshape(-1, 3)
    pixels = warp.apply(warp.similarity(face.landmarks[:, :2], TEMPLATE), points[:, :2])
    cells = (pixels[:, ::-1] / TEMPLATE_SIZE * colour).astype(int).T
    rows, columns = np.indices((ROWS, COLUMNS)).reshape(2, -1)
    folded = np.minimum(columns, COLUMNS - 1 - columns)
    own = np.ravel_multi_index((rows * depth[0] // ROWS, folded * 2 * depth[1] // COLUMNS), depth)
    # What the front view hides still counts a little, so that every position of depth has a place.
    seen = np.maximum(-face.cells[..., 3].ravel(), 0.01)
    overlaps = np.zeros((np.prod(depth), np.prod(colour)))
    np.add.at(overlaps, (own, np.ravel_multi_index(tuple(cells), colour, mode="clip")), seen)
    return overlaps
