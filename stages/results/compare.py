"""`compare`: whether systems differ on the same probes, or only seem to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from stages.errors import RgbdError, UsageError
from stages.results.records import Comparison, Difference, PairedTest, RateOverRuns, SystemResult
from stages.results.runs import Named, Run, load_runs, systems_of
from stages.results.summary import counts_of, estimators_of, mean_curves
from stages.scoring.joining import same_tests
from stages.scoring.measures import Estimate, Measures, RateEstimator, mean_of
from stages.scoring.resampling import CONFIDENCE, interval, percentiles, sign_flip_test
from stages.scoring.score_matrix import ScoreMatrix, positions
from stages.settings import Settings
from stages.shards.stream import Source

RESAMPLES = 2000


def compare(
    *scores: Source | Named,
    channels: Sequence[str] = (),
    names: Sequence[str] = (),
    settings: Settings | None = None,
) -> Comparison:
    """Each system's rates over its runs, and a paired test of each against the first.

    Args:
        scores: Score sets, the results that name them, or bob's score files, all of one test.
            Given only one, its channels are compared.
        channels: One for all runs, or one for each. The default is each one's main channel.
        names: The system of each run. By default, runs that differ only in their seed are one.
    """
    settings = settings or Settings()
    runs = load_runs(scores, channels, settings)
    if len(runs) == 1 and not channels:
        names_in_it = runs[0].matrices[0].names
        runs = [replace(runs[0], label=name, channel=name) for name in names_in_it]
    if len(runs) < 2:
        raise UsageError("compare takes several score sets, or one and several of its `channels`")
    return compare_runs(runs, names, settings)


def compare_runs(runs: Sequence[Run], names: Sequence[str], settings: Settings) -> Comparison:
    """As `compare`, of runs that are loaded."""
    groups = systems_of(runs, names)
    measured = _measure(runs, settings)
    systems = {name: [measured[n] for n in group] for name, group in groups.items()}
    first = next(iter(systems.values()))
    results = [_system(name, own) for name, own in systems.items()]
    for result, own in zip(results[1:], [*systems.values()][1:], strict=True):
        result["against_first"] = _paired_test(first, own)

    counts = [counts_of(run.matrices) for run in runs]
    subjects = np.concatenate([matrix.probes["subject"] for matrix in first[0].matrices])
    comparison: dict[str, Any] = {
        "protocol": runs[0].info["protocol"],
        "probes": len(subjects),
        "subjects": len(np.unique(subjects)),
        "systems": results,
        "partial": next((one["partial"] for one in counts if one["partial"]), False),
        "copies": max(one["copies"] for one in counts),
        "fitted_on_probes": any(run.info.get("fitted_on_probes") for run in runs),
        "rendered": any(run.scores.dataset.get("rendered") for run in runs),
    }
    if "pairs" in counts[0]:
        comparison["pairs"] = counts[0]["pairs"]
    if len(runs) == 2:
        comparison["channels"] = {"a": runs[0].channel, "b": runs[1].channel}
        if names:
            comparison["names"] = {"a": names[0], "b": names[1]}
        comparison |= _paired_test(measured[:1], measured[1:])
    return cast(Comparison, comparison)


@dataclass(frozen=True)
class _Measured:
    """A run's matrices in the order of the first run's, and its channel's estimator for each.

    Attributes:
        right: Whether it decides each probe rightly, also in the first run's order.
    """

    run: Run
    matrices: list[ScoreMatrix]
    estimators: list[RateEstimator]
    right: np.ndarray

    @cached_property
    def rates(self) -> dict[str, Estimate]:
        """Means over parts, and then over folds, as in a result."""
        folds: dict[int | None, list[dict[str, Estimate]]] = {}
        for matrix, estimator in zip(self.matrices, self.estimators, strict=True):
            folds.setdefault(matrix.facts["fold"], []).append(estimator.rates())
        return _repeated([_means(parts) for parts in folds.values()])


def _measure(runs: Sequence[Run], settings: Settings) -> list[_Measured]:
    """All runs hold the same people, so the same seed gives all of them the same draws."""
    tests = same_tests([run.matrices for run in runs])
    measures = replace(Measures(**runs[0].info["measures"]), resamples=RESAMPLES)
    measured = []
    for number, run in enumerate(runs):
        matrices = [
            _aligned(test[number], test[0], f"{runs[0].label} and {run.label}") for test in tests
        ]
        each = estimators_of(matrices, measures, settings.workers)
        estimators = [by_channel[run.channel] for by_channel in each]
        right = [
            estimator.right[positions(test[0].probes["id"], test[number].probes["id"])]
            for test, estimator in zip(tests, estimators, strict=True)
        ]
        measured.append(_Measured(run, matrices, estimators, np.concatenate(right)))
    return measured


def _aligned(b: ScoreMatrix, a: ScoreMatrix, runs: str) -> ScoreMatrix:
    """`b`, with the folds of `a` if they are lists of pairs. Raises unless they are one test."""
    labels = ("id", "subject", "reference_subject", "same")
    own, other = (
        set(zip(*(one.probes[n].tolist() for n in labels if n in one.probes), strict=True))
        for one in (a, b)
    )
    if odd := own ^ other:
        raise RgbdError(
            f"a comparison needs the same probes, but {runs} differ in the probes or labels of "
            f"{len({row[0] for row in odd})}, such as {min(odd)[0]}"
        )
    if people := set(a.subjects) ^ set(b.subjects):
        raise RgbdError(
            f"a comparison needs the same gallery, but only one of {runs} has {min(people)}"
        )
    if not a.is_pair_list:
        return b
    folds = a.probes["fold"][positions(b.probes["id"], a.probes["id"])]
    return replace(b, probes=b.probes | {"fold": folds})


def _means(each: Sequence[dict[str, Estimate]]) -> dict[str, Estimate]:
    return {name: mean_of([rates[name] for rates in each]) for name in each[0]}


def _repeated(each: Sequence[dict[str, Estimate]]) -> dict[str, Estimate]:
    """The mean of folds or runs, which reuse the same captures and so are no more evidence."""
    return {name: replace(one, trials=each[0][name].trials) for name, one in _means(each).items()}


def _system(name: str, runs: Sequence[_Measured]) -> SystemResult:
    rates: dict[str, RateOverRuns] = {}
    for key, rate in _repeated([one.rates for one in runs]).items():
        values = [one.rates[key].value for one in runs]
        rates[key] = {"mean": rate.value, "deviation": None, "interval": None, "values": values}
        if rate.value is not None and rate.draws is not None:
            rates[key]["interval"] = interval(rate.value, rate.draws, rate.trials)
            if len(runs) > 1:
                rates[key]["deviation"] = float(np.array(values, float).std(ddof=1))
    return {
        "name": name,
        "runs": [one.run.label for one in runs],
        "channel": runs[0].run.channel,
        "rates": rates,
        "curves": mean_curves(estimator for one in runs for estimator in one.estimators),
    }


def _paired_test(a: Sequence[_Measured], b: Sequence[_Measured]) -> PairedTest:
    """Each person's probes are flipped together, since they tend to fail together."""
    right_a, right_b = (np.sum([one.right for one in runs], axis=0) for runs in (a, b))
    gain = right_b * len(a) - right_a * len(b)  # The difference of the means, in whole numbers.
    gain //= np.gcd.reduce(gain) or 1
    subjects = np.concatenate([matrix.probes["subject"] for matrix in a[0].matrices])
    by_subject = np.bincount(np.unique(subjects, return_inverse=True)[1], gain).astype(int)
    p_value = sign_flip_test(by_subject)
    rates_a, rates_b = (_repeated([one.rates for one in runs]) for runs in (a, b))
    return {
        "only_a_right": int((gain < 0).sum()),
        "only_b_right": int((gain > 0).sum()),
        "p_value": p_value,
        "mcnemar_p_value": sign_flip_test(np.sign(gain)),
        "better": None if p_value >= 1 - CONFIDENCE else "b" if gain.sum() > 0 else "a",
        "rates": {name: _difference(rates_a[name], rates_b[name]) for name in rates_a},
    }


def _difference(a: Estimate, b: Estimate) -> Difference:
    if a.value is None or b.value is None or a.draws is None or b.draws is None:
        return {"a": a.value, "b": b.value, "difference": None, "interval": None}
    ends = [*percentiles(b.draws - a.draws)]
    return {"a": a.value, "b": b.value, "difference": b.value - a.value, "interval": ends}
