"""What one visit has shown of a face, and when that is put to the test.

Every test is another chance for a stranger, so a visit's tests share its false accept rate: the
shares of all that it could ever have add up to 1. Quick tests come while frames are gathered, and
are strict enough to pass only a clear face. Most of the rate is kept for full tests, which come
once the frames have stopped getting better. When a test is due never depends on a score.
"""

import math
from collections import deque
from dataclasses import dataclass

from stages.core.table import Table
from stages.gallery.decisions import Decision
from stages.scoring import probes, verdicts
from stages.scoring.fitness import CUT_OFF, TOO_FAR, TURNED

KEPT = 8
"""The most frames that are pooled."""
RECENT = 7
"""The latest frames, of which most must be sound."""
SHEET_SECONDS, SHEET_FORGIVEN = 3.0, 0.5
"""What has been shaped like a sheet must be sound for as long again, within these limits."""
HALF_LIFE = 4.0
"""Seconds in which a frame loses half its claim to stay, so that a mask that is taken off tells."""
SETTLE = 0.3
"""Seconds without growth after which the evidence has settled."""
CLEAR_WEIGHT = 1.5
"""That of a well-lit face with its depth. Neither channel reaches it alone."""
NEAR_MM = 1000.0
"""Beyond this, depth grows coarse: a glimpse counts for less, and tells less of who it is not."""
QUICK_SHARE = 0.2
_WALKING_MM = 500.0
"""In a second."""
_GROWTH, _FULL_GROWTH, _WORTH_POOLING = 1.15, 1.5, 0.5
_FRESH, _RENEWED = 0.45, 0.8
"""The shares of new weight that call for another quick test, and another full one."""
_UNSOUND = (
    *(probes.NO_DEPTH, probes.BAD_DEPTH, probes.NOT_A_FACE),
    *(verdicts.NO_FACE, verdicts.NOT_COMPARABLE),
)


@dataclass(frozen=True, eq=False)
class Glimpse:
    """One frame's face.

    Attributes:
        row: Its embeddings and quality.
        signal: The squares of its channels' signals, summed.
        refusal: What it comes to by itself, at a threshold that nobody reaches.
    """

    row: Table
    signal: float
    refusal: Decision
    time: float

    @property
    def distance(self) -> float:
        """In mm. All that is within NEAR_MM, or has no depth, counts as that."""
        return max(self.refusal.distance_mm or 0, NEAR_MM)

    @property
    def weight(self) -> float:
        """What it counts for in a pool."""
        return max(self.signal, 1e-6) * (NEAR_MM / self.distance) ** 2

    @property
    def sound(self) -> bool:
        """False if no score could get it accepted, as with a print."""
        return self.refusal.code not in _UNSOUND


class Pool:
    """The best recent glimpses of one visit, and the tests that it has had.

    Attributes:
        kept: The sound glimpses with the best claim to stay.
    """

    def __init__(self) -> None:
        self.kept: list[Glimpse] = []
        self._recent: deque[Glimpse] = deque(maxlen=RECENT)
        self._tested: list[Glimpse] = []
        self._fully_tested: list[Glimpse] = []
        self._quick = self._full = 0
        self._best_weight = self._sheet_seconds = 0.0
        self._grew_at = -math.inf

    @property
    def shown(self) -> list[Glimpse]:
        """The glimpses with which a new one is compared, to see if it shows the same person."""
        return self.kept or list(self._recent)

    @property
    def best(self) -> list[Glimpse]:
        """Those that a test pools. Any that count far less than another would only dilute it."""
        most = max((one.weight for one in self.kept), default=0)
        return [one for one in self.kept if one.weight >= _WORTH_POOLING * most]

    @property
    def hungry(self) -> bool:
        """Whether the very next frame would add something."""
        return len(self._recent) < RECENT or (0 < len(self.kept) < KEPT and self._recent[-1].sound)

    @property
    def clear(self) -> bool:
        """Whether it holds frames so good that there is no hurry for more."""
        return sum(one.weight >= CLEAR_WEIGHT for one in self.kept) > 1

    @property
    def approaching(self) -> bool:
        """Whether they are walking up, so that the frames to come will outweigh those of now."""
        if len(self.kept) < 2:
            return False
        before, last = self._recent[-2], self._recent[-1]
        nearer = before.distance - last.distance
        return last.distance > NEAR_MM and nearer > _WALKING_MM * (last.time - before.time)

    @property
    def wavering(self) -> bool:
        """Whether some recent glimpses are sound, but too few."""
        return not self.kept and any(one.sound for one in self._recent)

    def growing(self, time: float) -> bool:
        """Whether better frames have come lately, as they do of someone who walks up."""
        return time - self._grew_at < SETTLE

    def add(self, glimpse: Glimpse) -> None:
        """Keep a glimpse if it is among the best. A print's few lucky frames do not add up."""
        if self._recent:
            self._count_time(self._recent[-1], glimpse.time)
        self._recent.append(glimpse)
        if not self._mostly_sound() or self._sheet_seconds > SHEET_FORGIVEN:
            self.kept, self._best_weight = [], 0.0
        elif glimpse.sound:
            filling = len(self.kept) < KEPT // 2
            self.kept += [glimpse] if self.kept else [one for one in self._recent if one.sound]
            self.kept.sort(key=lambda one: -math.log2(one.weight) - one.time / HALF_LIFE)
            del self.kept[KEPT:]
            if filling or glimpse.weight > _GROWTH * self._best_weight:
                self._best_weight = max(self._best_weight, glimpse.weight)
                self._grew_at = glimpse.time

    def test_again(self) -> None:
        """Make a test due, as the gallery has changed."""
        self._tested, self._fully_tested = [], []

    def take_chance(self, time: float) -> float | None:
        """If a test is due, count it and give its share of the false accept rate."""
        better = _weight(self.kept) > _FULL_GROWTH * _weight(self._fully_tested)
        if (better or self._fresh(self._fully_tested) > _RENEWED) and not self.growing(time):
            self._full, self._fully_tested = self._full + 1, list(self.kept)
            share = (1 - QUICK_SHARE) * _share(self._full)
        elif len(self.kept) > 1 and self._fresh(self._tested) > _FRESH:
            self._quick += 1
            share = QUICK_SHARE * _share(self._quick)
        else:
            return None
        self._tested = list(self.kept)
        return share

    def _fresh(self, tested: list[Glimpse]) -> float:
        """The share of the pool's weight that is not in an earlier test's glimpses."""
        return _weight([one for one in self.kept if one not in tested]) / (_weight(self.kept) or 1)

    def _count_time(self, last: Glimpse, time: float) -> None:
        """A face that is far or turned may fail the depth check, which is not held against it."""
        refusal = last.refusal
        sheet = refusal.code == probes.NOT_A_FACE and refusal.hint not in (TOO_FAR, TURNED, CUT_OFF)
        seconds = self._sheet_seconds + (time - last.time) * (sheet - last.sound)
        self._sheet_seconds = min(max(seconds, 0), SHEET_SECONDS)

    def _mostly_sound(self) -> bool:
        return 2 * sum(one.sound for one in self._recent) > len(self._recent)


def _weight(glimpses: list[Glimpse]) -> float:
    return sum(one.weight for one in glimpses)


def _share(number: int) -> float:
    """Of the test with this number, counted from 1. All of them sum to 1."""
    return 6 / (math.pi * number) ** 2
