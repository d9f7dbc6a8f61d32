"""Bringing depth into the colour camera's view, from a calibration of the two cameras."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from stages.core.kernels import kernel
from stages.geometry.camera import Camera

SAME_SURFACE = 0.04
"""Depths within this share of each other belong to one surface."""
_FAR = np.float32(1e9)
_NEIGHBOURS, _AROUND = np.ones((3, 3), np.uint8), np.ones((15, 15), np.uint8)
_Triple = tuple[float, float, float]


class Lens(NamedTuple):
    """A camera with its image's size, and OpenCV's k1, k2, p1, p2, k3, k4, k5, k6 or fewer."""

    camera: Camera
    size: tuple[int, int]
    distortion: tuple[float, ...] = ()

    def resized(self, size: tuple[int, int]) -> "Lens":
        """The same view on a grid of another width and height."""
        across, down = size[0] / self.size[0], size[1] / self.size[1]
        fx, fy, cx, cy = self.camera
        camera = Camera(fx * across, fy * down, (cx + 0.5) * across - 0.5, (cy + 0.5) * down - 0.5)
        return Lens(camera, size, self.distortion)

    @property
    def coefficients(self) -> tuple[float, ...]:
        """All eight distortion coefficients."""
        return (*self.distortion, *(0.0,) * (8 - len(self.distortion)))


class Calibration(NamedTuple):
    """Two cameras: a depth camera's point p is `rotation @ p + translation` to the colour one.

    Attributes:
        translation: In mm.
        measured: False for a camera model's typical values, which fit one device only roughly.
    """

    colour: Lens
    depth: Lens
    rotation: tuple[_Triple, ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    translation: _Triple = (0.0, 0.0, 0.0)
    measured: bool = True

    def reversed(self) -> "Calibration":
        """The same rig, with the cameras' parts exchanged."""
        back = np.transpose(self.rotation)
        rotation, translation = back.tolist(), (-back @ self.translation).tolist()
        return Calibration(self.depth, self.colour, tuple(map(tuple, rotation)), tuple(translation))


def register(depth: np.ndarray, rig: Calibration) -> np.ndarray:
    """Depth in mm as the colour camera would see it, on a grid as fine as the depth camera's.

    Where two surfaces fall on one pixel the nearer hides the farther. What the depth camera
    could not see is a hole, and no value is mixed with a hole or across an edge.
    """
    shrink = min(rig.depth.camera.fx / rig.colour.camera.fx, 1)
    width, height = (max(round(side * shrink), 1) for side in rig.colour.size)
    rig = rig._replace(colour=rig.colour.resized((width, height)))
    x, y, distances = _seen_across(depth, rig)
    nearest = cv2.erode(_least_in_each_pixel(x, y, distances, width, height), _NEIGHBOURS)

    # Looking back from each pixel leaves no cracks. The first look corrects the rough distance.
    back = rig.reversed()
    x, y, _ = _seen_across(nearest, back)
    rough = cv2.remap(distances, x, y, cv2.INTER_NEAREST)
    x, y, _ = _seen_across(np.where(_is_on(nearest, rough), rough, nearest), back)
    spread = cv2.morphologyEx(distances, cv2.MORPH_GRADIENT, _NEIGHBOURS)
    smooth = np.where(spread < SAME_SURFACE * distances, distances, np.nan)
    seen = cv2.remap(smooth, x, y, cv2.INTER_LINEAR, borderValue=np.nan)
    seen = np.where(np.isnan(seen), cv2.remap(distances, x, y, cv2.INTER_NEAREST), seen)
    return seen * _is_on(nearest, seen)


def register_picture(picture: np.ndarray, registered: np.ndarray, rig: Calibration) -> np.ndarray:
    """A picture in the depth camera's view, redrawn on the grid of the depth that `register` gave.

    A hole, as at an eye or in hair, takes the distance of the nearest surface around it.
    """
    distances = np.where(registered > 0, registered, _FAR).astype(np.float32)
    distances = np.where(registered > 0, distances, cv2.erode(distances, _AROUND))
    rig = rig._replace(colour=rig.colour.resized(registered.shape[::-1]))
    back = rig._replace(depth=rig.depth.resized(picture.shape[1::-1])).reversed()
    x, y, _ = _seen_across(distances, back)
    return cv2.remap(picture, x, y, cv2.INTER_LINEAR)


