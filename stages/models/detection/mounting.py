"""Which way up a camera is mounted, learnt from the faces that it sees."""

import logging
from collections import Counter, deque
from collections.abc import Callable

from stages.errors import require_choice
from stages.geometry.face import Face
from stages.geometry.frame import ROTATIONS, Frame
from stages.models.detection.search import BEYOND_DOUBT

log = logging.getLogger(__name__)

NEEDED, MARGIN = 0.72, 0.06
"""The least score of another rotation, and by how much it must beat the camera's own."""
VOTES_NEEDED, VOTES_KEPT = 3, 5
UNSETTLED_PERIOD, SETTLED_PERIOD = 8, 64
"""A stream is tried the other ways up at least once in this many searches."""

Search = Callable[[Frame], list[Face]]


class Mounting:
    """One camera's rotation. A frame whose faces are doubtful is also tried the other ways up.

    Attributes:
        given: The user's rotation. A face that is clearly another way up is then not to be used.
        rotation: Degrees clockwise that turn the camera's frames upright, as far as is known.
        settled: Whether enough faces have shown that.
    """

    def __init__(self, given: int | None = None) -> None:
        if given is not None:
            require_choice("rotate", given, ROTATIONS)
        self.given, self.rotation, self.settled = given, given or 0, given is not None
        self._announced = self.rotation
        self._watched = 0
        self._votes: deque[int] = deque(maxlen=VOTES_KEPT)

    def search(self, search: Search, frame: Frame, persist: bool) -> list[Face]:
        """The faces that a search of upright frames finds, in the frame as it is given.

        Unless it is to `persist`, only a doubtful face before an unsettled camera gets other tries.
        """

        def turned(rotation: int) -> list[Face]:
            return [face.as_given(frame, rotation) for face in search(frame.turned(rotation))]

        own = turned(self.rotation)
        if _best(own) >= BEYOND_DOUBT or not (persist or (own and not self.settled)):
            return own
        other = max((turned(one) for one in ROTATIONS if one != self.rotation), key=_best)
        needed = BEYOND_DOUBT if own and self.settled else NEEDED
        return other if _best(other) >= max(_best(own) + MARGIN, needed) else own

    def watch(self, search: Search, frame: Frame) -> list[Face]:
        """Search a frame of a stream and learn from it. Only now and then does it persist."""
        period = SETTLED_PERIOD if self.settled else UNSETTLED_PERIOD
        faces = self.search(search, frame, persist=self._watched % period == 0)
        self._watched += 1
        self.learn(faces)
        return [face for face in faces if self.allows(face)]

    def allows(self, face: Face) -> bool:
        """Whether a face is the way up that the user gave, if any."""
        return self.given in (None, face.rotation)

    def learn(self, faces: list[Face]) -> None:
        """Count the vote of one frame's faces."""
        if self.given is None and _best(faces) >= NEEDED:
            self._votes.append(faces[0].rotation)
            (rotation, votes), *_ = Counter(self._votes).most_common()
            self.rotation, self.settled = rotation, votes >= VOTES_NEEDED
            if self.settled:
                self._announce()

    def settle(self, frames: int) -> None:
        """Stop learning after this many frames. A stray vote among many does not turn a camera."""
        if not self.settled and 3 * self._votes.count(self.rotation) < frames:
            self.rotation = 0
        self.settled = True
        self._announce()

    def _announce(self) -> None:
        if self.rotation != self._announced:
            log.warning(
                "the camera is turned: its frames are rotated by %d degrees clockwise. "
                "`rotate` overrides that",
                self.rotation,
            )
        self._announced = self.rotation


def _best(faces: list[Face]) -> float:
    return max((face.score for face in faces), default=0.0)
