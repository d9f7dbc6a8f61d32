"""A gallery in memory, and each probe's scores against its people."""

from dataclasses import dataclass, replace

import numpy as np

from stages.gallery.model import Model
from stages.gallery.store import Gallery
from stages.gallery.strangers import PRIORS, UNKNOWN_MODEL, Strangers
from stages.scoring.correlation import correlate, unit_vectors
from stages.scoring.default_fusion import trust
from stages.scoring.trial import positions
from stages.shards.table import Table, length

# People who look alike in colour are somewhat alike in shape too.
_CHANNEL_CORRELATION = 0.3
# A channel that is trusted less may tip a decision, but never make it.
_MAX_SIDE_EVIDENCE = 4.0
# The sum gives strangers a second chance, so it must pass a test that is several times stricter.
_SECOND_CHANCE = 0.5


@dataclass(frozen=True)
class Search:
    """One probe's scores.

    Attributes:
        channels: Those that were used, the most trusted first; none if there is no score.
        scores: For each person. They are on the scale of the first channel.
        strangers: How strangers score on that scale, if that is known.
    """

    channels: list[str]
    scores: np.ndarray
    strangers: Strangers | None


class Index:
    """A gallery as it was when this was made.

    Attributes:
        names: The people.
        captures: How many each has enrolled.
    """

    def __init__(self, gallery: Gallery) -> None:
        self.folder = gallery.folder
        self.model, templates = gallery.read()
        self.names = list(dict.fromkeys(one.name for one in templates))
        owners = positions(np.array([one.name for one in templates]), self.names)
        captures = {(n, one.capture) for n, one in zip(owners.tolist(), templates, strict=True)}
        self.captures = np.bincount(np.array([owner for owner, _ in captures], int))
        self._matrices, self._strangers = {}, {}
        for name, embedder in self.model.channels.items():
            if own := [n for n, one in enumerate(templates) if one.channel == name]:
                rows = unit_vectors(np.stack([templates[n].vector for n in own]), self.model.score)
                self._matrices[name] = correlate(rows[:0], rows, owners[own], len(self.names))
                prior = PRIORS.get(embedder, UNKNOWN_MODEL)
                self._strangers[name] = Strangers.learn(rows, owners[own], prior)

    def search(self, rows: Table, model: Model, people: np.ndarray) -> list[Search]:
        """Each row against some of the people. Raises RgbdError for rows of another model."""
        self.model.merged_with(model, self.folder)
        scores = {
            name: self._matrices[name].of(unit_vectors(vectors, model.score))[:, people]
            for name, vectors in model.embeddings(rows).items()
            if name in self._matrices
        }
        weights = {name: np.broadcast_to(trust(name, rows), length(rows)) for name in scores}
        return [
            self._fuse({name: (scores[name][row], weights[name][row]) for name in scores})
            for row in range(length(rows))
        ]

    def _fuse(self, channels: dict[str, tuple[np.ndarray, float]]) -> Search:
        """The most trusted channel's evidence, or Stouffer's weighted sum of all if that is more.

        So a channel that is weak, or fails on a turned head, can add to a match and never spoil it.
        """
        usable = [name for name, (scores, _) in channels.items() if not np.isnan(scores).all()]
        usable.sort(key=lambda name: -channels[name][1])
        known = {name: one for name in usable if (one := self._strangers[name])}
        if not usable:
            return Search([], np.empty(0), None)
        lead = next(iter(known), usable[0])
        alone = Search([lead], channels[lead][0], known.get(lead))
        if len(known) < 2:
            return alone
        evidence = np.array([one.evidence(channels[name][0]) for name, one in known.items()])
        weights = np.array([[max(channels[name][1], 1e-6)] for name in known]) * ~np.isnan(evidence)
        side = weights < weights.max(axis=0) / 2
        evidence[side] = evidence[side].clip(-_MAX_SIDE_EVIDENCE, _MAX_SIDE_EVIDENCE)
        apart, together = (weights**2).sum(axis=0), weights.sum(axis=0) ** 2
        with np.errstate(invalid="ignore"):
            fused = np.nansum(weights * evidence, axis=0)
            fused /= np.sqrt(apart + _CHANNEL_CORRELATION * (together - apart))
        fused = np.fmax(evidence[0], fused - _SECOND_CHANCE)
        return replace(alone, channels=list(known), scores=known[lead].score(fused))
