"""The worst errors of a result, and the captures behind them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stages.scoring.tally import Tally
from stages.scoring.trial import Trial


@dataclass(frozen=True)
class Mistake:
    """A probe that was named wrongly, or nearly so. Scores and rank are None where they failed.

    Attributes:
        mistaken: The other subject who scored highest, with the score `rival`.
    """

    id: str
    subject: str
    condition: str
    rank: int | None
    genuine: float | None
    mistaken: str | None
    rival: float | None


def worst_mistakes(trials: Sequence[Trial], tallies: Sequence[Tally], count: int) -> list[Mistake]:
    """Those whom a wrong subject leads by most, then the failures, then the closest calls."""
    found = []
    for trial, tally in zip(trials, tallies, strict=True):
        probes = tally.probes
        mated = np.flatnonzero(probes["mated"])
        with np.errstate(invalid="ignore"):
            lead = probes["rival"][mated] - probes["genuine"][mated]
        lead[np.isinf(probes["rank"][mated])] = 0
        for n in np.argsort(-lead, kind="stable")[:count]:
            row = mated[n]
            rank, genuine, rival = (_known(probes[c][row]) for c in ("rank", "genuine", "rival"))
            name, own, condition = (
                str(trial.probes[c][row]) for c in ("id", "subject", "condition")
            )
            other = None if rival is None else str(trial.subjects[probes["mistaken"][row]])
            mistake = Mistake(
                name, own, condition, int(rank) if rank else None, genuine, other, rival
            )
            found.append((lead[n], mistake))
    once: dict[str, Mistake] = {}
    for _, mistake in sorted(found, key=lambda pair: -pair[0]):
        once.setdefault(mistake.id, mistake)
    return list(once.values())[:count]


def _known(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
