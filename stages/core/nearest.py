"""Matching two series of times."""

import numpy as np


def nearest(times: np.ndarray, targets: np.ndarray, gap: float) -> np.ndarray:
    """For each target, the place of the nearest of the sorted times, or -1 if beyond the gap."""
    places = np.searchsorted((times[:-1] + times[1:]) / 2, targets)
    return np.where(np.abs(times[places] - targets) <= gap, places, -1)
