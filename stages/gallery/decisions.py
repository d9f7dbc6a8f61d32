"""From a probe's scores to a name, or to unknown."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from stages.core.parallel import map_blocks
from stages.core.table import QUALITY, VIDEO_COLUMN, Table
from stages.errors import RgbdError, UsageError
from stages.gallery.model import Model
from stages.gallery.reasons import reason_for
from stages.gallery.search import Index
from stages.gallery.store import plain_name
from stages.scoring.fitness import hints
from stages.scoring.probes import LIVE, Probes
from stages.scoring.verdicts import ACCEPTED, FAR, leaders, verdicts
from stages.settings import default_jobs


@dataclass(frozen=True)
class Policy:
    """When a match is accepted.

    Attributes:
        far: The share of strangers that may be accepted.
        gallery_size: Set the threshold for this many people, if that is more than are searched.
        threshold: A score to use instead.
        claim: Verify against this one person.
        require_depth: Refuse captures that come without depth. By default, a gallery that was
            enrolled with depth does.
        top: How many of the best matches are listed.
    """

    far: float = FAR
    gallery_size: int = 0
    threshold: float | None = None
    claim: str | None = None
    require_depth: bool | None = None
    top: int = 3

    def __post_init__(self) -> None:
        if not 1e-12 <= self.far < 1:
            raise UsageError("`far` takes a rate between 0 and 1, such as 0.001")
        if self.threshold is not None and not -1 <= self.threshold <= 1:
            raise UsageError("`threshold` takes a score from -1 to 1")
        if self.top < 1:
            raise UsageError("`top` must be 1 or more")

    def searched(self, index: Index) -> np.ndarray:
        """The people whom a probe is compared with."""
        if self.claim is None:
            return np.arange(len(index.names))
        if plain_name(self.claim) not in index.names:
            raise RgbdError(f"{self.claim!r} is not enrolled in {index.folder}")
        return np.array([index.names.index(plain_name(self.claim))])

    def threshold_for(self, index: Index) -> float | None:
        """The score that a match must reach, if it can be known."""
        if self.threshold is not None:
            return self.threshold
        return index.matcher.threshold(self.far, max(len(self.searched(index)), self.gallery_size))


@dataclass(frozen=True)
class Candidate:
    """An enrolled person, and a probe's score against them."""

    name: str
    score: float


@dataclass(frozen=True)
class Decision:
    """What became of one probe: a capture, or the frames of a video.

    Attributes:
        subject: The probe's own label, if any.
        match: The person accepted, or None for unknown.
        score: The best candidate's, from -1 to 1.
        reason: Why there is no match.
        channels: Those that were used, the leading one first.
        depth_checked: Whether depth came, and was shaped like a face.
        candidates: The best matches, accepted or not.
        code: A stable word for the reason.
        hint: Without a match, what the person could change, if anything: a stable word too.
        box: The face's left, top, right and bottom in pixels; of a video, in its best frame.
        faces: How many faces that frame shows.
    """

    id: str
    subject: str | None
    match: str | None = None
    score: float | None = None
    threshold: float | None = None
    reason: str | None = None
    channels: list[str] = field(default_factory=list)
    depth_checked: bool = False
    candidates: list[Candidate] = field(default_factory=list)
    code: str | None = None
    hint: str | None = None
    box: list[float] | None = None
    distance_mm: float | None = None
    faces: int = 0


def decide(
    index: Index, rows: Table, model: Model, policy: Policy, groups: np.ndarray | None = None
) -> list[Decision]:
    """A decision for each row of embeddings, or for each of their `groups`, numbered from 0."""
    probes, threshold = index.probes(rows, model, groups), policy.threshold_for(index)
    used = {name: one.present for name, one in index.matcher.usable(probes.channels).items()}
    advice = hints(rows, model.embeddings(rows), model.profiles())
    ids, subjects = _ids(rows, probes), rows["subject"][probes.firsts].tolist()
    boxes, distances, faces = _placements(rows, probes.bests)
    decisions = []
    for probe, (code, best) in enumerate(_search(index, probes, policy, threshold)):
        row, refused = int(probes.bests[probe]), code != ACCEPTED
        decisions.append(
            Decision(
                id=ids[probe],
                subject=subjects[probe] or None,
                match=None if refused else best[0].name,
                score=best[0].score if best else None,
                threshold=threshold if best else None,
                reason=reason_for(code, rows, row) if refused else None,
                channels=[name for name, present in used.items() if best and present[probe]],
                depth_checked=bool(probes.depth[probe] == LIVE),
                candidates=best,
                code=code if refused else None,
                hint=str(advice[row]) if refused and advice[row] else None,
                box=boxes[probe],
                distance_mm=distances[probe],
                faces=faces[probe],
            )
        )
    return decisions


def _search(
    index: Index, probes: Probes, policy: Policy, threshold: float | None
) -> Iterator[tuple[str, list[Candidate]]]:
    """Each probe's code, and its best matches."""
    people, matrix = policy.searched(index), index.matcher.scores(probes.channels, len(probes))
    require_depth = index.has_depth if policy.require_depth is None else policy.require_depth
    blocks = matrix.blocks(len(probes))

    def leading(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        scores = matrix[rows] if policy.claim is None else matrix[rows][:, people]
        return leaders(scores, max(policy.top, 2))

    leads = map_blocks(leading, blocks, min(default_jobs(), len(blocks)))
    for rows, (columns, best) in zip(blocks, leads, strict=True):
        found = people[columns] if len(people) else columns
        codes = verdicts(
            index.matcher, probes, rows, found, best, threshold, require_depth, index.poses
        )
        listed = (values[:, : policy.top].tolist() for values in (found, best, ~np.isnan(best)))
        for code, *lists, known in zip(codes.tolist(), *listed, strict=True):
            pairs = compress(zip(*lists, strict=True), known)
            yield code, [Candidate(index.names[person], score) for person, score in pairs]


def _ids(rows: Table, probes: Probes) -> list[str]:
    """A video of several frames goes by its own name."""
    ids = rows["id"][probes.firsts]
    if VIDEO_COLUMN in rows:
        videos = rows[VIDEO_COLUMN][probes.firsts]
        ids = np.where((np.bincount(probes.groups) > 1) & (videos != ""), videos, ids)
    return ids.tolist()


def _placements(
    rows: Table, chosen: np.ndarray
) -> tuple[list[list[float] | None], list[float | None], list[int]]:
    """Some rows' boxes, distances and numbers of faces. Crops of format 1 have no box."""
    unknown = np.full(len(rows["id"]), np.nan)
    boxes = rows.get(f"{QUALITY}box", unknown[:, None])[chosen].astype(float).round(1).tolist()
    distances = rows.get(f"{QUALITY}distance", unknown)[chosen].astype(float).round().tolist()
    found = np.isfinite(rows.get(f"{QUALITY}pose", unknown))
    faces = np.nan_to_num(rows.get(f"{QUALITY}faces", found)[chosen]).astype(int).tolist()
    return (
        [None if math.isnan(box[0]) else box for box in boxes],
        [None if math.isnan(mm) else mm for mm in distances],
        faces,
    )
