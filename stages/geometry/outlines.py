"""Whether colour and depth show one view, judged by how their outlines meet.

Each judgement pools several captures of one rig, since one's outlines alone may be too faint.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

SIDE = 160
"""Outlines are compared on a grid whose longer side has at most this many cells."""
REACH = 24
"""The largest shift tried, in cells."""
SCALES = 1.05 ** np.arange(-5, 13)
"""A depth camera's view is often wider than the colour camera's, and seldom much narrower."""
DISTINCT, CERTAIN = 3.0, 5.0
"""How far the best fit stands above the others, in standard deviations."""
FAINT = 0.12
"""A mean correlation of edges below this, as in the dark, is evidence of nothing."""
FAR_WORSE = (0.3, 0.45, 0.6)
"""The share of the best fit under which a fit is ruled out, in one, two and more scenes."""


class Outlines(NamedTuple):
    """The edges (height, width, 2) of a capture's colour, and of its depth stretched over that."""

    colour: np.ndarray
    depth: np.ndarray


class Misfit(NamedTuple):
    """What brings depth onto colour: a scale about its middle, then a shift in longer sides."""

    scale: float
    across: float
    down: float

    def undo(self, image: np.ndarray) -> np.ndarray:
        """The image moved into place. No values are mixed, and what comes into view is 0."""
        size = image.shape[1::-1]
        middle = (np.array(size) - 1) / 2
        x, y = (1 - self.scale) * middle + max(size) * np.array((self.across, self.down))
        matrix = np.array([(self.scale, 0, x), (0, self.scale, y)])
        return cv2.warpAffine(image, matrix, size, flags=cv2.INTER_NEAREST)


def outlines_of(picture: np.ndarray, depth: np.ndarray) -> Outlines:
    """Holes count as far: they are mostly background, or the shadow that a head casts on it."""
    shrink = min(SIDE / max(depth.shape), 1)
    size = [max(round(side * shrink), 1) for side in depth.shape[::-1]]
    values = depth[::4, ::4][depth[::4, ::4] > 0]
    near = np.float32(np.percentile(values, 10) if len(values) else 1)
    nearness = near / np.maximum(depth, near / 2, dtype=np.float32) * (depth > 0)
    small = [cv2.resize(one, size, interpolation=cv2.INTER_AREA) for one in (picture, nearness)]
    return Outlines(_edges(small[0], 60), _edges(small[1], 0.3))


def different_scenes(sample: Sequence[Outlines]) -> list[Outlines]:
    """The sample without blank depth, and without repeats, which would add no evidence."""
    kept: list[Outlines] = []
    for one in sample:
        others = (other.depth for other in kept if other.depth.shape == one.depth.shape)
        if one.depth.any() and all(_cosine(one.depth, other) < 0.8 for other in others):
            kept.append(one)
    return kept


def agree(sample: Sequence[Outlines]) -> bool:
    """Whether the outlines distinctly fit best within a cell of where they lie."""
    scores = _scores(sample, 1)
    return _contrast(scores) > DISTINCT and _best_near(scores, 1) == float(scores.max())


def apart(scenes: Sequence[Outlines], presumed_one: bool) -> bool:
    """Whether the outlines fit far better at another scale or place than where they lie.

    Images that are presumed to show one view are apart only if that other fit is also certain.
    """
    scores = _best_scale(scenes)[1]
    certain = not presumed_one or _contrast(scores) > CERTAIN
    return certain and _rules_out(scores, _best_near(_scores(scenes, 1), 2), len(scenes))


def better_flipped(scenes: Sequence[Outlines]) -> str:
    """`mirrored` or `turned` if depth meets colour far better once that is undone, else ''."""
    mirrored = [Outlines(c, d[:, ::-1] * np.array((1, -1), np.float32)) for c, d in scenes]
    turned = [Outlines(c, np.ascontiguousarray(d[::-1, ::-1])) for c, d in scenes]
    as_it_lies = _best_near(_scores(scenes, 1), 2)
    for name, flipped in (("mirrored", mirrored), ("turned", turned)):
        if agree(flipped) and _rules_out(_scores(flipped, 1), as_it_lies, len(scenes)):
            return name
    return ""


def misfit(sample: Sequence[Outlines], slack: int) -> Misfit | None:
    """The fit that is certain, and far better than any within `slack` cells of none, if any is."""
    unmoved = _scores(sample, 1)
    as_it_lies = _best_near(unmoved, slack)
    if as_it_lies == unmoved.max() and _contrast(unmoved) > DISTINCT:
        return None
    scale, scores = _best_scale(sample)
    if _contrast(scores) < CERTAIN or as_it_lies > FAR_WORSE[-1] * scores.max():
        return None
    cells = np.mean([max(outlines.depth.shape) for outlines in sample])
    weights = (scores - 0.6 * scores.max()).clip(0)  # The peak's centroid is finer than a cell.
    down, across = (np.indices(scores.shape) * weights).sum(axis=(1, 2)) / weights.sum() - REACH
    return Misfit(*(round(float(value), 4) for value in (scale, across / cells, down / cells)))


def _best_scale(sample: Sequence[Outlines]) -> tuple[float, np.ndarray]:
    return max(((s, _scores(sample, s)) for s in SCALES), key=lambda fit: fit[1].max())


def _rules_out(scores: np.ndarray, as_it_lies: float, scenes: int) -> bool:
    best = float(scores.max())
    return best > FAINT * scenes and as_it_lies < FAR_WORSE[:scenes][-1] * best


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.vdot(one, other)) / (cv2.norm(one) * cv2.norm(other))


def _scores(sample: Sequence[Outlines], scale: float) -> np.ndarray:
    """How well edges agree for each shift of the scaled depth; no shift is in the middle."""
    total = np.zeros((2 * REACH + 1,) * 2, np.float32)
    for colour, depth in sample:
        scaled = Misfit(scale, 0, 0).undo(depth)
        padded = np.pad(colour, ((REACH, REACH), (REACH, REACH), (0, 0)))
        norms = cv2.norm(colour) * cv2.norm(scaled) + 1e-6
        total += cv2.matchTemplate(padded, scaled, cv2.TM_CCORR).astype(np.float32) / norms
    return total


def _contrast(scores: np.ndarray) -> float:
    return float((scores.max() - scores.mean()) / (scores.std() + 1e-9))


def _best_near(scores: np.ndarray, cells: int) -> float:
    near = slice(REACH - cells, REACH + cells + 1)
    return float(scores[near, near].max())


def _edges(image: np.ndarray, strong: float) -> np.ndarray:
    """Edge directions with their angle doubled, so that light on dark equals dark on light."""
    dx, dy = (np.atleast_3d(cv2.Sobel(image, cv2.CV_32F, x, 1 - x)) for x in (1, 0))
    products = ((dx, dx), (dy, dy), (dx, dy))
    xx, yy, xy = (np.einsum("ijk,ijk->ij", a, b) / dx.shape[2] for a, b in products)
    return np.dstack([xx - yy, 2 * xy]) / (xx + yy + strong**2)[..., None]
