"""Places in a depth map that are shaped like a head, where a face detector should look."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from stages.core.kernels import kernel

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


def propose_heads(depth: np.ndarray, focal: float) -> list[Head]:
    """Surfaces of a head's width that stand clear at both sides and above, nearest first."""
    cells, stride = _coarse(depth)
    likely = _votes(cells, focal / stride, _CLEAR, len(_CLEAR), len(_ON_FACE))
    if not likely.any():
        return []
    count, labels, _, centres = cv2.connectedComponentsWithStats(likely)
    heads = [Head(centres[n] * stride, float(cells[labels == n].mean())) for n in range(1, count)]
    return sorted(heads, key=lambda head: head.distance)


def stands_alone(head: Head, depth: np.ndarray, focal: float) -> bool:
    """Whether depth rules out another face that is about as near, or nearer.

    Above the chest, which leaves out a desk, all but the person must be seen to lie well behind.
    A hole could hide a face that is too near for the sensor.
    """
    cells, stride = _coarse(depth)
    other = (cells < head.distance + _BEHIND_MM) & ~within_outline(head, cells, stride, focal)
    other[max(math.ceil((head.centre[1] + _CHEST * focal / head.distance) / stride), 0) :] = False
    side = max(round(_LEAST_FACE_MM * focal / stride / head.distance), 1)
    return not cv2.erode(other.view(np.uint8), np.ones((side, side), np.uint8)).any()


@kernel()
def within_outline(head: Head, cells: np.ndarray, stride: int, focal: float) -> np.ndarray:
    """Which cells of depth, `stride` pixels apart, may be this person or lie behind them."""
    (x, y), mm = head.centre, head.distance / focal
    inside = cells > head.distance - _BEFORE_MM
    for row, column in np.ndindex(cells.shape):
        aside, down = (column * stride - x) * mm, (row * stride - y) * mm
        width = _HEAD_HALF_WIDTH if down < _SHOULDERS else _SHOULDERS_HALF_WIDTH
        inside[row, column] &= abs(aside) < width and down > _CROWN
    return inside


def possible_heads(depth: np.ndarray, focal: float, most: int) -> list[Head]:
    """Places that are even partly like a head, such as one beside a hand: the likeliest first."""
    cells, stride = _coarse(depth)
    votes = _votes(cells, focal / stride, _AROUND, 2, 3).astype(np.float32)
    cells_per_mm = float(focal / stride) / np.maximum(cells, NEAREST_MM)
    likeness = cv2.blur(votes, (3, 3)) * (votes > 0) * cells_per_mm**0.3
    rows, columns = np.arange(len(cells))[:, None], np.arange(cells.shape[1])
    heads: list[Head] = []
    while len(heads) < most and likeness.any():
        row, column = np.unravel_index(likeness.argmax(), likeness.shape)
        heads.append(Head(np.array([column, row]) * stride, float(cells[row, column])))
        apart = (rows - row) ** 2 + (columns - column) ** 2
        likeness[apart <= (_APART_MM * cells_per_mm[row, column]) ** 2] = 0
    return heads


def _coarse(depth: np.ndarray) -> tuple[np.ndarray, int]:
    """A small copy of a depth map, and the pixels that each of its cells spans."""
    stride = max(max(depth.shape) // GRID_SIDE, 1)
    return cv2.medianBlur(depth[::stride, ::stride].astype(np.float32, order="C"), 3), stride


@kernel()
def _votes(
    cells: np.ndarray, focal: float, around: np.ndarray, least_clear: int, least_level: int
) -> np.ndarray:
    """How like the middle of a head each cell is: 0 if either of two counts is short of its least.

    One count is of the steps `around` that end on a hole or well behind the cell. The other is of
    the steps that stay on its own surface.
    """
    height, width = cells.shape

    def beside(row: int, column: int, across: float, down: float) -> float:
        y, x = np.rint(row + down), np.rint(column + across)
        return cells[int(y), int(x)] if 0 <= y < height and 0 <= x < width else 0.0

    votes = np.zeros(cells.shape, np.uint8)
    for row, column in np.ndindex(cells.shape):
        own = cells[row, column]
        if not NEAREST_MM <= own <= FARTHEST_MM:
            continue
        scale, clear, level = focal / own, len(around), 0
        for n in range(len(around)):
            other = beside(row, column, around[n, 0] * scale, around[n, 1] * scale)
            clear -= 0 < other <= own + _CLEAR_BEHIND_MM
            if clear < least_clear:
                break
        else:
            for n in range(len(_ON_FACE)):
                other = beside(row, column, _ON_FACE[n, 0] * scale, _ON_FACE[n, 1] * scale)
                level += abs(other - own) < _ON_FACE_TOLERANCE_MM
            votes[row, column] = max(level - least_level + 1, 0) * (clear - least_clear + 1)
    return votes
