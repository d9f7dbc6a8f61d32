"""Identification and verification metrics.

Higher scores mean more alike, and NaN is a failed comparison. A score equal to the threshold is
accepted, a failure never is, and a tie in rank counts against the probe.
"""

import math
from bisect import bisect_left

import numpy as np
from numpy.typing import ArrayLike

# With no error in n trials, the rate is below 3/n at 95% confidence. Fewer cannot show a rate.
ERRORS_TO_SUPPORT = 3


def genuine_scores(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each probe's score against its own subject; NaN if it has none.

    `scores` is (probes, subjects). `truth` holds the column of each probe's subject, or -1.
    """
    return np.where(truth >= 0, scores[np.arange(len(truth)), truth], np.nan)


def cmc(rank: np.ndarray, at: ArrayLike) -> np.ndarray:
    """The share of probes whose rank is each of these, or better."""
    return np.searchsorted(np.sort(rank), at, "right") / len(rank)


def pairs_needed(rate: float) -> int:
    """The fewest impostor pairs that support a false accept rate."""
    return math.ceil(round(ERRORS_TO_SUPPORT / rate, 6))


class Roc:
    """Error rates at any threshold.

        roc = Roc(impostor, genuine)
        roc.eer(), roc.tar(0.001)

    For more impostor pairs than can be kept, give their number as `pairs`, with all scores above
    `cut` and an even sample of the others.
    """

    def __init__(
        self, impostor: ArrayLike, genuine: ArrayLike, pairs: int = 0, cut: float = -np.inf
    ) -> None:
        self.impostor, self.genuine = _sorted(impostor), _sorted(genuine)
        self.pairs, self.cut = pairs or len(self.impostor), cut
        self._exact = int(_count_from(self.impostor, np.nextafter(cut, np.inf)))
        # The pairs that each score at or below the cut stands for.
        self.stands_for = (self.pairs - self._exact) / max(len(self.impostor) - self._exact, 1)

    def __bool__(self) -> bool:
        """Whether there are scores of both kinds, without which no rate is defined."""
        return bool(len(self.impostor) and len(self.genuine))

    def far(self, thresholds: ArrayLike) -> np.ndarray:
        """The share of impostor pairs that are accepted."""
        count = _count_from(self.impostor, thresholds)
        sampled = np.maximum(count - self._exact, 0)
        return (count - sampled + sampled * self.stands_for) / self.pairs

    def frr(self, thresholds: ArrayLike) -> np.ndarray:
        """The share of genuine pairs that are rejected."""
        return (len(self.genuine) - _count_from(self.genuine, thresholds)) / len(self.genuine)

    def threshold(self, far: ArrayLike) -> np.ndarray:
        """The lowest threshold whose false accept rate is at most `far`."""
        allowed = np.asarray(far) * self.pairs + 1e-6
        sampled = np.maximum(allowed - self._exact, 0)
        count = (np.minimum(allowed, self._exact) + sampled / (self.stands_for or 1)).astype(int)
        first_refused = self.impostor[np.maximum(len(self.impostor) - 1 - count, 0)]
        return np.nextafter(np.where(count < len(self.impostor), first_refused, -np.inf), np.inf)

    def tar(self, far: ArrayLike) -> np.ndarray:
        """The highest true accept rate at a false accept rate of at most `far`."""
        return 1 - self.frr(self.threshold(far))

    def eer_threshold(self) -> float:
        """The score at which the two error rates are closest; the lowest, if several are."""
        near = [np.inf]
        for scores in (self.impostor, self.genuine):
            known = scores[np.searchsorted(scores, -np.inf, "right") :]
            crossing = bisect_left(known, True, key=lambda t: bool(self.frr(t) >= self.far(t)))
            near += known[max(crossing - 1, 0) : crossing + 1].tolist()
        near.sort()
        return near[np.argmin(np.abs(self.far(near) - self.frr(near)).round(12))]

    def eer(self) -> float:
        """The mean of the two error rates where they are closest."""
        threshold = self.eer_threshold()
        return float(self.far(threshold) + self.frr(threshold)) / 2


def _sorted(scores: ArrayLike) -> np.ndarray:
    """In rising order, with failures as minus infinity, and widened so that no search copies."""
    ordered = np.sort(scores, axis=None).astype(float, copy=False)
    known = ordered.searchsorted(np.nan)
    return (
        ordered
        if known == len(ordered)
        else np.append(np.full(len(ordered) - known, -np.inf), ordered[:known])
    )


def _count_from(ordered: np.ndarray, thresholds: ArrayLike) -> np.ndarray:
    """How many are at or above each threshold."""
    return len(ordered) - ordered.searchsorted(thresholds)
