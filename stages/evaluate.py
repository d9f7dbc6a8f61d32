"""`evaluate`: embeddings become scores and metrics under a protocol."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast, get_args

from stages.core.hashing import file_sha256
from stages.core.words import counted
from stages.errors import UsageError, require_choice
from stages.protocols.splits import load_protocol
from stages.results.captures import read_run
from stages.results.matching import SplitScorer
from stages.results.pair_lists import read_pairs, score_pairs
from stages.results.records import RunInfo
from stages.results.score_sets import Evaluation, measure, save_matrices
from stages.results.sources import resolved
from stages.scoring.choices import Modality, ScoreKind, TemplateKind
from stages.scoring.measures import Measures
from stages.scoring.score_matrix import FUSED, ScoreMatrix
from stages.settings import Settings
from stages.shards.provenance import Step
from stages.shards.stream import Source, Stream

log = logging.getLogger(__name__)

VERSION = 2


def evaluate(
    embeddings: Source,
    protocol: Path | str = "manifest",
    *,
    pairs: Path | str | None = None,
    fold: int | None = None,
    score: ScoreKind | None = None,
    template: TemplateKind = "max",
    probe_modality: Modality | None = None,
    gallery_modality: Modality | None = None,
    per_frame: bool = False,
    measures: Measures | None = None,
    settings: Settings | None = None,
) -> Evaluation:
    """Score every probe against every enrolled subject, in each channel and fused.

    Args:
        embeddings: The whole output of `extract`. Scores, such as bob's CSV, are only measured.
        protocol: Which captures are the gallery, and which the probes.
        pairs: Instead of a protocol, a CSV file of pairs of captures to verify.
        fold: One fold of the protocol, instead of all.
        score: The cosine of two embeddings, or their Pearson correlation. The default is the
            model's own choice, or else the cosine.
        template: A subject scores as its best gallery capture (`max`), or as their `mean`.
        probe_modality: Match this modality of the probes...
        gallery_modality: ...against this one of the gallery. Each defaults to the other.
        per_frame: Score each frame of a video by itself, instead of the video as one sample.
        measures: The operating points, and how intervals are drawn.
    """
    settings = settings or Settings()
    require_choice("template", template, get_args(TemplateKind))
    for name, value, kind in (
        ("score", score, ScoreKind),
        ("probe_modality", probe_modality, Modality),
        ("gallery_modality", gallery_modality, Modality),
    ):
        if value is not None:
            require_choice(name, value, get_args(kind))
    if pairs and (protocol != "manifest" or template != "max"):
        raise UsageError("`pairs` has no gallery, so it takes no `protocol` or `template`")
    rule = load_protocol(protocol)
    listed = read_pairs(Path(pairs).expanduser()) if pairs else None

    source, table = read_run(Stream.of(resolved(embeddings, settings)))
    if not table:
        given = (pairs, fold, score, probe_modality, gallery_modality)
        if template != "max" or per_frame or any(option is not None for option in given):
            raise UsageError("the input holds scores already, so no option can change its matching")
        return measure(source, settings, measures)
    made_by, measures = source.history[-1], measures or Measures()
    model, sides = made_by.options, (probe_modality, gallery_modality)
    scorer = SplitScorer.of(
        model, score, template, *sides, weights=made_by.weights, per_frame=per_frame
    )
    if listed:
        matrices = [score_pairs(listed, table, scorer, fold)]
        name, definition = "pairs", file_sha256(listed.path)
    else:
        matrices = [scorer.matrix(table, split) for split in rule.splits(table, fold)]
        name, definition = rule.name, rule.digest
        _warn(matrices[0], scorer, measures)
    del table

    options: dict[str, Any] = {"protocol": name, "score": scorer.kind, "template": template}
    options["per_frame"] = per_frame
    if probe_modality or gallery_modality:
        options["probe_modality"] = probe_modality or gallery_modality
        options["gallery_modality"] = gallery_modality or probe_modality
    training = model.get("training", {})
    info = options | {
        "main": FUSED if FUSED in matrices[0].names else matrices[0].facts["fusable"][0],
        "rule": "auto",
        "models": model["channels"],
        "measures": asdict(measures),
        "published": list(rule.published),
        **{name: training[name] for name in ("method", "preset", "size") if name in training},
        **({"training": training} if training else {}),
    }
    step = Step("evaluate", VERSION, options | {"fold": fold, "definition": definition})
    return save_matrices(matrices, cast(RunInfo, info), step, [source], settings)


def _warn(matrix: ScoreMatrix, scorer: SplitScorer, measures: Measures) -> None:
    for name in scorer.model.get("classes", {}).keys() - matrix.channels.keys():
        log.warning("leaving out %s, a classifier of other people than this gallery's", name)
    if matrix.facts["partial"]:
        log.warning("the result is partial: %s", matrix.facts["partial"])
    strangers = matrix.probes["id"][matrix.truth < 0]
    if len(strangers) and not measures.open_set:
        log.warning(
            "no gallery capture shows the subject of %s, such as %s: each is a miss unless "
            "`open_set` is given",
            counted(len(strangers), "probe"),
            strangers[0],
        )
