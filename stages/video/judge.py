"""The gallery, as a stream's visits are held against it."""

from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from stages.core.table import Table, concatenate
from stages.gallery.decisions import Decision, Policy, decide
from stages.gallery.model import Model
from stages.gallery.search import Index
from stages.scoring.fitness import MASKED
from stages.scoring.probes import fitted_turns
from stages.video.pool import NEAR_MM, Glimpse

LEAST_FAR = 1e-12
CLEAR, TURN_DEGREES, FURTHER_MM = 4.0, 20.0, 300.0
"""Frames of one visit show far more evidence than is expected of one person on two days. So less
than that, up to CLEAR, speaks for two people. The bar falls with the square of the head's turn,
by 1 at this angle; by 1 for each such step beyond NEAR_MM; and to 0 when a mask comes or goes."""


class Likeness(NamedTuple):
    """Of a glimpse to a visit's person, in deviations of a stranger's.

    Attributes:
        doubt: How far it falls short of what the same person would show; below 0 if it does not.
    """

    evidence: float
    doubt: float


class Judge:
    """Weighs glimpses by a gallery and a policy.

    Attributes:
        fault: Why the gallery cannot be used just now, or ''. Nobody is accepted meanwhile.
    """

    def __init__(self, index: Index, policy: Policy) -> None:
        policy.searched(index)
        self.index, self.fault = index, ""
        self._policy = policy

    def expect_depth(self) -> None:
        """A camera that has given depth does not get past the check by a frame without any."""
        if self._policy.require_depth is None:
            self._policy = replace(self._policy, require_depth=True)

    def use(self, index: Index) -> None:
        """Judge by a gallery that has changed. Raises RgbdError if it cannot serve."""
        self._policy.searched(index)
        self.index.model.merged_with(index.model, index.folder)
        self.index, self.fault = index, ""

    def glimpse(self, row: Table, model: Model, time: float) -> Glimpse:
        """One face's row of embeddings, weighed."""
        (refusal,) = decide(self.index, row, model, replace(self._policy, threshold=1.0))
        if refusal.threshold:
            refusal = replace(refusal, threshold=self._policy.threshold_for(self.index))
        signal = sum(float(one.signal[0]) ** 2 for one in model.samples(row).values())
        return Glimpse(row, signal, refusal, time)

    def likeness(self, glimpse: Glimpse, others: list[Glimpse]) -> Likeness:
        """Of a glimpse to the person whom some others show. It is 0 if they share no channel."""
        rows = _rows(others)
        found, expected = self.index.resemblance(glimpse.row, rows, self.index.model)
        turn = max(fitted_turns(glimpse.row)[0], fitted_turns(rows).mean()) / TURN_DEGREES
        masked = {one.refusal.hint == MASKED for one in (glimpse, *others)}
        bar = np.minimum(expected, CLEAR) * (len(masked) == 1) - turn**2
        distance = max(glimpse.distance, fmean(one.distance for one in others))
        bar -= (distance - NEAR_MM) / FURTHER_MM
        return Likeness(*np.nan_to_num([found[0], bar[0] - found[0]]).tolist())

    def test(self, glimpses: list[Glimpse], share: float) -> Decision:
        """The decision on glimpses as one probe, at a share of the false accept rate."""
        policy = replace(self._policy, far=max(self._policy.far * share, LEAST_FAR))
        together = np.zeros(len(glimpses), int)
        return decide(self.index, _rows(glimpses), self.index.model, policy, together)[0]


def _rows(glimpses: list[Glimpse]) -> Table:
    return concatenate([one.row for one in glimpses])
