"""Gates for CI: fixed limits, and an earlier result that must not be fallen behind."""

import json
from pathlib import Path

from stages.errors import RgbdError
from stages.results.marks import marks
from stages.results.records import Result, direction

_TEST = ("protocol", "fold", "gallery", "probes")
_UNGATED = ("rank5", "rank10", "dir@")


def read_result(path: Path | str) -> Result:
    """What `--json` wrote."""
    try:
        result = json.loads(Path(path).read_bytes())
        rates = [one.get(key) for one in result["results"].values() for key in ("rank1", "eer")]
        if not any(isinstance(rate, int | float) for rate in rates):
            raise TypeError
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise RgbdError(f"{path} is not a result that rgbd wrote") from error
    return result


def missed_gates(
    result: Result,
    min_rank1: float | None = None,
    max_eer: float | None = None,
    baseline: Result | None = None,
    tolerance: float = 0.0,
) -> list[str]:
    """A sentence for each gate that is missed. A marked result passes none."""
    if min_rank1 is None and max_eer is None and baseline is None:
        return []
    missed = [f"{mark.subject} passes no gate: {mark.reason}" for mark in marks(result)]
    channel = result["main"]
    rank1, eer = (result["results"][channel][name] for name in ("rank1", "eer"))
    if min_rank1 is not None and (rank1 is None or not rank1 >= min_rank1):
        missed.append(f"{channel} rank-1 is {_shown(rank1)}, below `min_rank1={min_rank1:g}`")
    if max_eer is not None and (eer is None or not eer <= max_eer):
        missed.append(f"{channel} EER is {_shown(eer)}, which misses `max_eer={max_eer:g}`")
    return missed + (_regressions(result, baseline, tolerance) if baseline else [])


def _regressions(result: Result, baseline: Result, tolerance: float) -> list[str]:
    """A sentence for each rate of any channel that is worse than the baseline's."""
    missed = [
        f"the baseline is of another test: {name} was {baseline.get(name)}, and is {now}"
        for name in _TEST
        if (now := result.get(name)) != baseline.get(name, now)
    ]
    for channel, before in baseline["results"].items():
        if channel not in result["results"]:
            missed.append(f"the baseline's channel {channel} is gone")
            continue
        for name, new in result["results"][channel].items():
            sign, old = direction(name), before.get(name)
            if not sign or name.startswith(_UNGATED) or not isinstance(old, int | float):
                continue
            if new is None or not sign * (old - new) <= tolerance + 1e-12:
                missed.append(f"{channel} {name} went from {old:.4f} to {_shown(new)} (`baseline`)")
    return missed


def _shown(rate: float | None) -> str:
    return "undefined" if rate is None else f"{rate:.4f}"
