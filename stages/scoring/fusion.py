"""Combining the scores of several channels."""

from collections.abc import Mapping

import numpy as np

Channels = Mapping[str, np.ndarray]


def weighted_mean(channels: Channels, weights: Mapping[str, float]) -> np.ndarray:
    """Equation 4 of Zhang et al.: each channel's scores times its share of the weights.

    A comparison that failed in some channels is judged by the others alone.
    """
    total, share = np.zeros((2, *next(iter(channels.values())).shape))
    for name, scores in channels.items():
        weight = max(weights[name], 1e-12) * ~np.isnan(scores)
        total += weight * np.nan_to_num(scores)
        share += weight
    return np.divide(total, share, out=np.full_like(total, np.nan), where=share > 0)


def shares(weights: Mapping[str, float]) -> dict[str, float]:
    """Weights scaled to add up to 1; equal ones if all are 0."""
    total = sum(weights.values())
    return {name: w / total if total else 1 / len(weights) for name, w in weights.items()}
