"""What a result holds. docs/evaluation.md describes the keys, which are those of `--json`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NotRequired, Required, TypedDict, TypeGuard

from stages.scoring.choices import ScoreKind, TemplateKind
from stages.scoring.score_matrix import Outcomes

# One channel's rates under keys such as `tar@0.001`, with their `intervals`, `curves` and so on.
ChannelResult = dict[str, Any]
Curves = dict[str, dict[str, list[float]]]


class RunInfo(TypedDict, total=False):
    """How a score set was made. It is stored in each of the set's shards."""

    protocol: Required[str]
    main: Required[str]
    measures: Required[dict[str, Any]]
    score: ScoreKind
    template: TemplateKind
    per_frame: bool
    probe_modality: str
    gallery_modality: str
    published: list[dict[str, Any]]

    models: dict[str, str]
    method: str
    preset: str
    size: str
    training: dict[str, Any]

    rule: str
    normalise: str
    scales_differ: bool
    weights_from: str
    fitted_on: str | None
    fitted_on_probes: bool
    systems: list[dict[str, Any]]


class PairCounts(TypedDict):
    """The size of a list of pairs."""

    genuine: int
    impostor: int
    folds: int


class Counts(TypedDict):
    """The size of a test, or of one fold or part of it."""

    gallery: int
    subjects: int
    probes: int
    strangers: int
    copies: int
    partial: str | bool
    sampled_impostors: bool
    fold: int | None
    part: str | None
    pairs: NotRequired[PairCounts]
    weights: NotRequired[dict[str, float]]
    decisions: NotRequired[Outcomes]


class Section(Counts):
    """The metrics of a test, or of one fold or part of it."""

    results: dict[str, ChannelResult]


class Summary(Section):
    """The metrics of a test, and those of each fold and part where it has several."""

    folds: NotRequired[list[Section]]
    parts: NotRequired[list[Section]]


class Result(RunInfo, Summary):
    """The metrics, and how they came about."""

    dataset: dict[str, Any]
    scores: str | None
    provenance: list[dict[str, Any]]
    ran_default_stages: NotRequired[bool]


class Difference(TypedDict):
    """One rate of two systems, and `b` less `a` with its interval."""

    a: float | None
    b: float | None
    difference: float | None
    interval: list[float] | None


class PairedTest(TypedDict, total=False):
    """Whether system `b` decides the same probes more often rightly than system `a`.

    Attributes:
        only_a_right: The probes on which `a` is right in a greater share of its runs.
        better: `a` or `b`, if the p-value is under 0.05.
    """

    only_a_right: int
    only_b_right: int
    p_value: float
    mcnemar_p_value: float
    better: str | None
    rates: dict[str, Difference]


class RateOverRuns(TypedDict):
    """A rate's value in each run, their mean and deviation (n - 1), and the mean's interval."""

    mean: float | None
    deviation: float | None
    interval: list[float] | None
    values: list[float | None]


class SystemResult(TypedDict):
    """One system in a comparison. Its curves are the means of its runs'."""

    name: str
    runs: list[str]
    channel: str
    rates: dict[str, RateOverRuns]
    curves: Curves
    against_first: NotRequired[PairedTest]


class Comparison(PairedTest):
    """Several systems on one test. Two runs also give `channels` and their own paired test."""

    protocol: str
    probes: int
    subjects: int
    systems: list[SystemResult]
    partial: str | bool
    copies: int
    fitted_on_probes: bool
    rendered: bool
    pairs: NotRequired[PairCounts]
    channels: NotRequired[dict[str, str]]
    names: NotRequired[dict[str, str]]


@dataclass(frozen=True)
class Metrics:
    """One channel's rates, from 0 to 1. A rate that the data cannot support is None.

    Attributes:
        tar: The true accept rate at each false accept rate that was asked for.
        dir: The share of members named rightly at each share of strangers accepted.
        accuracy: Of a list of pairs that has folds.
        failed: The number of probes with no score, in an average fold.
        intervals: The 95% interval of each rate, by its key in the result.
    """

    rank1: float | None
    rank5: float | None
    rank10: float | None
    eer: float | None
    tar: Mapping[float, float | None]
    dir: Mapping[float, float | None]
    accuracy: float | None
    failed: float
    intervals: Mapping[str, tuple[float, float]]

    @classmethod
    def of(cls, channel: ChannelResult) -> "Metrics":
        """The metrics in one entry of a result's `results`."""

        def at_rates(prefix: str) -> dict[float, float | None]:
            keys = [key for key in channel if key.startswith(prefix)]
            return {float(key.removeprefix(prefix)): channel[key] for key in keys}

        return cls(
            rank1=channel["rank1"],
            rank5=channel["rank5"],
            rank10=channel["rank10"],
            eer=channel["eer"],
            tar=at_rates("tar@"),
            dir=at_rates("dir@"),
            accuracy=channel.get("accuracy"),
            failed=channel["failed"],
            intervals={key: tuple(ends) for key, ends in channel.get("intervals", {}).items()},
        )


def is_result(shown: Result | Comparison) -> TypeGuard[Result]:
    """Whether it is the result of one run, and not a comparison."""
    return "results" in shown


def direction(key: str) -> int:
    """1 for the key of a rate in which higher is better, -1 where lower is, and 0 for no rate."""
    if key.startswith(("rank", "tar@", "dir@", "accuracy")):
        return 1
    return -1 if key in ("eer", "fta") else 0
