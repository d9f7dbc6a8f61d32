"""What is wrong with a capture taken alone: whether it may be enrolled, and how to do better."""

from collections.abc import Mapping

import numpy as np

from stages.core.table import QUALITY, Table, length, quality_prefix
from stages.scoring.matcher import RECOGNISABLE, Channels
from stages.scoring.probes import BAD_DEPTH, NOT_A_FACE, depth_states
from stages.scoring.profiles import Profile
from stages.scoring.quality import measures_of
from stages.scoring.samples import Samples
from stages.scoring.verdicts import NO_FACE, Check, first_code

FIT = ""
TWO_FACES, CUT_OFF, POOR = "two_faces", "cut_off", "poor"
TOO_FAR, TURNED = "too_far", "turned"
DARK, GLARE, BLURRED, MASKED = "dark", "glare", "blurred", "masked"

ENROLLABLE = 0.58
"""A channel with less signal is not enrolled, since poor captures of strangers resemble it."""
LEAST_MOUTH, MOST_LIGHT = 0.25, 225.0
"""Nor, for the same reason, is a picture with less detail round the mouth, or a brighter one."""
MOST_RIVAL, MOST_CUT_OFF = 0.6, 0.15
FARTHEST_MM, MOST_DEGREES, DARK_LEVEL = 1500.0, 35.0, 30.0
_TELLING_LOSS, _COVERED, _GRAIN = 0.2, 0.5, 0.03


def enrollable(rows: Table, singles: Channels) -> tuple[dict[str, Samples], np.ndarray]:
    """The rows in those channels that are worth enrolling; and for each, FIT or why it is not."""
    none = np.zeros(length(rows))
    signal = np.max([none, *(one.signal for one in singles.values())], axis=0)
    good = {n: (one.signal >= ENROLLABLE) & ~_spoilt(rows, n) for n, one in singles.items()}
    depth = depth_states(rows)
    checks: list[Check] = [
        (NO_FACE, signal == 0),
        (TWO_FACES, rows.get(f"{QUALITY}rival", none) > MOST_RIVAL),
        (depth, (depth == BAD_DEPTH) | (depth == NOT_A_FACE)),
        (NO_FACE, signal < RECOGNISABLE),
        (CUT_OFF, rows.get(f"{QUALITY}cut_off", none) > MOST_CUT_OFF),
        (POOR, ~np.any([none, *good.values()], axis=0)),
    ]
    faults = first_code(checks, FIT)
    return {name: one.only((faults == FIT) & good[name]) for name, one in singles.items()}, faults


def hints(rows: Table, embeddings: Table, profiles: Mapping[str, Profile]) -> np.ndarray:
    """For each row, what the person could best change to be recognised; or ''."""
    none = np.zeros(length(rows))
    checks: list[Check] = [
        (CUT_OFF, rows.get(f"{QUALITY}cut_off", none) > MOST_CUT_OFF),
        (TOO_FAR, rows.get(f"{QUALITY}distance", none) > FARTHEST_MM),
        (TURNED, rows.get(f"{QUALITY}pose", none) > MOST_DEGREES),
        (DARK, rows.get(f"{QUALITY}light", none + np.nan) < DARK_LEVEL),
        (GLARE, rows.get(f"{QUALITY}light", none) > MOST_LIGHT),
    ]
    if "rgb" in embeddings:
        measures = measures_of(rows, "rgb", embeddings["rgb"])
        losses, seen = profiles["rgb"].losses(measures), measures["length"] > 0
        checks += [
            (DARK, losses.get("dark", none) + losses.get("grainy", none) > _TELLING_LOSS),
            (BLURRED, losses.get("blurred", none) > _TELLING_LOSS),
            (MASKED, rows.get(f"{QUALITY}mouth", none + np.nan) < LEAST_MOUTH),
            # The picture is sharp and lit, yet the embedder finds little of a face in it.
            (MASKED, seen & (profiles["rgb"].signal(measures) < _COVERED)),
        ]
    return first_code(checks, "")


def _spoilt(rows: Table, channel: str) -> np.ndarray:
    """Whether each row's picture is masked, burnt out or dark."""
    fine = np.full(length(rows), np.nan)
    if channel == "depth":
        return fine > 0
    prefix = quality_prefix(channel)
    mouth, light, grain = (rows.get(prefix + name, fine) for name in ("mouth", "light", "grain"))
    # Dark skin in good light has a low level too, but no grain.
    return (mouth < LEAST_MOUTH) | (light > MOST_LIGHT) | ((light < DARK_LEVEL) & (grain > _GRAIN))
