"""A stream's time, where its frames bring none."""

import math
from time import monotonic
from typing import NamedTuple

from stages.errors import UsageError
from stages.video.events import Kind

FPS = 30.0


class Pause(NamedTuple):
    """What a source gives while it has no frame, so that time still passes; perhaps with news."""

    time: float
    event: Kind | None = None
    reason: str | None = None


class Clock:
    """Each frame takes 1 / `fps` seconds, or as long as it was waited for if that is longer.

    So frames that come in a burst keep their own pace, and a silence counts in full.
    """

    def __init__(self, fps: float = FPS) -> None:
        if not 0 < fps < math.inf:
            raise UsageError(f"`fps` must be a number above 0, not {fps}")
        self.fps, self.period = fps, 1 / fps
        self._last = -self.period
        self._waiting_since: float | None = None

    def wait(self) -> None:
        """Say that the latest frame has been dealt with."""
        self._waiting_since = monotonic()

    def now(self) -> float:
        """The time that a frame would have if it came now."""
        waited = 0 if self._waiting_since is None else monotonic() - self._waiting_since
        return self._last + max(self.period, waited)

    def next_frame(self) -> float:
        """The time of a frame that has just come."""
        self._last = self.now()
        return self._last
