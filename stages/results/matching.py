"""From a table of embeddings and one split of it to a score matrix."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stages.core.table import QUALITY, Table
from stages.errors import RgbdError, UsageError
from stages.protocols.splits import Split
from stages.scoring.choices import ScoreKind, TemplateKind
from stages.scoring.correlation import correlate, mate_scores, unit_vectors
from stages.scoring.score_matrix import AUTO, ChannelScores, ScoreMatrix, pick, positions, spaced
from stages.shards.columns import embeddings_in, trained_column

log = logging.getLogger(__name__)

_HELD_OUT_PAIRS = 2_000_000
_PROBE_COLUMNS = ("id", "subject", "digest", QUALITY)


def channel_of(model: Mapping[str, Any], modality: str) -> str:
    """The channel of embeddings that reads only this modality. `model` is extract's options."""
    for name in model["channels"]:
        reads = model.get("modalities", {}).get(name, name)
        if reads == modality and name not in model.get("classes", {}):
            return name
    raise UsageError(f"the model has no channel that reads {modality} alone")


@dataclass(frozen=True)
class SplitScorer:
    """How embeddings become scores.

    Attributes:
        model: The options of `extract`.
        sides: For each channel of scores, the channels of its probes and of its gallery.
        fusable: The channels that fusion takes; the others are only shown beside them.
    """

    model: Mapping[str, Any]
    kind: ScoreKind
    template: TemplateKind
    sides: dict[str, tuple[str, str]]
    fusable: list[str]

    @classmethod
    def of(
        cls,
        model: Mapping[str, Any],
        kind: ScoreKind | None,
        template: TemplateKind,
        probe_modality: str | None = None,
        gallery_modality: str | None = None,
    ) -> "SplitScorer":
        """Each channel against itself or, given a modality, the probes' against the gallery's."""
        sides = {name: (name, name) for name in model["channels"]}
        fusable = [model["main"]] if model.get("main") in sides else list(sides)
        probe, gallery = probe_modality or gallery_modality, gallery_modality or probe_modality
        if probe and gallery:
            if probe != gallery and not model.get("shared_space"):
                raise UsageError(
                    f"this model embeds {probe} and {gallery} in unrelated spaces, so they cannot "
                    "be matched: extract with a checkpoint of `train --method common`"
                )
            pair = channel_of(model, probe), channel_of(model, gallery)
            fusable = [pair[0] if probe == gallery else f"{probe}-to-{gallery}"]
            sides |= {fusable[0]: pair}
        return cls(model, kind or model.get("score", "cosine"), template, sides, fusable)

    def matrix(self, table: Table, split: Split) -> ScoreMatrix:
        """The split's scores. Raises RgbdError if the model was trained on any of its probes."""
        embeddings, trained = embeddings_in(table, split.fold)
        if not embeddings and any(name.startswith("fold") for name in table):
            raise RgbdError(
                "no checkpoint in the input was trained for "
                + ("this protocol" if split.fold is None else f"fold {split.fold}")
                + ": give evaluate the --protocol and --fold that train had"
            )
        validated = table.get(f"{trained_column(split.fold)}_validation", False)
        validated = validated | table.get(f"{trained_column()}_validation", False)
        _refuse_seen(table["id"][split.probes], (trained | validated)[split.probes])
        if not trained.any():  # Equal names in another dataset do not make them the same people.
            classifiers = self.model.get("classes", {})
            self = replace(
                self, sides={n: s for n, s in self.sides.items() if n not in classifiers}
            )
        matrix = self._match(table, embeddings, split.probes, split.gallery, split.fold)
        fusable = [name for name in self.fusable if name in matrix.channels] or [*matrix.channels][
            :1
        ]
        if not fusable:
            raise RgbdError("the model is a classifier of other people than this gallery's")
        facts: dict[str, Any] = {
            "gallery": len(split.gallery),
            "fold": split.fold,
            "part": split.part,
        }
        facts |= {"partial": split.partial, "fusable": fusable, "copies": _copies(table, split)}
        return replace(
            matrix,
            probes=matrix.probes | {"condition": split.conditions},
            facts=facts | {"fusion": AUTO if len(fusable) > 1 else None},
            held_out=self._held_out(table, embeddings, split, trained),
        )

    def _match(
        self,
        table: Table,
        embeddings: Table,
        probes: np.ndarray,
        gallery: np.ndarray,
        fold: int | None,
        apart: bool = False,
    ) -> ScoreMatrix:
        """With `apart`, a row that is on both sides is not matched against itself."""
        subjects, firsts, owners = np.unique(
            table["subject"][gallery], return_index=True, return_inverse=True
        )
        failed = np.full((len(table["id"]), 1), np.nan, np.float32)
        channels: dict[str, ChannelScores] = {}
        for name, sides in self.sides.items():
            one, other = (embeddings.get(side, failed) for side in sides)
            if classes := self._classes(name, fold):
                columns = positions(subjects, classes)
                if (columns >= 0).any():
                    known = np.broadcast_to(one[probes], (len(probes), len(classes)))
                    channels[name] = pick(known.T.copy(), columns).T
                continue
            if one is failed or other is failed:
                one = other = failed
            vectors = unit_vectors(one[probes], self.kind), unit_vectors(other[gallery], self.kind)
            channels[name] = correlate(*vectors, owners, len(subjects), self.template)
            if apart:
                truth = positions(table["subject"][probes], subjects)
                mates = (truth[:, None] == owners) & (probes[:, None] != gallery)
                channels[name] = scores = channels[name][:]
                scores[np.arange(len(probes)), truth] = mate_scores(*vectors, mates, self.template)
        labels = {name: c[probes] for name, c in table.items() if name.startswith(_PROBE_COLUMNS)}
        return ScoreMatrix(labels, subjects, channels, portraits=table["id"][gallery[firsts]])

    def _classes(self, channel: str, fold: int | None) -> Sequence[str] | None:
        """The subjects whose probabilities a classifier's channel holds."""
        if by_fold := self.model.get("classes", {}).get(channel):
            by_name = {str(key): subjects for key, subjects in by_fold.items()}
            return by_name.get(str(fold)) or next(iter(by_name.values()))
        return None

    def _held_out(
        self, table: Table, embeddings: Table, split: Split, trained: np.ndarray
    ) -> ScoreMatrix | None:
        """Scores of training rows that the model never saw, if there are any.

        They are matched against the gallery, where a subject who is not in it enrols a first
        training row.
        """
        subject = table["subject"]
        outside = split.train[~np.isin(subject[split.train], subject[split.gallery])]
        firsts = outside[np.unique(subject[outside], return_index=True)[1]]
        references = np.concatenate([split.gallery, firsts])
        names, sizes = np.unique(subject[references], return_counts=True)
        queries = split.train[~trained[split.train]]
        queries = queries[sizes[positions(subject[queries], names)] > np.isin(queries, references)]
        queries = queries[~np.isin(table["digest"][queries], table["digest"][split.probes])]
        if not len(queries):
            return None
        queries = queries[spaced(len(queries), max(_HELD_OUT_PAIRS // len(references), 200))]
        return self._match(table, embeddings, queries, references, split.fold, apart=True)


def _refuse_seen(probes: np.ndarray, seen: np.ndarray) -> None:
    if seen.any():
        raise RgbdError(
            f"the model was trained or validated on {seen.sum()} of the probes, such as "
            f"{probes[seen][0]}: evaluate it on the protocol and fold that it was trained for"
        )


def _copies(table: Table, split: Split) -> int:
    """How many probes have the very files of a gallery capture, and so flatter any model."""
    usable = (table["rgb_error"] == "") | (table["depth_error"] == "")
    copies = positions(table["digest"][split.probes], table["digest"][split.gallery]) >= 0
    ids = table["id"][split.probes][copies & usable[split.probes]]
    if len(ids):
        log.warning("%d probes are copies of gallery captures: %s, ...", len(ids), ids[0])
    return len(ids)
