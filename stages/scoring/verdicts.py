"""Whether each probe's best match is accepted, and if not, why."""

from collections.abc import Iterable

import numpy as np

from stages.scoring.impostors import fisher
from stages.scoring.matcher import RECOGNISABLE, Matcher
from stages.scoring.probes import LIVE, NO_DEPTH, Probes
from stages.scoring.shape_check import contradicted

FAR = 0.01
ACCEPTED = ""
NO_FACE, NOT_COMPARABLE, NO_THRESHOLD = "no_face", "not_comparable", "no_threshold"
BELOW_THRESHOLD, AMBIGUOUS, OTHER_SHAPE = "below_threshold", "ambiguous", "other_shape"
TIE = 0.5
"""Two people who both pass, and by less than this much evidence apart, cannot be told apart."""

Check = tuple[str | np.ndarray, np.ndarray]
"""A code, or one for each row, and the rows that it applies to."""


def leaders(scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of each row's best scores, in order. NaN fills up what a row lacks."""
    known = np.fmax(scores, -2)
    rows, width = np.arange(len(scores)), min(count, scores.shape[1])
    shape = len(scores), max(width, 2)
    columns, best = np.zeros(shape, int), np.full(shape, -2, np.float32)
    for place in range(width):
        columns[:, place] = column = known.argmax(axis=1)
        best[:, place], known[rows, column] = known[rows, column], -2
    return columns, np.where(best < -1, np.nan, best)


def verdicts(
    matcher: Matcher,
    probes: Probes,
    rows: np.ndarray,
    people: np.ndarray,
    scores: np.ndarray,
    threshold: float | None,
    require_depth: bool,
    poses: np.ndarray,
) -> np.ndarray:
    """The code of some `rows` of the probes, from their `leaders`: those people and their scores.

    `poses` is the turn of each person's most frontal capture.
    """
    top, second = scores[:, 0], scores[:, 1]
    limit = np.inf if threshold is None else threshold
    lead = fisher(top.copy()) - fisher(second.copy())
    signals = (one.signal[rows] for one in probes.channels.values())
    signal, depth = np.max([np.zeros(len(rows)), *signals], axis=0), probes.depth[rows]
    checks: list[Check] = [
        (NO_FACE, (signal < RECOGNISABLE) & ((depth == NO_DEPTH) | (signal == 0))),
        (depth, (depth != LIVE) & ((depth != NO_DEPTH) | require_depth)),
        (NOT_COMPARABLE, np.isnan(top)),
        (NO_THRESHOLD, np.full(len(rows), threshold is None)),
        (BELOW_THRESHOLD, top < limit),
        (AMBIGUOUS, (second >= limit) & (lead < TIE * matcher.scale.unit)),
        (OTHER_SHAPE, contradicted(matcher, probes, rows, people[:, 0], poses)),
    ]
    return first_code(checks, ACCEPTED)


def first_code(checks: Iterable[Check], otherwise: str) -> np.ndarray:
    """For each row, the code of the first check that applies to it."""
    codes, applies = zip(*checks, strict=True)
    return np.select(applies, codes, otherwise)
