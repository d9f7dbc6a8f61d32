"""Exact t-SNE (van der Maaten and Hinton, 2008) of a few hundred unit vectors.

On so few points, importing a library for it takes longer than the layout does.
"""

import numpy as np

_STEPS, _EXAGGERATED_STEPS, _EXAGGERATION = 350, 100, 12


def tsne(vectors: np.ndarray) -> np.ndarray:
    """A point in the plane for each vector. The same vectors give the same points."""
    count = len(vectors)
    wanted = _affinities(vectors, perplexity=min(30, max((count - 1) / 5, 2)))
    points = np.random.default_rng(0).normal(0, 1e-4, (count, 2)).astype(np.float32)
    velocity = np.zeros_like(points)
    for step in range(_STEPS):
        early = step < _EXAGGERATED_STEPS
        x, y = (np.subtract.outer(axis, axis) for axis in points.T)
        nearness = 1 / (1 + x * x + y * y)
        np.fill_diagonal(nearness, 0)
        pull = (wanted * (_EXAGGERATION if early else 1) - nearness / nearness.sum()) * nearness
        gradient = pull.sum(axis=1, keepdims=True) * points - pull @ points
        # Attraction is stable up to a learning rate of the count over the exaggeration.
        rate = count / (_EXAGGERATION if early else 1)
        velocity = (0.5 if early else 0.8) * velocity - rate * gradient
        points += velocity
    return points


def _affinities(vectors: np.ndarray, perplexity: float) -> np.ndarray:
    """Gaussian neighbourhoods, each widened by bisection until it holds so many points."""
    distances = 2 - 2 * vectors.astype(float) @ vectors.T
    np.fill_diagonal(distances, 1e9)
    distances -= distances.min(axis=1, keepdims=True)
    log_precision = np.zeros((len(vectors), 1))
    for stride in 8 / 2.0 ** np.arange(14):
        scaled = np.minimum(distances * np.exp(log_precision), 50)
        shares = np.exp(-scaled)
        total = shares.sum(axis=1, keepdims=True)
        shares /= total
        entropy = np.log(total) + np.vecdot(shares, scaled)[:, None]
        log_precision += stride * np.sign(entropy - np.log(perplexity))
    return ((shares + shares.T) / (2 * len(vectors))).astype(np.float32)
