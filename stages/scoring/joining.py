"""Several systems' score matrices as one, matched by probe and subject and never by position."""

import logging
from collections.abc import Sequence

import numpy as np

from stages.core.table import Table, concatenate, take
from stages.errors import RgbdError
from stages.scoring.score_matrix import ChannelScores, MatrixFacts, ScoreMatrix, pick, positions

log = logging.getLogger(__name__)


def same_tests(systems: Sequence[Sequence[ScoreMatrix]]) -> list[tuple[ScoreMatrix, ...]]:
    """Each system's score matrix of each fold and part."""
    if len({matrices[0].is_pair_list for matrices in systems}) > 1:
        raise RgbdError("one score set is a list of pairs and another is not: they are two tests")
    if all(len(matrices) == 1 for matrices in systems):
        return [tuple(matrices[0] for matrices in systems)]
    keyed = [{(m.facts["fold"], m.facts["part"]): m for m in matrices} for matrices in systems]
    if any(one.keys() != keyed[0].keys() for one in keyed):
        raise RgbdError("the score sets hold different folds or parts of a protocol")
    return [tuple(one[key] for one in keyed) for key in keyed[0]]


def join(matrices: Sequence[ScoreMatrix], warn: bool = True) -> ScoreMatrix:
    """One unfused matrix with all probes and subjects. Several systems' channels are numbered.

    What a system did not score is a failure of that system.
    """
    everyone = concatenate([matrix.probes for matrix in matrices])
    probes = take(everyone, np.sort(np.unique(everyone["id"], return_index=True)[1]))
    subjects = np.unique(np.concatenate([matrix.subjects for matrix in matrices]))
    channels: dict[str, ChannelScores] = {}
    fusable, compared = [], []
    for number, matrix in enumerate(matrices, 1):
        _check(matrix, number, matrices[0], probes)
        if warn and matrix.shape != (len(probes["id"]), len(subjects)):
            lacks = len(probes["id"]) - matrix.shape[0], len(subjects) - matrix.shape[1]
            log.warning(
                "score set %d lacks %d probes and %d subjects of the others", number, *lacks
            )
        prefix = f"{number}." if len(matrices) > 1 else ""
        channels |= {prefix + n: m for n, m in matrix.rearranged(probes["id"], subjects).items()}
        fusable += [prefix + name for name in matrix.facts.get("fusable", ())]
        if matrix.compared is not None:
            rows = pick(matrix.compared, positions(probes["id"], matrix.probes["id"]), False)
            compared.append(pick(rows.T, positions(subjects, matrix.subjects), False).T)
    facts: MatrixFacts = {
        **matrices[0].facts,
        "fusable": fusable,
        "fusion": None,
        "partial": next((m.facts["partial"] for m in matrices if m.facts.get("partial")), ""),
        "copies": max(matrix.facts.get("copies", 0) for matrix in matrices),
    }
    facts.pop("weights", None)
    facts.pop("decisions", None)
    return ScoreMatrix(
        probes,
        subjects,
        channels,
        facts,
        np.logical_or.reduce(compared) if len(compared) == len(matrices) else None,
        _joined_held_out(matrices),
        matrices[0].portraits if matrices[0].shape[1] == len(subjects) else None,
    )


def _check(matrix: ScoreMatrix, number: int, first: ScoreMatrix, probes: Table) -> None:
    for what, own, others in (
        ("probe", matrix.probes["id"], first.probes["id"]),
        ("subject", matrix.subjects, first.subjects),
    ):
        if (positions(own, others) < 0).all():
            raise RgbdError(
                f"score sets 1 and {number} have no {what} in common: "
                f"one has {str(others[0])!r}, the other {str(own[0])!r}"
            )
    rows = positions(matrix.probes["id"], probes["id"])
    for name in ("subject", "same") if matrix.is_pair_list else ("subject",):
        before, now = probes[name][rows], matrix.probes[name]
        if (differs := before != now).any():
            raise RgbdError(
                f"the probe {matrix.probes['id'][differs][0]} is {_who(before[differs][0])} in one "
                f"score set, and {_who(now[differs][0])} in set {number}"
            )


def _who(label: np.generic) -> str:
    return ("an impostor pair", "a genuine pair")[int(label)] if label.dtype == bool else str(label)


def _joined_held_out(matrices: Sequence[ScoreMatrix]) -> ScoreMatrix | None:
    """The rows that were held out from every system."""
    held = [matrix.held_out for matrix in matrices if matrix.held_out]
    if len(held) < len(matrices):
        return None
    shared = set.intersection(*(set(one.probes["id"].tolist()) for one in held))
    if not shared:
        return None
    joined = join(held, warn=False)
    rows = positions(np.array(sorted(shared)), joined.probes["id"])
    return ScoreMatrix(take(joined.probes, rows), joined.subjects, dict(joined.scores(rows)))
