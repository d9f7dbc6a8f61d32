"""The result that `--json` writes, and the gates that read it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from stages.scoring.metrics import equal_error_rate, ranks, split_scores
from stages.scoring.trial import Trial

Result = dict[str, Any]
RANKS = (1, 5, 10)


def summarise(trials: Sequence[Trial]) -> Result:
    """Counts and each channel's metrics: their means over the trials, then each trial's own."""
    each = [_summarise_one(trial) for trial in trials]
    if len(each) == 1:
        return each[0]
    one_fold = [one for one in each if one["fold"] == each[0]["fold"]]
    means = {
        channel: {
            name: _mean([one["results"][channel][name] for one in each])
            for name, value in metrics.items()
            if not isinstance(value, dict)
        }
        for channel, metrics in each[0]["results"].items()
    }
    return {
        "gallery": each[0]["gallery"],
        "probes": sum(one["probes"] for one in one_fold),
        "partial": next((one["partial"] for one in each if one["partial"]), False),
        "results": means,
        "trials": each,
    }


def missed_gates(result: Result, min_rank1: float | None, max_eer: float | None) -> list[str]:
    """A sentence for each gate that the main channel misses. A partial result passes none."""
    channel = result["main"]
    rank1, eer = (result["results"][channel][name] for name in ("rank1", "eer"))
    missed = []
    if result["partial"] and (min_rank1 is not None or max_eer is not None):
        missed.append(f"a partial result passes no gate: {result['partial']}")
    if min_rank1 is not None and not rank1 >= min_rank1:
        missed.append(f"{channel} rank-1 is {rank1:.4f}, below --min-rank1 {min_rank1:g}")
    if max_eer is not None and (eer is None or not eer <= max_eer):
        value = "undefined" if eer is None else f"{eer:.4f}"
        missed.append(f"{channel} EER is {value}, which misses --max-eer {max_eer:g}")
    return missed


def _summarise_one(trial: Trial) -> Result:
    truth, condition = trial.truth, trial.probes["condition"]
    groups = {str(name): condition == name for name in np.unique(condition) if name}
    results = {}
    for channel, scores in trial.scores.items():
        results[channel] = _metrics(scores, truth)
        if groups:
            results[channel]["conditions"] = {
                name: {"probes": int(rows.sum())} | _metrics(scores[rows], truth[rows])
                for name, rows in groups.items()
            }
    partial = trial.facts["partial"] or False
    return trial.facts | {"probes": len(truth), "partial": partial, "results": results}


def _metrics(scores: np.ndarray, truth: np.ndarray) -> dict[str, Any]:
    rank = ranks(scores, truth)
    return {f"rank{k}": float((rank <= k).mean()) for k in RANKS} | {
        "eer": equal_error_rate(*split_scores(scores, truth)),
        "failed": int(np.isnan(scores).all(axis=1).sum()),
    }


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return float(np.mean(known)) if len(known) == len(values) else None
