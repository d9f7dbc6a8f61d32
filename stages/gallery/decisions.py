"""From a probe's scores to a name, or to unknown."""

from dataclasses import dataclass, field, replace

import numpy as np

from stages.core.table import Table
from stages.errors import RgbdError, UsageError
from stages.gallery.model import Model, depth_faults, failure
from stages.gallery.search import Index, Search
from stages.gallery.store import plain_name
from stages.gallery.strangers import needed_evidence

FAR = 0.01


@dataclass(frozen=True)
class Policy:
    """When a match is accepted.

    Attributes:
        far: The share of strangers' captures that may be accepted.
        gallery_size: Set the threshold for this many people, if that is more than are searched.
        threshold: A score to use instead.
        claim: Verify against this one person.
        require_depth: Refuse captures that come without depth.
        top: How many of the best matches are listed.
    """

    far: float = FAR
    gallery_size: int = 0
    threshold: float | None = None
    claim: str | None = None
    require_depth: bool = False
    top: int = 3

    def __post_init__(self) -> None:
        if not 1e-12 <= self.far < 1:
            raise UsageError("--far takes a rate between 0 and 1, such as 0.001")
        if self.threshold is not None and not -1 <= self.threshold <= 1:
            raise UsageError("--threshold takes a score from -1 to 1")
        if self.top < 1:
            raise UsageError("--top must be 1 or more")

    def searched(self, index: Index) -> np.ndarray:
        """The people whom a probe is compared with."""
        if self.claim is None:
            return np.arange(len(index.names))
        if plain_name(self.claim) not in index.names:
            raise RgbdError(f"{self.claim!r} is not enrolled in {index.folder}")
        return np.array([index.names.index(plain_name(self.claim))])


@dataclass(frozen=True)
class Candidate:
    """An enrolled person, and a probe's score against them."""

    name: str
    score: float


@dataclass(frozen=True)
class Decision:
    """What became of one probe.

    Attributes:
        subject: The probe's own label, if any.
        match: The person accepted, or None for unknown.
        score: The best candidate's. With several channels, it is on the scale of the first.
        reason: Why there is no match.
        channels: Those that were used, the most trusted first.
        depth_checked: Whether depth showed a face in relief.
        candidates: The best matches, accepted or not.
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


def decide(index: Index, rows: Table, model: Model, policy: Policy) -> list[Decision]:
    """A decision for each row of embeddings."""
    people = policy.searched(index)
    needed = needed_evidence(policy.far, index.captures[people], policy.gallery_size)
    searches = index.search(rows, model, people)
    decisions = []
    for row, (search, fault) in enumerate(zip(searches, depth_faults(rows), strict=True)):
        supplied = bool(rows["depth_path"][row])
        label = str(rows["subject"][row]) or None
        decision = Decision(str(rows["id"][row]), label, depth_checked=supplied and not fault)
        if not search.channels:
            reason = failure(rows, row) or "nobody to compare it with is enrolled in its modality"
            decisions.append(replace(decision, reason=reason))
            continue
        if policy.require_depth and not supplied:
            fault = "there is no depth, and --require-depth is set"
        best = _candidates(search, index.names, people, policy.top)
        threshold = policy.threshold
        if threshold is None and search.strangers:
            threshold = float(search.strangers.score(needed))
        reason = fault or _shortfall(best[0].score, threshold)
        decision = replace(decision, score=best[0].score, threshold=threshold, candidates=best)
        match = None if reason else best[0].name
        decisions.append(
            replace(decision, match=match, reason=reason or None, channels=search.channels)
        )
    return decisions


def _candidates(search: Search, names: list[str], people: np.ndarray, top: int) -> list[Candidate]:
    order = np.argsort(-search.scores)[:top]
    known = order[~np.isnan(search.scores[order])]
    return [Candidate(names[people[n]], float(search.scores[n])) for n in known]


def _shortfall(score: float, threshold: float | None) -> str:
    if threshold is None:
        return "one person cannot set this model's threshold: enrol more, or give --threshold"
    return "" if score >= threshold else "the best score is below the threshold"
