"""The scores of one test."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

FUSED = "fused"


@dataclass(frozen=True)
class Trial:
    """Every probe of one split against every subject of its gallery.

    Attributes:
        probes: The probes' `id`, `subject` and `condition` columns.
        subjects: The enrolled subjects, sorted.
        scores: A (probes, subjects) matrix for each channel, FUSED among them.
        facts: JSON values: `gallery` (a count of captures), `fold`, `part`, `partial`, the
            fusion's `weights`, and each channel's `held_out` accuracy where there is one.
    """

    probes: dict[str, np.ndarray]
    subjects: np.ndarray
    scores: dict[str, np.ndarray]
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def truth(self) -> np.ndarray:
        """The column of each probe's own subject, or -1."""
        return columns_of(self.probes["subject"], self.subjects)


def columns_of(names: np.ndarray, subjects: np.ndarray) -> np.ndarray:
    """The position of each name among sorted `subjects`, or -1."""
    return np.where(np.isin(names, subjects), np.searchsorted(subjects, names), -1)
