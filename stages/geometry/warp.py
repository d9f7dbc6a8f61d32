"""Transforms between pixel grids. A transform is a 2x3 matrix from source to target pixels."""

import math

import cv2
import numpy as np

Size = tuple[int, int]

# Below this scale the source is halved first, which OpenCV does far faster than other reductions.
_HALVING_LIMIT = 0.501


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The rotation, scale and shift that bring points `source` closest to `target`."""
    old, new = ([complex(x, y) for x, y in points.tolist()] for points in (source, target))
    middle = sum(old) / len(old)
    overlap = sum((a - middle).conjugate() * b for a, b in zip(old, new, strict=True))
    turn = overlap / (sum(abs(a - middle) ** 2 for a in old) or math.nan)
    shift = sum(new) / len(new) - turn * middle
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def framing(centre: np.ndarray, scale: float, size: Size) -> np.ndarray:
    """The upright transform that magnifies by `scale` and puts `centre` mid-image."""
    x, y = ((side - 1) / 2 - scale * float(at) for side, at in zip(size, centre, strict=True))
    return np.array([[scale, 0, x], [0, scale, y]])


def apply(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where points (..., 2) land."""
    return points @ transform[:, :2].T + transform[:, 2]


def invert(transform: np.ndarray) -> np.ndarray:
    """The transform from target back to source."""
    return cv2.invertAffineTransform(transform)


def compose(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The transform that applies one and then the other."""
    return second @ np.vstack([first, (0, 0, 1)])


def scale_of(transform: np.ndarray) -> float:
    """Target pixels per source pixel."""
    (a, b, _), (c, d, _) = transform.tolist()
    return math.sqrt(abs(a * d - b * c))


def warp_colour(image: np.ndarray, transform: np.ndarray, size: Size) -> np.ndarray:
    """Resample bilinearly, black outside the source. Strong reductions average pixels first."""
    return _resample(*_needed_part(image, transform, size), size)


def warp_depth(
    depth: np.ndarray, transform: np.ndarray, size: Size, limits: tuple[float, float] | None = None
) -> np.ndarray:
    """Resample to float32 from measured pixels only, those within `limits` if given.

    A result that is mostly hole stays a hole (0), and no hole pulls a value towards 0.
    """
    depth, transform = _needed_part(depth, transform, size)
    values, (near, far) = depth.astype(np.float32), limits or (0, np.inf)
    weight = ((values > 0) & (values >= near) & (values <= far)).astype(np.float32)
    total, share = (_resample(one, transform, size) for one in (values * weight, weight))
    return np.divide(total, share, out=np.zeros_like(total), where=share >= 0.5)


def _resample(image: np.ndarray, transform: np.ndarray, size: Size) -> np.ndarray:
    scale = scale_of(transform)
    while scale < _HALVING_LIMIT and min(image.shape[:2]) > 1:
        height, width = image.shape[0] // 2, image.shape[1] // 2
        whole = image[: 2 * height, : 2 * width]
        image = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
        transform, scale = _from_grid(transform, 0.5, 0.5, 2), 2 * scale
    return cv2.warpAffine(image, transform, size)


def _needed_part(
    image: np.ndarray, transform: np.ndarray, size: Size
) -> tuple[np.ndarray, np.ndarray]:
    """A view of the source pixels that the target covers, and the transform from that view."""
    # Plain floats: this runs several times a frame, and is too small for NumPy to pay.
    block = 2 ** max(math.floor(math.log2(_HALVING_LIMIT / scale_of(transform))) + 1, 0)
    ranges = []
    for (a, b, c), extent in zip(invert(transform).tolist(), image.shape[1::-1], strict=True):
        corners = [(a * x + b * y + c) // block for x in (0, size[0]) for y in (0, size[1])]
        start = min(max(int(min(corners) - 1) * block, 0), extent - 1)
        ranges.append((start, min(max(int(max(corners) + 2) * block, start + 1), extent)))
    (left, right), (top, bottom) = ranges
    return image[top:bottom, left:right], _from_grid(transform, left, top, 1)


def _from_grid(transform: np.ndarray, left: float, top: float, step: int) -> np.ndarray:
    """The transform for a source resampled from (left, top) at every `step` pixels."""
    rows = transform.tolist()
    return np.array([(a * step, b * step, a * left + b * top + c) for a, b, c in rows])
