"""One pass over a score matrix's scores, which keeps all that any metric needs of them."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from stages.core.parallel import map_blocks
from stages.core.table import Table, concatenate
from stages.scoring.metrics import Roc, genuine_scores
from stages.scoring.score_matrix import ScoreMatrix

# Of a large matrix's impostor scores, about this many of the highest are kept, and as many others.
KEPT_IMPOSTORS = 2_000_000


@dataclass(frozen=True)
class Tally:
    """What one channel made of each probe. A failed comparison is minus infinity here.

    Attributes:
        probes: For each probe, its `genuine` score and `rank`, whether it is `mated` (compared
            with its own subject), its best impostor's score and column as `rival` and `mistaken`,
            its number of impostor `pairs`, and whether it `failed` altogether.
        impostors: The `score`, `row` and `column` of impostor pairs: all of those above `cut`,
            and an even sample of the others.
    """

    probes: Table
    impostors: Table
    cut: float

    def verification(self, chosen: np.ndarray | None = None) -> Roc:
        """One-to-one error rates, of all probes or of those in a mask."""
        probes, impostor = self.probes, self.impostors["score"]
        mated, pairs = probes["mated"], probes["pairs"]
        if chosen is not None:
            mated, pairs = mated & chosen, pairs[chosen]
            impostor = impostor[chosen[self.impostors["row"]]]
        return Roc(impostor, probes["genuine"][mated], int(pairs.sum()), self.cut)

    @property
    def searches(self) -> np.ndarray:
        """The probes that stand for strangers: real ones, or else all with their mate removed."""
        mated = self.probes["mated"]
        return (mated if mated.all() else ~mated) & (self.probes["pairs"] > 0)

    @property
    def identified(self) -> np.ndarray:
        """Each probe's genuine score, if that is its best."""
        return np.where(self.probes["rank"] == 1, self.probes["genuine"], -np.inf)

    def open_set(self, chosen: np.ndarray | None = None) -> Roc:
        """One-to-many error rates: its `far` is the FPIR, and its `tar` the DIR."""
        mated = self.probes["mated"] if chosen is None else self.probes["mated"] & chosen
        return Roc(self.probes["rival"][self.searches], self.identified[mated])


def tally(matrix: ScoreMatrix, workers: int = 1) -> dict[str, Tally]:
    """Each channel's tally."""
    cuts, stride = _thinning(matrix)
    count = partial(_count_block, matrix, cuts, stride)
    blocks = map_blocks(count, matrix.blocks(), workers if matrix.large else 1)
    tallies = {}
    for name, cut in cuts.items():
        probes, impostors = zip(*(block.pop(name) for block in blocks), strict=True)
        tallies[name] = Tally(concatenate(probes), concatenate(impostors), cut)
    return tallies


def _thinning(matrix: ScoreMatrix) -> tuple[dict[str, float], int]:
    """Each channel's cut, and the stride of the sample below it, which visits every column."""
    if not matrix.large or matrix.compared is not None:
        return dict.fromkeys(matrix.names, -np.inf), 1
    stride = math.prod(matrix.shape) // KEPT_IMPOSTORS
    while math.gcd(stride, matrix.shape[1]) > 1:
        stride += 1
    rows = matrix.spaced_rows()
    cuts = {}
    for name, scores in matrix.scores(rows).items():
        impostor = scores[matrix.truth[rows, None] != np.arange(matrix.shape[1])]
        cuts[name] = float(np.sort(np.fmax(impostor, -np.inf))[-1 - len(impostor) // stride])
    return cuts, stride


def _count_block(
    matrix: ScoreMatrix, cuts: dict[str, float], stride: int, rows: slice
) -> dict[str, tuple[Table, Table]]:
    truth, width = matrix.truth[rows], matrix.shape[1]
    mated = truth >= 0
    if matrix.compared is None:
        wanted, pairs = np.ones((len(truth), width), bool), np.full(len(truth), width)
    else:
        wanted, pairs = matrix.compared[rows].copy(), matrix.compared[rows].sum(axis=1)
        mated &= wanted[np.arange(len(truth)), truth]
    own = np.flatnonzero(mated), truth[mated]
    wanted[own] = False
    sample = np.arange(-rows.start * width % stride, wanted.size, stride)
    sample = sample[wanted.ravel()[sample]]

    counted, channels = {}, matrix.scores(rows)
    genuines = [np.fmax(genuine_scores(scores, truth), -np.inf) for scores in channels.values()]
    for (name, scores), genuine in zip(channels.items(), genuines, strict=True):
        others = np.require(scores, None, ["C", "O", "W"])  # Copies only a view of stored scores.
        others[own] = -np.inf
        mistaken = others.argmax(axis=1)
        if np.isnan(others[np.arange(len(truth)), mistaken]).any():  # argmax stops at a NaN.
            mistaken = np.fmax(others, -np.inf, out=others).argmax(axis=1)
        rival = others[np.arange(len(truth)), mistaken]
        rank = np.where(genuine > -np.inf, 1, np.inf)
        behind = np.flatnonzero((rival >= genuine) & (rank == 1))
        rank[behind] += [np.count_nonzero(others[row] >= genuine[row]) for row in behind]
        probes = {"genuine": genuine, "rank": rank, "mated": mated, "pairs": pairs - mated}
        probes |= {
            "rival": rival,
            "mistaken": mistaken,
            "failed": np.fmax(rival, genuine) == -np.inf,
        }
        kept, others = sample, others.ravel()
        if stride > 1:
            high = np.flatnonzero(others > cuts[name])
            kept = np.concatenate([high, sample[others[sample] <= cuts[name]]])
        row = kept // width
        impostors = {"score": others[kept], "row": (row + rows.start).astype(np.int32)}
        counted[name] = probes, impostors | {"column": (kept - row * width).astype(np.int32)}
    return counted
