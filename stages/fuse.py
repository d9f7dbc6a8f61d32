"""`fuse-scores`: the channels of one or more score sets become one fused channel."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, cast, get_args

import numpy as np

from stages.core.hashing import digest
from stages.core.table import take
from stages.errors import RgbdError, UsageError, require_choice
from stages.results.records import RunInfo
from stages.results.score_sets import Evaluation, load_matrices, save_matrices
from stages.results.sources import score_sets
from stages.scoring.choices import FusionRule, Normalisation
from stages.scoring.fusion import Fusion, fit_logistic, fit_ranges, scales_differ, shares
from stages.scoring.joining import join, same_tests
from stages.scoring.measures import Measures
from stages.scoring.score_matrix import AUTO, FUSED, ScoreMatrix, positions, spaced
from stages.scoring.tally import tally
from stages.settings import Settings
from stages.shards.provenance import Step
from stages.shards.sets import ShardSet
from stages.shards.stream import Source

log = logging.getLogger(__name__)

VERSION = 2
GROUPS = 5

Weights = Mapping[str, float] | Sequence[float]


def fuse_scores(
    scores: Source,
    rule: FusionRule = "accuracy",
    *,
    channels: Sequence[str] | None = None,
    weights: Weights | None = None,
    normalise: Normalisation | None = None,
    fit_on: Source | None = None,
    cross_fit: bool = False,
    weights_from_probes: bool = False,
    measures: Measures | None = None,
    settings: Settings | None = None,
) -> Evaluation:
    """Fuse every channel but `fused`. Those of several sets are named `1.rgb`, `2.rgb`, ...

    What a rule needs is fitted on `fit_on`, or else on the rows that `evaluate` held out. With
    neither, each probe is normalised by other probes' scores, and `accuracy` becomes `auto`.
    The result names the rule that ran.

    Args:
        scores: Outputs of `evaluate`, or bob's score files.
        rule: `accuracy` is equation 4 of Zhang et al., and `auto` needs no labels.
        channels: Fuse only these.
        weights: For `weighted` and `accuracy`: by name, or in the channels' order.
        normalise: The default is `minmax` for `product`, `z` for systems whose scales differ
            widely, and otherwise `none`.
        fit_on: The same systems' scores, in the same order, on other probes.
        cross_fit: Fit each subject's fusion on other subjects' probes. The result is marked.
        weights_from_probes: Take the accuracies from the test probes, as the paper does. The
            result is then optimistic, and is marked.
        measures: The default is those of the first set.
    """
    settings = settings or Settings()
    require_choice("rule", rule, get_args(FusionRule))
    require_choice("normalise", normalise or "none", get_args(Normalisation))
    plan = _Plan(rule, weights, normalise or ("minmax" if rule == "product" else "none"))
    plan.check(fit_on is not None, cross_fit, weights_from_probes)
    inputs = _Inputs.of(scores, channels, settings)
    matrices, others = inputs.matrices, None
    learnt_from = [matrix.held_out for matrix in matrices]
    origin = "held-out" if all(learnt_from) else ""
    if fit_on is not None:
        origin, others = "fit-on", _Inputs.of(fit_on, channels, settings)
        learnt_from = [*_other_probes(others.matrices, matrices)]
    elif cross_fit or weights_from_probes:
        origin = "other-subjects" if cross_fit else "probes"
    if plan.needs_labels and not origin:
        if rule == "logistic":
            raise UsageError(
                "the logistic rule needs labelled scores that are not the test's, and there are no "
                "held-out rows: give `fit_on` with other probes' scores, or `cross_fit`"
            )
        log.warning(
            "there are no held-out rows and no `weights`, so the rule is auto, not accuracy"
        )
        plan = _Plan("auto", None, "none")
    rescaled = normalise is None and plan.takes_raw_scores and inputs.differ_in_scale()
    if rescaled:
        plan = replace(plan, normalise="z")
    if (fit_on is not None or cross_fit) and not plan.is_fitted:
        raise UsageError(f"`rule={rule}` has nothing to fit here")

    origin = origin or "other-probes"
    if plan.rule == "auto" and inputs.as_evaluated:
        fused, fixed = inputs.as_evaluated, "evaluate"
    else:
        fused = [plan.fuse(*pair, origin) for pair in zip(matrices, learnt_from, strict=True)]
        fixed = "scores" if plan.rule == "auto" else "equal" if weights is None else "given"
    options: dict[str, Any] = {"rule": plan.rule, "normalise": plan.normalise}
    options["weights_from"] = origin if plan.needs_labels else fixed
    options["fitted_on"] = origin if plan.is_fitted else None
    info = {**inputs.info, **options, "main": FUSED, "scales_differ": rescaled}
    info["fitted_on_probes"] = cross_fit or weights_from_probes
    if len(inputs.sets) > 1:
        info["systems"] = [
            {"dataset": one.dataset, "provenance": [asdict(step) for step in one.history]}
            for one in inputs.sets
        ]
    if measures:
        open_set = measures.open_set or inputs.info["measures"]["open_set"]
        info["measures"] = asdict(replace(measures, open_set=open_set))
    options["channels"] = names = fused[0].facts["fusable"]
    options["weights"] = None if weights is None else _named(weights, names)
    options["fit_on"] = (
        digest([file.name for one in others.sets for file in one.files]) if others else None
    )
    step = Step("fuse-scores", VERSION, options)
    return save_matrices(fused, cast(RunInfo, info), step, inputs.sets, settings)


@dataclass(frozen=True)
class _Inputs:
    """Score sets, joined.

    Attributes:
        matrices: One for each fold and part, unfused.
        info: That of the first set.
        as_evaluated: The matrices with the `fused` of `evaluate`, if that is of the same channels.
    """

    sets: list[ShardSet]
    matrices: list[ScoreMatrix]
    info: RunInfo
    as_evaluated: list[ScoreMatrix]

    @classmethod
    def of(cls, scores: Source, channels: Sequence[str] | None, settings: Settings) -> "_Inputs":
        sets = score_sets(scores, settings)
        systems, infos = zip(*map(load_matrices, sets), strict=True)
        matrices = [join(group) for group in same_tests(systems)]
        for matrix in matrices if channels else ():
            if unknown := [name for name in channels or () if name not in matrix.channels]:
                known = ", ".join(matrix.channels)
                raise UsageError(f"there is no channel {unknown[0]!r} to fuse; there are: {known}")
            matrix.facts["fusable"] = list(dict.fromkeys(channels or ()))
        own = systems[0]
        kept = len(sets) == 1 and infos[0].get("rule") == "auto" and FUSED in own[0].names
        kept &= set(own[0].facts["fusable"]) == set(matrices[0].facts["fusable"])
        return cls(sets, matrices, infos[0], own if kept else [])

    def differ_in_scale(self) -> bool:
        """One model's channels are all correlations, so only several systems can."""
        return (len(self.sets) > 1 or "systems" in self.info) and any(
            scales_differ({n: one.channels[n][one.spaced_rows()] for n in one.facts["fusable"]})
            for one in self.matrices
        )


