"""The worst errors of a result, and the captures behind them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stages.scoring.pairs import PairEstimator
from stages.scoring.score_matrix import ScoreMatrix
from stages.scoring.tally import Tally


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


@dataclass(frozen=True)
class HardPair:
    """A listed pair with a low genuine or a high impostor score, which is None if it failed."""

    probe: str
    reference: str
    same: bool
    score: float | None
    right: bool


def hardest_pairs(matrix: ScoreMatrix, estimator: PairEstimator, count: int) -> list[HardPair]:
    """Half of them are genuine pairs, and half impostors."""
    pairs, scores = matrix.probes, estimator.scores
    rising = np.argsort(scores, kind="stable")
    same = pairs["same"][rising]
    return [
        HardPair(
            str(pairs["probe"][row]),
            str(pairs["reference"][row]),
            bool(pairs["same"][row]),
            _known(scores[row]),
            bool(estimator.right[row]),
        )
        for row in (*rising[same][: count // 2], *rising[~same][::-1][: count // 2])
    ]


def worst_mistakes(
    matrices: Sequence[ScoreMatrix], tallies: Sequence[Tally], count: int
) -> list[Mistake]:
    """Those whom a wrong subject leads by most, then the failures, then the closest calls."""
    found = []
    for matrix, tally in zip(matrices, tallies, strict=True):
        probes = tally.probes
        mated = np.flatnonzero(probes["mated"])
        with np.errstate(invalid="ignore"):
            lead = probes["rival"][mated] - probes["genuine"][mated]
        lead[np.isinf(probes["rank"][mated])] = 0
        for n in np.argsort(-lead, kind="stable")[:count]:
            row = mated[n]
            rank, genuine, rival = (_known(probes[c][row]) for c in ("rank", "genuine", "rival"))
            name, own, condition = (
                str(matrix.probes[c][row]) for c in ("id", "subject", "condition")
            )
            other = None if rival is None else str(matrix.subjects[probes["mistaken"][row]])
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
