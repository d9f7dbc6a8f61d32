"""The evidence that a probe is an enrolled person, summed over the channels.

Each channel's score is in deviations of an impostor's, for captures of that quality. The channels
are weighted by how far each can be expected to separate that pair, and the sum is scaled so that a
stranger's again has a deviation of 1.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stages.core.table import INFRARED, MODALITIES
from stages.scoring.impostors import WITNESS, Factors, standard_scores

CORRELATION = 0.2
"""Of a stranger's scores in two channels: people who look alike are somewhat alike in shape."""
_HABIT_SHARE = 0.25
"""Of the variance of a stranger's score, the share that the probe brings to all its scores."""
_PICTURES = ("rgb", INFRARED)
_LEAD_SEPARATION, _SECOND_CHANCE, _CONVINCING = 1.5, 0.15, 3.0
"""A picture that separates this far may also decide alone, so that depth which fails on a turned
head spoils no match. It has a handicap, which grows if its evidence is short of convincing."""
_BLOCK_SCORES, _CACHED_SCORES = 1 << 19, 1 << 15
"""So many scores are multiplied out at once, and so many summed, which takes many passes."""


class Evidence(NamedTuple):
    """In a stranger's deviations: what pairs show, and what genuine ones would be expected to.

    Both are NaN for a pair that has no channel in common.
    """

    found: np.ndarray
    expected: np.ndarray


def summed(
    channels: Mapping[str, tuple[np.ndarray, np.ndarray]], shape: tuple[int, ...]
) -> Evidence:
    """From each channel's `standard_scores`, which it overwrites."""
    total, weights, squares = np.zeros((3, *shape), np.float32)
    alone: np.ndarray | np.float32 = np.float32(-np.inf)
    for name, (scores, separations) in channels.items():
        if name in _PICTURES:
            handicap = np.maximum(_CONVINCING - scores, _SECOND_CHANCE)
            alone = np.where(separations > _LEAD_SEPARATION, scores - handicap, alone)
        total += np.multiply(scores, separations, out=scores)
        weights += separations
        squares += np.square(separations, out=separations)
    # A trained network's further channels may see just what these do.
    linked = CORRELATION if channels.keys() <= {*MODALITIES, INFRARED} else 1.0
    deviations = np.sqrt(linked * weights * weights + (1 - linked) * squares)
    with np.errstate(invalid="ignore", divide="ignore"):
        return Evidence(np.maximum(total / deviations, alone), squares / deviations)


@dataclass(frozen=True)
class Templates:
    """One channel of a gallery: each person's pooled template, and then single captures.

    Attributes:
        owners: The person of each single capture, in order. Only people with several have any.
    """

    factors: Factors
    owners: np.ndarray

    def compare(self, probes: Factors) -> tuple[np.ndarray, np.ndarray]:
        """As `standard_scores`, for each person."""
        scores, separations = standard_scores(probes, self.factors)
        people = scores.shape[1] - len(self.owners)
        lifts = self.factors.lift[:people, 0]
        habit = _habit(scores[:, :people], lifts > WITNESS * lifts.max())
        if len(self.owners):
            owners, starts, counts = np.unique(self.owners, return_index=True, return_counts=True)
            best = np.maximum.reduceat(scores[:, people:], starts, axis=1)
            # One capture may match better than the pool, but each is a further chance for a
            # stranger. With this handicap all of them together add a fraction of one chance.
            best -= np.log(4 * counts, dtype=np.float32) / 3
            scores[:, owners] = np.maximum(scores[:, owners], best)
        return scores[:, :people] - habit, separations[:, :people]


class Scale(NamedTuple):
    """Turns evidence into the cosine that would be as much, between two good captures."""

    centre: float
    unit: float

    def score(self, evidence: np.ndarray) -> np.ndarray:
        """From -1 to 1, as in the gallery's leading channel."""
        return np.tanh(self.centre + self.unit * evidence)


@dataclass(frozen=True)
class FusedScores:
    """A (probes, people) matrix of scores from -1 to 1, computed a few rows at a time."""

    probes: dict[str, Factors]
    templates: dict[str, Templates]
    shape: tuple[int, int]
    scale: Scale

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        rows = np.arange(self.shape[0])[rows]
        scores = np.empty((len(rows), self.shape[1]), np.float32)
        for block in self.blocks(len(rows)):
            scores[block] = self.scale.score(self.evidence(rows[block]).found)
        return scores

    def blocks(self, count: int) -> list[np.ndarray]:
        """The numbers up to `count`, in runs whose scores against every template fit the cache."""
        width = max((len(one.factors.lift) for one in self.templates.values()), default=1)
        step = max(_BLOCK_SCORES // max(width, self.shape[1]), 128)
        return [np.arange(start, min(start + step, count)) for start in range(0, count, step)]

    def evidence(self, rows: np.ndarray) -> Evidence:
        """That of the probes with these numbers."""
        channels = {
            name: self.templates[name].compare(probes.rows(rows))
            for name, probes in self.probes.items()
        }
        found, expected = np.empty((2, len(rows), self.shape[1]), np.float32)
        step = max(_CACHED_SCORES // max(self.shape[1], 1), 1)
        for few in (slice(start, start + step) for start in range(0, len(rows), step)):
            parts = {name: (one[few], other[few]) for name, (one, other) in channels.items()}
            found[few], expected[few] = summed(parts, found[few].shape)
        return Evidence(found, expected)


def _habit(scores: np.ndarray, present: np.ndarray) -> np.ndarray:
    """How high each probe scores against anyone, as its scores against the other people show."""
    others = max(int(present.sum()) - 1, 1)
    trust = np.float32(_HABIT_SHARE / (others * _HABIT_SHARE + 1 - _HABIT_SHARE))
    counted = np.clip(scores, -3, 3)
    return trust * (np.vecdot(counted, present.astype(np.float32))[:, None] - counted)