@dataclass(frozen=True)
class _Plan:
    """A rule before it is fitted."""

    rule: FusionRule
    weights: Weights | None
    normalise: Normalisation

    @property
    def needs_labels(self) -> bool:
        return self.rule == "logistic" or (self.rule == "accuracy" and self.weights is None)

    @property
    def is_fitted(self) -> bool:
        return self.needs_labels or self.normalise != "none"

    @property
    def takes_raw_scores(self) -> bool:
        return self.normalise == "none" and self.rule not in ("auto", "logistic")

    def check(self, fit_on: bool, cross_fit: bool, from_probes: bool) -> None:
        """Refuse options that would have no effect."""
        rule, given = self.rule, self.weights is not None
        problems = {
            "`rule=weighted` needs `weights`": rule == "weighted" and not given,
            "`weights` goes with `rule=weighted` or accuracy": given
            and rule not in ("weighted", "accuracy"),
            "`weights_from_probes` goes with `rule=accuracy`, and without `weights`": from_probes
            and (rule != "accuracy" or given),
            "give only one of `fit_on`, `cross_fit` and `weights_from_probes`": (
                fit_on + cross_fit + from_probes > 1
            ),
            f"`rule={rule}` does its own normalisation": self.normalise != "none"
            and rule in ("auto", "logistic"),
        }
        for message, applies in problems.items():
            if applies:
                raise UsageError(message)

    def fuse(self, matrix: ScoreMatrix, other: ScoreMatrix | None, origin: str) -> ScoreMatrix:
        """The score matrix with its fusion."""
        names, everyone = matrix.facts["fusable"], np.arange(matrix.shape[0])
        if self.rule == "auto":
            return replace(matrix, facts={**matrix.facts, "fusion": AUTO})
        if origin == "probes" or not self.is_fitted:
            fusions = [self._fit(names, matrix, everyone)]
        elif other and origin in ("held-out", "fit-on"):
            fusions = [self._fit(names, other, np.arange(other.shape[0]))]
        else:
            group = _groups(matrix.probes["subject" if origin == "other-subjects" else "id"])
            fusions = [
                self._fit(names, matrix, everyone[group != n]) for n in range(group.max() + 1)
            ]
            matrix = replace(matrix, probes=matrix.probes | {"group": group})
        return replace(matrix, facts={**matrix.facts, "fusion": [asdict(one) for one in fusions]})

    def _fit(self, names: list[str], matrix: ScoreMatrix, rows: np.ndarray) -> Fusion:
        rows = rows[spaced(len(rows), len(matrix.spaced_rows()))]
        if absent := set(names) - matrix.channels.keys():
            raise RgbdError(f"the scores to fit on have no channel {min(absent)}")
        scores, truth = {name: matrix.channels[name][rows] for name in names}, matrix.truth[rows]
        if self.rule == "logistic":
            return fit_logistic(scores, truth)
        if self.weights is not None:
            weights = _named(self.weights, names)
        elif self.rule == "accuracy":
            weights = _accuracies(
                ScoreMatrix(take(matrix.probes, rows), matrix.subjects, {**scores})
            )
        else:
            weights = dict.fromkeys(names, 1.0)
        return Fusion(self.rule, shares(weights), fit_ranges(scores, self.normalise))