def to_colour_pixels(pixels: np.ndarray, depth: np.ndarray, rig: Calibration) -> np.ndarray | None:
    """Where points (n, 2) of the depth image lie in the colour image; None if all are holes.

    A point on a hole takes the others' distance.
    """
    x, y = np.clip(np.rint(pixels), 0, np.subtract(rig.depth.size, 1)).astype(int).T
    distances = depth[y, x]
    if not distances.any():
        return None
    filled = np.where(depth > 0, depth, np.median(distances[distances > 0]))
    return _seen_across(filled, rig)[:2, y, x].T.astype(float)


def _seen_across(depth: np.ndarray, rig: Calibration) -> np.ndarray:
    """Each depth pixel's column, row and distance in the other camera: (3, height, width).

    A hole's distance is 0.
    """
    rays, lens = _rays(rig.depth, rig.rotation), rig.colour
    given = depth.ravel(), rays, rig.translation, lens.camera, lens.coefficients
    return _project(*(np.asarray(one, np.float32) for one in given)).reshape(3, *depth.shape)


@kernel()
def _project(
    depth: np.ndarray, rays: np.ndarray, shift: np.ndarray, camera: np.ndarray, bend: np.ndarray
) -> np.ndarray:
    seen, one, bent = np.empty_like(rays), np.float32(1), bend.any()
    (aside, down, away), (fx, fy, cx, cy), (k1, k2, p1, p2, k3, k4, k5, k6) = shift, camera, bend
    for n in range(len(depth)):
        z = rays[2, n] * depth[n] + away
        x = (rays[0, n] * depth[n] + aside) / max(z, one)
        y = (rays[1, n] * depth[n] + down) / max(z, one)
        if bent:
            r2, xy = x * x + y * y, x * y + x * y
            rise = one + r2 * (k1 + r2 * (k2 + r2 * k3))
            radial = rise / (one + r2 * (k4 + r2 * (k5 + r2 * k6)))
            x, y = (
                x * radial + p1 * xy + p2 * (r2 + x * x + x * x),
                y * radial + p2 * xy + p1 * (r2 + y * y + y * y),
            )
        seen[0, n], seen[1, n], seen[2, n] = x * fx + cx, y * fy + cy, z * np.float32(depth[n] > 0)
    return seen


@kernel()
def _least_in_each_pixel(
    x: np.ndarray, y: np.ndarray, distances: np.ndarray, width: int, height: int
) -> np.ndarray:
    nearest = np.full((height, width), _FAR)
    for point in np.ndindex(distances.shape):
        column, row = np.rint(x[point]), np.rint(y[point])
        if distances[point] > 0 and 0 <= column < width and 0 <= row < height:
            cell = np.uint32(row), np.uint32(column)
            nearest[cell] = min(nearest[cell], distances[point])
    return nearest


def _is_on(surface: np.ndarray, values: np.ndarray) -> np.ndarray:
    return cv2.absdiff(values, surface) < SAME_SURFACE * surface


@lru_cache(maxsize=4)
def _rays(lens: Lens, rotation: tuple[_Triple, ...]) -> np.ndarray:
    """Each pixel's point at a depth of 1, turned by `rotation`: (3, pixels)."""
    fx, fy, cx, cy = lens.camera
    matrix = np.array([(fx, 0, cx), (0, fy, cy), (0, 0, 1)], float)
    pixels = np.indices(lens.size[::-1], np.float32)[::-1].reshape(2, -1).T
    flat = cv2.undistortPoints(pixels[:, None].copy(), matrix, np.array(lens.coefficients))
    rays = np.vstack([flat.reshape(-1, 2).T, np.ones(len(pixels), np.float32)])
    return np.array(rotation, np.float32) @ rays
