"""Whether a frame is worth searching for new faces, judged on depth alone."""

import math

import cv2
import numpy as np

from stages.geometry.frame import Frame
from stages.geometry.heads import NEAREST_MM, propose_heads

GRID_SIDE = 80
MOVED = 0.04
"""The share by which a cell's depth must change. A sensor's noise and steps are smaller."""
MOVING, HEAD_WITHOUT_FACE, STILL = 0.09, 0.3, 2.0
"""The least seconds between two searches of each kind of scene."""
_ROOM_MM, _LEAST_SEEN = 10_000, 0.02
_BLOCK = np.ones((3, 3), np.uint8)
"""Outlines and holes flicker in thin strips. A face within 2.5 m is wider than this."""


class Scene:
    """What a camera's depth showed when faces were last sought."""

    def __init__(self) -> None:
        self._searched: np.ndarray | None = None
        self._time = -math.inf

    def calls_for_search(self, frame: Frame, time: float, known: int) -> bool:
        """Whether a frame may show more than the `known` number of faces. With no depth, it may."""
        waited = abs(time - self._time)
        if waited >= STILL or (waited >= MOVING and self._moved(frame)):
            return True
        if waited < HEAD_WITHOUT_FACE:
            return False
        return frame.distances is None or len(propose_heads(frame.distances, frame.focal)) > known

    def remember(self, frame: Frame, time: float) -> None:
        """Compare later frames with this one, which was searched."""
        self._searched, self._time = _coarse(frame), time

    def _moved(self, frame: Frame) -> bool:
        now, before = _coarse(frame), self._searched
        if now is None or before is None or now.shape != before.shape:
            return True
        changed = np.abs(now - before) > MOVED * np.maximum(now, before)
        return bool(cv2.erode(changed.view(np.uint8), _BLOCK).any())


def is_blind(frame: Frame) -> bool:
    """Whether depth shows too little to say that nobody is there, as with a wrong unit."""
    if (depth := _coarse(frame)) is None or not frame.metric:
        return False
    return bool(np.mean((depth >= NEAREST_MM) & (depth <= _ROOM_MM)) < _LEAST_SEEN)


def _coarse(frame: Frame) -> np.ndarray | None:
    if frame.depth is None:
        return None
    step = max(max(frame.depth.shape) // GRID_SIDE, 1)
    return frame.depth[::step, ::step].astype(np.float32)
