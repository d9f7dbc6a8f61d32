"""Finds faces and their five landmarks in metric depth, with no colour.

Geometry suggests places. A small network looks at a wide patch around each and says where a face
would be; a second looks closely there, confirms it and places the landmarks.
"""

import numpy as np

from stages.core.hashing import file_sha256
from stages.core.parallel import Lazy
from stages.geometry.crop import TEMPLATE_MM_PER_PIXEL, TEMPLATE_SIZE, box_around
from stages.geometry.face import Face
from stages.geometry.frame import Frame
from stages.geometry.heads import NEAREST_MM, Head, possible_heads
from stages.models.depth.patches import CLOSE, WIDE, Patch
from stages.models.depth.weights import CLOSE_FINDER, WIDE_FINDER, weights_file
from stages.models.runtime.sessions import Session

FILES = {WIDE: WIDE_FINDER, CLOSE: CLOSE_FINDER}
PLACES = 6
WORTH_A_LOOK, SURE = -2.0, 0.0
"""Logits of the wide and of the close network."""
SOFTENING = 5.0
"""Divides a logit, so that a face's score spreads as the colour detector's does."""
CENTRED_MM, APART_MM = 12.0, 60.0
ONE_HEAD = np.array([0.7, 1.2])
"""Two faces within these shares of a side, across and down, are on one head: the weaker is hair."""
FOCAL_GUESSES = 1.35 ** np.arange(-2, 8)
"""Times the usual focal length for the frame's width: a cropped picture has a much longer one."""


class DepthFinder:
    """The two networks, opened on first use. They are too small to gain from a GPU.

    Attributes:
        weights: Gives the SHA-256 of each network.
    """

    def __init__(self) -> None:
        self.weights = Lazy(
            lambda: {name: file_sha256(weights_file(name)) for name in FILES.values()}
        )
        self._networks = Lazy(
            lambda: {patch: Session(weights_file(name)) for patch, name in FILES.items()}
        )

    def __call__(self, frame: Frame) -> list[Face]:
        """The faces in a frame's depth, the surest first. Depth with no unit yields none."""
        if frame.depth is None or not frame.metric:
            return []
        focals = [frame.focal] if frame.camera else frame.focal * FOCAL_GUESSES
        found = [face for focal in focals for face in self._search(frame, frame.depth, focal)]
        faces: list[Face] = []
        for face in sorted(found, key=lambda face: -face.score):
            if all((abs(face.centre - one.centre) > ONE_HEAD * one.side).any() for one in faces):
                faces.append(face)
        return faces

    def near(self, frame: Frame, face: Face) -> Face | None:
        """The face that depth shows where another was seen, or a few centimetres from there."""
        centre = face.landmarks.mean(axis=0)
        distance = frame.distance_at(centre, face.side / 6) if frame.metric else None
        if frame.depth is None or not distance:
            return None
        usual_mm = TEMPLATE_MM_PER_PIXEL * TEMPLATE_SIZE
        side = np.ptp(box_around(face.landmarks)[::2])
        focal = frame.focal if frame.camera else distance * side / usual_mm
        return self._confirm(frame, frame.depth, Head(centre, distance), focal)

    def _search(self, frame: Frame, depth: np.ndarray, focal: float) -> list[Face]:
        places = possible_heads(depth, focal, PLACES)
        if not places:
            return []
        logits, guesses = self._look(WIDE, depth, places, focal)
        faces: list[Face] = []
        for index in np.argsort(-logits)[: (logits > WORTH_A_LOOK).sum()]:
            place = Head(guesses[index].mean(axis=0), places[index].distance)
            apart = (np.hypot(*(face.landmarks.mean(axis=0) - place.centre)) for face in faces)
            if min(apart, default=np.inf) >= APART_MM * focal / place.distance and (
                face := self._confirm(frame, depth, place, focal)
            ):
                faces.append(face)
        return faces

    def _confirm(self, frame: Frame, depth: np.ndarray, guess: Head, focal: float) -> Face | None:
        """The face that the close network finds, after moving its patch onto it."""
        centre, pixels_per_mm = guess.centre, focal / guess.distance
        for _ in range(3):
            distance = frame.distance_at(centre, 30 * pixels_per_mm) or guess.distance
            place = Head(centre, max(distance, NEAREST_MM))
            (logit,), (landmarks,) = self._look(CLOSE, depth, [place], focal)
            centre = landmarks.mean(axis=0)
            moved_mm = np.hypot(*(centre - place.centre)) / pixels_per_mm
            if logit < WORTH_A_LOOK or moved_mm < CENTRED_MM:
                break
        if not logit > SURE:
            return None
        score = float(1 / (1 + np.exp(-logit / SOFTENING)))
        return Face(box_around(landmarks), landmarks, score, depth_only=True)

    def _look(
        self, patch: Patch, depth: np.ndarray, places: list[Head], focal: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """For each place, the logit of a face, and its landmarks (5, 2) in the frame's pixels."""
        batch = np.array([patch.cut(depth, *place, focal) for place in places], np.float32)
        (output,) = self._networks()[patch](batch)
        offsets = output[:, 1:].reshape(-1, 5, 2)
        landmarks = [
            place.centre + mm * focal / place.distance
            for place, mm in zip(places, offsets, strict=True)
        ]
        return output[:, 0], np.array(landmarks)
