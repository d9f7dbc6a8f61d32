"""Where a face is in a frame."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from stages.errors import CaptureError, UsageError
from stages.geometry import warp
from stages.geometry.crop import box_around
from stages.geometry.frame import Frame


@dataclass(frozen=True)
class Face:
    """A box (x0, y0, x1, y1), five landmarks and a confidence, in a frame's pixels.

    Attributes:
        rotation: The degrees clockwise that turn the frame so that the face is upright.
        depth_only: Whether depth showed it and no picture did.
    """

    box: np.ndarray
    landmarks: np.ndarray
    score: float
    rotation: int = 0
    depth_only: bool = False

    @classmethod
    def supplied(cls, points: ArrayLike, frame: Frame) -> "Face":
        """The face at someone else's landmarks. Raises CaptureError if they cannot mark one."""
        landmarks = np.asarray(points, float)
        if landmarks.shape != (5, 2):
            raise UsageError(f"`landmarks` must have the shape (5, 2), not {landmarks.shape}")
        middle, spread = landmarks.mean(axis=0), np.ptp(landmarks, axis=0).max()
        inside = (middle >= 0).all() and (middle < frame.size).all()
        if not inside or not 4 <= spread <= 2 * max(frame.size):
            raise CaptureError("the supplied landmarks mark no face in the image, in pixels")
        face = cls(box_around(landmarks), landmarks, np.nan)
        return replace(face, rotation=round(-face.roll / 90) % 4 * 90)

    @property
    def centre(self) -> np.ndarray:
        """The middle of the box."""
        return (self.box[:2] + self.box[2:]) / 2

    @property
    def side(self) -> float:
        """The box's longer side."""
        return float(max(self.box[2:] - self.box[:2]))

    @property
    def roll(self) -> float:
        """The degrees by which the line from mouth to eyes leans clockwise."""
        left_eye, right_eye, _, left, right = self.landmarks
        across, down = left + right - left_eye - right_eye
        return math.degrees(math.atan2(-across, down))

    def covers(self, point: np.ndarray) -> bool:
        """Whether a point lies in the box."""
        return bool((self.box[:2] <= point).all() and (point <= self.box[2:]).all())

    def upright(self, frame: Frame) -> "Face":
        """This face of a frame, in `frame.turned(self.rotation)`."""
        return self._moved(frame.turning(self.rotation), 0) if self.rotation else self

    def as_given(self, frame: Frame, rotation: int) -> "Face":
        """This face of `frame.turned(rotation)`, in the frame itself."""
        return self._moved(warp.invert(frame.turning(rotation)), rotation) if rotation else self

    def _moved(self, transform: np.ndarray, rotation: int) -> "Face":
        box = np.sort(warp.apply(transform, self.box.reshape(2, 2)), axis=0).ravel()
        landmarks = warp.apply(transform, self.landmarks)
        return replace(self, box=box, landmarks=landmarks, rotation=rotation)


def distinct(faces: Iterable[Face | None]) -> list[Face]:
    """The faces, less each that lies in the box of an earlier one."""
    kept: list[Face] = []
    for face in faces:
        if face and not any(other.covers(face.centre) for other in kept):
            kept.append(face)
    return kept


def prominences(faces: list[Face], frame: Frame) -> list[float]:
    """Each face's size over its distance, or its size alone unless every distance is known."""
    distances = [frame.distance_at(face.centre, face.side / 4) for face in faces]
    known = frame.metric and all(distances)
    return [f.side / (z if z and known else 1) for f, z in zip(faces, distances, strict=True)]


def subject_first(faces: list[Face], frame: Frame) -> list[Face]:
    """The faces in order of prominence."""
    if len(faces) < 2:
        return faces
    return [faces[index] for index in np.argsort(prominences(faces, frame))[::-1]]
