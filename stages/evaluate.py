"""`evaluate`: embeddings become scores and metrics under a protocol."""

import logging
from pathlib import Path

import numpy as np

from stages.datasets.protocols import Split, load_protocol
from stages.errors import RgbdError
from stages.scoring.correlation import ScoreKind, TemplateKind, subject_scores, unit_vectors
from stages.scoring.default_fusion import default_fusion
from stages.scoring.metrics import ranks
from stages.scoring.trial import FUSED, Trial, columns_of
from stages.settings import Settings
from stages.shards.columns import embeddings_in
from stages.shards.provenance import Step
from stages.shards.scores import Evaluation, save_trials
from stages.shards.stream import Source, Stream
from stages.shards.table import Table

log = logging.getLogger(__name__)

VERSION = 1


def evaluate(
    embeddings: Source,
    protocol: str = "manifest",
    *,
    fold: int | None = None,
    score: ScoreKind | None = None,
    template: TemplateKind = "max",
    settings: Settings | None = None,
) -> Evaluation:
    """Score every probe against every enrolled subject, in each channel and fused.

    Args:
        embeddings: The whole output of `extract`.
        protocol: Which captures are the gallery, and which the probes.
        fold: One fold of the protocol, instead of all.
        score: The cosine of two embeddings, or their Pearson correlation. The default is the
            model's own choice, or else the cosine.
        template: A subject scores as its best gallery capture (`max`), or as their `mean`.
    """
    settings = settings or Settings()
    rule = load_protocol(protocol)
    source = Stream.of(embeddings).finish().require("embeddings")
    model = source.history[-1].options
    kind: ScoreKind = score or model.get("score", "cosine")
    table = source.read()
    splits = rule.splits(table, fold)
    trials = [_trial(table, split, list(model["channels"]), kind, template) for split in splits]
    about = {"protocol": rule.name, "score": kind, "template": template}
    step = Step("evaluate", VERSION, about | {"fold": fold})
    about |= {"main": model.get("main", FUSED), "rule": "auto"}
    return save_trials(trials, about, step, [source], Path(settings.work))


def _trial(
    table: Table, split: Split, channels: list[str], kind: ScoreKind, template: TemplateKind
) -> Trial:
    embeddings, trained = embeddings_in(table, split.fold)
    _check_probes(table, split, trained)
    failed = np.full((len(trained), 1), np.nan)
    vectors = {name: unit_vectors(embeddings.get(name, failed), kind) for name in channels}
    subjects, owners = np.unique(table["subject"][split.gallery], return_inverse=True)
    scores = {
        name: subject_scores(rows[split.probes], rows[split.gallery], owners, template)
        for name, rows in vectors.items()
    }
    fused, weights = default_fusion(scores)
    probes = {name: table[name][split.probes] for name in ("id", "subject")}
    facts = {
        "gallery": len(split.gallery),
        "fold": split.fold,
        "part": split.part,
        "partial": split.partial,
        "weights": weights,
        "held_out": _held_out_accuracy(table["subject"], split, vectors, trained),
    }
    return Trial(probes | {"condition": split.conditions}, subjects, scores | {FUSED: fused}, facts)


def _check_probes(table: Table, split: Split, trained: np.ndarray) -> None:
    """Refuse probes that the model has seen, and name those that will flatter or hurt it."""
    ids = table["id"][split.probes]
    if (seen := trained[split.probes]).any():
        raise RgbdError(f"the model was trained on {seen.sum()} probes, such as {ids[seen][0]}")
    usable = (table["rgb_error"] == "") | (table["depth_error"] == "")
    copies = np.isin(table["digest"][split.probes], table["digest"][split.gallery])
    if (copies := copies & usable[split.probes]).any():
        log.warning(
            "%d probes are copies of gallery captures: %s, ...", copies.sum(), ids[copies][0]
        )
    strangers = ~np.isin(table["subject"][split.probes], table["subject"][split.gallery])
    if strangers.any():
        log.warning(
            "%d probes have no gallery capture of their subject, and count as misses: %s, ...",
            strangers.sum(),
            ids[strangers][0],
        )


def _held_out_accuracy(
    subject: np.ndarray, split: Split, vectors: dict[str, np.ndarray], trained: np.ndarray
) -> dict[str, float]:
    """Each channel's rank-1 on training rows that the model never saw; empty if there are none.

    They are matched against the gallery, and a subject who is not in it enrols a first training
    row. No row is matched against itself.
    """
    outside = split.train[~np.isin(subject[split.train], subject[split.gallery])]
    firsts = outside[np.unique(subject[outside], return_index=True)[1]]
    references = np.concatenate([split.gallery, firsts])
    names, owners, sizes = np.unique(subject[references], return_inverse=True, return_counts=True)
    queries = split.train[~trained[split.train]]
    queries = queries[sizes[columns_of(subject[queries], names)] > np.isin(queries, references)]
    if not len(queries):
        return {}
    truth = columns_of(subject[queries], names)
    order = np.argsort(owners, kind="stable")
    references, starts = references[order], np.cumsum(sizes) - sizes
    accuracy = {}
    for name, rows in vectors.items():
        pairs = rows[queries] @ rows[references].T
        pairs[queries[:, None] == references] = np.nan
        accuracy[name] = float((ranks(np.fmax.reduceat(pairs, starts, axis=1), truth) == 1).mean())
    return accuracy
