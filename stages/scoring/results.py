"""The result that `--json` writes. docs/evaluation.md describes its keys."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stages.scoring.measures import Estimate, Measures, Meter, mean_of
from stages.scoring.resampling import Resampler, interval
from stages.scoring.tally import tally
from stages.scoring.trial import AUTO, Trial

log = logging.getLogger(__name__)

Result = dict[str, Any]
MAX_CONDITIONS = 500
_AXES = {"cmc": ("rank", "rate"), "roc": ("far", "tar"), "dir": ("fpir", "dir")}


@dataclass(frozen=True)
class Reading:
    """One channel's rates on some probes of one trial: all, or those of one condition."""

    fold: int | None
    part: str
    condition: str
    channel: str
    probes: int
    failed: int
    rates: dict[str, Estimate]


def meters_of(
    trials: Sequence[Trial], measures: Measures, workers: int = 1
) -> list[dict[str, Meter]]:
    """A meter for each channel of each trial, all resampling the same draws of subjects."""
    people = np.concatenate([names for t in trials for names in (t.subjects, t.probes["subject"])])
    resampler = Resampler(people, measures.resamples, measures.seed)
    meters = []
    for trial in trials:
        units = resampler.units_of(trial.probes["subject"]), resampler.units_of(trial.subjects)
        tallies = tally(trial, workers).items()
        meters.append({name: Meter(one, measures, resampler, *units) for name, one in tallies})
    return meters


def summarise(trials: Sequence[Trial], meters: Sequence[dict[str, Meter]]) -> Result:
    """Counts and each channel's metrics: their means over the trials, then each fold and part."""
    readings = [one for pair in zip(trials, meters, strict=True) for one in _readings(*pair)]
    result = _facts(trials) | {"results": _by_channel(readings)}
    for channel, metrics in result["results"].items():
        metrics["curves"] = _mean_curves([each[channel].curves() for each in meters])
    for key in ("fold", "part"):
        groups = _grouped(readings, lambda reading: getattr(reading, key))  # noqa: B023
        if len(groups) > 1:
            result[f"{key}s"] = [
                _facts([trial for trial in trials if trial.facts[key] == name])
                | {"results": _by_channel(group)}
                for name, group in groups.items()
            ]
    return result


def _readings(trial: Trial, meters: dict[str, Meter]) -> Iterable[Reading]:
    condition = trial.probes["condition"]
    names = [name for name in dict.fromkeys(condition.tolist()) if name]
    if len(names) > MAX_CONDITIONS:
        log.warning("there are over %d conditions, so metrics are not broken down", MAX_CONDITIONS)
        names = []
    for name in ["", *names]:
        chosen = condition == name if name else None
        for channel, meter in meters.items():
            failed = meter.tally.probes["failed"][slice(None) if chosen is None else chosen]
            where = trial.facts["fold"], trial.facts["part"], name, channel
            yield Reading(*where, len(failed), int(failed.sum()), meter.rates(chosen))


def _facts(trials: Sequence[Trial]) -> Result:
    """What some trials have in common. Counts are those of one fold."""
    first = trials[0]
    one_fold = [trial for trial in trials if trial.facts["fold"] == first.facts["fold"]]
    facts: Result = {
        "gallery": first.facts["gallery"],
        "subjects": first.shape[1],
        "probes": sum(trial.shape[0] for trial in one_fold),
        "strangers": sum(int((trial.truth < 0).sum()) for trial in one_fold),
        "copies": sum(trial.facts.get("copies", 0) for trial in one_fold),
        "partial": next((t.facts["partial"] for t in trials if t.facts["partial"]), False),
        "sampled_impostors": any(trial.large and trial.compared is None for trial in trials),
    }
    for key in ("fold", "part"):
        shared = all(trial.facts[key] == first.facts[key] for trial in trials)
        facts[key] = first.facts[key] if shared and first.facts[key] != "" else None
    if weights := [each for trial in trials for each in _weights(trial)]:
        facts["weights"] = {c: float(np.mean([w.get(c, 0) for w in weights])) for c in weights[0]}
    return facts


def _weights(trial: Trial) -> list[dict[str, float]]:
    fusion = trial.facts.get("fusion") or []
    return [trial.facts["weights"]] if fusion == AUTO else [one["weights"] for one in fusion]


def _by_channel(readings: Sequence[Reading]) -> Result:
    results = {}
    for channel, own in _grouped(readings, lambda reading: reading.channel).items():
        conditions = _grouped(own, lambda reading: reading.condition)
        results[channel] = _metrics(conditions.pop(""))
        if conditions:
            results[channel]["conditions"] = {n: _metrics(one) for n, one in conditions.items()}
    return results


def _metrics(readings: Sequence[Reading]) -> Result:
    """Rates are means over parts, and then over folds. Counts are those of an average fold."""
    folds = _grouped(readings, lambda reading: reading.fold).values()
    metrics: Result = {}
    notes: Result = {"intervals": {}, "deviation": {}, "unsupported": {}}
    for name in readings[0].rates:
        each = [mean_of([reading.rates[name] for reading in fold]) for fold in folds]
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
        count = sum(getattr(reading, name) for reading in readings) / len(folds)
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
    readings: Iterable[Reading], key: Callable[[Reading], Any]
) -> dict[Any, list[Reading]]:
    groups: dict[Any, list[Reading]] = {}
    for reading in readings:
        groups.setdefault(key(reading), []).append(reading)
    return groups
