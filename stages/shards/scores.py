"""Score sets: one shard for each trial, with a row for each probe."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from stages.hashing import digest
from stages.scoring.results import Result, summarise
from stages.scoring.trial import Trial
from stages.shards.file import Header
from stages.shards.provenance import Step
from stages.shards.sets import ShardSet
from stages.shards.store import obtain
from stages.shards.table import Table, labels_of

_SCORES = "scores/"


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` and `fuse_scores` return.

    Attributes:
        result: The metrics and how they came about, as `--json` writes them.
        scores: The stored score set, which `fuse_scores` takes.
    """

    result: Result
    scores: ShardSet


def save_trials(
    trials: Sequence[Trial],
    about: dict[str, Any],
    step: Step,
    sources: Sequence[ShardSet],
    work: Path,
) -> Evaluation:
    """Store the trials that `step` made of `sources`; `about` holds what they have in common."""
    history, name = (*sources[0].history, step), sources[0].shards[0].header.name
    inputs = [shard.header.key for source in sources for shard in source.shards]

    def content(trial: Trial) -> tuple[Table, dict[str, Any]]:
        table = trial.probes | {_SCORES + c: s.astype(np.float32) for c, s in trial.scores.items()}
        facts = {"about": about, "trial": trial.facts, "subjects": trial.subjects.tolist()}
        return table, facts | {"rows": len(trial.probes["id"])}

    files = []
    for trial in trials:
        split = digest(inputs, about, trial.facts, trial.probes["id"].tolist())
        header = Header("scores", name, history, split)
        files.append(obtain(work, header, partial(content, trial)).path)
    stored = ShardSet(tuple(files), sources[0].dataset).save(files[0].parent)
    origin = {"dataset": stored.dataset, "provenance": [asdict(step) for step in history]}
    return Evaluation(about | summarise(trials) | origin, stored)


def load_trials(scores: ShardSet) -> tuple[list[Trial], dict[str, Any]]:
    """The trials of a score set, and what they have in common."""
    trials = []
    for shard in scores.require("scores").shards:
        table, facts = shard.read(), shard.header.facts
        channels = {n.removeprefix(_SCORES): s for n, s in table.items() if n.startswith(_SCORES)}
        trials.append(
            Trial(labels_of(table), np.array(facts["subjects"]), channels, facts["trial"])
        )
    return trials, scores.shards[0].header.facts["about"]
