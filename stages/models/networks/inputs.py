"""Cutting a network's inputs from crops, the same way in training and in use."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import cv2
import numpy as np

from stages.geometry import warp
from stages.geometry.crop import Crop
from stages.geometry.projective import face_span, homogeneous, plane_to_pixels, warp_images
from stages.geometry.truncation import stretch
from stages.models.networks.design import Design

_NO_WARP = np.eye(3)


class Cutter:
    """Cuts a design's inputs from crops of one size.

    It works in two steps, so that training does the costly one once: `reduce` brings a crop
    down to the input's resolution, and `cut` warps it and drops the margin.
    """

    def __init__(self, design: Design, crop_size: int) -> None:
        self._design = design
        size, span = design.input_size, face_span(crop_size)
        self._scale = min(size / span, 1)
        margin = round((crop_size - span) * self._scale / 2)
        self.side = size + 2 * margin if self._scale < 1 else crop_size
        self._to_plane = np.linalg.inv(plane_to_pixels(self.side, span * self._scale))
        self._to_input = plane_to_pixels(size, size)

    def reduce(self, crop: Crop) -> Crop:
        """The crop, margin and all, with no more detail than the network sees."""
        if self._scale == 1:
            return crop
        size = (self.side, self.side)
        shrink = warp.framing(np.full(2, (crop.size - 1) / 2), self._scale, size)
        return replace(
            crop,
            rgb=None if crop.rgb is None else warp.warp_colour(crop.rgb, shrink, size),
            depth=None if crop.depth is None else warp.warp_depth(crop.depth, shrink, size),
            landmarks=warp.apply(shrink, crop.landmarks),
            transform=shrink @ homogeneous(crop.transform),
        )

    def cut(self, reduced: Sequence[Crop], warps: Sequence[np.ndarray] = ()) -> list[np.ndarray]:
        """One (n, side, side, 3) uint8 batch for each modality; black where a crop lacks it."""
        size, design = self._design.input_size, self._design
        batch = {
            name: np.zeros((len(reduced), size, size, 3), np.uint8) for name in design.modalities
        }
        for index, crop in enumerate(reduced):
            matrix = self._to_input @ (warps[index] if warps else _NO_WARP) @ self._to_plane
            rgb, depth = warp_images(crop, matrix, size)
            if rgb is not None and "rgb" in batch:
                batch["rgb"][index] = rgb
            if depth is not None and "depth" in batch:
                batch["depth"][index] = encode_depth(depth, crop.depth_range, design.depth_encoding)
        return list(batch.values())


def cut_inputs(design: Design, crops: Sequence[Crop]) -> list[np.ndarray]:
    """The inputs for crops of one size, one batch for each of the design's modalities."""
    cutter = _cutter(design, crops[0].size)
    return cutter.cut([cutter.reduce(crop) for crop in crops])


def example_inputs(design: Design, count: int) -> list[np.ndarray]:
    """Noise in the shape of `count` captures' inputs."""
    rng, side = np.random.default_rng(count), design.input_size
    return [rng.integers(0, 256, (count, side, side, 3), np.uint8) for _ in design.modalities]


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


_cutter = cache(Cutter)
