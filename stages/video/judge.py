"""The gallery, as a stream's visits are held against it."""

from dataclasses import replace

import numpy as np

from stages.core.table import Table, concatenate
from stages.gallery.decisions import Decision, Policy, decide
from stages.gallery.model import Model
from stages.gallery.search import Index
from stages.video.pool import Glimpse

LEAST_FAR = 1e-12
SAME_SHARE, SAME_SLACK, SAME_AT_MOST = 0.5, 1.5, 4.0
"""Two glimpses speak for one person above this share of the evidence that one person's would be
expected to show, less the slack. Poor glimpses thus never speak for two."""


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
        weight = sum(float(one.signal[0]) ** 2 for one in model.samples(row).values())
        return Glimpse(row, max(weight, 1e-6), refusal, time)

    def sameness(self, glimpse: Glimpse, others: list[Glimpse]) -> float:
        """Above 0 if a glimpse seems to show the person of the others, and below if another.

        Its unit is the deviation of strangers' scores.
        """
        found, expected = self.index.resemblance(glimpse.row, _rows(others), self.index.model)
        bar = np.minimum(SAME_SHARE * expected - SAME_SLACK, SAME_AT_MOST)
        return float(np.nan_to_num(found - bar).item())

    def test(self, glimpses: list[Glimpse], share: float) -> Decision:
        """The decision on glimpses as one probe, at a share of the false accept rate."""
        policy = replace(self._policy, far=max(self._policy.far * share, LEAST_FAR))
        together = np.zeros(len(glimpses), int)
        return decide(self.index, _rows(glimpses), self.index.model, policy, together)[0]


def _rows(glimpses: list[Glimpse]) -> Table:
    return concatenate([one.row for one in glimpses])
