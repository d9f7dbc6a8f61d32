"""From embeddings to each probe's score against each enrolled subject."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stages.scoring.choices import ScoreKind, TemplateKind

_ROWS_AT_ONCE = 1024


def unit_vectors(embeddings: np.ndarray, kind: ScoreKind) -> np.ndarray:
    """Rows whose dot products are the scores. A constant or non-finite row becomes NaN."""
    vectors = embeddings.astype(np.float32)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        for start in range(0, len(vectors), _ROWS_AT_ONCE):
            rows = vectors[start : start + _ROWS_AT_ONCE]
            spread = np.ptp(rows, axis=1, keepdims=True)
            if kind == "pearson":
                rows -= rows.mean(axis=1, keepdims=True)
            rows /= np.where(np.isfinite(spread) & (spread > 0), spread, np.nan)
            rows /= np.sqrt(np.vecdot(rows, rows))[:, None]
    return vectors


@dataclass(frozen=True)
class Correlation:
    """A (probes, subjects) matrix of scores that is computed a few rows at a time.

    Attributes:
        probes: Unit vectors.
        templates: Unit vectors. A subject scores as its best; one with none scores NaN.
        owners: The column of each template's subject.
        subjects: The number of columns.
    """

    probes: np.ndarray
    templates: np.ndarray
    owners: np.ndarray
    subjects: int

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.of(self.probes[rows])

    def of(self, probes: np.ndarray) -> np.ndarray:
        """The scores of any unit vectors."""
        (_, firsts), *others = self._layers
        scores = products(probes, firsts)
        for owners, templates in others:
            columns = slice(None) if len(owners) == self.subjects else owners
            scores[:, columns] = np.fmax(scores[:, columns], products(probes, templates))
        return scores

    @cached_property
    def _layers(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Every subject's first template, then every second one, and so on."""
        order = np.argsort(self.owners, kind="stable")
        place = np.arange(len(order)) - np.searchsorted(self.owners[order], self.owners[order])
        first, *others = (order[place == n] for n in range(place.max(initial=0) + 1))
        firsts = np.full((self.subjects, self.templates.shape[1]), np.nan, np.float32)
        firsts[self.owners[first]] = self.templates[first]
        layers = [(self.owners[layer], self.templates[layer]) for layer in others]
        return [(np.arange(self.subjects), firsts), *layers]


def products(probes: np.ndarray, templates: np.ndarray) -> np.ndarray:
    """The dot product of every pair of rows.

    One probe is not worth waking BLAS's threads, which would then spin against the models'.
    """
    return np.vecdot(probes, templates)[None] if len(probes) == 1 else probes @ templates.T


def correlate(
    probes: np.ndarray,
    gallery: np.ndarray,
    owners: np.ndarray,
    subjects: int,
    template: TemplateKind = "max",
) -> Correlation:
    """The scores of unit vectors. `owners` numbers each gallery row's subject.

    `max` takes a subject's best capture, and `mean` the mean of its captures' vectors. Failed
    captures are left out.
    """
    if template == "mean":
        sums = np.zeros((subjects, gallery.shape[1]), np.float32)
        np.add.at(sums, owners, np.nan_to_num(gallery))
        gallery, owners = unit_vectors(sums, "cosine"), np.arange(subjects)
    return Correlation(probes, gallery, owners, subjects)


def mate_scores(
    probes: np.ndarray, gallery: np.ndarray, mates: np.ndarray, template: TemplateKind
) -> np.ndarray:
    """Each probe's score against a template of the gallery rows that its row of `mates` marks."""
    if template == "mean":
        sums = mates.astype(np.float32) @ np.nan_to_num(gallery)
        return np.vecdot(probes, unit_vectors(sums, "cosine"))
    return np.fmax.reduce(np.where(mates, probes @ gallery.T, np.nan), axis=1)
