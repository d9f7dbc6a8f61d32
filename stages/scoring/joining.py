"""Several systems' trials as one, matched by probe and subject and never by position."""

import logging
from collections.abc import Sequence

import numpy as np

from stages.errors import RgbdError
from stages.scoring.trial import Matrix, Trial, pick, positions
from stages.shards.table import concatenate, take

log = logging.getLogger(__name__)


def same_tests(systems: Sequence[Sequence[Trial]]) -> list[tuple[Trial, ...]]:
    """Each system's trial of each fold and part."""
    if all(len(trials) == 1 for trials in systems):
        return [tuple(trials[0] for trials in systems)]
    keyed = [{(t.facts["fold"], t.facts["part"]): t for t in trials} for trials in systems]
    if any(one.keys() != keyed[0].keys() for one in keyed):
        raise RgbdError("the score sets hold different folds or parts of a protocol")
    return [tuple(one[key] for one in keyed) for key in keyed[0]]


def join(trials: Sequence[Trial], warn: bool = True) -> Trial:
    """One unfused trial with all probes and subjects. Several systems' channels are numbered.

    What a system did not score is a failure of that system.
    """
    everyone = concatenate([trial.probes for trial in trials])
    probes = take(everyone, np.sort(np.unique(everyone["id"], return_index=True)[1]))
    subjects = np.unique(np.concatenate([trial.subjects for trial in trials]))
    channels: dict[str, Matrix] = {}
    fusable, compared = [], []
    for number, trial in enumerate(trials, 1):
        _check(
            trial, number, trials[0], probes["subject"][positions(trial.probes["id"], probes["id"])]
        )
        if warn and trial.shape != (len(probes["id"]), len(subjects)):
            lacks = len(probes["id"]) - trial.shape[0], len(subjects) - trial.shape[1]
            log.warning(
                "score set %d lacks %d probes and %d subjects of the others", number, *lacks
            )
        prefix = f"{number}." if len(trials) > 1 else ""
        channels |= {prefix + n: m for n, m in trial.rearranged(probes["id"], subjects).items()}
        fusable += [prefix + name for name in trial.facts.get("fusable", ())]
        if trial.compared is not None:
            rows = pick(trial.compared, positions(probes["id"], trial.probes["id"]), False)
            compared.append(pick(rows.T, positions(subjects, trial.subjects), False).T)
    partial = next((t.facts["partial"] for t in trials if t.facts.get("partial")), "")
    return Trial(
        probes,
        subjects,
        channels,
        trials[0].facts | {"fusable": fusable, "fusion": None, "partial": partial},
        np.logical_or.reduce(compared) if len(compared) == len(trials) else None,
        _joined_held_out(trials),
        trials[0].portraits if trials[0].shape[1] == len(subjects) else None,
    )


def _check(trial: Trial, number: int, first: Trial, subjects: np.ndarray) -> None:
    for what, own, others in (
        ("probe", trial.probes["id"], first.probes["id"]),
        ("subject", trial.subjects, first.subjects),
    ):
        if (positions(own, others) < 0).all():
            raise RgbdError(
                f"score sets 1 and {number} have no {what} in common: "
                f"one has {str(others[0])!r}, the other {str(own[0])!r}"
            )
    if (differs := subjects != trial.probes["subject"]).any():
        raise RgbdError(
            f"the probe {trial.probes['id'][differs][0]} is {subjects[differs][0]} in one score "
            f"set, and {trial.probes['subject'][differs][0]} in set {number}"
        )


def _joined_held_out(trials: Sequence[Trial]) -> Trial | None:
    """The rows that were held out from every system."""
    held = [trial.held_out for trial in trials if trial.held_out]
    if len(held) < len(trials):
        return None
    shared = set.intersection(*(set(one.probes["id"].tolist()) for one in held))
    if not shared:
        return None
    joined = join(held, warn=False)
    rows = positions(np.array(sorted(shared)), joined.probes["id"])
    return Trial(take(joined.probes, rows), joined.subjects, dict(joined.scores(rows)))
