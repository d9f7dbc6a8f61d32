"""Places in a depth map that are shaped like a head, where a face detector should look."""

from typing import NamedTuple

import cv2
import numpy as np

GRID_SIDE = 64
NEAREST_MM, FARTHEST_MM = 200, 3500
# Steps in mm from the middle of a face: to points on it, and to points clear of the head.
_ON_FACE = np.array([(-35, 0), (35, 0), (0, -50), (0, 50)], np.float32)
_CLEAR = np.array([(-135, 0), (135, 0), (0, -190)], np.float32)
_AROUND = np.array([*_CLEAR, (-115, -130), (115, -130), (-110, 85), (110, 85)], np.float32)
_APART_MM = 85
_ON_FACE_TOLERANCE_MM = 60
_CLEAR_BEHIND_MM = 40
# A person's outline in mm about the middle of the face, and the depths that anyone near takes up.
_HEAD_HALF_WIDTH, _SHOULDERS_HALF_WIDTH = 150, 330
_CROWN, _SHOULDERS, _CHEST = -240, 90, 280
_BEFORE_MM, _BEHIND_MM = 150, 400
_LEAST_FACE_MM = 70


class Head(NamedTuple):
    """A head's middle in pixels, and its distance in mm."""

    centre: np.ndarray
    distance: float


class _Grid:
    """A coarse copy of a depth map, in which steps are taken in mm."""

    def __init__(self, depth: np.ndarray, focal: float) -> None:
        self.stride = max(max(depth.shape) // GRID_SIDE, 1)
        self.depth = cv2.medianBlur(depth[:: self.stride, :: self.stride].astype(np.float32), 3)
        self.rows, self.columns = np.indices(self.depth.shape, np.float32)
        self.cells_per_mm = float(focal / self.stride) / np.maximum(self.depth, NEAREST_MM)

    def in_range(self) -> np.ndarray:
        return (self.depth >= NEAREST_MM) & (self.depth <= FARTHEST_MM)

    def level(self, steps: np.ndarray) -> np.ndarray:
        """How many of the steps from each cell stay on its own surface."""
        stays = np.abs(self._beside(steps) - self.depth) < _ON_FACE_TOLERANCE_MM
        return stays.sum(axis=0, dtype=np.int8)

    def clear(self, steps: np.ndarray) -> np.ndarray:
        """How many of the steps from each cell end on a hole or well behind it."""
        others = self._beside(steps)
        return ((others == 0) | (others > self.depth + _CLEAR_BEHIND_MM)).sum(axis=0, dtype=np.int8)

    def _beside(self, steps: np.ndarray) -> np.ndarray:
        x = self.columns + steps[:, 0, None, None] * self.cells_per_mm
        y = self.rows + steps[:, 1, None, None] * self.cells_per_mm
        flat = (-1, self.depth.shape[1])
        return cv2.remap(self.depth, x.reshape(flat), y.reshape(flat), cv2.INTER_NEAREST).reshape(
            x.shape
        )


def propose_heads(depth: np.ndarray, focal: float) -> list[Head]:
    """Surfaces of a head's width that stand clear at both sides and above, nearest first."""
    grid = _Grid(depth, focal)
    likely = grid.in_range() & (grid.level(_ON_FACE) == 4) & (grid.clear(_CLEAR) == 3)
    count, labels, _, centres = cv2.connectedComponentsWithStats(likely.view(np.uint8))
    heads = [
        Head(centres[n] * grid.stride, float(grid.depth[labels == n].mean()))
        for n in range(1, count)
    ]
    return sorted(heads, key=lambda head: head.distance)


def stands_alone(head: Head, depth: np.ndarray, focal: float) -> bool:
    """Whether depth rules out another face that is about as near, or nearer.

    Above the chest, which leaves out a desk, all but the person must be seen to lie well behind.
    A hole could hide a face that is too near for the sensor.
    """
    grid = _Grid(depth, focal)
    cell_mm = head.distance / focal * grid.stride
    above_chest = (grid.rows - head.centre[1] / grid.stride) * cell_mm < _CHEST
    own = within_outline(head, grid.depth, grid.stride, focal)
    other = above_chest & ~own & (grid.depth < head.distance + _BEHIND_MM)
    side = max(round(_LEAST_FACE_MM / cell_mm), 1)
    return not cv2.erode(other.view(np.uint8), np.ones((side, side), np.uint8)).any()


def within_outline(head: Head, cells: np.ndarray, stride: int, focal: float) -> np.ndarray:
    """Which cells of depth, `stride` pixels apart, may be this person or lie behind them."""
    rows, columns = np.arange(len(cells))[:, None], np.arange(cells.shape[1])
    mm = head.distance / focal
    aside, down = (columns * stride - head.centre[0]) * mm, (rows * stride - head.centre[1]) * mm
    inside = np.abs(aside) < np.where(down < _SHOULDERS, _HEAD_HALF_WIDTH, _SHOULDERS_HALF_WIDTH)
    return inside & (down > _CROWN) & (cells > head.distance - _BEFORE_MM)


def possible_heads(depth: np.ndarray, focal: float, most: int) -> list[Head]:
    """Places that are even partly like a head, such as one beside a hand: the likeliest first."""
    grid = _Grid(depth, focal)
    solid = np.maximum(grid.level(_ON_FACE) - 2, 0) * grid.in_range()
    votes = (solid * np.maximum(grid.clear(_AROUND) - 1, 0)).astype(np.float32)
    likeness = cv2.blur(votes, (3, 3)) * (votes > 0) * grid.cells_per_mm**0.3
    heads: list[Head] = []
    while len(heads) < most and likeness.any():
        row, column = np.unravel_index(likeness.argmax(), likeness.shape)
        heads.append(Head(np.array([column, row]) * grid.stride, float(grid.depth[row, column])))
        apart = (grid.rows - row) ** 2 + (grid.columns - column) ** 2
        likeness[apart <= (_APART_MM * grid.cells_per_mm[row, column]) ** 2] = 0
    return heads
