"""Rules that combine the scores of several channels, and what they learn from other data.

In every rule, a comparison that failed in some channels is judged by the others alone.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from stages.errors import RgbdError
from stages.scoring.choices import Normalisation

Channels = Mapping[str, np.ndarray]

_LEAST_WEIGHT = 1e-12  # So that a channel of no weight still judges what the others cannot.
_LEAST_FACTOR = 1e-6
_PENALTY, _MAX_STEPS = 0.01, 100
# The cosines of two face models differ in spread by up to about three times.
WIDE_RATIO = 5


def weighted_mean(channels: Channels, weights: Mapping[str, float]) -> np.ndarray:
    """Equation 4 of Zhang et al.: each channel's scores times its share of the weights."""
    kind = np.result_type(np.float32, *channels.values())
    scale = [np.maximum(weights[name], _LEAST_WEIGHT).astype(kind) for name in channels]
    whole = sum(scale)
    pairs = list(zip(channels.values(), scale, strict=True))
    total = reduce(_add_to, (scores * (weight / whole) for scores, weight in pairs))
    if len(pairs) > 1 and (gaps := np.isnan(total)).any():
        values = np.array([scores[gaps] for scores, _ in pairs])
        known = np.array(scale)[:, None] * ~np.isnan(values)
        with np.errstate(invalid="ignore"):
            total[gaps] = (np.nan_to_num(values) * (known / known.sum(axis=0))).sum(axis=0)
    return total


def shares(weights: Mapping[str, float]) -> dict[str, float]:
    """Weights scaled to add up to 1; equal ones if all are 0."""
    total = sum(weights.values())
    return {name: w / total if total else 1 / len(weights) for name, w in weights.items()}


@dataclass(frozen=True)
class Fusion:
    """A rule with its parameters, all of them JSON values.

    Attributes:
        rule: A name in COMBINERS.
        weights: For each channel that is fused.
        ranges: For each channel that is normalised, what is subtracted and then divided by.
        bias: Added by the logistic rule.
    """

    rule: str
    weights: dict[str, float]
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    bias: float = 0.0

    def __call__(self, channels: Channels) -> np.ndarray:
        chosen = {name: channels[name] for name in self.weights}
        chosen |= {name: (chosen[name] - low) / span for name, (low, span) in self.ranges.items()}
        return COMBINERS[self.rule](chosen, self)


def fit_ranges(channels: Channels, kind: Normalisation) -> dict[str, tuple[float, float]]:
    """Each channel's mean and deviation, or its minimum and range. No label is used."""
    ranges = {}
    for name, scores in channels.items():
        known = scores[~np.isnan(scores)].astype(float)
        if kind != "none" and len(known):
            low, span = (known.mean(), known.std()) if kind == "z" else (known.min(), np.ptp(known))
            ranges[name] = (float(low), float(span) or 1.0)
    return ranges


def fit_logistic(channels: Channels, truth: np.ndarray) -> Fusion:
    """Logistic regression with both classes weighed alike, which gives a log-likelihood ratio.

    Scores are centred between the genuine and the impostor mean, so that 0, which stands in for
    a missing one, speaks for neither.
    """
    scores = np.stack(list(channels.values()), axis=-1).astype(float)
    own = truth[:, None] == np.arange(scores.shape[1])
    judged = ~np.isnan(scores).all(axis=-1)
    values, own = np.ma.masked_invalid(scores[judged]), own[judged]
    if own.all() or not own.any():
        raise RgbdError("the logistic rule needs both genuine and impostor scores to be fitted on")
    middle = ((values[own].mean(axis=0) + values[~own].mean(axis=0)) / 2).filled(0)
    spread = np.ma.masked_equal(values.std(axis=0), 0).filled(1)
    *weights, bias = _regress(((values - middle) / spread).filled(0), own).tolist()
    return Fusion(
        "logistic",
        dict(zip(channels, weights, strict=True)),
        {name: (float(middle[n]), float(spread[n])) for n, name in enumerate(channels)},
        bias,
    )


def scales_differ(channels: Channels) -> bool:
    """Whether some channel would drown another, or always lie above it. No label is used."""
    ranges = fit_ranges(channels, "z").values()
    if len(ranges) < 2:
        return False
    means, spreads = np.transpose(list(ranges))
    return bool(
        spreads.max() > WIDE_RATIO * spreads.min() or np.ptp(means) > WIDE_RATIO * spreads.max()
    )


def _regress(values: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The weights and then the bias that minimise the penalised loss, by Newton's method."""
    design = np.column_stack([values, np.ones(len(values))])
    share = np.where(own, 0.5 / own.sum(), 0.5 / (~own).sum())
    penalty = np.diag([*[_PENALTY] * values.shape[1], 0])
    fitted = np.zeros(design.shape[1])
    for _ in range(_MAX_STEPS):
        chance = (1 + np.tanh(design @ fitted / 2)) / 2
        gradient = design.T @ (share * (chance - own)) + penalty @ fitted
        curvature = (design.T * (share * chance * (1 - chance))) @ design + penalty
        step = np.linalg.solve(curvature, gradient)
        fitted -= step / max(np.abs(step).max(), 1)  # A long step could overshoot.
        if np.abs(step).max() < 1e-8:
            break
    return fitted


def _add_to(total: np.ndarray, term: np.ndarray) -> np.ndarray:
    total += term
    return total


def _weighted(channels: Channels, fusion: Fusion) -> np.ndarray:
    return weighted_mean(channels, fusion.weights)


def _sum(channels: Channels, fusion: Fusion) -> np.ndarray:
    return len(channels) * weighted_mean(channels, fusion.weights)


def _max(channels: Channels, fusion: Fusion) -> np.ndarray:
    return reduce(np.fmax, channels.values())


def _product(channels: Channels, fusion: Fusion) -> np.ndarray:
    """Factors are kept above 0, or two bad scores would make a good one."""
    logs = {name: np.log(np.maximum(scores, _LEAST_FACTOR)) for name, scores in channels.items()}
    return np.exp(_sum(logs, fusion))


def _logistic(channels: Channels, fusion: Fusion) -> np.ndarray:
    terms = (fusion.weights[name] * np.nan_to_num(scores) for name, scores in channels.items())
    return np.where(np.isnan(_max(channels, fusion)), np.nan, sum(terms) + fusion.bias)


COMBINERS: dict[str, Callable[[Channels, Fusion], np.ndarray]] = {
    "accuracy": _weighted,
    "weighted": _weighted,
    "sum": _sum,
    "max": _max,
    "product": _product,
    "logistic": _logistic,
}
