"""Finds faces and their five landmarks in metric depth, with no colour.

Geometry suggests places. A small network looks at a wide patch around each and says where a face
would be; a second looks closely there, confirms it and places the landmarks.
"""

import numpy as np

from stages.core.hashing import file_sha256
from stages.core.parallel import Lazy
from stages.geometry.crop import box_around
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
CENTRED_MM = 12.0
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
        found = [one for focal in focals for one in self._search(frame, frame.depth, focal)]
        faces: list[Face] = []
        for logit, landmarks in sorted(found, key=lambda one: -one[0]):
            if logit > SURE and not any(face.covers(landmarks.mean(axis=0)) for face in faces):
                faces.append(
                    Face(box_around(landmarks), landmarks, float(1 / (1 + np.exp(-logit))))
                )
        return faces

    def _search(
        self, frame: Frame, depth: np.ndarray, focal: float
    ) -> list[tuple[float, np.ndarray]]:
        places = possible_heads(depth, focal, PLACES)
        if not places:
            return []
        logits, guesses = self._look(WIDE, depth, places, focal)
        found: list[tuple[float, np.ndarray]] = []
        for index in np.argsort(-logits)[: (logits > WORTH_A_LOOK).sum()]:
            centre, pixels_per_mm = guesses[index].mean(axis=0), focal / places[index].distance
            if any(
                logit > SURE and np.hypot(*(marks.mean(axis=0) - centre)) < 60 * pixels_per_mm
                for logit, marks in found
            ):
                continue
            for _ in range(3):
                distance = frame.distance_at(centre, 30 * pixels_per_mm) or places[index].distance
                place = Head(centre, max(distance, NEAREST_MM))
                (logit,), (landmarks,) = self._look(CLOSE, depth, [place], focal)
                centre = landmarks.mean(axis=0)
                if (
                    logit < WORTH_A_LOOK
                    or np.hypot(*(centre - place.centre)) < CENTRED_MM * pixels_per_mm
                ):
                    break
            found.append((float(logit), landmarks))
        return found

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
