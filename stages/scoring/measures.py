"""Which rates are measured, and their values for one channel of one score matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stages.errors import UsageError
from stages.scoring.metrics import Roc, cmc, pairs_needed
from stages.scoring.resampling import ResampledRoc, Resampler, grid_for
from stages.scoring.tally import Tally

RANKS = (1, 5, 10)
MAX_RESAMPLES = 20_000
CURVE_RANKS = np.arange(1, 51)
CURVE_RATES = np.logspace(-9, 0, 73)


@dataclass(frozen=True)
class Measures:
    """What to measure.

    Attributes:
        fars: The false accept rates at which the true accept rate is given.
        fpirs: The shares of strangers accepted at which the open-set DIR is given.
        open_set: Probes of people who are not enrolled are meant, and are no misses in rank-k.
        resamples: Draws of the subjects behind each confidence interval; 0 for no intervals.
        seed: Of those draws.
    """

    fars: Sequence[float] = (0.01, 0.001, 0.0001)
    fpirs: Sequence[float] = (0.1, 0.01)
    open_set: bool = False
    resamples: int = 1000
    seed: int = 0

    def __post_init__(self) -> None:
        if not all(1e-12 <= rate < 1 for rate in (*self.fars, *self.fpirs)):
            raise UsageError("`fars` and `fpirs` take rates between 0 and 1, such as 0.001")
        if not 0 <= self.resamples <= MAX_RESAMPLES:
            raise UsageError(f"`resamples` must be from 0 to {MAX_RESAMPLES}")


@dataclass(frozen=True)
class Estimate:
    """A rate.

    Attributes:
        value: None if the data cannot support it.
        trials: The number of probes behind it.
        draws: Its value in each resample, if it was resampled.
        lack: Why there is no value.
        deviation: Over the folds of a list of pairs.
    """

    value: float | None
    trials: int = 0
    draws: np.ndarray | None = None
    lack: str = ""
    deviation: float | None = None


@dataclass(frozen=True)
class RateEstimator:
    """Measures one channel of a score matrix.

    Attributes:
        probe_units: The resampler's unit of each probe's subject.
        subject_units: That of each enrolled subject.
    """

    tally: Tally
    measures: Measures
    resampler: Resampler
    probe_units: np.ndarray
    subject_units: np.ndarray

    def rates(self, chosen: np.ndarray | None = None) -> dict[str, Estimate]:
        """Every rate of all probes, or of those in a mask, for which only ranks are resampled."""
        probes = self.tally.probes
        among = np.ones(len(self.probe_units), bool) if chosen is None else chosen
        ranked = among & self._ranked
        rates = {f"rank{k}": self._share(probes["rank"] <= k, ranked) for k in RANKS}
        rates |= self._verification(chosen) | self._open_set(chosen)
        return rates | {"fta": self._share(probes["failed"], among)}

    def curves(self) -> dict[str, dict[float, float]]:
        """The CMC by rank, and the ROC and the open-set curve by false accept rate."""
        rank = self.tally.probes["rank"][self._ranked]
        at = CURVE_RANKS[: len(self.subject_units)]
        curves = {"cmc": dict(zip(at, cmc(rank, at), strict=True)) if len(rank) else {}}
        for name, roc in (("roc", self.tally.verification()), ("dir", self.tally.open_set())):
            fars = CURVE_RATES[CURVE_RATES * roc.pairs >= 1]
            curves[name] = dict(zip(fars, roc.tar(fars), strict=True)) if roc else {}
        return curves

    @property
    def right(self) -> np.ndarray:
        """Whether each probe is named rightly."""
        return self.tally.probes["rank"] == 1

    @property
    def _ranked(self) -> np.ndarray:
        return self.tally.probes["mated"] | (not self.measures.open_set)

    def _share(self, hits: np.ndarray, among: np.ndarray) -> Estimate:
        if not among.any():
            return Estimate(None, lack="needs probes of enrolled people")
        draws = self.resampler.mean(hits[among], self.probe_units[among])
        return _estimate(hits[among].mean(), among.sum(), draws if len(draws) > 1 else None)

    def _verification(self, chosen: np.ndarray | None) -> dict[str, Estimate]:
        roc = self.tally.verification(chosen)
        resample = roc and chosen is None and self.measures.resamples
        drawn = self._resampled_verification(roc) if resample else None
        rates = {"eer": Estimate(None, lack="needs both genuine and impostor pairs")}
        if roc:
            rates["eer"] = _estimate(roc.eer(), len(roc.genuine), drawn.eer() if drawn else None)
        for far in self.measures.fars:
            rates[f"tar@{far:g}"] = _at_rate(roc, drawn, far, "impostor pairs")
        return rates

    def _open_set(self, chosen: np.ndarray | None) -> dict[str, Estimate]:
        roc = self.tally.open_set(chosen)
        resample = roc and chosen is None and self.measures.resamples
        drawn = self._resampled_open_set(roc) if resample else None
        return {
            f"dir@{fpir:g}": _at_rate(roc, drawn, fpir, "non-mated searches")
            for fpir in self.measures.fpirs
        }

    def _reference_units(self) -> np.ndarray:
        """The unit of the second person of each impostor pair."""
        return self.subject_units[self.tally.impostors["column"]]

    def _resampled_verification(self, roc: Roc) -> ResampledRoc:
        pairs, grid = self.tally.impostors, grid_for(roc)
        sides = [self.probe_units[pairs["row"]], self._reference_units()]
        weights = (
            None if roc.stands_for == 1 else np.where(pairs["score"] > roc.cut, 1, roc.stands_for)
        )
        fars = self.resampler.accepted(pairs["score"], sides, grid, weights)
        return ResampledRoc(fars, self._accepted(self.tally.probes["genuine"], grid))

    def _resampled_open_set(self, roc: Roc) -> ResampledRoc:
        searches, grid = self.tally.searches, grid_for(roc)
        rivals = self.tally.probes["rival"][searches]
        fars = self.resampler.accepted(rivals, [self.probe_units[searches]], grid)
        return ResampledRoc(fars, self._accepted(self.tally.identified, grid))

    def _accepted(self, genuine: np.ndarray, grid: np.ndarray) -> np.ndarray:
        mated = self.tally.probes["mated"]
        return self.resampler.accepted(genuine[mated], [self.probe_units[mated]], grid)


def _at_rate(roc: Roc, drawn: ResampledRoc | None, far: float, what: str) -> Estimate:
    if roc.pairs < pairs_needed(far):
        return Estimate(None, lack=f"needs {pairs_needed(far):,} {what}, and has {roc.pairs:,}")
    if not roc:
        return Estimate(None, lack="needs probes of enrolled people")
    return _estimate(float(roc.tar(far)), len(roc.genuine), drawn.tar(far) if drawn else None)


def _estimate(value: float, trials: int, draws: np.ndarray | None) -> Estimate:
    """Draws are made on a coarse grid of thresholds, so they are moved to the exact value."""
    return Estimate(
        float(value), int(trials), None if draws is None else draws[1:] + value - draws[0]
    )


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """The mean over folds or parts, whose subjects were drawn together."""
    if len(estimates) == 1:
        return estimates[0]
    if lacking := [one for one in estimates if one.value is None]:
        return lacking[0]
    draws = [one.draws for one in estimates if one.draws is not None]
    value = float(np.mean([one.value for one in estimates if one.value is not None]))
    trials = sum(one.trials for one in estimates)
    return Estimate(value, trials, np.mean(draws, axis=0) if draws else None)
