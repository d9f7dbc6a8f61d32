"""Where a face is in a frame."""

from dataclasses import dataclass

import numpy as np

from stages.errors import CaptureError
from stages.geometry.crop import box_around
from stages.geometry.frame import Frame


@dataclass(frozen=True)
class Face:
    """A box (x0, y0, x1, y1), five landmarks and a confidence, in a frame's pixels."""

    box: np.ndarray
    landmarks: np.ndarray
    score: float

    @classmethod
    def supplied(cls, landmarks: np.ndarray, frame: Frame) -> "Face":
        """The face at someone else's landmarks. Raises CaptureError if they cannot mark one."""
        middle, spread = landmarks.mean(axis=0), np.ptp(landmarks, axis=0).max()
        inside = (middle >= 0).all() and (middle < frame.size).all()
        if not inside or not 4 <= spread <= 2 * max(frame.size):
            raise CaptureError("the supplied landmarks mark no face in the image, in pixels")
        return cls(box_around(landmarks), landmarks, np.nan)

    @property
    def centre(self) -> np.ndarray:
        """The middle of the box."""
        return (self.box[:2] + self.box[2:]) / 2

    @property
    def side(self) -> float:
        """The box's longer side."""
        return float(max(self.box[2:] - self.box[:2]))

    def covers(self, point: np.ndarray) -> bool:
        """Whether a point lies in the box."""
        return bool((self.box[:2] <= point).all() and (point <= self.box[2:]).all())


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
