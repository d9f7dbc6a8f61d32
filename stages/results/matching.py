"""From a table of embeddings and one split of it to a score matrix."""

import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stages.core.table import INFRARED, MODALITIES, QUALITY, Table, take
from stages.errors import RgbdError, UsageError
from stages.protocols.splits import Split
from stages.results.captures import usable
from stages.scoring.choices import ScoreKind, TemplateKind
from stages.scoring.correlation import correlate, mate_scores
from stages.scoring.matcher import Matcher
from stages.scoring.probes import Probes, samples_of, video_groups
from stages.scoring.profiles import Profile, profiles_of
from stages.scoring.rehearsal import rehearse
from stages.scoring.samples import Samples
from stages.scoring.score_matrix import (
    FUSED,
    ChannelScores,
    MatrixFacts,
    ScoreMatrix,
    pick,
    positions,
    spaced,
)
from stages.shards.columns import embeddings_in, trained_column

log = logging.getLogger(__name__)

_HELD_OUT_PAIRS, _PAIRS_AT_ONCE = 2_000_000, 4096
_PROBE_COLUMNS = ("id", "subject", "digest", QUALITY)


def channel_of(model: Mapping[str, Any], modality: str) -> str:
    """The channel of embeddings that reads only this modality. `model` is extract's options."""
    for name in model["channels"]:
        reads = model.get("modalities", {}).get(name, name)
        if reads == modality and name not in model.get("classes", {}):
            return name
    raise UsageError(f"the model has no channel that reads {modality} alone")


@dataclass(frozen=True)
class _Side:
    """The probes or the gallery of a test.

    Attributes:
        rows: Their numbers in the whole table.
        singles: Each row by itself, in each channel of embeddings.
        samples: The same with each video pooled.
        classes: Each row's probabilities, in each classifier's channel.
    """

    rows: np.ndarray
    labels: Table
    singles: dict[str, Samples]
    samples: Probes
    classes: Table

    def probabilities(self, channel: str, width: int) -> np.ndarray:
        """Each sample's mean over those of its rows that have any."""
        sums, groups = np.zeros((len(self.samples), width), np.float32), self.samples.groups
        rows = self.classes.get(channel, np.full((len(groups), 1), np.nan))
        np.add.at(sums, groups, np.nan_to_num(rows))
        counts = np.bincount(groups, np.isfinite(rows[:, 0])).astype(np.float32)
        return sums / np.where(counts, counts, np.nan)[:, None]


