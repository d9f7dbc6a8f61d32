"""Transforms between pixel grids. A transform is a 2x3 matrix from source to target pixels."""

import cv2
import numpy as np

Size = tuple[int, int]


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The rotation, scale and shift that bring points `source` closest to `target`."""
    old, new = source @ np.array([1, 1j]), target @ np.array([1, 1j])
    centred = old - old.mean()
    turn = np.vdot(centred, new) / np.vdot(centred, centred)
    shift = new.mean() - turn * old.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def framing(centre: np.ndarray, scale: float, size: Size) -> np.ndarray:
    """The upright transform that magnifies by `scale` and puts `centre` mid-image."""
    shift = (np.array(size) - 1) / 2 - scale * np.asarray(centre)
    return np.array([[scale, 0, shift[0]], [0, scale, shift[1]]])


def apply(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Where points (..., 2) land."""
    return points @ transform[:, :2].T + transform[:, 2]


def invert(transform: np.ndarray) -> np.ndarray:
    """The transform from target back to source."""
    return cv2.invertAffineTransform(transform)


def scale_of(transform: np.ndarray) -> float:
    """Target pixels per source pixel."""
    (a, b, _), (c, d, _) = transform
    return float(abs(a * d - b * c) ** 0.5)


def warp_colour(image: np.ndarray, transform: np.ndarray, size: Size) -> np.ndarray:
    """Resample bilinearly, black outside the source. Strong reductions average pixels first."""
    image, transform = _needed_part(image, transform, size)
    factor = min(int(1 / scale_of(transform) + 1e-6), *image.shape[:2])
    if factor > 1:
        height, width = image.shape[0] // factor, image.shape[1] // factor
        whole = image[: height * factor, : width * factor]
        image = cv2.resize(whole, (width, height), interpolation=cv2.INTER_AREA)
        first_centre = np.full(2, (factor - 1) / 2)
        transform = np.column_stack([transform[:, :2] * factor, apply(transform, first_centre)])
    return cv2.warpAffine(image, transform, size)


def warp_depth(
    depth: np.ndarray, transform: np.ndarray, size: Size, limits: tuple[float, float] | None = None
) -> np.ndarray:
    """Resample to float32 from measured pixels only, those within `limits` if given.

    A result that is mostly hole stays a hole (0), and no hole pulls a value towards 0.
    """
    depth, transform = _needed_part(depth, transform, size)
    valid = (depth > 0) & (depth >= limits[0]) & (depth <= limits[1]) if limits else depth > 0
    weight = valid.astype(np.float32)
    total = warp_colour(np.multiply(depth, weight, dtype=np.float32), transform, size)
    share = warp_colour(weight, transform, size)
    return np.divide(total, share, out=np.zeros_like(total), where=share >= 0.5)


def _needed_part(
    image: np.ndarray, transform: np.ndarray, size: Size
) -> tuple[np.ndarray, np.ndarray]:
    """A view of the source pixels that the target covers, and the transform from that view."""
    corners = apply(invert(transform), np.array([(0, 0), (size[0], 0), (0, size[1]), size]) - 0.5)
    extent = np.array(image.shape[1::-1])
    start = np.clip(np.floor(corners.min(axis=0)), 0, extent - 1).astype(int)
    stop = np.clip(np.ceil(corners.max(axis=0)) + 1, start + 1, extent).astype(int)
    shifted = np.column_stack([transform[:, :2], apply(transform, start)])
    return image[start[1] : stop[1], start[0] : stop[0]], shifted
