"""The `fused` channel of `evaluate`, which uses no probe's label.

Each channel's scores are put in units of its impostors' spread. A channel then weighs as much
as its best matches stand clear of the runners-up, beyond what chance alone would give. So a
channel that holds no identity gets next to no weight, whichever channel that is.
"""

import warnings
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from stages.scoring.fusion import Channels, shares, weighted_mean
from stages.shards.table import Table

_MIN_COHORT, _MAX_COHORT = 5, 256
_DEPTH_TRUST = 0.25
_MAD_TO_DEVIATION = 1.4826
_LEAST_CLEARANCE = 0.05


@dataclass(frozen=True)
class DefaultFusion:
    """The fitted fusion. Each row's result depends on that row alone.

    Attributes:
        weights: Each channel's share.
        centres: Each channel's median score, for galleries too small to give a row its own.
        spreads: Each channel's impostor deviation.
    """

    weights: dict[str, float]
    centres: dict[str, float]
    spreads: dict[str, float]

    def __call__(self, channels: Channels, quality: Table) -> np.ndarray:
        standard = {
            name: (channels[name] - _centre(channels[name], self.centres[name])) / spread
            for name, spread in self.spreads.items()
        }
        return weighted_mean(standard, self.weights)


def fit_default_fusion(sample: Channels, quality: Table) -> DefaultFusion:
    """Fit on some probes' scores against all subjects, and those probes' `quality/` columns."""
    centres, spreads, clearances = {}, {}, {}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Rows of failures.
        for name, scores in sample.items():
            centres[name] = float(_row_medians(scores.reshape(1, -1))[0, 0])
            centred = scores - _centre(scores, centres[name])
            spread = _MAD_TO_DEVIATION * float(_row_medians(np.abs(centred).reshape(1, -1))[0, 0])
            spreads[name] = spread if spread > 1e-7 else 1.0
            clearances[name] = _clearance(centred / spreads[name]) ** 2
    return DefaultFusion(shares(clearances), centres, spreads)


def trust(channel: str, quality: Table) -> float | np.ndarray:
    """The weight of a channel's standardised score for probes of this quality, with no fit."""
    return _DEPTH_TRUST if channel == "depth" else 1.0


def _centre(scores: np.ndarray, overall: float) -> np.ndarray | float:
    """Medians stand in for the impostors, who are most of any row of a large enough gallery."""
    if scores.shape[1] < _MIN_COHORT:
        return overall
    medians = _row_medians(scores[:, :: -(-scores.shape[1] // _MAX_COHORT)])
    return np.nan_to_num(medians, nan=overall)


def _row_medians(values: np.ndarray) -> np.ndarray:
    """A column of medians that leave NaN out: many times quicker than `np.nanmedian`."""
    known = (~np.isnan(values)).sum(axis=1, keepdims=True)
    middle = np.hstack([(known - 1) // 2, known // 2])
    return np.take_along_axis(np.sort(values), middle, axis=1).mean(axis=1, keepdims=True)


def _clearance(standard: np.ndarray) -> float:
    """How far the best match leads the second, on average, beyond the lead in pure noise."""
    known = ~np.isnan(standard)
    standard = standard[known.any(axis=1)][:, known.any(axis=0)]
    probes, subjects = standard.shape
    if not probes:
        return 0.0
    if subjects < 2:
        return _LEAST_CLEARANCE
    if min(probes, subjects) >= _MIN_COHORT:  # A subject whom every probe favours proves nothing.
        standard = standard - _row_medians(standard.T).T
    second, best = -np.partition(-standard, 1, axis=1)[:, 1::-1].T
    first_by_chance, second_by_chance = (
        NormalDist().inv_cdf(1 - (rank - 0.375) / (subjects + 0.25)) for rank in (1, 2)
    )
    lead = np.nan_to_num(best - second).mean() - (first_by_chance - second_by_chance)
    return max(float(lead), _LEAST_CLEARANCE)
