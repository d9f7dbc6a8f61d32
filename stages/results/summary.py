"""The result that `--json` writes. docs/evaluation.md describes its keys."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stages.scoring.measures import Estimate, Measures, RateEstimator, mean_of
from stages.scoring.resampling import Resampler, interval
from stages.scoring.score_matrix import AUTO, ScoreMatrix
from stages.scoring.tally import tally

log = logging.getLogger(__name__)

Result = dict[str, Any]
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
    people = np.concatenate(
        [names for t in matrices for names in (t.subjects, t.probes["subject"])]
    )
    resampler = Resampler(people, measures.resamples, measures.seed)
    estimators = []
    for matrix in matrices:
        units = resampler.units_of(matrix.probes["subject"]), resampler.units_of(matrix.subjects)
        tallies = tally(matrix, workers).items()
        estimators.append(
            {name: RateEstimator(one, measures, resampler, *units) for name, one in tallies}
        )
    return estimators


def summarise(
    matrices: Sequence[ScoreMatrix], estimators: Sequence[dict[str, RateEstimator]]
) -> Result:
    """Counts and each channel's metrics: their means over the matrices, then each fold and part."""
    entries = [
        one for pair in zip(matrices, estimators, strict=True) for one in _channel_rates(*pair)
    ]
    result = _facts(matrices) | {"results": _by_channel(entries)}
    for channel, metrics in result["results"].items():
        metrics["curves"] = _mean_curves([each[channel].curves() for each in estimators])
    for key in ("fold", "part"):
        groups = _grouped(entries, lambda entry: getattr(entry, key))  # noqa: B023
        if len(groups) > 1:
            result[f"{key}s"] = [
                _facts([matrix for matrix in matrices if matrix.facts[key] == name])
                | {"results": _by_channel(group)}
                for name, group in groups.items()
            ]
    return result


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


def _facts(matrices: Sequence[ScoreMatrix]) -> Result:
    """What some score matrices have in common. Counts are those of one fold."""
    first = matrices[0]
    one_fold = [matrix for matrix in matrices if matrix.facts["fold"] == first.facts["fold"]]
    facts: Result = {
        "gallery": first.facts["gallery"],
        "subjects": first.shape[1],
        "probes": sum(matrix.shape[0] for matrix in one_fold),
        "strangers": sum(int((matrix.truth < 0).sum()) for matrix in one_fold),
        "copies": sum(matrix.facts.get("copies", 0) for matrix in one_fold),
        "partial": next((t.facts["partial"] for t in matrices if t.facts["partial"]), False),
        "sampled_impostors": any(matrix.large and matrix.compared is None for matrix in matrices),
    }
    for key in ("fold", "part"):
        shared = all(matrix.facts[key] == first.facts[key] for matrix in matrices)
        facts[key] = first.facts[key] if shared and first.facts[key] != "" else None
    if weights := [each for matrix in matrices for each in _weights(matrix)]:
        facts["weights"] = {c: float(np.mean([w.get(c, 0) for w in weights])) for c in weights[0]}
    return facts


def _weights(matrix: ScoreMatrix) -> list[dict[str, float]]:
    fusion = matrix.facts.get("fusion") or []
    return [matrix.facts["weights"]] if fusion == AUTO else [one["weights"] for one in fusion]


def _by_channel(entries: Sequence[ChannelRates]) -> Result:
    results = {}
    for channel, own in _grouped(entries, lambda entry: entry.channel).items():
        conditions = _grouped(own, lambda entry: entry.condition)
        results[channel] = _metrics(conditions.pop(""))
        if conditions:
            results[channel]["conditions"] = {n: _metrics(one) for n, one in conditions.items()}
    return results


def _metrics(entries: Sequence[ChannelRates]) -> Result:
    """Rates are means over parts, and then over folds. Counts are those of an average fold."""
    folds = _grouped(entries, lambda entry: entry.fold).values()
    metrics: Result = {}
    notes: Result = {"intervals": {}, "deviation": {}, "unsupported": {}}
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
    for name in ("failed", "probes"):
        count = sum(getattr(entry, name) for entry in entries) / len(folds)
        metrics[name] = int(count) if count.is_integer() else count
    return metrics | {name: values for name, values in notes.items() if values}


def _mean_curves(each: Sequence[dict[str, Any]]) -> Result:
    curves = {}
    for name, (across, up) in _AXES.items():
        at = [x for x in each[0][name] if all(x in one[name] for one in each)]
        means = np.mean([[one[name][x] for x in at] for one in each], axis=0)
        curves[name] = {across: [x.item() for x in at], up: means.tolist()}
    return curves


def _grouped(
    entries: Iterable[ChannelRates], key: Callable[[ChannelRates], Any]
) -> dict[Any, list[ChannelRates]]:
    groups: dict[Any, list[ChannelRates]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return groups
