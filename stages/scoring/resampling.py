"""The bootstrap over subjects. One person's captures are not independent trials; people are."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from stages.scoring.metrics import Roc
from stages.scoring.score_matrix import positions

CONFIDENCE = 0.95
_MAX_UNITS = 2000  # More subjects than this are drawn in fixed groups.
_GRID = 64
_TAILS = ((1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2)


class Resampler:
    """Draws of the subjects with replacement. The same subjects and seed give the same draws.

    Every method returns one value for the data as it is, followed by one for each draw.
    """

    def __init__(self, subjects: np.ndarray, resamples: int, seed: int) -> None:
        self._subjects = np.unique(subjects)
        self._units = units = min(len(self._subjects), _MAX_UNITS)
        drawn = np.random.default_rng(seed).integers(units, size=(resamples, units))
        drawn += units * np.arange(resamples)[:, None]
        times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)
        self._times = np.vstack([np.ones(units), times])

    def units_of(self, subjects: np.ndarray) -> np.ndarray:
        """The number under which each subject is drawn."""
        return positions(subjects, self._subjects) % self._units

    def mean(self, values: np.ndarray, units: np.ndarray) -> np.ndarray:
        """The mean of values; NaN for a draw that holds none."""
        sums = [np.bincount(units, weights, self._units) for weights in (values, None)]
        with np.errstate(invalid="ignore"):
            return np.divide(*(self._times @ np.transpose(sums)).T)

    def accepted(
        self,
        scores: np.ndarray,
        sides: list[np.ndarray],
        thresholds: np.ndarray,
        weights: np.ndarray | None = None,
    ) -> np.ndarray:
        """The share of scores at or above each of some rising thresholds.

        `sides` holds the units of the one or two people behind each score. A pair counts as often
        as the product of their draws, which is taken to first order so that it sums by person.
        """
        bins = len(thresholds) + 1
        passed = thresholds.searchsorted(scores, "right")
        counts = sum(np.bincount(s * bins + passed, weights, self._units * bins) for s in sides)
        above = np.reshape(counts, (-1, bins))[:, ::-1].cumsum(axis=1)[:, ::-1]
        drawn = self._times @ above - above.sum(axis=0) * (1 - 1 / len(sides))
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.clip(drawn[:, 1:] / drawn[:, :1], 0, 1)


@dataclass(frozen=True)
class ResampledRoc:
    """False and true accept rates, (draws, thresholds), and the metrics that follow from them."""

    fars: np.ndarray
    tars: np.ndarray

    def tar(self, far: float) -> np.ndarray:
        """The true accept rate at a false accept rate."""
        return (self.tars * (self.fars <= far + 1e-12)).max(axis=1)

    def eer(self) -> np.ndarray:
        """The rate at which the two errors cross."""
        gap = self.fars - (1 - self.tars)
        after = (gap <= 0).argmax(axis=1)
        either = np.arange(len(gap)), np.array([np.maximum(after - 1, 0), after])
        (lead, lag), (high, low) = gap[either], self.fars[either]
        return low + (high - low) * -lag / np.maximum(lead - lag, 1e-12)


def grid_for(roc: Roc) -> np.ndarray:
    """Rising thresholds that follow both kinds of score closely enough to resample a curve."""
    by_impostors = roc.threshold(np.geomspace(0.5 / roc.pairs, 1, _GRID))
    by_genuine = roc.genuine[np.linspace(0, len(roc.genuine) - 1, _GRID // 2).astype(int)]
    return np.unique([*by_impostors, *by_genuine[by_genuine > -np.inf], np.inf])


def percentiles(draws: np.ndarray) -> tuple[float, float]:
    """The bounds that hold CONFIDENCE of the draws."""
    known = np.sort(draws[~np.isnan(draws)])
    low, high = known[np.rint(np.multiply(_TAILS, len(known) - 1)).astype(int)]
    return float(low), float(high)


def interval(rate: float, draws: np.ndarray, trials: int) -> list[float]:
    """The percentile interval, widened to Wilson's for as many independent trials.

    Resampling alone would call a rate of 0 or 1 certain, however few the probes.
    """
    z = NormalDist().inv_cdf(_TAILS[1])
    centre = (rate + z * z / (2 * trials)) / (1 + z * z / trials)
    half = z * np.sqrt(rate * (1 - rate) / trials + (z / 2 / trials) ** 2) / (1 + z * z / trials)
    bounds = [rate, centre - half, centre + half, *percentiles(np.append(draws, rate))]
    return [max(float(min(bounds)), 0.0), min(float(max(bounds)), 1.0)]


def sign_flip_test(differences: np.ndarray) -> float:
    """The exact two-sided chance of a sum this far from 0, were each whole number's sign random.

    On differences of -1, 0 and 1 this is McNemar's exact test.
    """
    sizes = np.abs(differences[differences != 0])
    # The chance of each total of the numbers that come out negative, up to the one observed.
    chances = np.zeros((sizes.sum() - abs(differences.sum())) // 2 + 1)
    chances[0] = 1
    for size in sizes:
        chances[size:] += chances[:-size]
        chances /= 2
    return min(2 * float(chances.sum()), 1.0)
