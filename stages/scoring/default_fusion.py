"""The `fused` channel of `evaluate`, which uses no probe's label.

Each channel's scores are put in units of its impostors' spread. A channel then weighs as much
as its best matches stand clear of the runners-up, beyond what chance alone would give. So a
channel that holds no identity gets next to no weight, whichever channel that is.
"""

import warnings
from statistics import NormalDist

import numpy as np

from stages.scoring.fusion import Channels, shares, weighted_mean

_MIN_COHORT = 5
_MAD_TO_DEVIATION = 1.4826
_LEAST_CLEARANCE = 0.05


def default_fusion(channels: Channels) -> tuple[np.ndarray, dict[str, float]]:
    """The fused scores, and each channel's weight."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Rows of failures.
        standard = {name: _standardise(scores) for name, scores in channels.items()}
        weights = shares({name: _clearance(scores) ** 2 for name, scores in standard.items()})
    return weighted_mean(standard, weights), weights


def _standardise(scores: np.ndarray) -> np.ndarray:
    """Medians stand in for the impostors, who are most of any row of a large enough gallery."""
    if scores.shape[1] >= _MIN_COHORT:
        centred = scores - np.nanmedian(scores, axis=1, keepdims=True)
    else:
        centred = scores - np.nanmedian(scores)
    spread = _MAD_TO_DEVIATION * np.nanmedian(np.abs(centred))
    return centred / (spread if spread > 1e-7 else 1)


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
        standard = standard - np.nanmedian(standard, axis=0)
    second, best = -np.partition(-standard, 1, axis=1)[:, 1::-1].T
    first_by_chance, second_by_chance = (
        NormalDist().inv_cdf(1 - (rank - 0.375) / (subjects + 0.25)) for rank in (1, 2)
    )
    lead = np.nan_to_num(best - second).mean() - (first_by_chance - second_by_chance)
    return max(float(lead), _LEAST_CLEARANCE)
