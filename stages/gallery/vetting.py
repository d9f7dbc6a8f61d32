"""Checks that new captures show the person whom they are enrolled as, and nobody else."""

import numpy as np

from stages.gallery.search import Index
from stages.scoring.evidence import Evidence
from stages.scoring.matcher import Channels
from stages.scoring.score_matrix import spaced

AGREEMENT, SLACK = 0.35, 3.5
"""Two captures agree if their evidence is this share of the expected, or within the slack of it."""
_REFERENCES = 8
_PAIRS_AT_ONCE = 4096


def disagreeing(index: Index, new: np.ndarray) -> np.ndarray:
    """Which of the `new` captures, a mask of the index's, show someone else than their person's.

    A person is whom their stored captures show, or else most of their new ones.
    """
    owners, sizes = index.owners, np.bincount(index.owners)
    checked = new & (sizes[owners] > 1)
    if not checked.any() or next(iter(index.matcher.models.values())).guessed:
        return np.zeros_like(new)
    core = ~new | _majorities(index, checked & (np.bincount(owners, ~new)[owners] == 0))
    pools = {n: one.only(core).pooled(owners, len(sizes)) for n, one in index.captures.items()}
    rows = np.flatnonzero(checked & ~core)
    core[rows] = (
        _agree(index, rows, pools, owners[rows]) & (np.bincount(owners, core) > 0)[owners[rows]]
    )
    return checked & ~core


def namesakes(index: Index, new: np.ndarray) -> dict[int, int]:
    """For each `new` capture whose face has another name with a better right to it, that person.

    The right is with the name that is stored, then with that which has more captures, then with
    the first.
    """
    owners, rows = index.owners, np.flatnonzero(new)
    stored, sizes = np.bincount(owners, ~new) > 0, np.bincount(owners)
    samples = {name: one[rows] for name, one in index.captures.items()}
    claims = [(int(rows[row]), other) for row, other, _ in index.same_faces(samples, owners[rows])]
    firsts: dict[str, int] = {}
    copies = (
        (row, firsts.setdefault(digest, owners[row])) for row, (_, digest) in enumerate(index.keys)
    )
    claims += [(row, other) for row, other in copies if new[row] and other != owners[row]]

    def right(person: int) -> tuple[bool, int, int]:
        return stored[person], sizes[person], -person

    return {
        row: other for row, other in claims if stored[other] or right(other) > right(owners[row])
    }


def _majorities(index: Index, among: np.ndarray) -> np.ndarray:
    """Of these captures, each person's largest group that agrees with one of them.

    A person has none if two groups that have nothing in common are equally large.
    """
    rows = np.flatnonzero(among)
    rows = rows[np.argsort(index.owners[rows], kind="stable")]
    people = np.split(rows, np.flatnonzero(np.diff(index.owners[rows])) + 1) if len(rows) else []
    references = [own[spaced(len(own), _REFERENCES)] for own in people]
    core = np.zeros(len(among), bool)
    if not people:
        return core
    ones = np.concatenate([np.tile(own, len(r)) for own, r in zip(people, references, strict=True)])
    others = np.concatenate([r.repeat(len(own)) for own, r in zip(people, references, strict=True)])
    agreed, start = _agree(index, ones, index.captures, others) | (ones == others), 0
    for own, chosen in zip(people, references, strict=True):
        groups = agreed[start : (start := start + len(own) * len(chosen))].reshape(len(chosen), -1)
        sizes = groups.sum(axis=1)
        best = groups[sizes.argmax()]
        core[own] = best & (groups[sizes == sizes.max()] & best).any(axis=1).all()
    return core


def _agree(index: Index, rows: np.ndarray, samples: Channels, others: np.ndarray) -> np.ndarray:
    """Whether each capture may show the same person as its sample. Without evidence, it may."""
    agreed = np.ones(len(rows), bool)
    for start in range(0, len(rows), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        ones = {name: one[rows[part]] for name, one in index.captures.items()}
        theirs = {name: one[others[part]] for name, one in samples.items()}
        agreed[part] = ~contradicts(index.matcher.paired(ones, theirs, len(rows[part])))
    return agreed


def contradicts(evidence: Evidence) -> np.ndarray:
    """Whether each pair is more likely two people than one."""
    return evidence.found < np.minimum(AGREEMENT * evidence.expected, evidence.expected - SLACK)
