"""How high a stranger may be expected to score, from which every threshold follows.

The enrolled people are strangers to each other, so their mutual scores show the impostor
distribution of this model, this camera and this population. Those scores, after Fisher's
transform, are taken as normal with unknown mean and deviation. A new stranger's score then follows
Student's t, which is the wider the fewer people it was learnt from. No probe is ever used.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from stages.scoring.score_matrix import spaced

_MAX_TEMPLATES = 500
_LIMIT = 1 - 1e-6
# Real tails hold look-alikes, so however many people are enrolled they stay heavier than normal.
_MAX_FREEDOM = 30
_MAX_EXTRA = 5
_MAD_TO_DEVIATION = 1.4826


@dataclass(frozen=True)
class Prior:
    """What is believed of a model before anyone is enrolled, and as how many people's evidence."""

    mean: float
    mean_weight: float
    deviation: float
    deviation_weight: float


# ArcFace spreads people evenly over its sphere; a shared camera, light or population adds to the
# mean, by anything up to 0.4, so little is assumed of that.
# The bundled depth model's figures are those of rendered people, and go with its weights.
PRIORS = {"arcface": Prior(0.1, 0.25, 0.08, 12.0), "relief-1": Prior(0.3, 1.0, 0.22, 25.0)}
UNKNOWN_MODEL = Prior(0.0, 0.0, 0.2, 3.0)


@dataclass(frozen=True)
class Strangers:
    """The t distribution of a stranger's transformed score against one template."""

    centre: float
    scale: float
    freedom: float

    @classmethod
    def learn(cls, templates: np.ndarray, owners: np.ndarray, prior: Prior) -> "Strangers | None":
        """From unit vectors and their people. None if nothing is known: one person, new model."""
        some = spaced(len(owners), _MAX_TEMPLATES)
        templates, owners = templates[some], owners[some]
        scores = _fisher((templates @ templates.T)[owners[:, None] < owners])
        # Pairs share people, so the evidence is counted in people.
        count = len(set(owners.tolist())) - 1
        mean, variance = _moments(scores) if count else (0.0, 0.0)
        weight, more = prior.mean_weight + count, max(count - 1, 0)
        if not weight:
            return None
        surprise = prior.mean_weight * count / weight * (mean - prior.mean) ** 2
        squares = prior.deviation_weight * prior.deviation**2 + more * variance + surprise
        freedom = prior.deviation_weight + more
        return cls(
            (prior.mean_weight * prior.mean + count * mean) / weight,
            (squares / freedom * (1 + 1 / weight)) ** 0.5,
            min(freedom, _MAX_FREEDOM),
        )

    def evidence(self, scores: np.ndarray) -> np.ndarray:
        """The standard normal deviates that strangers exceed as rarely as these scores."""
        t = (_fisher(scores) - self.centre) / self.scale
        return np.sign(t) * np.sqrt(np.log1p(t * t / self.freedom) / self._bend)

    def score(self, evidence: np.ndarray | float) -> np.ndarray:
        """The inverse of `evidence`."""
        t = np.sign(evidence) * np.sqrt(self.freedom * np.expm1(np.square(evidence) * self._bend))
        return np.tanh(self.centre + self.scale * t)

    @property
    def _bend(self) -> float:
        """From a closed form for the quantiles of t, which spares `identify` importing SciPy."""
        return (self.freedom - 1.5) / (self.freedom - 1) ** 2


def needed_evidence(far: float, captures: np.ndarray, people: int = 0) -> float:
    """What a match must reach, so that at most `far` of strangers pass any of their comparisons.

    `captures` counts each searched person's, and `people` may say that there will be more of them.
    Several captures of a person count extra: some will be poor, and poor captures resemble each
    other more than the tail allows for. That costs little, as they are the easier to match.
    """
    comparisons = (captures * np.minimum(captures, _MAX_EXTRA)).sum()
    growth = max(people / max(len(captures), 1), 1)
    return -NormalDist().inv_cdf(far / (max(comparisons, 1) * growth))


def _fisher(scores: np.ndarray) -> np.ndarray:
    return np.arctanh(np.clip(scores, -_LIMIT, _LIMIT, dtype=float))


def _moments(scores: np.ndarray) -> tuple[float, float]:
    """The mean and variance, unmoved by one person who is enrolled under two names."""
    middle = np.sort(scores)[len(scores) // 2]
    reach = 4 * _MAD_TO_DEVIATION * np.sort(np.abs(scores - middle))[len(scores) // 2]
    kept = scores.clip(middle - reach, middle + reach)
    return float(kept.mean()), float(kept.var())