@dataclass(frozen=True)
class SplitScorer:
    """How embeddings become scores.

    Attributes:
        model: The options of `extract`.
        sides: For each channel of scores, the channels of its probes and of its gallery.
        fusable: The channels that fusion takes; the others are only shown beside them.
        per_frame: Whether the frames of a video are scored singly.
    """

    model: Mapping[str, Any]
    kind: ScoreKind
    template: TemplateKind
    sides: dict[str, tuple[str, str]]
    fusable: list[str]
    profiles: dict[str, Profile]
    per_frame: bool

    @classmethod
    def of(
        cls,
        model: Mapping[str, Any],
        kind: ScoreKind | None,
        template: TemplateKind,
        probe_modality: str | None = None,
        gallery_modality: str | None = None,
        *,
        weights: Mapping[str, str] | None = None,
        per_frame: bool = False,
    ) -> "SplitScorer":
        """Each channel against itself or, given a modality, the probes' against the gallery's."""
        sides = {
            name: (name, name) for name in model["channels"] if name not in model.get("idle", ())
        }
        fusable = [model["main"]] if model.get("main") in sides else list(sides)
        fusable = model.get("fusable", fusable)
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
        kind = kind or model.get("score", "cosine")
        profiles = profiles_of(model["channels"], weights or {}, model.get("streams", {}))
        return cls(model, kind, template, sides, fusable, profiles, per_frame)

    def matrix(self, table: Table, split: Split) -> ScoreMatrix:
        """The split's scores. Raises RgbdError if the model was trained on any of its probes."""
        self, embeddings, trained = self._for_fold(table, split.fold, split.probes)
        probes, gallery = (self._side(table, embeddings, r) for r in (split.probes, split.gallery))
        matrix = self._match(probes, gallery, split.fold)
        fusable = self._fusable(matrix.channels)
        facts: MatrixFacts = {
            "gallery": len(gallery.samples),
            "fold": split.fold,
            "part": split.part,
            "partial": split.partial,
            "fusable": fusable,
            "fusion": None,
            "copies": _copies(table, split, probes.samples.groups),
        }
        owners = positions(gallery.labels["subject"], matrix.subjects)
        if len(fusable) > 1:
            matcher = self._matcher(gallery, owners, len(matrix.subjects))
            matrix.channels[FUSED] = matcher.scores(probes.samples.channels, len(probes.samples))
            facts["weights"] = dict.fromkeys(fusable, 0.0) | matcher.weights()
        if all(probe == enrolled for probe, enrolled in self.sides.values()):
            enrolled = gallery.labels, gallery.singles, owners
            if outcomes := rehearse(*enrolled, probes.samples, matrix.truth, self.profiles):
                facts["decisions"] = outcomes
        return replace(
            matrix,
            probes=matrix.probes | {"condition": split.conditions[probes.samples.firsts]},
            facts=facts,
            held_out=self._held_out(table, embeddings, split, trained),
        )

    def pair_scores(
        self, table: Table, a_rows: np.ndarray, b_rows: np.ndarray, fold: int | None = None
    ) -> dict[str, np.ndarray]:
        """Each pair's score in each channel, and fused. The `b` side stands for the gallery."""
        self, embeddings, _ = self._for_fold(table, fold, np.union1d(a_rows, b_rows))
        (a, ones), (b, others) = (np.unique(r, return_inverse=True) for r in (a_rows, b_rows))
        probes, references = (self._side(table, embeddings, r, pooled=False) for r in (a, b))
        sides = {n: s for n, s in self.sides.items() if n not in self.model.get("classes", {})}
        scores = {name: np.full(len(ones), np.nan, np.float32) for name in sides}
        matcher = None
        if len(self._fusable(scores)) > 1:
            subjects, owners = np.unique(references.labels["subject"], return_inverse=True)
            matcher = self._matcher(references, owners, len(subjects))
            scores[FUSED] = np.empty(len(ones), np.float32)
        for start in range(0, len(ones), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            one = {name: each[ones[part]] for name, each in probes.singles.items()}
            other = {name: each[others[part]] for name, each in references.singles.items()}
            for name, (own, theirs) in sides.items():
                if own in one and theirs in other:
                    scores[name][part] = np.vecdot(one[own].vectors, other[theirs].vectors)
            if matcher:
                evidence = matcher.paired(one, other, len(ones[part]))
                scores[FUSED][part] = matcher.scale.score(evidence.found)
        return scores

    def _for_fold(
        self, table: Table, fold: int | None, probes: np.ndarray
    ) -> tuple["SplitScorer", Table, np.ndarray]:
        """A scorer for just the fold's channels, its embeddings, and which rows they trained on."""
        embeddings, trained = embeddings_in(table, fold)
        if not embeddings and any(name.startswith("fold") for name in table):
            raise RgbdError(
                "no checkpoint in the input was trained for "
                + ("this protocol" if fold is None else f"fold {fold}")
                + ": give evaluate the `protocol` and `fold` that train had"
            )
        validated = table.get(f"{trained_column(fold)}_validation", False)
        validated = validated | table.get(f"{trained_column()}_validation", False)
        _refuse_seen(table["id"][probes], (trained | validated)[probes])
        # Equal names in another dataset do not make them the same people.
        idle = {} if trained.any() else self.model.get("classes", {})
        sides = {name: pair for name, pair in self.sides.items() if name not in idle}
        fusable = self.fusable
        if INFRARED in embeddings and INFRARED not in sides and set(MODALITIES) <= set(fusable):
            sides, fusable = sides | {INFRARED: (INFRARED, INFRARED)}, [*fusable, INFRARED]
        return replace(self, sides=sides, fusable=fusable), embeddings, trained

    def _fusable(self, channels: Collection[str]) -> list[str]:
        if fusable := [name for name in self.fusable if name in channels] or [*channels][:1]:
            return fusable
        raise RgbdError("the model is a classifier of other people than this gallery's")

    def _matcher(self, gallery: _Side, owners: np.ndarray, people: int) -> Matcher:
        fused = {name: one for name, one in gallery.singles.items() if name in self.fusable}
        return Matcher(fused, owners, people, self.profiles, self.template)

    def _side(
        self, table: Table, embeddings: Table, rows: np.ndarray, pooled: bool = True
    ) -> _Side:
        labels = {name: c[rows] for name, c in table.items() if "embeddings/" not in name}
        vectors = take(embeddings, rows)
        classes = {n: vectors.pop(n) for n in self.model.get("classes", {}) if n in vectors}
        singles = samples_of(labels, vectors, self.profiles, self.kind)
        groups = video_groups(labels) if pooled and not self.per_frame else None
        return _Side(rows, labels, singles, Probes.of(labels, singles, groups), classes)

    def _match(
        self, probes: _Side, gallery: _Side, fold: int | None, apart: bool = False
    ) -> ScoreMatrix:
        """With `apart`, a row that is on both sides is not matched against itself."""
        labels, enrolled = (take(side.labels, side.samples.firsts) for side in (probes, gallery))
        subjects, firsts, owners = np.unique(
            enrolled["subject"], return_index=True, return_inverse=True
        )
        channels: dict[str, ChannelScores] = {}
        for name, (own, theirs) in self.sides.items():
            if classes := self._classes(name, fold):
                columns = positions(subjects, classes)
                if (columns >= 0).any():
                    known = probes.probabilities(name, len(classes))
                    channels[name] = pick(known.T.copy(), columns).T
                continue
            if own in probes.singles and theirs in gallery.singles:
                one = probes.samples.channels[own].vectors
                other = gallery.samples.channels[theirs].vectors
            else:
                one, other = (np.full((len(s.samples), 1), np.nan, "f4") for s in (probes, gallery))
            channels[name] = correlate(one, other, owners, len(subjects), self.template)
            if apart:
                truth = positions(labels["subject"], subjects)
                mates = (truth[:, None] == owners) & (probes.rows[:, None] != gallery.rows)
                channels[name] = scores = channels[name][:]
                scores[np.arange(len(one)), truth] = mate_scores(one, other, mates, self.template)
        kept = {name: column for name, column in labels.items() if name.startswith(_PROBE_COLUMNS)}
        return ScoreMatrix(kept, subjects, channels, portraits=enrolled["id"][firsts])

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
        if not self.per_frame:  # A video's other frames would be all but copies of its first.
            firsts = np.unique(video_groups(table), return_index=True)[1]
            train, gallery = (rows[np.isin(rows, firsts)] for rows in (split.train, split.gallery))
            split = replace(split, train=train, gallery=gallery)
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
        one, other = (self._side(table, embeddings, r, pooled=False) for r in (queries, references))
        return self._match(one, other, split.fold, apart=True)


def _refuse_seen(probes: np.ndarray, seen: np.ndarray) -> None:
    if seen.any():
        raise RgbdError(
            f"the model was trained or validated on {seen.sum()} of the probes, such as "
            f"{probes[seen][0]}: evaluate it on the protocol and fold that it was trained for"
        )


def _copies(table: Table, split: Split, groups: np.ndarray) -> int:
    """How many probes have the very files of a gallery capture, and so flatter any model."""
    copies = positions(table["digest"][split.probes], table["digest"][split.gallery]) >= 0
    rows = np.flatnonzero(copies & usable(table)[split.probes])
    ids = table["id"][split.probes][rows[np.unique(groups[rows], return_index=True)[1]]]
    if len(ids):
        log.warning("%d probes are copies of gallery captures: %s, ...", len(ids), ids[0])
    return len(ids)
