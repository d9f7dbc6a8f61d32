"""Whether a frame is worth searching for new faces, judged on depth alone."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from stages.geometry.face import Face
from stages.geometry.frame import Frame
from stages.geometry.heads import NEAREST_MM, Head, propose_heads, within_outline

GRID_SIDE = 80
MOVED = 0.04
"""The share by which a cell's depth must change. A sensor's noise and steps are smaller."""
MOVING, HEAD_WITHOUT_FACE, STILL = 0.09, 0.3, 2.0
"""The least seconds between two searches of each kind of scene."""
_STEP_MM, _STEP_ASIDE_MM = 450, 150
"""How far a head may come or go between two looks, and move aside, and still be the same."""
_ROOM_MM, _LEAST_SEEN = 10_000, 0.02
_BLOCK = np.ones((3, 3), np.uint8)
"""Outlines and holes flicker in thin strips. A face within 2.5 m is wider than this."""


class Scene:
    """What a camera's depth showed when faces were last sought, and who has been in view since.

    People whose faces were found then are followed as heads, and their own motion is no news.
    """

    def __init__(self) -> None:
        self._searched: np.ndarray | None = None
        self._people: list[Head] = []
        self._time, self._explained = -math.inf, False

    def calls_for_search(self, frame: Frame, time: float, known: int) -> bool:
        """Whether a frame may show more than the `known` number of faces. With no depth, it may."""
        waited = abs(time - self._time)
        if not MOVING <= waited < STILL:
            return waited >= STILL
        heads = _heads(frame) if self._people else []
        self._people = [head for head in heads if self._was_in_view(head, frame.focal)]
        unexplained = not self._explained or len(heads) > known
        return (unexplained and waited >= HEAD_WITHOUT_FACE) or self._moved(frame)

    def remember(self, depth: Frame, time: float, frame: Frame, faces: Sequence[Face]) -> None:
        """Compare later depth with this, which `frame` has in the view that showed these faces."""
        faceless = (not any(face.covers(head.centre) for face in faces) for head in _heads(frame))
        self._explained = depth.distances is not None and not any(faceless)
        self._people = _heads(depth) if faces and self._explained else []
        self._searched, self._time = self._without_people(depth), time

    def _was_in_view(self, head: Head, focal: float) -> bool:
        return any(
            np.hypot(*(head.centre - one.centre)) * head.distance / focal < _STEP_ASIDE_MM
            and abs(head.distance - one.distance) < _STEP_MM
            for one in self._people
        )

    def _moved(self, frame: Frame) -> bool:
        now, before = self._without_people(frame), self._searched
        if now is None or before is None or now.shape != before.shape:
            return True
        changed = np.abs(now - before) > MOVED * np.maximum(now, before)
        return bool(cv2.erode(changed.view(np.uint8), _BLOCK).any())

    def _without_people(self, frame: Frame) -> np.ndarray | None:
        """Coarse depth, which is NaN where they are."""
        if (cells := _coarse(frame)) is not None:
            behind = np.where(cells > 0, cells, np.inf)  # They cast a shadow of holes.
            for head in self._people:
                cells[within_outline(head, behind, _stride(frame), frame.focal)] = np.nan
        return cells


def is_blind(frame: Frame) -> bool:
    """Whether depth shows too little to say that nobody is there, as with a wrong unit."""
    if (depth := _coarse(frame)) is None or not frame.metric:
        return False
    return bool(np.mean((depth >= NEAREST_MM) & (depth <= _ROOM_MM)) < _LEAST_SEEN)


def _heads(frame: Frame) -> list[Head]:
    return [] if frame.distances is None else propose_heads(frame.distances, frame.focal)


def _coarse(frame: Frame) -> np.ndarray | None:
    if frame.depth is None:
        return None
    return frame.depth[:: _stride(frame), :: _stride(frame)].astype(np.float32)


def _stride(frame: Frame) -> int:
    return max(max(frame.size) // GRID_SIDE, 1)
