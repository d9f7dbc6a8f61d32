"""The matcher of `evaluate`, `identify` and `watch`: from probes to scores against people.

It learns an impostor model for each channel from the gallery alone, so no probe's result depends on
another's. A threshold follows from the false accept rate and the number of people.
"""

from collections.abc import Mapping
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from stages.core.table import INFRARED
from stages.scoring.choices import TemplateKind
from stages.scoring.evidence import Evidence, FusedScores, Scale, Templates, summed
from stages.scoring.impostors import Factors, ImpostorModel, fisher, standard_scores
from stages.scoring.profiles import Profile
from stages.scoring.samples import Samples

Channels = Mapping[str, Samples]

LEAST_SEPARATION = 1.0
"""A channel whose genuine scores lie fewer deviations above these people's impostors' is idle."""
RECOGNISABLE = 0.1
"""A sample with less signal shows no face."""
_INFRARED_LEAD = 0.8
"""Infrared stands in for colour whose signal is less than this share of its own."""


class Matcher:
    """A gallery, ready to be searched.

    Attributes:
        people: Their number, with any who have no template.
        models: The impostor model of each channel that is used, the leading one first.
        pools: Each person's pooled template, in each such channel.
    """

    def __init__(
        self,
        captures: Channels,
        owners: np.ndarray,
        people: int,
        profiles: Mapping[str, Profile],
        template: TemplateKind = "max",
    ) -> None:
        """`owners` numbers each capture's person. With `mean`, only their pools are searched."""
        self.people = people
        sides = _with_stand_ins(captures, owners)
        models = {
            name: ImpostorModel.learn(profiles[name], _bests(one, owners), _genuine(one, owners))
            for name, one in sides.items()
            if one.present.any()
        }
        self.models = _telling(models)
        self.pools = {name: sides[name].pooled(owners, people) for name in self.models}
        self._alone = len(set(owners[_any_present(captures, len(owners))].tolist())) < 2
        self._lead = lead = next(iter(self.models.values()), None)
        self.scale = Scale(lead.mean, lead.deviation) if lead else Scale(0.0, 1.0)
        self._templates = {
            name: self._templates_of(name, sides[name], owners, template) for name in self.models
        }

    def scores(self, probes: Channels, count: int) -> FusedScores:
        """The scores of `count` probes against everyone."""
        factors = self._factors(probes)
        templates = {name: self._templates[name] for name in factors}
        return FusedScores(factors, templates, (count, self.people), self.scale)

    def paired(self, probes: Channels, others: Channels, count: int) -> Evidence:
        """Each of `count` probes against the sample in the same row, which need not be enrolled."""
        others = _with_stand_ins(others, np.arange(count))
        channels = {
            name: standard_scores(
                factors, self.models[name].factors(others[name], probes=False), np.vecdot
            )
            for name, factors in self._factors(probes).items()
            if name in others
        }
        return summed(channels, (count,))

    def needed(self, far: float, people: int) -> float | None:
        """The evidence that at most `far` of strangers reach against any of so many people.

        None if it cannot be known, as for one person under an unknown embedder.
        """
        if (lead := self._lead) is None or not lead.known:
            return None
        normal, freedom = -NormalDist().inv_cdf(far / max(people, 1)), lead.freedom
        # A closed form for the quantiles of Student's t, which spares importing SciPy.
        bend = (freedom - 1.5) / (freedom - 1) ** 2
        return float(np.sign(normal) * np.sqrt(freedom * np.expm1(normal**2 * bend)))

    def threshold(self, far: float, people: int) -> float | None:
        """The same as a score."""
        evidence = self.needed(far, people)
        return None if evidence is None else float(self.scale.score(np.array(evidence)))

    def usable(self, probes: Channels) -> dict[str, Samples]:
        """The probes in the channels that are searched, each absent where it sits out."""
        sides = dict(probes)
        if "rgb" in sides and INFRARED in sides:  # They show the same things, so one is enough.
            colour = sides["rgb"].signal >= _INFRARED_LEAD * sides[INFRARED].signal
            sides |= {"rgb": sides["rgb"].only(colour), INFRARED: sides[INFRARED].only(~colour)}
        sides = {name: sides[name] for name in self.models if name in sides}
        if self._alone and "depth" in sides and len(sides) > 1:
            # One person cannot show that depth tells people apart, so it is used only where the
            # picture shows no face.
            pictures = np.max([one.signal for name, one in sides.items() if name != "depth"], 0)
            sides["depth"] = sides["depth"].only(pictures < RECOGNISABLE)
        return sides

    def weights(self) -> dict[str, float]:
        """Each channel's share of the evidence between two good captures."""
        models = {name: one for name, one in self.models.items() if name != INFRARED}
        weights = {name: one.lift / one.deviation for name, one in models.items()}
        return {name: weight / sum(weights.values()) for name, weight in weights.items()}

    def _factors(self, probes: Channels) -> dict[str, Factors]:
        sides = self.usable(probes).items()
        return {name: self.models[name].factors(one, probes=True) for name, one in sides}

    def _templates_of(
        self, name: str, captures: Samples, owners: np.ndarray, template: TemplateKind
    ) -> Templates:
        several = np.bincount(owners[captures.present], minlength=self.people)[owners] > 1
        rows = np.flatnonzero(captures.present & several & (template == "max"))
        rows = rows[np.argsort(owners[rows], kind="stable")]
        samples = self.pools[name].joined(captures[rows]) if len(rows) else self.pools[name]
        return Templates(self.models[name].factors(samples, probes=False), owners[rows])


def _any_present(captures: Channels, count: int) -> np.ndarray:
    return np.any([np.zeros(count, bool), *(one.present for one in captures.values())], axis=0)


def _with_stand_ins(captures: Channels, owners: np.ndarray) -> dict[str, Samples]:
    """Colour and infrared are kept apart, but a person who lacks one is matched by the other."""
    sides = dict(captures)
    for name, other in (("rgb", INFRARED), (INFRARED, "rgb")):
        if other in captures and name in captures:
            own = np.isin(owners, owners[captures[name].present])
            sides[name] = captures[name].where(own, captures[other])
        elif other in captures:
            sides[name] = captures[other]
    return sides


def _bests(captures: Samples, owners: np.ndarray) -> Samples:
    """Each person's capture with the most signal."""
    order = np.lexsort((-captures.signal, owners))
    return captures[order[np.unique(owners[order], return_index=True)[1]]]


def _genuine(captures: Samples, owners: np.ndarray) -> float | None:
    """The mean score of two captures of one person, if enough of them show it."""
    rows = np.flatnonzero(captures.present)
    rows = rows[np.argsort(owners[rows], kind="stable")]
    same = np.flatnonzero(np.diff(owners[rows]) == 0)
    if len(set(owners[rows[same]].tolist())) < 3 and len(same) < 5:
        return None
    same = same[:: -(-len(same) // 1000)]
    one, other = captures.vectors[rows[same]], captures.vectors[rows[same + 1]]
    return float(np.median(fisher(np.vecdot(one, other))))


def _telling(models: dict[str, ImpostorModel]) -> dict[str, ImpostorModel]:
    """The channels that tell these people apart, the likeliest first; or else that one alone."""
    ranked = sorted(models.items(), key=lambda item: -item[1].profile.separation)
    telling = {name: one for name, one in ranked if one.lift >= LEAST_SEPARATION * one.deviation}
    return telling or {
        name: replace(one, lift=one.deviation, guessed=True) for name, one in ranked[:1]
    }
