"""The scores of one test, which may be far more than fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, TypedDict

import numpy as np

from stages.core.table import Table, take
from stages.scoring.correlation import Correlation
from stages.scoring.default_fusion import DefaultFusion, fit_default_fusion
from stages.scoring.evidence import FusedScores
from stages.scoring.fusion import Fusion

FUSED = "fused"
AUTO: Literal["auto"] = "auto"
# A score matrix of more scores than this in a channel is never held, stored or sorted whole.
MAX_WHOLE = 10_000_000
SAMPLE_SCORES = 1_000_000
BLOCK_SCORES = 4_000_000

Rows = slice | np.ndarray
ChannelScores = np.ndarray | Correlation | FusedScores


class Outcomes(TypedDict):
    """What `identify` would decide at its default threshold, as counts of probes.

    A member is `named` if accepted as their own subject. Every probe is also one of the
    `strangers`, to the gallery without its own subject, and is `accepted` if anyone else matches.
    """

    far: float
    threshold: float | None
    members: int
    named: int
    strangers: int
    accepted: int


class MatrixFacts(TypedDict, total=False):
    """What is stored beside a score matrix.

    Attributes:
        gallery: The number of enrolled captures.
        partial: How the data falls short of the protocol, or ''.
        copies: The number of probes that are copies of gallery captures.
        fusable: The channels that fusion takes.
        fusion: What makes FUSED of them where it is no stored channel: AUTO, or the fields of one
            Fusion for each of the probes' `group`s.
        weights: Each channel's share in a fusion that has no such fields.
    """

    gallery: int
    fold: int | None
    part: str
    partial: str
    copies: int
    fusable: list[str]
    fusion: Literal["auto"] | list[dict[str, Any]] | None
    weights: dict[str, float]
    decisions: Outcomes


@dataclass(frozen=True)
class ScoreMatrix:
    """Every probe of one split against every subject of its gallery.

    Attributes:
        probes: The probes' `id`, `subject` and `condition`, and any `digest` and `quality/...`.
        subjects: The enrolled subjects, sorted.
        channels: A (probes, subjects) matrix for each channel. NaN is a failed comparison.
        compared: Which pairs the test calls for, if not all.
        held_out: Scores of training rows that are no probes and that no model saw.
        portraits: The id of one gallery capture of each subject, where that is known.
    """

    probes: Table
    subjects: np.ndarray
    channels: dict[str, ChannelScores]
    facts: MatrixFacts = field(default_factory=lambda: MatrixFacts())
    compared: np.ndarray | None = None
    held_out: "ScoreMatrix | None" = None
    portraits: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of probes and subjects."""
        return len(self.probes["id"]), len(self.subjects)

    @property
    def large(self) -> bool:
        """Whether it has over MAX_WHOLE scores."""
        return self.shape[0] * self.shape[1] > MAX_WHOLE

    @property
    def is_pair_list(self) -> bool:
        """Whether each row is one pair to verify, as `pairs.pair_matrix` lays them out."""
        return "same" in self.probes

    @property
    def names(self) -> list[str]:
        """The channels that `scores` gives."""
        return list(self.channels | ({FUSED: None} if self.facts.get("fusion") else {}))

    @cached_property
    def truth(self) -> np.ndarray:
        """The column of each probe's own subject, or -1."""
        if self.is_pair_list:
            return np.where(self.probes["same"], 0, -1)
        return positions(self.probes["subject"], self.subjects)

    @cached_property
    def default_fusion(self) -> DefaultFusion:
        """The fusion that AUTO stands for."""
        rows = self.spaced_rows()
        sample = {name: self.channels[name][rows] for name in self.facts["fusable"]}
        return fit_default_fusion(sample)

    def scores(self, rows: Rows = slice(None)) -> dict[str, np.ndarray]:
        """Some probes' scores in each channel, fused too."""
        scores = {name: channel_scores[rows] for name, channel_scores in self.channels.items()}
        if FUSED in scores or not (fusion := self.facts.get("fusion")):
            return scores
        fusable = {name: scores[name] for name in self.facts["fusable"]}
        if isinstance(fusion, str):
            return scores | {FUSED: self.default_fusion(fusable)}
        if len(fusion) == 1:
            return scores | {FUSED: Fusion(**fusion[0])(fusable)}
        fused = np.empty_like(next(iter(fusable.values())))
        for number, fields in enumerate(fusion):
            group = self.probes["group"][rows] == number
            fused[group] = Fusion(**fields)(take(fusable, group))
        return scores | {FUSED: fused}

    def blocks(self) -> list[slice]:
        """All rows, in runs whose scores fit in memory."""
        step = max(BLOCK_SCORES // self.shape[1], 1)
        return [slice(start, start + step) for start in range(0, self.shape[0], step)]

    def spaced_rows(self) -> np.ndarray:
        """Rows spread evenly over the matrix, which hold about SAMPLE_SCORES scores or all."""
        return spaced(self.shape[0], max(SAMPLE_SCORES // self.shape[1], 100))

    def computed(self) -> "ScoreMatrix":
        """The score matrix with all its scores in memory, unless it is large."""
        return self if self.large else replace(self, channels=dict(self.scores()))

    def rearranged(self, ids: np.ndarray, subjects: np.ndarray) -> dict[str, ChannelScores]:
        """The unfused channels for these probes and subjects; NaN for those that it lacks."""
        rows, columns = positions(ids, self.probes["id"]), positions(subjects, self.subjects)
        channels: dict[str, ChannelScores] = {}
        for name, channel_scores in self.channels.items():
            if name == FUSED:
                continue
            if isinstance(channel_scores, Correlation):
                owners = positions(self.subjects, subjects)[channel_scores.owners]
                probes = pick(channel_scores.probes, rows)
                channels[name] = Correlation(
                    probes, channel_scores.templates, owners, len(subjects)
                )
            else:
                channels[name] = pick(pick(channel_scores[:], rows).T, columns).T
        return channels


def positions(names: np.ndarray, among: np.ndarray | Sequence[str]) -> np.ndarray:
    """The position of each name among distinct others, or -1."""
    index = {name: position for position, name in enumerate(np.asarray(among).tolist())}
    return np.array([index.get(name, -1) for name in names.tolist()], int)


def pick(values: np.ndarray, rows: np.ndarray, blank: float = np.nan) -> np.ndarray:
    """Rows by position, with `blank` ones for -1."""
    if np.array_equal(rows, np.arange(len(values))):
        return values
    picked = values[rows]
    picked[rows < 0] = blank
    return picked


def spaced(count: int, most: int) -> np.ndarray:
    """At most so many positions, spread evenly over `count`."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)
