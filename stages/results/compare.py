"""`compare`: whether two systems differ on the same probes, or only seem to."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from stages.errors import RgbdError, UsageError
from stages.results.score_sets import load_matrices
from stages.results.sources import only_set
from stages.results.summary import Result, estimators_of
from stages.scoring.joining import same_tests
from stages.scoring.measures import Estimate, Measures, RateEstimator, mean_of
from stages.scoring.resampling import CONFIDENCE, percentiles, sign_flip_test
from stages.scoring.score_matrix import ScoreMatrix, positions
from stages.settings import Settings
from stages.shards.stream import Source


def compare(
    first: Source,
    second: Source | None = None,
    *,
    channels: Sequence[str] = (),
    settings: Settings | None = None,
) -> Result:
    """A paired test of rank-1, and the difference in each rate with its interval.

    Args:
        first: System A: a score set, the result that names one, or bob's score file.
        second: System B. Without it, two channels of A are compared.
        channels: One for both systems, or one for each. The default is each one's main channel.
    """
    settings = settings or Settings()
    if len(channels) > 2 or (second is None and len(channels) < 2):
        raise UsageError("compare takes two score sets, or one and two of its --channels")
    loaded = [load_matrices(only_set(one, settings)) for one in (first, second) if one is not None]
    (trials_a, about_a), (trials_b, about_b) = loaded[0], loaded[-1]
    names = (channels[0], channels[-1]) if channels else (about_a["main"], about_b["main"])
    tests = same_tests([trials_a, trials_b])
    for a, b in tests:
        _check(a, b, names)
    measures = replace(Measures(**about_a["measures"]), resamples=2000)
    estimators = estimators_of(
        [matrix for test in tests for matrix in test], measures, settings.workers
    )
    sides = [[each[name] for each in estimators[side::2]] for side, name in enumerate(names)]

    rates_a, rates_b = (_mean_rates(side) for side in sides)
    result: Result = {"channels": {"a": names[0], "b": names[1]}}
    result |= _rank1_test(tests, *sides)
    result["rates"] = {name: _difference(rates_a[name], rates_b[name]) for name in rates_a}
    result["partial"] = next(
        (t.facts["partial"] for t in (*trials_a, *trials_b) if t.facts["partial"]), False
    )
    result["fitted_on_probes"] = any(about.get("fitted_on_probes") for _, about in loaded)
    return result


def _check(a: ScoreMatrix, b: ScoreMatrix, names: tuple[str, str]) -> None:
    for matrix, name in zip((a, b), names, strict=True):
        if name not in matrix.names:
            raise UsageError(f"there is no channel {name!r}; there are: {', '.join(matrix.names)}")
    own, other = (set(zip(t.probes["id"], t.probes["subject"], strict=True)) for t in (a, b))
    if odd := own ^ other:
        raise RgbdError(
            f"a paired test needs the same probes, but {len(odd)} are in one system only or have "
            f"another subject there, such as {min(odd)[0]}"
        )
    if people := set(a.subjects) ^ set(b.subjects):
        raise RgbdError(f"a paired test needs the same gallery, but only one has {min(people)}")


def _mean_rates(estimators: Sequence[RateEstimator]) -> dict[str, Estimate]:
    each = [estimator.rates() for estimator in estimators]
    return {name: mean_of([rates[name] for rates in each]) for name in each[0]}


def _rank1_test(
    tests: Sequence[Sequence[ScoreMatrix]],
    meters_a: Sequence[RateEstimator],
    meters_b: Sequence[RateEstimator],
) -> Result:
    """Each person's probes are flipped together, since they tend to fail together."""
    gains = []
    for (a, b), *estimators in zip(tests, meters_a, meters_b, strict=True):
        right_a, right_b = (estimator.tally.probes["rank"] == 1 for estimator in estimators)
        gains.append(right_b[positions(a.probes["id"], b.probes["id"])].astype(int) - right_a)
    gain = np.concatenate(gains)
    subjects = np.concatenate([a.probes["subject"] for a, _ in tests])
    by_subject = np.bincount(np.unique(subjects, return_inverse=True)[1], gain).astype(int)
    p_value = sign_flip_test(by_subject)
    return {
        "probes": len(gain),
        "subjects": len(by_subject),
        "only_a_right": int((gain < 0).sum()),
        "only_b_right": int((gain > 0).sum()),
        "p_value": p_value,
        "mcnemar_p_value": sign_flip_test(gain),
        "better": None if p_value >= 1 - CONFIDENCE else "b" if gain.sum() > 0 else "a",
    }


def _difference(a: Estimate, b: Estimate) -> dict[str, Any]:
    rates = {"a": a.value, "b": b.value}
    if a.value is None or b.value is None or a.draws is None or b.draws is None:
        return rates | {"difference": None, "interval": None}
    return rates | {"difference": b.value - a.value, "interval": percentiles(b.draws - a.draws)}
