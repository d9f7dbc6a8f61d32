"""A face cut from its frame, from which each model cuts its own input."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from stages.geometry import warp
from stages.geometry.camera import Camera
from stages.geometry.truncation import Limits, stretch

# Where ArcFace models expect the five landmarks in their 112-pixel input.
TEMPLATE = np.array(
    [
        (38.2946, 51.6963),
        (73.5318, 51.5014),
        (56.0252, 71.7366),
        (41.5493, 92.3655),
        (70.7299, 92.2041),
    ]
)
MIRRORED = [1, 0, 2, 4, 3]  # The landmarks' order in a mirror image.
TEMPLATE_SIZE = 112
MARGIN = 24
CROP_SIZE = TEMPLATE_SIZE + 2 * MARGIN
TEMPLATE_MM_PER_PIXEL = 1.75  # An adult's eyes are about 62 mm apart.
HEIGHT_MAP_SHAPE = (2, 64, 80)


@dataclass(frozen=True)
class Crop:
    """Square colour, depth and infrared images cut with one transform; any may be absent.

    Attributes:
        rgb: uint8, (size, size, 3).
        depth: float32, (size, size), in mm if `metric`, with 0 for holes.
        landmarks: (5, 2), in the crop's pixels.
        transform: From the frame's pixels to the crop's.
        camera: The frame's camera, or None if its focal length is unknown.
        depth_range: The limits between which depth was kept.
        metric: False for 8-bit depth, which has no unit.
        ir: uint8, (size, size, 3), grey.
        height_map: The depth embedder's input, if `align` has fitted it. `replace` drops it, so
            that a changed crop never keeps a stale one.
    """

    rgb: np.ndarray | None
    depth: np.ndarray | None
    landmarks: np.ndarray
    transform: np.ndarray
    camera: Camera | None
    depth_range: Limits
    metric: bool
    ir: np.ndarray | None = None
    height_map: np.ndarray | None = field(default=None, init=False)

    def with_height_map(self, image: np.ndarray | None) -> "Crop":
        """A copy that carries this height map."""
        crop = replace(self)
        object.__setattr__(crop, "height_map", image)
        return crop

    @property
    def size(self) -> int:
        """The side, in pixels."""
        return len(next(image for image in (self.rgb, self.depth, self.ir) if image is not None))

    @cached_property
    def distance(self) -> float | None:
        """The median depth between the landmarks, if any was measured there."""
        if self.depth is None:
            return None
        low = np.maximum(self.landmarks.min(axis=0), 0).astype(int)
        high = np.maximum(self.landmarks.max(axis=0) + 1, 0).astype(int)
        patch = self.depth[low[1] : high[1] : 2, low[0] : high[0] : 2]
        return float(np.median(patch[patch > 0])) if patch.any() else None

    @property
    def measured(self) -> bool:
        """Whether `mm_per_pixel` is measured, rather than that of an average face."""
        return bool(self.metric and self.camera and self.distance)

    @property
    def mm_per_pixel(self) -> float:
        """The width of a pixel at the face's distance."""
        if self.metric and self.camera and self.distance:
            return self.distance / self.camera.fx / warp.scale_of(self.transform)
        return TEMPLATE_MM_PER_PIXEL * warp.scale_of(warp.similarity(self.landmarks, TEMPLATE))

    def to_template(self, size: int) -> np.ndarray:
        """The transform that brings the landmarks to ArcFace's places in a `size` square."""
        return warp.similarity(self.landmarks, TEMPLATE * (size / TEMPLATE_SIZE))

    def to_inner(self, size: int) -> np.ndarray:
        """The transform that takes the crop, less its margin, to a `size` square."""
        scale = size / (self.size * TEMPLATE_SIZE / CROP_SIZE)
        return warp.framing(np.full(2, (self.size - 1) / 2), scale, (size, size))

    def colour_image(self, transform: np.ndarray, size: int) -> np.ndarray:
        """Colour through `transform`; black if there is none."""
        if self.rgb is None:
            return np.zeros((size, size, 3), np.uint8)
        return warp.warp_colour(self.rgb, transform, (size, size))

    def depth_image(self, transform: np.ndarray, size: int) -> np.ndarray:
        """Depth through `transform`, with its range stretched to 0-255; black if there is none."""
        if self.depth is None:
            return np.zeros((size, size), np.uint8)
        return stretch(warp.warp_depth(self.depth, transform, (size, size)), self.depth_range)


def landmark_transform(landmarks: np.ndarray, size: int) -> np.ndarray:
    """From a frame to a crop in which the landmarks lie on the template."""
    return warp.similarity(landmarks, (TEMPLATE + MARGIN) * (size / CROP_SIZE))


def box_transform(box: np.ndarray, size: int) -> np.ndarray:
    """From a frame to an upright crop that a box (x0, y0, x1, y1) fills, but for the margin."""
    scale = size * TEMPLATE_SIZE / CROP_SIZE / max(box[2:] - box[:2])
    return warp.framing((box[:2] + box[2:]) / 2, scale, (size, size))


def box_around(landmarks: np.ndarray) -> np.ndarray:
    """The upright square that a face with these landmarks fills."""
    back = warp.invert(warp.similarity(landmarks, TEMPLATE))
    centre = warp.apply(back, np.full(2, TEMPLATE_SIZE / 2))
    half = warp.scale_of(back) * TEMPLATE_SIZE / 2
    return np.concatenate([centre - half, centre + half])
