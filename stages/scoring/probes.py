"""From rows of embeddings to what the matcher judges: single captures, and videos as one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stages.core.table import QUALITY, VIDEO_COLUMN, Table, length
from stages.scoring.choices import ScoreKind
from stages.scoring.profiles import Profile
from stages.scoring.quality import measures_of
from stages.scoring.samples import Samples

LIVE, NO_DEPTH, BAD_DEPTH, NOT_A_FACE = "", "no_depth", "bad_depth", "not_a_face"
_FLAT_MM = 6.0


@dataclass(frozen=True)
class Probes:
    """Samples, of one row or of the rows of a video.

    Attributes:
        channels: Their pooled embeddings.
        groups: The sample that each row is part of.
        firsts: Each sample's first row.
        bests: Its row with the most signal.
        depth: What its depth showed: LIVE, NO_DEPTH, BAD_DEPTH or NOT_A_FACE.
        pose: The turn of its most frontal face, in degrees.
        face_shape: The head check's highest logit; NaN if it gave none.
    """

    channels: dict[str, Samples]
    groups: np.ndarray
    firsts: np.ndarray
    bests: np.ndarray
    depth: np.ndarray
    pose: np.ndarray
    face_shape: np.ndarray

    @classmethod
    def of(
        cls, rows: Table, singles: Mapping[str, Samples], groups: np.ndarray | None = None
    ) -> "Probes":
        """Pool rows by their numbered `groups`; by default, each stands alone."""
        states, everyone = depth_states(rows), np.arange(length(rows))
        pose = fitted_turns(rows)
        shape = rows.get(f"{QUALITY}face_shape", np.full(len(everyone), np.nan))
        if groups is None or np.array_equal(groups, everyone):
            return cls(dict(singles), everyone, everyone, everyone, states, pose, shape)
        firsts = np.unique(groups, return_index=True)[1]
        live, sheets, bad = (
            np.bincount(groups, states == state) for state in (LIVE, NOT_A_FACE, BAD_DEPTH)
        )
        # A print does not pass by one lucky frame, nor lend its colour to a live face's depth.
        depth = np.select(
            [live > sheets, sheets > 0, bad > 0], [LIVE, NOT_A_FACE, BAD_DEPTH], NO_DEPTH
        )
        kept = (depth[groups] != LIVE) | (states == LIVE)
        signal = sum((one.signal for one in singles.values()), np.zeros(len(groups))) + kept
        order = np.lexsort((-signal * (states == depth[groups]), groups))
        bests = order[np.searchsorted(groups[order], np.arange(len(firsts)))]
        frontal = frontal_poses(pose[kept], groups[kept], len(firsts))
        pooled = {name: one.only(kept).pooled(groups, len(firsts)) for name, one in singles.items()}
        surest = np.full(len(firsts), np.nan)
        np.fmax.at(surest, groups, shape)
        return cls(pooled, groups, firsts, bests, depth, frontal, surest)

    def __len__(self) -> int:
        return len(self.firsts)


def samples_of(
    rows: Table, embeddings: Table, profiles: Mapping[str, Profile], kind: ScoreKind
) -> dict[str, Samples]:
    """Each row by itself, in each channel of `embeddings`."""
    return {
        name: Samples.of(vectors, measures_of(rows, name, vectors), profiles[name], kind)
        for name, vectors in embeddings.items()
    }


def video_groups(rows: Table) -> np.ndarray:
    """A number for each row, counted from 0 in order, which the frames of a video share."""
    if VIDEO_COLUMN not in rows:
        return np.arange(length(rows))
    numbers: dict[object, int] = {}
    pairs = enumerate(zip(rows["subject"].tolist(), rows[VIDEO_COLUMN].tolist(), strict=True))
    return np.array([numbers.setdefault(key if key[1] else n, len(numbers)) for n, key in pairs])


def turns(rows: Table) -> np.ndarray:
    """How far each row's head is turned, in degrees; 0 if that is not known."""
    return np.nan_to_num(rows.get(f"{QUALITY}pose", np.zeros(length(rows))))


def fitted_turns(rows: Table) -> np.ndarray:
    """The same by the fit to depth where there is one, as landmarks wander in poor light."""
    fitted = rows.get(f"{QUALITY}turn", np.nan)
    return np.where(np.isnan(fitted), turns(rows), fitted)


def frontal_poses(degrees: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """The least turn in each numbered group."""
    least = np.full(count, 90.0)
    np.minimum.at(least, groups, degrees)
    return least


def depth_states(rows: Table) -> np.ndarray:
    """For each row, whether depth came, could be used, and was shaped like a face."""
    absent = np.full(length(rows), np.nan)
    # Crops of format 1 have only the face's height over its best plane.
    shape = rows.get(f"{QUALITY}face_shape", rows.get(f"{QUALITY}relief", absent) - _FLAT_MM)
    blank = np.full(len(shape), "")
    supplied, failed = (rows.get(f"depth_{part}", blank) != "" for part in ("path", "error"))
    return np.select(
        [~supplied, failed | np.isnan(shape), shape < 0], [NO_DEPTH, BAD_DEPTH, NOT_A_FACE], LIVE
    )
