"""Identification and verification metrics.

`scores` is (probes, subjects), and higher means more alike. `truth` holds the column of each
probe's own subject, or -1 if that subject is not in the gallery.
"""

import numpy as np


def genuine_scores(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Each probe's score against its own subject; NaN if it has none."""
    return np.where(truth >= 0, scores[np.arange(len(truth)), truth], np.nan)


def ranks(scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The rank of each probe's subject, from 1. A tie counts against it; a failure is infinite."""
    genuine = genuine_scores(scores, truth)
    return np.where(np.isnan(genuine), np.inf, (scores >= genuine[:, None]).sum(axis=1))


def split_scores(scores: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The impostor scores and the genuine ones."""
    own = truth[:, None] == np.arange(scores.shape[1])
    return scores[~own], scores[own]


def equal_error_rate(impostor: np.ndarray, genuine: np.ndarray) -> float | None:
    """The mean of the two error rates where they are closest; None without both kinds of pair.

    A score equal to the threshold is accepted. A failed comparison never is.
    """
    if not len(impostor) or not len(genuine):
        return None
    negatives, positives = (np.sort(scores[~np.isnan(scores)]) for scores in (impostor, genuine))
    thresholds = np.unique(np.concatenate([negatives, positives, [np.inf]]))
    false_accepts = (len(negatives) - np.searchsorted(negatives, thresholds)) / len(impostor)
    false_rejects = 1 - (len(positives) - np.searchsorted(positives, thresholds)) / len(genuine)
    closest = np.argmin(np.abs(false_accepts - false_rejects))
    return float(false_accepts[closest] + false_rejects[closest]) / 2
