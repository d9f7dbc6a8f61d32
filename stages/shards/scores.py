"""Score sets: one shard for each trial, with a row for each probe.

A channel is the matrix `scores/<channel>`. Where that would be too large, the shard holds what it
is computed from: `vectors/<channel>`, `templates/<channel>` and `owners/<channel>`. The columns of
held-out rows start with `held_out/`.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from stages.hashing import digest
from stages.scoring.correlation import Correlation
from stages.scoring.measures import Measures, Meter
from stages.scoring.results import Result, meters_of, summarise
from stages.scoring.trial import AUTO, Matrix, Trial
from stages.settings import Settings
from stages.shards.file import Header
from stages.shards.provenance import Step
from stages.shards.sets import ShardSet
from stages.shards.store import obtain
from stages.shards.table import Table

_HELD_OUT = "held_out/"
_OPTIONAL = ("compared", "portraits")
_GROUPS = ("scores/", "vectors/", "templates/", "owners/", _HELD_OUT, "enrolled", *_OPTIONAL)


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` and `fuse_scores` return.

    Attributes:
        result: The metrics and how they came about, as `--json` writes them.
        scores: The stored score set, which `fuse_scores`, `compare` and `report` take.
        trials: The scores of each fold and part.
        meters: For each trial and channel, what became of each probe.
    """

    result: Result
    scores: ShardSet
    trials: Sequence[Trial]
    meters: Sequence[dict[str, Meter]]


def save_trials(
    trials: Sequence[Trial],
    about: dict[str, Any],
    step: Step,
    sources: Sequence[ShardSet],
    settings: Settings,
) -> Evaluation:
    """Store and measure the trials that `step` made; `about` holds what they have in common."""
    trials = [_with_weights(trial).computed() for trial in trials]
    first = sources[0]
    inputs = [shard.header.key for source in sources for shard in source.shards]
    header = Header("scores", first.shards[0].header.name, (*first.history, step), digest(inputs))
    stored = store_trials(trials, about, header, first.dataset, Path(settings.work), inputs)
    return measure(stored, settings, loaded=(trials, about))


def store_trials(
    trials: Sequence[Trial],
    about: dict[str, Any],
    header: Header,
    dataset: dict[str, Any],
    work: Path,
    inputs: Sequence[str] = (),
) -> ShardSet:
    """Write a score set. `inputs` are the keys of the shards that it was made from."""

    def content(trial: Trial) -> tuple[Table, dict[str, Any]]:
        facts = {"about": about, "trial": trial.facts, "rows": trial.shape[0], "inputs": inputs}
        return _columns(trial), facts

    files = []
    for trial in trials:
        labels = [trial.probes[name].tolist() for name in ("id", "condition")]
        held_out = trial.held_out.probes["id"].tolist() if trial.held_out else None
        split = digest(header.input, about, trial.facts, labels, held_out)
        files.append(obtain(work, replace(header, input=split), partial(content, trial)).path)
    return ShardSet(tuple(files), dataset).save(files[0].parent)


def load_trials(scores: ShardSet) -> tuple[list[Trial], dict[str, Any]]:
    """The trials of a score set, and what they have in common."""
    shards = scores.require("scores").shards
    trials = [_trial(shard.read(), shard.header.facts["trial"]) for shard in shards]
    return trials, shards[0].header.facts["about"]


def measure(
    scores: ShardSet,
    settings: Settings,
    measures: Measures | None = None,
    loaded: tuple[Sequence[Trial], dict[str, Any]] | None = None,
) -> Evaluation:
    """The metrics of a score set: by default, the ones that it was first measured with."""
    trials, about = loaded or load_trials(scores)
    measures = measures or Measures(**about["measures"])
    meters = meters_of(trials, measures, settings.workers)
    manifest = scores.manifest and "/".join(scores.manifest.parts[-3:])
    origin: Result = {"measures": asdict(measures), "dataset": scores.dataset, "scores": manifest}
    origin["provenance"] = [asdict(step) for step in scores.history]
    return Evaluation(about | summarise(trials, meters) | origin, scores, trials, meters)


def _with_weights(trial: Trial) -> Trial:
    if trial.facts["fusion"] == AUTO:
        trial.facts["weights"] = trial.default_fusion.weights
    return trial


def _columns(trial: Trial) -> Table:
    table = trial.probes | {"enrolled": trial.subjects}
    for name, matrix in trial.channels.items():
        if isinstance(matrix, Correlation):
            table[f"vectors/{name}"] = matrix.probes
            table |= {f"templates/{name}": matrix.templates, f"owners/{name}": matrix.owners}
        else:
            table[f"scores/{name}"] = matrix
    table |= {name: one for name in _OPTIONAL if (one := getattr(trial, name)) is not None}
    if trial.held_out:
        table |= {_HELD_OUT + name: column for name, column in _columns(trial.held_out).items()}
    return table


def _trial(table: Table, facts: dict[str, Any]) -> Trial:
    channels: dict[str, Matrix] = {}
    for column, values in table.items():
        group, _, name = column.partition("/")
        if group == "scores":
            channels[name] = values
        elif group == "vectors":
            gallery = table[f"templates/{name}"], table[f"owners/{name}"]
            channels[name] = Correlation(values, *gallery, len(table["enrolled"]))
    held = {n.removeprefix(_HELD_OUT): c for n, c in table.items() if n.startswith(_HELD_OUT)}
    probes = {name: column for name, column in table.items() if not name.startswith(_GROUPS)}
    held_out = _trial(held, {}) if held else None
    optional = {name: table.get(name) for name in _OPTIONAL}
    return Trial(probes, table["enrolled"], channels, facts, held_out=held_out, **optional)
