"""Warping a whole crop by a 3x3 matrix, so that colour, depth and landmarks move as one."""

from dataclasses import replace

import cv2
import numpy as np

from stages.geometry.crop import CROP_SIZE, MIRRORED, TEMPLATE_SIZE, Crop
from stages.geometry.warp import compose


def face_span(size: int) -> float:
    """The side of the face in a crop of this size: the crop less its margin."""
    return size * TEMPLATE_SIZE / CROP_SIZE


def plane_to_pixels(size: int, span: float) -> np.ndarray:
    """From the plane on which a face spans -1 to 1, to a square where it spans `span` pixels."""
    centre = (size - 1) / 2
    return np.array([(span / 2, 0, centre), (0, span / 2, centre), (0, 0, 1)])


def project_colour(image: np.ndarray, matrix: np.ndarray, size: int) -> np.ndarray:
    """Resample bilinearly to a `size` square, black outside the source."""
    return cv2.warpPerspective(image, matrix, (size, size))


def project_depth(depth: np.ndarray, matrix: np.ndarray, size: int) -> np.ndarray:
    """The same from measured pixels only: holes stay holes, and pull no value towards 0."""
    share = project_colour((depth > 0).astype(np.float32), matrix, size)
    return project_colour(depth, matrix, size) * (share >= 0.5) / np.maximum(share, 0.5)


def warp_crop(crop: Crop, warp: np.ndarray) -> Crop:
    """The crop after a warp of the plane on which its face spans -1 to 1.

    A mirror swaps the eyes' and the mouth corners' names, so the first is still on the image's
    left. `transform` is affine, so it follows a perspective exactly at the centre only.
    """
    to_pixels = plane_to_pixels(crop.size, face_span(crop.size))
    matrix = to_pixels @ warp @ np.linalg.inv(to_pixels)
    rgb, ir = (
        None if image is None else project_colour(image, matrix, crop.size)
        for image in (crop.rgb, crop.ir)
    )
    depth = None if crop.depth is None else project_depth(crop.depth, matrix, crop.size)
    landmarks = cv2.perspectiveTransform(crop.landmarks[None].astype(float), matrix)[0]
    if np.linalg.det(matrix) < 0:
        landmarks = landmarks[MIRRORED]
    near_centre = (crop.size - 1) / 2 + np.array([(0.0, 0.0), (1, 0), (0, 1)])
    moved = cv2.perspectiveTransform(near_centre[None], matrix)[0]
    affine = np.linalg.solve(np.column_stack([near_centre, np.ones(3)]), moved).T
    transform = compose(crop.transform, affine)
    return replace(crop, rgb=rgb, depth=depth, ir=ir, landmarks=landmarks, transform=transform)
