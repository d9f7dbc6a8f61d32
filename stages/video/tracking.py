"""Where the faces of a stream are, found with as little decoding and detection as will do."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from stages.alignment.aligner import Aligner
from stages.frames.depth_camera import RawFrame
from stages.geometry import warp
from stages.geometry.crop import landmark_transform
from stages.geometry.face import Face, distinct
from stages.geometry.frame import Frame
from stages.models.detection.looks import is_dim
from stages.video.scene import Scene, is_blind

REACH, SPEED = 0.75, 6.0
"""A face may be this many of its sides from where it was, and so many more for each second."""
_THUMBNAIL = 48


class View:
    """One frame's images, each decoded when it is first needed."""

    def __init__(self, raw: RawFrame, infrared: bool) -> None:
        self.raw, self._infrared = raw, infrared

    @cached_property
    def whole(self) -> tuple[Frame, dict[str, str]]:
        """As `RawFrame.frame`."""
        return self.raw.frame(self._infrared or not self.raw.paths["rgb"])

    @property
    def decoded(self) -> bool:
        """Whether `whole` has been needed."""
        return "whole" in vars(self)

    @cached_property
    def picture(self) -> Frame:
        """Enough to follow a face in: colour alone if it is lit, which spares registering."""
        if not self.decoded:
            frame = self.raw.colour_only()
            if frame.rgb is not None and not is_dim(frame.rgb):
                return frame
        return self.whole[0]


class Tracker:
    """Follows known faces by a small look at each, and searches only where depth gives cause."""

    def __init__(self, aligner: Aligner) -> None:
        self._aligner, self._scene = aligner, Scene()

    def faces(self, view: View, known: Sequence[Face], needs_depth: bool) -> list[Face]:
        """The faces in a frame, given those of the last one that was looked at."""
        depth, time = view.raw.depth_only(), view.raw.time
        followed: list[Face] = []
        if not self._scene.calls_for_search(depth, time, len(known)):
            if not known:
                return []
            followed = self._follow(view.whole[0] if needs_depth else view.picture, known)
            if len(followed) == len(known):
                return followed
        frame = view.whole[0]
        found = self._aligner.find(frame)
        if not found and is_blind(frame):  # Such a face is refused, but with the cause.
            found = self._aligner.find(replace(frame, depth=None))
        unfound = [face for face in known if not any(one.covers(face.centre) for one in found)]
        faces = distinct([*found, *followed, *self._follow(frame, unfound)])
        self._scene.remember(depth, time, frame, faces)
        return faces

    def _follow(self, frame: Frame, known: Sequence[Face]) -> list[Face]:
        return distinct(self._aligner.follow(frame, face) for face in known)


def leap(old: Face, new: Face) -> float:
    """How far a face has moved and grown, in its own sides."""
    moved = np.hypot(*(new.centre - old.centre)) / max(old.side, new.side)
    return float(moved + abs(np.log(new.side / old.side)))


def thumbnail(frame: Frame, face: Face) -> np.ndarray | None:
    """The middle of a face in a few pixels of mean 0 and deviation 1; None without a picture."""
    if (picture := frame.ir if frame.rgb is None else frame.rgb) is None:
        return None
    size = (_THUMBNAIL, _THUMBNAIL)
    aligned = warp.warp_colour(picture, landmark_transform(face.landmarks, _THUMBNAIL), size)
    small = cv2.resize(aligned[8:44, 9:39].astype(np.float32), (10, 12), None, 0, 0, cv2.INTER_AREA)
    small -= small.mean(axis=(0, 1))
    return small / max(float(small.std()), 1e-3)


def difference(one: np.ndarray | None, other: np.ndarray | None) -> float:
    """Of two thumbnails: 0 for equal ones, seldom below 0.4 for two people, and 1 if unknown."""
    return 1.0 if one is None or other is None else float(np.abs(one - other).mean())
