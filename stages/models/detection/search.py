"""Finding the subject's face with as few detector pixels as will do.

The shape of the depth suggests where faces are and, unless it shows that the nearest head stands
alone, so does a thumbnail of the frame. The detector looks at each place through one small window,
at the scale that suits it. If that finds nothing, the depth finder is asked; in a dark picture it
is asked first. Only then is the frame scanned at rising resolution, and at last brightened.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from stages.geometry import warp
from stages.geometry.face import Face, subject_first
from stages.geometry.frame import Frame
from stages.geometry.heads import possible_heads, propose_heads, stands_alone
from stages.models.detection.scrfd import detect
from stages.models.runtime.sessions import OnnxModel

CLEAR, SURE, POSSIBLE = 0.65, 0.5, 0.3
THUMBNAIL = 160
WINDOW = 128
WINDOW_PER_FACE = 1.8
WINDOW_MM = 400
MAX_WINDOWS = 4
SCANS = (320, 640, 1280, 1920)
DIM_LEVEL = 60
DARK_LEVEL = 48
"""A picture is dark if less than a hundredth of it is brighter than this."""

Finder = Callable[[Frame], list[Face]]


class FaceSearch:
    """Finds faces with the pack's detector, which is opened on first use, and the depth finder."""

    def __init__(self, network: Callable[[], OnnxModel], finder: Finder) -> None:
        self._network, self._finder = network, finder

    def subject(self, frame: Frame) -> list[Face]:
        """The subject's face, the nearest and largest, and then any others that were seen."""
        if not (views := _views(frame)):
            return subject_first(self._finder(frame), frame)
        doubtful: list[Face] = []
        for view in views:
            for faces in _attempts(self._network(), self._finder, view):
                if sure := [face for face in faces if face.score >= SURE]:
                    return subject_first(sure, frame)
                doubtful += faces
        return [max(doubtful, key=lambda face: face.score)] if doubtful else []

    def everyone(self, frame: Frame) -> list[Face]:
        """The faces that one quick search is sure of, the subject's first."""
        rgb = next((view.rgb for view in _views(frame)), None)
        if rgb is None or _is_dark(rgb):
            return subject_first(self._finder(frame), frame)
        heads = []
        if frame.depth is not None and frame.metric:
            if not possible_heads(frame.depth, frame.focal, 1):
                return []
            proposed = propose_heads(frame.depth, frame.focal)[:MAX_WINDOWS]
            heads = [(head.centre, WINDOW_MM * frame.focal / head.distance) for head in proposed]
        faces = _look_closer(self._network(), rgb, _scan(self._network(), rgb, THUMBNAIL), heads)
        return subject_first([face for face in faces if face.score >= SURE], frame)

    def follow(self, frame: Frame, face: Face) -> Face | None:
        """The face that is now where `face` was, or close by."""
        rgb = next((view.rgb for view in _views(frame)), None)
        if rgb is None or _is_dark(rgb):
            return next((one for one in self._finder(frame) if one.covers(face.centre)), None)
        seen = look_at(self._network(), rgb, face.centre, WINDOW_PER_FACE * face.side)
        return seen if seen and seen.score >= SURE else None


def _views(frame: Frame) -> list[Frame]:
    """The frame with each of its pictures as colour, the most promising first."""
    pictures = [picture for picture in (frame.rgb, frame.ir) if picture is not None]
    return [replace(frame, rgb=picture) for picture in sorted(pictures, key=_is_dark)]


