"""The impostor model: how high a stranger may be expected to score against a template.

After Fisher's transform the score is taken as normal. Its mean has three parts: how alike this
population is under this camera; what the two embeddings share along the profile's directions; and,
if both captures are poor, the likeness of all poor captures. The first part, and the deviation,
are learnt from the enrolled people, who are strangers to each other. No probe is ever used.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stages.scoring.correlation import products
from stages.scoring.profiles import Profile
from stages.scoring.samples import Samples

MAX_PEOPLE = 400
WITNESS = 0.2
"""A template with less signal shows nothing of how strangers score against the others."""
PRIOR_FREEDOM, VAGUE_FREEDOM = 16.0, 3.0
"""How many scores a profile's deviation is worth, for a known embedder and for an unknown one."""
MAX_FREEDOM = 50.0
"""Real tails hold look-alikes, so they stay heavier than normal in the largest gallery."""
LEAST_FREEDOM, _UNFAMILIAR = 10.0, (0.1, 0.5)
"""They are heavier still for one person, who shows nothing of how alike people are here; and the
more of the embeddings lies along the profile's directions, as such faces fall into clusters."""
_OWN_SHARE = 0.2
"""Of the variance of a pair's score, the share that its two people bring to all their pairs."""
_SAME_FACE, _SURPRISE = 4.5, 2.0
_SUSPECT = (0.02, 0.12)
_MAD_TO_DEVIATION = 1.4826
_LIMIT = np.float32(1 - 1e-6)

Product = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Factors(NamedTuple):
    """One side's part in the comparisons of a channel: a row for each sample.

    The product of a probe's row and a template's gives their cosine (`vectors`), an impostor's
    expected cosine (`mean`), the `variance` of its score, and the `lift` of a genuine one above it.
    """

    vectors: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    lift: np.ndarray

    def rows(self, rows: np.ndarray | slice) -> "Factors":
        """Those of some samples."""
        return Factors(*(factor[rows] for factor in self))


