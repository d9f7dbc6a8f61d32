"""A gallery in memory, ready to be searched."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from stages.core.table import Table
from stages.gallery.model import Model
from stages.gallery.store import Gallery, Template
from stages.scoring.evidence import Evidence
from stages.scoring.matcher import Channels, Matcher
from stages.scoring.probes import Probes, frontal_poses
from stages.scoring.samples import Samples
from stages.scoring.score_matrix import positions

DEPTH_CHECKED = "depth_checked"
"""Among a template's measures of quality: 1 if its capture's depth was shaped like a face."""
SAME_FACE_RATE, SAME_FACE_SHARE = 1e-3, 0.5
"""One face is under two names if fewer strangers than this show as much evidence against anyone,
and if that is at least this share of what one person's captures would be expected to show."""


class Index:
    """A gallery as it was when this was made.

    Attributes:
        names: The people.
        captures: Their captures, in each channel.
        keys: Each capture's name and digest.
        owners: Each capture's person.
        poses: The turn of each person's most frontal capture, in degrees.
        has_depth: Whether anyone was enrolled with depth.
    """

    def __init__(self, model: Model, templates: Sequence[Template], folder: Path) -> None:
        self.model, self.folder = model, folder
        self.names = list(dict.fromkeys(one.name for one in templates))
        self.keys = keys = list(dict.fromkeys((one.name, one.capture) for one in templates))
        rows = {key: row for row, key in enumerate(keys)}
        self.owners = positions(np.array([name for name, _ in keys], object), self.names)
        self.captures: dict[str, Samples] = {}
        profiles, poses = model.profiles(), np.full(len(keys), np.nan)
        for channel, profile in profiles.items():
            if own := [one for one in templates if one.channel == channel]:
                vectors, measures = _columns(own, [rows[o.name, o.capture] for o in own], len(keys))
                self.captures[channel] = Samples.of(vectors, measures, profile, model.score)
                poses = np.fmin(poses, measures.get("pose", np.nan))
        self.poses = frontal_poses(np.nan_to_num(poses), self.owners, len(self.names))
        # Format 1 kept no quality, and a depth template only if its depth had been checked.
        self.has_depth = any(
            one.quality.get(DEPTH_CHECKED) if one.quality else one.channel == "depth"
            for one in templates
        )
        self.matcher = Matcher(self.captures, self.owners, len(self.names), profiles)

    @classmethod
    def load(cls, gallery: Gallery) -> "Index":
        """The index of a stored gallery."""
        return cls(*gallery.read(), gallery.folder)

    def probes(self, rows: Table, model: Model, groups: np.ndarray | None = None) -> Probes:
        """Rows of embeddings, pooled by `groups`. Raises RgbdError for those of another model."""
        self.model.merged_with(model, self.folder)
        return Probes.of(rows, model.samples(rows), groups)

    def resemblance(self, row: Table, rows: Table, model: Model) -> Evidence:
        """That one row shows the same person as some others do together: arrays of one number."""
        pool = self.probes(rows, model, np.zeros(len(rows["id"]), int))
        return self.matcher.paired(model.samples(row), pool.channels, 1)

    def same_faces(self, samples: Channels, owners: np.ndarray) -> Iterator[tuple[int, int, float]]:
        """Wherever someone else than its owner has a row's face: the row, they, and the score."""
        needed = self.matcher.needed(SAME_FACE_RATE, len(self.names) - 1)
        if needed is None or len(self.names) < 2:
            return
        scores = self.matcher.scores(samples, len(owners))
        for rows in scores.blocks(len(owners)):
            found, expected = scores.evidence(rows)
            found[np.arange(len(rows)), owners[rows]] = np.nan
            for row, other in np.argwhere(found >= np.fmax(needed, SAME_FACE_SHARE * expected)):
                yield int(rows[row]), int(other), float(scores.scale.score(found[row, other]))

    def look_alikes(self) -> list[tuple[str, str, float]]:
        """Pairs of names that have one face, with their score, the closest first."""
        pairs: dict[tuple[int, int], float] = {}
        for one, other, score in self.same_faces(self.matcher.pools, np.arange(len(self.names))):
            pair = min(one, other), max(one, other)
            pairs[pair] = max(score, pairs.get(pair, -1))
        closest = sorted(pairs.items(), key=lambda item: -item[1])
        return [(self.names[one], self.names[other], score) for (one, other), score in closest]


def _columns(
    templates: Sequence[Template], rows: list[int], count: int
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """One channel's vectors and measures in these of so many rows. The rest is NaN."""

    def spread(values: np.ndarray) -> np.ndarray:
        column = np.full((count, *values.shape[1:]), np.nan, np.float32)
        column[rows] = values
        return column

    names = {"length"}.union(*(one.quality for one in templates))
    measures = {n: np.array([one.quality.get(n, np.nan) for one in templates]) for n in names}
    vectors = spread(np.stack([one.vector for one in templates]))
    return vectors, {name: spread(values) for name, values in measures.items()}
