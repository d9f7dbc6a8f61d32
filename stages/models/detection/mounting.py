"""Which way up a camera is mounted, learnt from the faces that it sees."""

import logging
from collections import Counter, deque
from collections.abc import Callable
from typing import NamedTuple

from stages.errors import require_choice
from stages.geometry.face import Face
from stages.geometry.frame import ROTATIONS, Frame

log = logging.getLogger(__name__)


class Bars(NamedTuple):
    """When other rotations are tried and taken. A face the wrong way up seldom scores over 0.7.

    Attributes:
        enough: The score in the camera's own rotation at which no other is tried.
        needed: The least score at which another is taken.
        margin: By which it must also beat the camera's own.
        period: A stream that shows no face is tried in the others once in this many searches.
    """

    enough: float
    needed: float
    margin: float
    period: int


UNSETTLED, SETTLED = Bars(0.8, 0.7, 0.05, 8), Bars(0.7, 0.75, 0.15, 64)
VOTES_NEEDED, VOTES_KEPT = 3, 5

Search = Callable[[Frame], list[Face]]


class Mounting:
    """One camera's rotation. A frame whose faces are doubtful is also tried the other ways up.

    Attributes:
        given: The user's rotation, which is then the only one tried.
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

    @property
    def _bars(self) -> Bars:
        return SETTLED if self.settled else UNSETTLED

    def search(self, search: Search, frame: Frame, persist: bool) -> list[Face]:
        """The faces that a search of upright frames finds, in the frame as it is given.

        Unless it is to `persist`, a frame that shows nothing at all is tried one way only.
        """

        def turned(rotation: int) -> list[Face]:
            return [face.as_given(frame, rotation) for face in search(frame.turned(rotation))]

        own = turned(self.rotation)
        enough, needed, margin, _ = self._bars
        if self.given is not None or _best(own) >= enough or not (own or persist):
            return own
        other = max((turned(one) for one in ROTATIONS if one != self.rotation), key=_best)
        return other if _best(other) >= max(_best(own) + margin, needed) else own

    def watch(self, search: Search, frame: Frame) -> list[Face]:
        """Search a frame of a stream and learn from it. Only now and then does it persist."""
        faces = self.search(search, frame, persist=self._watched % self._bars.period == 0)
        self._watched += 1
        self.learn(faces)
        return faces

    def learn(self, faces: list[Face]) -> None:
        """Count the vote of one frame's faces."""
        if self.given is None and _best(faces) >= UNSETTLED.needed:
            self._votes.append(faces[0].rotation)
            (rotation, votes), *_ = Counter(self._votes).most_common()
            self.rotation, self.settled = rotation, votes >= VOTES_NEEDED
            if self.settled:
                self.settle()

    def settle(self) -> None:
        """Take the rotation that leads as the camera's, and say so if that is news."""
        if self.rotation != self._announced:
            log.warning(
                "the camera is turned: its frames are rotated by %d degrees clockwise. "
                "`rotate` overrides that",
                self.rotation,
            )
        self.settled, self._announced = True, self.rotation


def _best(faces: list[Face]) -> float:
    return max((face.score for face in faces), default=0.0)
