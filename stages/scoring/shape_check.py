"""Whether a probe's depth contradicts the shape of the person whom it matches."""

import numpy as np

from stages.scoring.impostors import fisher
from stages.scoring.matcher import Matcher
from stages.scoring.probes import Probes

SHAPE_FLOOR = 0.33
"""A frontal face's depth score is seldom below this share of what good captures reach."""
SHAPE_DEGREES = 40.0
"""The floor falls by its own height at this turn, and by four times that at twice the turn."""
SURE_FACE = 6.0
"""Depth whose logit is lower must be more like the person's: at 0, the floor is twice as high."""


def contradicted(
    matcher: Matcher, probes: Probes, rows: np.ndarray, best: np.ndarray, poses: np.ndarray
) -> np.ndarray:
    """Whether depth is too unlike the matched person's to be theirs, as a print with a nose is."""
    model = matcher.models.get("depth")
    if not model or not model.profile.genuine or "depth" not in probes.channels:
        return np.zeros(len(rows), bool)
    own, theirs = probes.channels["depth"][rows], matcher.pools["depth"][best]
    turn = np.maximum(probes.pose[rows], poses[best]) / SHAPE_DEGREES
    doubt = np.fmax(1 - probes.face_shape[rows] / SURE_FACE, 0)
    share = own.signal * theirs.signal * (1 + doubt) - turn**2
    floor = SHAPE_FLOOR * model.profile.genuine * share
    return own.present & theirs.present & (fisher(np.vecdot(own.vectors, theirs.vectors)) < floor)