def _is_dark(rgb: np.ndarray) -> bool:
    step = max(rgb.shape[1] // 40, 1)
    return bool((rgb[::step, ::step] > DARK_LEVEL).mean() < 0.01)


def look_at(network: OnnxModel, rgb: np.ndarray, centre: np.ndarray, side: float) -> Face | None:
    """The face nearest the middle of a square window of the frame, if there is one."""
    size = (WINDOW, WINDOW)
    faces = detect(network, rgb, warp.framing(centre, WINDOW / side, size), size, POSSIBLE)
    middle = [face for face in faces if np.abs(face.centre - centre).max() < side / 3]
    return min(middle, key=lambda face: np.abs(face.centre - centre).max(), default=None)


def brighten(rgb: np.ndarray) -> np.ndarray:
    """Smooth away sensor noise, and stretch the light that there is over the full range."""
    smooth = cv2.GaussianBlur(rgb.astype(np.float32), (0, 0), 1.0)
    return cv2.convertScaleAbs(smooth, alpha=255 / max(float(np.percentile(smooth, 99)), 1))


def _attempts(network: OnnxModel, finder: Finder, frame: Frame) -> Iterator[list[Face]]:
    """The faces that ever costlier searches find."""
    if (rgb := frame.rgb) is None:
        return
    dark = _is_dark(rgb)
    if dark:
        yield [_in_colour(network, rgb, face, dark) for face in finder(frame)]
    heads = []
    if frame.depth is not None and frame.metric:
        proposed = propose_heads(frame.depth, frame.focal)[:MAX_WINDOWS]
        heads = [(head.centre, WINDOW_MM * frame.focal / head.distance) for head in proposed]
        if proposed and stands_alone(proposed[0], frame.depth, frame.focal):
            faces = _look_closer(network, rgb, [], heads)
            if faces and faces[0].score >= CLEAR and faces[0].covers(proposed[0].centre):
                yield faces
    yield _look_closer(network, rgb, _scan(network, rgb, THUMBNAIL), heads)
    yield _look_closer(network, rgb, _scan(network, rgb, WINDOW, fill=0.55), [])  # A tight crop.
    if not dark:
        yield [_in_colour(network, rgb, face, dark) for face in finder(frame)]
    longest = max(rgb.shape[:2])
    for side in SCANS:
        yield _look_closer(network, rgb, _scan(network, rgb, side), [])
        if side >= longest:
            break
    if rgb[::4, ::4].mean() < DIM_LEVEL:
        bright = brighten(rgb)
        yield _look_closer(network, bright, _scan(network, bright, THUMBNAIL), heads)
        yield _look_closer(
            network, bright, _scan(network, bright, 640 if longest > 320 else 320), []
        )


def _in_colour(network: OnnxModel, rgb: np.ndarray, face: Face, dark: bool) -> Face:
    """A face found in depth, with the colour detector's landmarks if that is sure of them."""
    seen = None if dark else look_at(network, rgb, face.centre, 1.5 * face.side)
    return seen if seen and seen.score >= SURE else face


def _scan(network: OnnxModel, rgb: np.ndarray, side: int, fill: float = 1.0) -> list[Face]:
    """Detect in the whole picture, its longer side scaled to the share `fill` of `side`."""
    extent = np.array(rgb.shape[1::-1])
    width, height = (32 * math.ceil(length * side / extent.max() / 32) for length in extent)
    transform = warp.framing((extent - 1) / 2, fill * side / extent.max(), (width, height))
    return detect(network, rgb, transform, (width, height), POSSIBLE)


def _look_closer(
    network: OnnxModel, rgb: np.ndarray, glimpsed: list[Face], heads: list[tuple[np.ndarray, float]]
) -> list[Face]:
    """Place the largest faces' landmarks exactly, and try the heads that no face explains."""
    faces: list[Face] = []

    def add(face: Face | None) -> None:
        if face and not any(other.covers(face.centre) for other in faces):
            faces.append(face)

    for rank, face in enumerate(sorted(glimpsed, key=lambda face: -face.side)):
        closer = None
        if rank < MAX_WINDOWS:
            closer = look_at(network, rgb, face.centre, WINDOW_PER_FACE * face.side)
        add(closer if closer and closer.score >= min(face.score, SURE) else face)
    for centre, side in heads:
        if not any(face.covers(centre) for face in faces):
            add(look_at(network, rgb, centre, side))
    return faces