def _accuracies(matrix: ScoreMatrix) -> dict[str, float]:
    """Each channel's rank-1."""
    if matrix.is_pair_list:
        raise UsageError("`rule=accuracy` weighs by rank-1, which pairs lack: try `rule=logistic`")
    return {name: float(np.mean(one.probes["rank"] == 1)) for name, one in tally(matrix).items()}


def _other_probes(others: list[ScoreMatrix], matrices: list[ScoreMatrix]) -> list[ScoreMatrix]:
    """For each score matrix, the one to fit on. Raises RgbdError if they share a probe."""
    pairs = (
        same_tests([matrices, others]) if len(others) > 1 else [(m, others[0]) for m in matrices]
    )
    for matrix, other in pairs:
        by_content = all("digest" in one.probes for one in (matrix, other))
        own, theirs = (
            p["digest"] if by_content else p["id"] + "\n" + p["subject"]
            for p in (matrix.probes, other.probes)
        )
        if len(shared := matrix.probes["id"][positions(own, theirs) >= 0]):
            raise RgbdError(
                f"`fit_on` holds {len(shared)} of the probes that are scored, such as {shared[0]}"
            )
    return [other for _, other in pairs]


def _groups(names: np.ndarray) -> np.ndarray:
    """Deal distinct names into up to GROUPS groups, whatever their order."""
    dealt = sorted(set(names.tolist()), key=digest)
    if len(dealt) < 2:
        raise RgbdError("there are no other probes or subjects to fit on: give `fit_on`")
    return positions(names, dealt) % GROUPS


def _named(weights: Weights, channels: list[str]) -> dict[str, float]:
    if not isinstance(weights, Mapping) and len(weights) == len(channels):
        weights = dict(zip(channels, weights, strict=True))
    if not isinstance(weights, Mapping) or weights.keys() != set(channels):
        raise UsageError(f"`weights` needs one value for each of: {', '.join(channels)}")
    if not any(weights.values()) or not all(0 <= w < math.inf for w in weights.values()):
        raise UsageError("`weights` must be 0 or more, and not all 0")
    return {name: float(weights[name]) for name in channels}
