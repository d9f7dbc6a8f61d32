"""Score sets, which hold one shard for each score matrix, and their metrics."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from stages.core.hashing import digest
from stages.core.table import Table
from stages.results.records import Metrics, Result, RunInfo
from stages.results.score_columns import from_columns, to_columns
from stages.results.summary import estimators_of, summarise
from stages.scoring.measures import Measures, RateEstimator
from stages.scoring.score_matrix import AUTO, ScoreMatrix
from stages.settings import Settings
from stages.shards.file import Facts, Header
from stages.shards.provenance import Step
from stages.shards.sets import ShardSet
from stages.shards.store import load_or_write


@dataclass(frozen=True)
class Evaluation:
    """What `evaluate` and `fuse_scores` return.

    Attributes:
        result: The metrics and how they came about, as `--json` writes them.
        scores: The stored score set, which `fuse_scores`, `compare` and `report` take.
        matrices: The scores of each fold and part.
        estimators: For each matrix and channel, what became of each probe.
    """

    result: Result
    scores: ShardSet
    matrices: Sequence[ScoreMatrix]
    estimators: Sequence[dict[str, RateEstimator]]

    @property
    def channels(self) -> dict[str, Metrics]:
        """Each channel's metrics."""
        return {name: Metrics.of(channel) for name, channel in self.result["results"].items()}

    @property
    def main(self) -> Metrics:
        """The metrics of the main channel, which is `fused` where there is one."""
        return self.channels[self.result["main"]]


def save_matrices(
    matrices: Sequence[ScoreMatrix],
    info: RunInfo,
    step: Step,
    sources: Sequence[ShardSet],
    settings: Settings,
) -> Evaluation:
    """Store and measure the matrices that `step` made."""
    # With all that tells two runs apart in the step, neither is taken to replace the other.
    step = replace(step, options=step.options | {"measures": info["measures"]})
    matrices = [_with_weights(matrix).computed() for matrix in matrices]
    first = sources[0]
    inputs = [shard.header.key for source in sources for shard in source.shards]
    header = Header("scores", first.shards[0].header.name, (*first.history, step), digest(inputs))
    stored = store_matrices(matrices, info, header, first.dataset, settings.work, inputs)
    return measure(stored, settings, loaded=(matrices, info))


def store_matrices(
    matrices: Sequence[ScoreMatrix],
    info: RunInfo,
    header: Header,
    dataset: dict[str, Any],
    work: Path,
    inputs: Sequence[str] = (),
) -> ShardSet:
    """Write a score set. `inputs` are the keys of the shards that it was made from."""

    def content(matrix: ScoreMatrix) -> tuple[Table, Facts]:
        facts = Facts(about=info, trial=matrix.facts, rows=matrix.shape[0], inputs=inputs)
        return to_columns(matrix), facts

    files = []
    for matrix in matrices:
        labels = [matrix.probes[name].tolist() for name in ("id", "condition")]
        held_out = matrix.held_out.probes["id"].tolist() if matrix.held_out else None
        split = digest(header.input, info, matrix.facts, labels, held_out)
        files.append(
            load_or_write(work, replace(header, input=split), partial(content, matrix)).path
        )
    return ShardSet(tuple(files), dataset).save(files[0].parent)


def load_matrices(scores: ShardSet) -> tuple[list[ScoreMatrix], RunInfo]:
    """The score matrices of a score set, and how it was made."""
    shards = scores.require("scores").shards
    matrices = [from_columns(shard.read(), shard.header.facts["trial"]) for shard in shards]
    return matrices, shards[0].header.facts["about"]


def measure(
    scores: ShardSet,
    settings: Settings,
    measures: Measures | None = None,
    loaded: tuple[Sequence[ScoreMatrix], RunInfo] | None = None,
) -> Evaluation:
    """The metrics of a score set: by default, the ones that it was first measured with."""
    matrices, info = loaded or load_matrices(scores)
    measures = measures or Measures(**info["measures"])
    estimators = estimators_of(matrices, measures, settings.workers)
    result: Result = {
        **info,
        **summarise(matrices, estimators),
        "measures": asdict(measures),
        "dataset": scores.dataset,
        "scores": "/".join(scores.manifest.parts[-3:]) if scores.manifest else None,
        "provenance": [asdict(step) for step in scores.history],
    }
    return Evaluation(result, scores, matrices, estimators)


def _with_weights(matrix: ScoreMatrix) -> ScoreMatrix:
    if matrix.facts.get("fusion") == AUTO:
        matrix.facts["weights"] = matrix.default_fusion.weights
    return matrix