@dataclass(frozen=True)
class ImpostorModel:
    """One channel's model, for one gallery. Its figures are those of two good captures.

    Attributes:
        mean: The impostors' mean score.
        mean_variance: How unsure that is.
        variance: That of their scores.
        freedom: The degrees of freedom of Student's t, which their standard scores follow.
        lift: How far genuine scores lie above; 0 if the channel does not tell these people apart.
        known: False if nothing is known of the mean: an unknown embedder, and one person.
        guessed: Whether the lift is a guess: an unknown embedder, and no person seen twice.
    """

    profile: Profile
    mean: float
    mean_variance: float
    variance: float
    freedom: float
    lift: float
    known: bool = True
    guessed: bool = False

    @classmethod
    def learn(
        cls, profile: Profile, people: Samples, genuine: float | None = None
    ) -> "ImpostorModel":
        """From one capture of each person. `genuine` is the score of their own, if known."""
        present = np.flatnonzero(people.signal >= WITNESS)
        people = people[present[:: max(-(-len(present) // MAX_PEOPLE), 1)]]
        vague = profile.mean_deviation is None
        prior_variance = (profile.mean_deviation or 0.0) ** 2
        freedom = VAGUE_FREEDOM if vague else PRIOR_FREEDOM
        model = cls(profile, profile.mean, prior_variance, profile.deviation**2, freedom, 0.0)
        scores, levels, spreads = model._pairs(people)
        mean, mean_variance, variance, seen = model.mean, prior_variance, model.variance, model.mean
        if len(scores):
            # Pairs share people, so they are worth fewer independent scores.
            worth = 1 / (_OWN_SHARE / len(people) + (1 - _OWN_SHARE) / len(scores))
            weights = levels / spreads**2
            seen = float(weights @ scores / (weights @ levels))
            scatter = _upper_variance((scores - seen * levels) / spreads)
            squares, freedom = freedom * variance + worth * scatter, freedom + max(worth - 1, 0)
            variance = squares / freedom
            error = variance / (worth * float(np.mean(weights * levels)))
            # People who are far more alike than the profile allows for are taken as they are.
            unforeseen = seen - mean > _SURPRISE * (prior_variance + model.variance / worth) ** 0.5
            trust = 1.0 if vague or unforeseen else prior_variance / (prior_variance + error)
            mean, mean_variance = mean + trust * (seen - mean), trust * error
        genuine = profile.genuine or genuine
        lift = profile.separation * variance**0.5 if genuine is None else genuine - max(mean, seen)
        known = not vague or bool(len(scores))
        nuisance = np.sum(profile.nuisances(people.vectors) ** 2) / max(len(people), 1)
        most = float(np.interp(nuisance, _UNFAMILIAR, (MAX_FREEDOM, LEAST_FREEDOM)))
        freedom = min(freedom, most if len(scores) else LEAST_FREEDOM)
        return cls(
            profile, mean, mean_variance, variance, freedom, max(lift, 0), known, genuine is None
        )

    @property
    def deviation(self) -> float:
        """Of a new stranger's score against a good template."""
        return (self.variance + self.mean_variance) ** 0.5

    def factors(self, samples: Samples, *, probes: bool) -> Factors:
        """One side's factors. A template of unknown quality may be as poor as the probe is."""
        profile, strength = self.profile, samples.signal * samples.gain
        level, poor = self._level(samples), np.nan_to_num(samples.poorness) * samples.gain
        spare = poor**2 if probes else self._suspicion(samples)
        # A pooled template has lost its noise, so what a stranger shares with it counts for more.
        spread = np.ones(len(samples)) if probes else samples.gain
        mean = np.column_stack([level, poor, spare])
        variance = np.column_stack([np.maximum(spread, 1), level, poor, spare]) ** 2
        lift = strength[:, None] * np.float32(1 if probes else self.lift)
        if not probes:
            mean *= np.tanh(self.mean), profile.shared, profile.shared
            shared = profile.shared_deviation**2
            variance *= self.variance, self.mean_variance, shared, shared
        vectors = samples.vectors
        if np.isnan(vectors[:, 0]).any():
            vectors = np.nan_to_num(vectors)
        mean = np.column_stack([mean, profile.nuisances(vectors)])
        return Factors(vectors, mean.astype(np.float32), variance.astype(np.float32), lift)

    def _suspicion(self, samples: Samples) -> np.ndarray:
        """From 0 to 1: how far each sample of unknown quality may be poor."""
        hint = np.interp(self.profile.facelessness(samples.vectors), _SUSPECT, (0.1, 1))
        return np.isnan(samples.poorness) * np.nan_to_num(hint, nan=1)

    def _level(self, samples: Samples) -> np.ndarray:
        return samples.gain * samples.signal if self.profile.fades else samples.gain

    def _pairs(self, people: Samples) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each pair's score less what else explains it, the mean's share in it, and its spread.

        Pairs that are one face under two names are left out, or at least held in.
        """
        pairs = np.triu_indices(len(people), 1)
        one, other = self.factors(people, probes=True), self.factors(people, probes=False)
        level = self._level(people)
        levels = np.outer(level, level)[pairs].astype(float)
        standard = standard_scores(one, other)[0][pairs]
        deviations = np.sqrt(one.variance @ other.variance.T)[pairs]
        scores = standard * deviations + self.mean * levels
        own = np.maximum(deviations**2 - self.mean_variance * levels**2, 0)
        spreads = np.sqrt(own / self.variance)
        if self.profile.fades:
            kept = standard < _SAME_FACE
            scores, levels, spreads = scores[kept], levels[kept], spreads[kept]
        if len(scores) > 5:
            middle = np.sort(scores)[len(scores) // 2]
            reach = 4 * _MAD_TO_DEVIATION * np.sort(np.abs(scores - middle))[len(scores) // 2]
            scores = scores.clip(middle - reach, middle + reach)
        return scores, levels, spreads


def _upper_variance(residuals: np.ndarray) -> float:
    """The variance; or, if that is more, that of a normal distribution with this upper tail."""
    return float(max(np.mean(residuals**2), np.sqrt(np.mean(residuals.clip(0) ** 4) / 1.5)))


def standard_scores(
    probes: Factors, templates: Factors, dot: Product = products
) -> tuple[np.ndarray, np.ndarray]:
    """For each pair: its score, and a genuine pair's expected one, in an impostor's deviations.

    The second is 0 where either side lacks the channel. With `np.vecdot`, rows are paired in order.
    """
    scores = fisher(dot(probes.vectors, templates.vectors))
    scores -= fisher(dot(probes.mean, templates.mean))
    deviations = dot(probes.variance, templates.variance)
    np.sqrt(deviations, out=deviations)
    scores /= deviations
    return scores, np.divide(dot(probes.lift, templates.lift), deviations, out=deviations)


def fisher(cosines: np.ndarray) -> np.ndarray:
    """Fisher's transform, in place."""
    return np.arctanh(np.clip(cosines, -_LIMIT, _LIMIT, out=cosines), out=cosines)
