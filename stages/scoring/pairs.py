"""A list of pairs to verify, as a score matrix of one column with a row for each pair.

So it is stored, fused and compared like any other, in memory that grows with the pairs alone.
"""

import logging
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from stages.core.table import Table
from stages.errors import RgbdError
from stages.scoring.measures import RANKS, Estimate, RateEstimator
from stages.scoring.score_matrix import ScoreMatrix

log = logging.getLogger(__name__)

MAX_PAIRS, MAX_FOLDS = 5_000_000, 100
_NO_GALLERY = Estimate(None, lack="needs a gallery, and this is a list of pairs")


def pair_matrix(pairs: Table, scores: Mapping[str, np.ndarray], copies: int = 0) -> ScoreMatrix:
    """The unfused matrix of each channel's score for each pair.

    Args:
        pairs: The ids `probe` and `reference`, their `subject` and `reference_subject`, whether
            they are the `same` person, and a `condition` and a `fold`, which may be empty.
        copies: How many pairs hold one capture on both sides.
    """
    folds = set(pairs["fold"].tolist())
    if len(folds) > MAX_FOLDS:
        raise RgbdError(f"the pairs are in {len(folds)} folds, and the limit is {MAX_FOLDS}")
    if len(folds) > 1 and "" in folds:
        raise RgbdError("some pairs have a fold and some have none: give each pair its fold")
    names = (pairs["probe"] + " | " + pairs["reference"]).tolist()
    ids = numbered(names)
    if repeated := len(names) - len(set(names)):
        log.warning("%d of the pairs are listed before, and count each time", repeated)
    references = len(np.unique(pairs["reference"]))
    return ScoreMatrix(
        {"id": ids, **pairs},
        np.array([""]),
        {name: column[:, None] for name, column in scores.items()},
        {
            "gallery": references,
            "fold": None,
            "part": "",
            "partial": "",
            "fusable": list(scores),
            "fusion": None,
            "copies": copies,
        },
    )


def numbered(names: list[str]) -> np.ndarray:
    """Distinct names: one that comes again gets `#2`, then `#3`."""
    seen: Counter[str] = Counter()
    distinct = []
    for name in names:
        seen[name] += 1
        distinct.append(name if seen[name] == 1 else f"{name}#{seen[name]}")
    return np.array(distinct)


@dataclass(frozen=True)
class PairEstimator(RateEstimator):
    """Measures one channel of a list of pairs. `subject_units` are those of the references.

    Attributes:
        folds: The name of each pair's fold.
    """

    folds: np.ndarray

    def rates(self, chosen: np.ndarray | None = None) -> dict[str, Estimate]:
        rates = {f"rank{k}": _NO_GALLERY for k in RANKS}
        among = np.ones(len(self.folds), bool) if chosen is None else chosen
        if self._fold_numbers.any():
            rates["accuracy"] = self._accuracy(among)
        failed = self._share(self.tally.probes["failed"], among)
        return rates | self._verification(chosen) | {"fta": failed}

    def curves(self) -> dict[str, dict[float, float]]:
        return super().curves() | {"cmc": {}, "dir": {}}

    @property
    def scores(self) -> np.ndarray:
        """Each pair's score; minus infinity for a failure."""
        return np.fmax(self.tally.probes["genuine"], self.tally.probes["rival"])

    @cached_property
    def right(self) -> np.ndarray:
        """Whether each pair is decided rightly: by the other folds, or else at the EER."""
        same = self.tally.probes["mated"]
        if self._fold_numbers.any():
            return decided_rightly(self.scores, same, self._fold_numbers)
        roc = self.tally.verification()
        return (self.scores >= (roc.eer_threshold() if roc else np.inf)) == same

    def _reference_units(self) -> np.ndarray:
        return self.subject_units[self.tally.impostors["row"]]

    @cached_property
    def _fold_numbers(self) -> np.ndarray:
        return np.unique(self.folds, return_inverse=True)[1]

    def _accuracy(self, among: np.ndarray) -> Estimate:
        """The mean over folds, which weigh alike whatever their sizes."""
        folds = self._fold_numbers[among]
        sizes = np.bincount(folds)
        each = np.bincount(folds, self.right[among])[sizes > 0] / sizes[sizes > 0]
        pooled, mean = self._share(self.right, among), float(each.mean())
        return replace(
            pooled,
            value=mean,
            draws=None if pooled.draws is None else pooled.draws + mean - self.right[among].mean(),
            deviation=float(each.std(ddof=1)) if len(each) > 1 else None,
        )


def decided_rightly(scores: np.ndarray, same: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Whether each pair is decided rightly at the threshold that does best on the other folds."""
    order = np.argsort(scores, kind="stable")
    right = np.empty(len(scores), bool)
    for fold in range(folds.max() + 1):
        others = order[(folds[order] != fold) & (scores[order] > -np.inf)]
        own = folds == fold
        right[own] = (scores[own] > _best_threshold(scores[others], same[others])) == same[own]
    return right


def _best_threshold(rising: np.ndarray, same: np.ndarray) -> float:
    """Midway between the two scores where a cut makes the fewest errors; the lowest such cut."""
    if not len(rising):
        return np.inf
    gained = np.cumsum(np.append(0, np.where(same, -1, 1)))  # By refusing the lowest so many.
    edges = np.concatenate([[-np.inf], rising, [np.inf]])
    cuts = np.flatnonzero(edges[:-1] < edges[1:])
    best = cuts[gained[cuts].argmax()]
    return float(edges[best] + edges[best + 1]) / 2
