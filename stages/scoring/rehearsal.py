"""What `identify` would decide about a test's probes, had its gallery been enrolled."""

from collections.abc import Mapping

import numpy as np

from stages.core.table import Table
from stages.scoring.fitness import FIT, enrollable
from stages.scoring.matcher import Channels, Matcher
from stages.scoring.probes import LIVE, Probes, depth_states, frontal_poses, turns
from stages.scoring.profiles import Profile
from stages.scoring.score_matrix import Outcomes, spaced
from stages.scoring.verdicts import ACCEPTED, FAR, leaders, verdicts

MOST_SCORES = 10_000_000
"""A test with more is judged on probes spread evenly over it."""


def rehearse(
    gallery: Table,
    captures: Channels,
    owners: np.ndarray,
    probes: Probes,
    truth: np.ndarray,
    profiles: Mapping[str, Profile],
) -> Outcomes | None:
    """None if no capture is fit to be enrolled. `truth` is each probe's person, or -1."""
    captures, faults = enrollable(gallery, captures)
    fit = faults == FIT
    if not fit.any():
        return None
    people = int(owners.max()) + 1
    enrolled = np.bincount(owners[fit], minlength=people) > 0
    matcher, size = Matcher(captures, owners, people, profiles), int(enrolled.sum())
    poses = frontal_poses(turns(gallery)[fit], owners[fit], people)
    require_depth = bool((depth_states(gallery)[fit] == LIVE).any())
    rows = spaced(len(probes), max(MOST_SCORES // people, 1000))
    scores, truth = matcher.scores(probes.channels, len(probes))[rows], truth[rows]

    def matches(threshold: float | None) -> np.ndarray:
        best, tops = leaders(scores, 2)
        codes = verdicts(matcher, probes, rows, best, tops, threshold, require_depth, poses)
        return np.where(codes == ACCEPTED, best[:, 0], -1)

    threshold, members = matcher.threshold(FAR, size), truth >= 0
    named = members & (matches(threshold) == truth)
    scores[members, truth[members]] = np.nan
    strangers = ~members | (size > 1)
    return {
        "far": FAR,
        "threshold": threshold,
        "members": int(members.sum()),
        "named": int(named.sum()),
        "strangers": int(strangers.sum()),
        "accepted": int((strangers & (matches(threshold) >= 0)).sum()),
    }
