"""A gallery in memory, and each probe's scores against its people."""

from dataclasses import dataclass, replace

import numpy as np

from stages.core.table import MODALITIES, Table, length
from stages.gallery.model import Model
from stages.gallery.store import Gallery
from stages.gallery.strangers import PRIORS, UNKNOWN_MODEL, Strangers
from stages.scoring.correlation import correlate, unit_vectors
from stages.scoring.default_fusion import trust
from stages.scoring.score_matrix import positions

# People who look alike in colour are somewhat alike in shape too.
_CHANNEL_CORRELATION = 0.3
# A channel with less than this share of another's trust would hardly tip a decision, and sits out.
_LEAST_SHARE = 0.35
# Further tests give strangers further chances, so each is several times stricter than the first.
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
        self._matrices, self._strangers, self._enrolled = {}, {}, {}
        for name, embedder in self.model.channels.items():
            if own := [n for n, one in enumerate(templates) if one.channel == name]:
                rows = unit_vectors(np.stack([templates[n].vector for n in own]), self.model.score)
                self._matrices[name] = correlate(rows[:0], rows, owners[own], len(self.names))
                self._enrolled[name] = len(set(owners[own].tolist()))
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

    def colour_decides(self, row: Table) -> bool:
        """Whether a search for this one capture would not use its depth embedding."""
        if self.model.channels.keys() != set(MODALITIES) or row["rgb_error"][0]:
            return False
        everyone = self._strangers.get("rgb") and self._enrolled["rgb"] == len(self.names)
        return bool(everyone and trust("depth", row) < _LEAST_SHARE * trust("rgb", row))

    def _fuse(self, channels: dict[str, tuple[np.ndarray, float]]) -> Search:
        """The most trusted channel's evidence or, if clearly more, another's or Stouffer's sum.

        So a channel that is weak, or fails on a turned head, can add to a match and never spoil it.
        """
        usable = [name for name, (scores, _) in channels.items() if not np.isnan(scores).all()]
        if not usable:
            return Search([], np.empty(0), None)
        usable.sort(key=lambda name: -channels[name][1])
        known = {name: one for name in usable if (one := self._strangers[name])}
        lead = next(iter(known), usable[0])
        alone = Search([lead], channels[lead][0], known.get(lead))
        if len(known) < 2:
            return alone
        scores = np.array([channels[name][0] for name in known])
        weights = np.array([[max(channels[name][1], 1e-6)] for name in known]) * ~np.isnan(scores)
        weights *= weights >= _LEAST_SHARE * weights.max(axis=0)
        if not weights[1:].any():
            return alone
        evidence = np.array([one.evidence(channels[name][0]) for name, one in known.items()])
        apart, together = (weights**2).sum(axis=0), weights.sum(axis=0) ** 2
        with np.errstate(invalid="ignore"):
            fused = np.nansum(weights * evidence, axis=0)
            fused /= np.sqrt(apart + _CHANNEL_CORRELATION * (together - apart))
        best = np.fmax.reduce([fused, *np.where(weights > 0, evidence, np.nan)])
        fused = np.fmax(evidence[0], best - _SECOND_CHANCE)
        return replace(alone, channels=list(known), scores=known[lead].score(fused))
