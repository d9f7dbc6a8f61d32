"""`fuse-scores`: the channels of one or more score sets become one fused channel."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from stages.errors import RgbdError, ShardError, UsageError
from stages.scoring.default_fusion import default_fusion
from stages.scoring.fusion import shares, weighted_mean
from stages.scoring.metrics import ranks
from stages.scoring.trial import FUSED, Trial
from stages.settings import Settings
from stages.shards.provenance import Step
from stages.shards.scores import Evaluation, load_trials, save_trials
from stages.shards.stream import Source, Stream

log = logging.getLogger(__name__)

VERSION = 1

Rule = Literal["auto", "accuracy", "sum"]
Weights = Mapping[str, float] | Sequence[float]


def fuse_scores(
    scores: Source,
    rule: Rule = "accuracy",
    *,
    weights: Weights | None = None,
    weights_from_probes: bool = False,
    settings: Settings | None = None,
) -> Evaluation:
    """Fuse every channel but `fused`. Those of several sets are named `1.rgb`, `2.rgb`, ...

    Args:
        scores: One or more outputs of `evaluate`, on the same probes and subjects.
        rule: `accuracy` is equation 4 of Zhang et al., `sum` weighs all channels alike, and
            `auto` is the fusion of `evaluate`.
        weights: For `accuracy`: each channel's accuracy, by name or in order. Without them the
            accuracies on held-out rows are used, and without those the fusion of `evaluate`.
        weights_from_probes: Take the accuracies from the test probes, as the paper does. The
            result is then optimistic, and is marked.
    """
    settings = settings or Settings()
    if (weights is not None) + weights_from_probes > (rule == "accuracy"):
        raise UsageError("--weights or --weights-from-probes, not both, goes with --rule accuracy")
    sources = Stream.of(scores).sets()
    if not sources:
        raise ShardError("the input holds no shards")
    loaded = [load_trials(source) for source in sources]
    if len({len(trials) for trials, _ in loaded}) > 1:
        raise RgbdError("the score sets cannot be fused: they hold different folds or tests")
    trials = [
        _fuse(_join(group), rule, weights, weights_from_probes)
        for group in zip(*(trials for trials, _ in loaded), strict=True)
    ]
    origin = trials[0].facts["weights_from"]
    if rule == "accuracy" and origin == "evaluate":
        log.warning("no held-out rows and no --weights: keeping evaluate's weights")
    about = loaded[0][1] | {"main": FUSED, "rule": rule, "weights_from": origin}
    about["fitted_on_probes"] = weights_from_probes
    step = Step("fuse-scores", VERSION, {"rule": rule, "weights_from": origin})
    return save_trials(trials, about, step, sources, Path(settings.work))


def _join(trials: Sequence[Trial]) -> Trial:
    """One trial with every system's channels, its probes matched by id."""
    first = trials[0]
    scores: dict[str, np.ndarray] = {}
    held_out: dict[str, float] = {}
    for number, trial in enumerate(trials, 1):
        position = {name: row for row, name in enumerate(trial.probes["id"])}
        same_probes = position.keys() == set(first.probes["id"])
        if not same_probes or not np.array_equal(trial.subjects, first.subjects):
            raise RgbdError(f"score sets 1 and {number} have different probes or subjects")
        rows = [position[name] for name in first.probes["id"]]
        prefix = f"{number}." if len(trials) > 1 else ""
        scores |= {prefix + c: s[rows] for c, s in trial.scores.items() if c != FUSED}
        held_out |= {prefix + c: value for c, value in trial.facts["held_out"].items()}
    return replace(first, scores=scores, facts=first.facts | {"held_out": held_out})


def _fuse(trial: Trial, rule: Rule, given: Weights | None, from_probes: bool) -> Trial:
    channels = trial.scores
    weights: Mapping[str, float] | None
    if rule == "sum":
        origin, weights = "equal", dict.fromkeys(channels, 1.0)
    elif given is not None:
        origin, weights = "given", _named(given, list(channels))
    elif from_probes:
        origin = "probes"
        weights = {c: float((ranks(s, trial.truth) == 1).mean()) for c, s in channels.items()}
    elif rule == "accuracy" and trial.facts["held_out"].keys() == channels.keys():
        origin, weights = "held-out", trial.facts["held_out"]
    else:
        origin, weights = "evaluate", None
    if weights is None:
        fused, weights = default_fusion(channels)
    else:
        fused = weighted_mean(channels, weights)
    facts: dict[str, Any] = trial.facts | {"weights": shares(weights), "weights_from": origin}
    return replace(trial, scores=channels | {FUSED: fused}, facts=facts)


def _named(weights: Weights, channels: list[str]) -> Mapping[str, float]:
    if not isinstance(weights, Mapping) and len(weights) == len(channels):
        weights = dict(zip(channels, weights, strict=True))
    if not isinstance(weights, Mapping) or weights.keys() != set(channels):
        raise UsageError(f"--weights needs one value for each of: {', '.join(channels)}")
    if not any(weights.values()) or not all(0 <= w < math.inf for w in weights.values()):
        raise UsageError("--weights must be 0 or more, and not all 0")
    return weights
