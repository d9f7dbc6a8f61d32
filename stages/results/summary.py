"""From score matrices to the counts and metrics of a result."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from stages.results.records import ChannelResult, Counts, Curves, Section, Summary
from stages.scoring.measures import Estimate, Measures, RateEstimator, mean_of
from stages.scoring.pairs import PairEstimator
from stages.scoring.resampling import Resampler, interval
from stages.scoring.score_matrix import Outcomes, ScoreMatrix
from stages.scoring.tally import tally

log = logging.getLogger(__name__)

MAX_CONDITIONS = 500
_AXES = {"cmc": ("rank", "rate"), "roc": ("far", "tar"), "dir": ("fpir", "dir")}


@dataclass(frozen=True)
class ChannelRates:
    """One channel's rates on some probes of one score matrix: all, or those of one condition."""

    fold: int | None
    part: str
    condition: str
    channel: str
    probes: int
    failed: int
    rates: dict[str, Estimate]


def estimators_of(
    matrices: Sequence[ScoreMatrix], measures: Measures, workers: int = 1
) -> list[dict[str, RateEstimator]]:
    """An estimator for each channel of each matrix, all resampling the same draws of subjects."""
    sides = [(matrix.probes["subject"], _references(matrix)) for matrix in matrices]
    people = np.concatenate([names for both in sides for names in both])
    resampler = Resampler(people, measures.resamples, measures.seed)
    estimators = []
    for matrix, (probes, references) in zip(matrices, sides, strict=True):
        shared = measures, resampler, resampler.units_of(probes), resampler.units_of(references)
        estimators.append(
            {
                name: PairEstimator(one, *shared, matrix.probes["fold"])
                if matrix.is_pair_list
                else RateEstimator(one, *shared)
                for name, one in tally(matrix, workers).items()
            }
        )
    return estimators


def summarise(
    matrices: Sequence[ScoreMatrix], estimators: Sequence[dict[str, RateEstimator]]
) -> Summary:
    """Counts and each channel's metrics: their means over the matrices, then each fold and part."""
    entries = [
        one for pair in zip(matrices, estimators, strict=True) for one in _channel_rates(*pair)
    ]
    summary: Summary = {**counts_of(matrices), "results": _by_channel(entries)}
    for channel, metrics in summary["results"].items():
        metrics["curves"] = mean_curves(each[channel] for each in estimators)
    if folds := _sections(matrices, entries, "fold"):
        summary["folds"] = folds
    if parts := _sections(matrices, entries, "part"):
        summary["parts"] = parts
    return summary


def _references(matrix: ScoreMatrix) -> np.ndarray:
    """The people whom the probes are compared with."""
    return matrix.probes["reference_subject"] if matrix.is_pair_list else matrix.subjects


def _sections(
    matrices: Sequence[ScoreMatrix], entries: Sequence[ChannelRates], key: Literal["fold", "part"]
) -> list[Section]:
    """The metrics of each fold or each part, if there are several."""
    groups = _grouped(entries, lambda entry: getattr(entry, key))
    return [
        {**counts_of([m for m in matrices if m.facts[key] == name]), "results": _by_channel(group)}
        for name, group in groups.items()
        if len(groups) > 1
    ]


def _channel_rates(
    matrix: ScoreMatrix, estimators: dict[str, RateEstimator]
) -> Iterable[ChannelRates]:
    condition = matrix.probes["condition"]
    names = [name for name in dict.fromkeys(condition.tolist()) if name]
    if len(names) > MAX_CONDITIONS:
        log.warning("there are over %d conditions, so metrics are not broken down", MAX_CONDITIONS)
        names = []
    for name in ["", *names]:
        chosen = condition == name if name else None
        for channel, estimator in estimators.items():
            failed = estimator.tally.probes["failed"][slice(None) if chosen is None else chosen]
            where = matrix.facts["fold"], matrix.facts["part"], name, channel
            yield ChannelRates(*where, len(failed), int(failed.sum()), estimator.rates(chosen))


