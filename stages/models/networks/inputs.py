"""Cutting a network's inputs from crops, the same way in training and in use."""

from collections.abc import Sequence

import cv2
import numpy as np

from stages.core.table import Table
from stages.geometry import warp
from stages.geometry.crop import HEIGHT_MAP_SHAPE, TEMPLATE_SIZE, Crop
from stages.geometry.exposure import restored
from stages.geometry.projective import face_span, plane_to_pixels, project_colour, project_depth
from stages.geometry.truncation import stretch
from stages.models.depth.embedder import relief_images
from stages.models.networks.config import NetworkConfig


class Cutter:
    """Cuts a config's inputs from crops of one size.

    It works in two steps, so that training does the costly one once: `reduce` brings crops down
    to the input's resolution, and `cut` warps them and drops the margin.
    """

    def __init__(self, config: NetworkConfig, crop_size: int) -> None:
        self._config = config
        size, span = config.input_size, face_span(crop_size)
        scale = min(size / span, 1)
        side = size + 2 * round((crop_size - span) * scale / 2) if scale < 1 else crop_size
        self._sides = (side, side)
        self._shrink = warp.framing(np.full(2, (crop_size - 1) / 2), scale, self._sides)
        self._to_plane = np.linalg.inv(plane_to_pixels(side, span * scale))
        self._to_input = plane_to_pixels(size, size)

    def reduce(self, crops: Sequence[Crop]) -> Table:
        """What `cut` needs of each crop, margin and all, in no more detail than it needs."""
        config, reduced = self._config, {}
        if "rgb" in config.modalities:
            reduced["rgb"] = np.zeros((len(crops), *self._sides, 3), np.uint8)
            for image, crop in zip(reduced["rgb"], crops, strict=True):
                if crop.rgb is not None:
                    image[:] = warp.warp_colour(crop.rgb, self._shrink, self._sides)
        if config.height_maps:
            reduced["height_map"] = np.zeros((len(crops), *HEIGHT_MAP_SHAPE), np.int8)
            present = [index for index, crop in enumerate(crops) if crop.depth is not None]
            reduced["height_map"][present] = relief_images([crops[index] for index in present])
        elif "depth" in config.modalities:
            reduced["depth"] = np.zeros((len(crops), *self._sides), np.float32)
            reduced["limits"] = np.nan_to_num([crop.depth_range for crop in crops])
            for image, crop in zip(reduced["depth"], crops, strict=True):
                if crop.depth is not None:
                    image[:] = warp.warp_depth(crop.depth, self._shrink, self._sides)
        return reduced

    def cut(self, reduced: Table, warps: np.ndarray) -> list[np.ndarray]:
        """A batch for each modality, in which a row's colour and depth get the same 3x3 warp.

        Images are (n, side, side, 3) uint8, and blank where a crop lacks the modality. A height map
        is free of pose and scale already, so of a warp it takes only the mirror.
        """
        size, encoding = self._config.input_size, self._config.depth_encoding
        matrices = self._to_input @ warps @ self._to_plane
        inputs = []
        if "rgb" in reduced:
            pairs = zip(reduced["rgb"], matrices, strict=True)
            inputs.append(np.stack([project_colour(one, matrix, size) for one, matrix in pairs]))
        if "depth" in reduced:
            rows = zip(reduced["depth"], matrices, reduced["limits"].tolist(), strict=True)
            images = [
                encode_depth(project_depth(depth, matrix, size), limits, encoding)
                for depth, matrix, limits in rows
            ]
            inputs.append(np.stack(images))
        if "height_map" in reduced:
            mirrored = np.linalg.det(warps)[:, None, None, None] < 0
            inputs.append(
                np.where(mirrored, reduced["height_map"][..., ::-1], reduced["height_map"])
            )
        return inputs


def cut_inputs(config: NetworkConfig, crops: Sequence[Crop]) -> list[np.ndarray]:
    """The inputs for crops of one size, one batch for each of the config's modalities."""
    if config.pretrained:
        cut = {"rgb": _aligned_faces, "depth": relief_images}
        return [cut[name](crops) for name in config.modalities]
    cutter = Cutter(config, crops[0].size)
    return cutter.cut(cutter.reduce(crops), np.tile(np.eye(3), (len(crops), 1, 1)))


def _aligned_faces(crops: Sequence[Crop]) -> np.ndarray:
    """Colour as the default model gets it."""
    side = TEMPLATE_SIZE
    return np.stack([restored(crop).colour_image(crop.to_template(side), side) for crop in crops])


def example_inputs(config: NetworkConfig, count: int) -> list[np.ndarray]:
    """Noise in the shape of `count` captures' inputs."""
    rng, side = np.random.default_rng(count), config.input_size
    return [
        rng.integers(0, 100, (count, *HEIGHT_MAP_SHAPE), np.int8)
        if name == "depth" and config.height_maps
        else rng.integers(0, 256, (count, side, side, 3), np.uint8)
        for name in config.modalities
    ]


def encode_depth(depth: np.ndarray, limits: tuple[float, float], encoding: str) -> np.ndarray:
    """Depth as an RGB image: stretched between its limits to grey or JET, or as normals."""
    if encoding == "normals":
        return _normals(depth, limits)
    grey = stretch(depth, limits)
    if encoding == "jet":
        return cv2.cvtColor(cv2.applyColorMap(grey, cv2.COLORMAP_JET), cv2.COLOR_BGR2RGB)
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB)


def _normals(depth: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    """Unit normals, taking the limits to lie 1.5 face widths apart. Black beside holes."""
    gain = 1.5 * len(depth) / max(limits[1] - limits[0], 1e-6) / 8
    across, down = cv2.Sobel(depth, -1, 1, 0, scale=gain), cv2.Sobel(depth, -1, 0, 1, scale=gain)
    known = cv2.erode((depth > 0).view(np.uint8), np.ones((3, 3), np.uint8))
    towards = known / np.sqrt(1 + across * across + down * down)
    middle = known * np.float32(127.5)
    planes = (middle + 127.5 * across * towards, middle + 127.5 * down * towards, 255 * towards)
    return cv2.merge(planes).astype(np.uint8)
