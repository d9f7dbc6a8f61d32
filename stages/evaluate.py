"""`evaluate`: embeddings become scores and metrics under a protocol."""

import logging
from dataclasses import asdict
from typing import Any, Literal

from stages.core.table import Table, concatenate
from stages.errors import UsageError
from stages.protocols.splits import load_protocol
from stages.results.matching import SplitScorer
from stages.results.score_sets import Evaluation, measure, save_matrices
from stages.results.sources import resolved
from stages.scoring.choices import ScoreKind, TemplateKind
from stages.scoring.measures import Measures
from stages.scoring.score_matrix import FUSED, ScoreMatrix
from stages.settings import Settings
from stages.shards.file import SUFFIX, Shard
from stages.shards.lineage import originals
from stages.shards.provenance import Step
from stages.shards.sets import ShardSet
from stages.shards.stream import Source, Stream

log = logging.getLogger(__name__)

VERSION = 2

Modality = Literal["rgb", "depth"]
_UNUSED = ("key", "rgb_path")


def evaluate(
    embeddings: Source,
    protocol: str = "manifest",
    *,
    fold: int | None = None,
    score: ScoreKind | None = None,
    template: TemplateKind = "max",
    probe_modality: Modality | None = None,
    gallery_modality: Modality | None = None,
    measures: Measures | None = None,
    settings: Settings | None = None,
) -> Evaluation:
    """Score every probe against every enrolled subject, in each channel and fused.

    Args:
        embeddings: The whole output of `extract`. Scores, such as bob's CSV, are only measured.
        protocol: Which captures are the gallery, and which the probes.
        fold: One fold of the protocol, instead of all.
        score: The cosine of two embeddings, or their Pearson correlation. The default is the
            model's own choice, or else the cosine.
        template: A subject scores as its best gallery capture (`max`), or as their `mean`.
        probe_modality: Match this modality of the probes...
        gallery_modality: ...against this one of the gallery. Each defaults to the other.
        measures: The operating points, and how intervals are drawn.
    """
    settings = settings or Settings()
    rule = load_protocol(protocol)
    source, table = _receive(Stream.of(resolved(embeddings, settings)))
    if source.shards and source.shards[0].header.kind == "scores":
        if fold is not None or score or probe_modality or gallery_modality or template != "max":
            raise UsageError("the input holds scores already, so no option can change its matching")
        return measure(source, settings, measures)
    extraction = source.require("embeddings").history[-1]
    model, sides = extraction.options, (probe_modality, gallery_modality)
    matcher = SplitScorer.of(model, score, template, *sides, weights=extraction.weights)
    matrices = [matcher.matrix(table, split) for split in rule.splits(table, fold)]
    del table
    measures = measures or Measures()
    _warn(matrices[0], matcher, measures)

    about: dict[str, Any] = {"protocol": rule.name, "score": matcher.kind, "template": template}
    if probe_modality or gallery_modality:
        about["probe_modality"] = probe_modality or gallery_modality
        about["gallery_modality"] = gallery_modality or probe_modality
    step = Step("evaluate", VERSION, about | {"fold": fold, "definition": rule.digest})
    fusable, training = matrices[0].facts["fusable"], model.get("training", {})
    described = about | {
        "main": FUSED if len(fusable) > 1 else fusable[0],
        "rule": "auto",
        "models": model["channels"],
        "measures": asdict(measures),
        "published": list(rule.published),
        **{name: training[name] for name in ("method", "preset", "size") if name in training},
        **({"training": training} if training else {}),
    }
    return save_matrices(matrices, described, step, [source], settings)


def _receive(stream: Stream) -> tuple[ShardSet, Table]:
    """The set, and its original rows if it holds embeddings, each shard read as it arrives."""
    tables = {}
    for file in stream:
        if file.suffix == SUFFIX and (shard := Shard.open(file)).header.kind == "embeddings":
            tables[file] = originals(shard.read(lambda name: name not in _UNUSED))
    source = stream.finish()
    return source, concatenate([tables[file] for file in source.files if file in tables])


def _warn(matrix: ScoreMatrix, matcher: SplitScorer, measures: Measures) -> None:
    for name in matcher.sides.keys() - matrix.channels.keys():
        log.warning("leaving out %s, a classifier of other people than this gallery's", name)
    if matrix.facts["partial"]:
        log.warning("the result is partial: %s", matrix.facts["partial"])
    strangers = matrix.probes["id"][matrix.truth < 0]
    if len(strangers) and not measures.open_set:
        log.warning(
            "%d probes have no gallery capture of their subject, and count as misses unless "
            "--open-set is given: %s, ...",
            len(strangers),
            strangers[0],
        )