def counts_of(matrices: Sequence[ScoreMatrix]) -> Counts:
    """What some score matrices have in common. Counts are those of one fold."""
    first = matrices[0]
    folds: dict[int | None, list[ScoreMatrix]] = {}
    for matrix in matrices:
        folds.setdefault(matrix.facts["fold"], []).append(matrix)
    one_fold, parts = folds[first.facts["fold"]], {matrix.facts["part"] for matrix in matrices}
    counts: Counts = {
        "gallery": first.facts["gallery"],
        "subjects": first.shape[1],
        "probes": sum(matrix.shape[0] for matrix in one_fold),
        "strangers": sum(int((matrix.truth < 0).sum()) for matrix in one_fold),
        "copies": max(sum(m.facts.get("copies", 0) for m in fold) for fold in folds.values()),
        "partial": next((m.facts["partial"] for m in matrices if m.facts["partial"]), False),
        "sampled_impostors": any(matrix.large and matrix.compared is None for matrix in matrices),
        "fold": first.facts["fold"] if len(folds) == 1 else None,
        "part": (first.facts["part"] or None) if len(parts) == 1 else None,
    }
    if first.is_pair_list:
        same, named = first.probes["same"], set(first.probes["fold"].tolist()) - {""}
        counts["subjects"] = len(np.union1d(first.probes["subject"], _references(first)))
        counts["strangers"] = 0
        genuine = int(same.sum())
        counts["pairs"] = {"genuine": genuine, "impostor": len(same) - genuine, "folds": len(named)}
    if weights := [each for matrix in matrices for each in _weights(matrix)]:
        counts["weights"] = {c: float(np.mean([w.get(c, 0) for w in weights])) for c in weights[0]}
    if all("decisions" in matrix.facts for matrix in matrices):
        counts["decisions"] = _summed([matrix.facts["decisions"] for matrix in matrices])
    return counts


def _weights(matrix: ScoreMatrix) -> list[dict[str, float]]:
    if isinstance(fusions := matrix.facts.get("fusion"), list):
        return [one["weights"] for one in fusions]
    return [matrix.facts["weights"]] if "weights" in matrix.facts else []


def _summed(each: Sequence[Outcomes]) -> Outcomes:
    thresholds = {one["threshold"] for one in each}
    return {
        "far": each[0]["far"],
        "threshold": thresholds.pop() if len(thresholds) == 1 else None,
        "members": sum(one["members"] for one in each),
        "named": sum(one["named"] for one in each),
        "strangers": sum(one["strangers"] for one in each),
        "accepted": sum(one["accepted"] for one in each),
    }


def _by_channel(entries: Sequence[ChannelRates]) -> dict[str, ChannelResult]:
    results = {}
    for channel, own in _grouped(entries, lambda entry: entry.channel).items():
        conditions = _grouped(own, lambda entry: entry.condition)
        results[channel] = _metrics(conditions.pop(""))
        if conditions:
            results[channel]["conditions"] = {n: _metrics(one) for n, one in conditions.items()}
    return results


def _metrics(entries: Sequence[ChannelRates]) -> ChannelResult:
    """Rates are means over parts, and then over folds. Counts are those of an average fold."""
    folds = _grouped(entries, lambda entry: entry.fold).values()
    metrics: ChannelResult = {}
    notes: ChannelResult = {"intervals": {}, "deviation": {}, "unsupported": {}}
    for name in entries[0].rates:
        each = [mean_of([entry.rates[name] for entry in fold]) for fold in folds]
        # Folds reuse the same captures, so more of them are no more evidence.
        rate = replace(mean_of(each), trials=each[0].trials)
        metrics[name] = rate.value
        if rate.value is None:
            notes["unsupported"][name] = rate.lack
            continue
        if rate.draws is not None:
            notes["intervals"][name] = interval(rate.value, rate.draws, rate.trials)
        if len(each) > 1:
            values = np.array([one.value for one in each], float)
            notes["deviation"][name] = float(values.std(ddof=1))
        elif rate.deviation is not None:
            notes["deviation"][name] = rate.deviation
    for name in ("failed", "probes"):
        count = sum(getattr(entry, name) for entry in entries) / len(folds)
        metrics[name] = int(count) if count.is_integer() else count
    return metrics | {name: values for name, values in notes.items() if values}


def mean_curves(estimators: Iterable[RateEstimator]) -> Curves:
    """Each curve's mean over folds, parts or runs, at the points that all of them have."""
    each, curves = [estimator.curves() for estimator in estimators], {}
    for name, (across, up) in _AXES.items():
        at = [x for x in each[0][name] if all(x in one[name] for one in each)]
        means = np.mean([[one[name][x] for x in at] for one in each], axis=0)
        curves[name] = {across: np.array(at).tolist(), up: means.tolist()}
    return curves


def _grouped(
    entries: Iterable[ChannelRates], key: Callable[[ChannelRates], Any]
) -> dict[Any, list[ChannelRates]]:
    groups: dict[Any, list[ChannelRates]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return groups
