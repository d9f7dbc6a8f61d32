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


def weighted_mean(channels: Channels, weights: Mapping[str, float | np.ndarray]) -> np.ndarray:
    """Equation 4 of Zhang et al.: each channel's scores times its share of the weights.

    A weight is a number, or a column with one for each row.
    """
    kind = np.result_type(np.float32, *channels.values())
    scale = [np.maximum(weights[name], _LEAST_WEIGHT).astype(kind) for name in channels]
    whole = sum(scale)
    pairs = list(zip(channels.values(), scale, strict=True))
    total = reduce(_add_to, (scores * (weight / whole) for scores, weight in pairs))
    if len(pairs) > 1 and (gaps := np.isnan(total)).any():
        values = np.array([scores[gaps] for scores, _ in pairs])
        known = np.array([np.broadcast_to(w, gaps.shape)[gaps] for w in scale]) * ~np.isnan(values)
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
    from sklearn.linear_model import LogisticRegression

    scores = np.stack(list(channels.values()), axis=-1).astype(float)
    own = truth[:, None] == np.arange(scores.shape[1])
    judged = ~np.isnan(scores).all(axis=-1)
    values, own = np.ma.masked_invalid(scores[judged]), own[judged]
    if own.all() or not own.any():
        raise RgbdError("the logistic rule needs both genuine and impostor scores to be fitted on")
    middle = ((values[own].mean(axis=0) + values[~own].mean(axis=0)) / 2).filled(0)
    spread = np.ma.masked_equal(values.std(axis=0), 0).filled(1)
    model = LogisticRegression(class_weight="balanced", C=100 / len(own))
    model.fit(((values - middle) / spread).filled(0), own)
    return Fusion(
        "logistic",
        dict(zip(channels, model.coef_[0].tolist(), strict=True)),
        {name: (float(middle[n]), float(spread[n])) for n, name in enumerate(channels)},
        float(model.intercept_[0]),
    )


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
