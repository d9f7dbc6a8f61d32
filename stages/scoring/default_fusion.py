"""The rule `auto` for bare scores, which uses no probe's label.

Each channel's scores are put in units of its impostors' spread. The channel whose best matches
stand clearest of the runners-up leads. Another weighs as much as it, too, scores those matches
above its impostors. So a channel that holds no identity gets next to no weight, whichever channel
that is.
"""

import warnings
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from stages.scoring.fusion import Channels, shares, weighted_mean

_MIN_COHORT, _MAX_COHORT = 5, 256
_MAD_TO_DEVIATION = 1.4826
_LEAST_CLEARANCE = 0.05
_ALONE = 0.9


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

    def __call__(self, channels: Channels) -> np.ndarray:
        standard = {}
        for name, spread in self.spreads.items():
            scores, centre = channels[name], self.centres[name]
            # A channel that decides alone keeps the order of its scores, from row to row too.
            alone = self.weights[name] > _ALONE
            standard[name] = scores - (centre if alone else _centre(scores, centre))
            standard[name] /= spread
        return weighted_mean(standard, self.weights)


def fit_default_fusion(sample: Channels) -> DefaultFusion:
    """Fit on some probes' scores against all subjects."""
    centres, spreads, standard = {}, {}, {}
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # Rows of failures.
        for name, scores in sample.items():
            centres[name] = float(_row_medians(scores.reshape(1, -1))[0, 0])
            centred = scores - _centre(scores, centres[name])
            spread = _MAD_TO_DEVIATION * float(_row_medians(np.abs(centred).reshape(1, -1))[0, 0])
            spreads[name] = spread if spread > 1e-7 else 1.0
            standard[name] = _without_favourites(centred / spreads[name])
        alone = shares({name: _clearance(standard[name]) ** 2 for name in sample})
        leader = max(alone, key=lambda name: alone[name])
        support = {name: _support(scores, standard[leader]) for name, scores in standard.items()}
    # A channel gains by agreeing with the leader, up to the leader's own weight.
    earned = {
        name: min(support[name] / max(support[leader], 1), 1) * alone[leader] for name in sample
    }
    weights = shares({name: max(alone[name], earned[name]) for name in sample})
    return DefaultFusion(weights, centres, spreads)


def _centre(scores: np.ndarray, overall: float) -> np.ndarray:
    """Medians stand in for the impostors, who are most of any row of a large enough gallery."""
    some = scores[:, :: -(-scores.shape[1] // _MAX_COHORT)]
    enough = (~np.isnan(some)).sum(axis=1, keepdims=True) >= _MIN_COHORT
    return np.where(enough, _row_medians(some), overall)


def _row_medians(values: np.ndarray) -> np.ndarray:
    """A column of medians that leave NaN out: many times quicker than `np.nanmedian`."""
    known = (~np.isnan(values)).sum(axis=1, keepdims=True)
    middle = np.hstack([(known - 1) // 2, known // 2])
    return np.take_along_axis(np.sort(values), middle, axis=1).mean(axis=1, keepdims=True)


def _without_favourites(standard: np.ndarray) -> np.ndarray:
    """A subject whom every probe favours proves nothing."""
    enough = (~np.isnan(standard)).sum(axis=0) >= _MIN_COHORT
    if standard.shape[1] < _MIN_COHORT or not enough.any():
        return standard
    return standard - np.where(enough, _row_medians(standard.T).T, 0)


def _support(standard: np.ndarray, leader: np.ndarray) -> float:
    """How surely and steadily a channel scores the leader's best matches above its impostors."""
    rows = np.flatnonzero(~np.isnan(leader).all(axis=1))
    if len(rows) < _MIN_COHORT:
        return 0.0
    votes = standard[rows, np.nanargmax(leader[rows], axis=1)]
    votes = votes[~np.isnan(votes)]
    if len(votes) < _MIN_COHORT:
        return 0.0
    return max(float(votes.mean()) / max(float(votes.std()), 1) - 2 / len(votes) ** 0.5, 0)


def _clearance(standard: np.ndarray) -> float:
    """How far the best match leads the second, on average, beyond the lead in pure noise."""
    known = ~np.isnan(standard)
    standard = standard[known.any(axis=1)][:, known.any(axis=0)]
    probes, subjects = standard.shape
    if not probes:
        return 0.0
    if subjects < 2:
        return _LEAST_CLEARANCE
    second, best = -np.partition(-standard, 1, axis=1)[:, 1::-1].T
    first_by_chance, second_by_chance = (
        NormalDist().inv_cdf(1 - (rank - 0.375) / (subjects + 0.25)) for rank in (1, 2)
    )
    lead = np.nan_to_num(best - second).mean() - (first_by_chance - second_by_chance)
    return max(float(lead), _LEAST_CLEARANCE)
