"""Places in a depth map that are shaped like a head, where a face detector should look."""

from typing import NamedTuple

import cv2
import numpy as np

GRID_COLUMNS = 64
NEAREST_MM, FARTHEST_MM = 200, 3500
# Steps in mm from the middle of a face: to points on it, and to points clear of the head.
_ON_FACE = np.array([(-35, 0), (35, 0), (0, -50), (0, 50)], np.float32)
_CLEAR = np.array([(-135, 0), (135, 0), (0, -190)], np.float32)
_ON_FACE_TOLERANCE_MM = 60
_CLEAR_BEHIND_MM = 40


class Head(NamedTuple):
    """A head's middle in pixels, and its distance in mm."""

    centre: np.ndarray
    distance: float


def propose_heads(depth: np.ndarray, focal: float) -> list[Head]:
    """Surfaces of a head's width that stand clear at both sides and above, nearest first."""
    stride = max(depth.shape[1] // GRID_COLUMNS, 1)
    grid = cv2.medianBlur(depth[::stride, ::stride].astype(np.float32), 3)
    columns, rows = np.meshgrid(*(np.arange(n, dtype=np.float32) for n in grid.shape[::-1]))
    cells_per_mm = (focal / stride) / np.maximum(grid, NEAREST_MM)

    def beside(step: np.ndarray) -> np.ndarray:
        x, y = columns + step[0] * cells_per_mm, rows + step[1] * cells_per_mm
        return cv2.remap(grid, x, y, cv2.INTER_NEAREST)

    likely = (grid >= NEAREST_MM) & (grid <= FARTHEST_MM)
    for step in _ON_FACE:
        likely &= np.abs(beside(step) - grid) < _ON_FACE_TOLERANCE_MM
    for step in _CLEAR:
        other = beside(step)
        likely &= (other == 0) | (other > grid + _CLEAR_BEHIND_MM)
    count, labels, _, centres = cv2.connectedComponentsWithStats(likely.view(np.uint8))
    heads = [Head(centres[n] * stride, float(grid[labels == n].mean())) for n in range(1, count)]
    return sorted(heads, key=lambda head: head.distance)
