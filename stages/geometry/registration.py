"""Bringing depth into the colour camera's view, from a calibration of the two cameras."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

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

    def pixels(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The column and row at which points (3, ...) appear."""
        x, y = points[:2] / np.maximum(points[2], 1)
        if any(self.distortion):
            k1, k2, p1, p2, k3, k4, k5, k6 = self.coefficients
            r2 = x * x + y * y
            radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            x, y = (
                x * radial + 2 * p1 * x * y + p2 * (r2 + 2 * x * x),
                y * radial + 2 * p2 * x * y + p1 * (r2 + 2 * y * y),
            )
        return x * self.camera.fx + self.camera.cx, y * self.camera.fy + self.camera.cy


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
    depth = depth.astype(np.float32)
    points = _moved(depth, rig)
    distances = np.where(depth > 0, points[2], 0)
    nearest = _nearest_surface(points, depth > 0, rig.colour)

    # Looking back from each pixel leaves no cracks. The first look corrects the rough distance.
    back = rig.reversed()
    rough = cv2.remap(distances, *rig.depth.pixels(_moved(nearest, back)), cv2.INTER_NEAREST)
    source = rig.depth.pixels(_moved(_if_on(nearest, rough, nearest), back))
    spread = cv2.morphologyEx(distances, cv2.MORPH_GRADIENT, _NEIGHBOURS)
    smooth = np.where(spread < SAME_SURFACE * distances, distances, np.nan)
    seen = cv2.remap(smooth, *source, cv2.INTER_LINEAR, borderValue=np.nan)
    seen = np.where(np.isnan(seen), cv2.remap(distances, *source, cv2.INTER_NEAREST), seen)
    return _if_on(nearest, seen, np.float32(0))


def register_picture(picture: np.ndarray, registered: np.ndarray, rig: Calibration) -> np.ndarray:
    """A picture in the depth camera's view, redrawn on the grid of the depth that `register` gave.

    A hole, as at an eye or in hair, takes the distance of the nearest surface around it.
    """
    distances = np.where(registered > 0, registered, _FAR).astype(np.float32)
    distances = np.where(registered > 0, distances, cv2.erode(distances, _AROUND))
    back = rig._replace(colour=rig.colour.resized(registered.shape[::-1])).reversed()
    source = rig.depth.resized(picture.shape[1::-1]).pixels(_moved(distances, back))
    return cv2.remap(picture, *source, cv2.INTER_LINEAR)


def to_colour_pixels(pixels: np.ndarray, depth: np.ndarray, rig: Calibration) -> np.ndarray | None:
    """Where points (n, 2) of the depth image lie in the colour image; None if all are holes.

    A point on a hole takes the others' distance.
    """
    x, y = np.clip(np.rint(pixels), 0, np.subtract(rig.depth.size, 1)).astype(int).T
    distances = depth[y, x].astype(float)
    if not distances.any():
        return None
    distances[distances == 0] = np.median(distances[distances > 0])
    points = _rays(rig.depth, rig.rotation)[:, y, x] * distances
    return np.stack(rig.colour.pixels(points + np.reshape(rig.translation, (3, 1))), axis=1)


def _moved(depth: np.ndarray, rig: Calibration) -> np.ndarray:
    """The points (3, height, width) of a depth image, in the other camera's frame."""
    points = _rays(rig.depth, rig.rotation) * depth
    points += np.array(rig.translation, np.float32)[:, None, None]
    return points


def _nearest_surface(points: np.ndarray, measured: np.ndarray, lens: Lens) -> np.ndarray:
    """For each of the lens's pixels, the least distance of the points that fall on or by it."""
    width, height = lens.size
    x, y = map(np.rint, lens.pixels(points))
    inside = measured & (points[2] > 0) & (x >= 0) & (x < width) & (y >= 0) & (y < height)
    nearest = np.full(height * width, _FAR)
    cells = y[inside].astype(np.intp) * width + x[inside].astype(np.intp)
    np.minimum.at(nearest, cells, points[2][inside])
    return cv2.erode(nearest.reshape(height, width), _NEIGHBOURS)


def _if_on(surface: np.ndarray, values: np.ndarray, other: np.ndarray | np.float32) -> np.ndarray:
    return np.where(cv2.absdiff(values, surface) < SAME_SURFACE * surface, values, other)


@lru_cache(maxsize=4)
def _rays(lens: Lens, rotation: tuple[_Triple, ...]) -> np.ndarray:
    """Each pixel's point at a depth of 1, turned by `rotation`: (3, height, width)."""
    fx, fy, cx, cy = lens.camera
    matrix = np.array([(fx, 0, cx), (0, fy, cy), (0, 0, 1)], float)
    pixels = np.indices(lens.size[::-1], np.float32)[::-1].reshape(2, -1).T
    flat = cv2.undistortPoints(pixels[:, None].copy(), matrix, np.array(lens.coefficients))
    rays = np.vstack([flat.reshape(-1, 2).T, np.ones(len(pixels), np.float32)])
    return (np.array(rotation, np.float32) @ rays).reshape(3, *lens.size[::-1])
