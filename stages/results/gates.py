"""Gates for CI: fixed limits, and an earlier result that must not be fallen behind."""

import json
from pathlib import Path

from stages.errors import RgbdError
from stages.results.summary import Result

_TEST = ("protocol", "fold", "gallery", "probes")


def read_result(path: Path) -> Result:
    """What `--json` wrote."""
    try:
        result = json.loads(path.read_bytes())
        rates = [metrics["rank1"] for metrics in result["results"].values()]
        if not any(isinstance(rate, int | float) for rate in rates):
            raise TypeError
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise RgbdError(f"{path} is not a result that --json wrote") from error
    return result


def missed_gates(result: Result, min_rank1: float | None, max_eer: float | None) -> list[str]:
    """A sentence for each gate that the main channel misses. A partial result passes none."""
    channel = result["main"]
    rank1, eer = (result["results"][channel][name] for name in ("rank1", "eer"))
    missed = []
    if min_rank1 is not None or max_eer is not None:
        missed += _partial(result)
    if min_rank1 is not None and (rank1 is None or not rank1 >= min_rank1):
        missed.append(f"{channel} rank-1 is {_shown(rank1)}, below --min-rank1 {min_rank1:g}")
    if max_eer is not None and (eer is None or not eer <= max_eer):
        missed.append(f"{channel} EER is {_shown(eer)}, which misses --max-eer {max_eer:g}")
    return missed


def regressions(result: Result, baseline: Result, tolerance: float = 0.0) -> list[str]:
    """A sentence for each rate of any channel that is worse than the baseline's."""
    missed = _partial(result) + [
        f"the baseline is of another test: {name} was {baseline[name]}, and is {result[name]}"
        for name in _TEST
        if baseline.get(name, result[name]) != result[name]
    ]
    for channel, before in baseline["results"].items():
        if channel not in result["results"]:
            missed.append(f"the baseline's channel {channel} is gone")
            continue
        for name, now in result["results"][channel].items():
            sign = 1 if name == "rank1" or name.startswith("tar@") else -(name in ("eer", "fta"))
            old = before.get(name)
            if not sign or not isinstance(old, int | float):
                continue
            if now is None or not sign * (old - now) <= tolerance + 1e-12:
                missed.append(f"{channel} {name} went from {old:.4f} to {_shown(now)} (--baseline)")
    return missed


def _partial(result: Result) -> list[str]:
    return [f"a partial result passes no gate: {result['partial']}"] if result["partial"] else []


def _shown(rate: float | None) -> str:
    return "undefined" if rate is None else f"{rate:.4f}"
