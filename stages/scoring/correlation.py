"""From embeddings to each probe's score against each enrolled subject."""

from typing import Literal

import numpy as np

ScoreKind = Literal["cosine", "pearson"]
TemplateKind = Literal["max", "mean"]


def unit_vectors(embeddings: np.ndarray, kind: ScoreKind) -> np.ndarray:
    """Rows whose dot products are the scores. A constant or non-finite row becomes NaN."""
    vectors = embeddings.astype(np.float32)
    with np.errstate(invalid="ignore", divide="ignore"):
        vectors[~(np.isfinite(vectors).all(axis=1) & (np.ptp(vectors, axis=1) > 0))] = np.nan
        if kind == "pearson":
            vectors -= vectors.mean(axis=1, keepdims=True)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def subject_scores(
    probes: np.ndarray, gallery: np.ndarray, owners: np.ndarray, template: TemplateKind
) -> np.ndarray:
    """Scores (probes, subjects) of unit vectors. `owners` numbers each gallery row's subject.

    `max` takes a subject's best capture, and `mean` the mean of its captures' vectors. Failed
    captures are left out; a subject with no other scores NaN.
    """
    order = np.argsort(owners, kind="stable")
    starts = np.unique(owners[order], return_index=True)[1]
    if template == "mean":
        sums = np.add.reduceat(np.nan_to_num(gallery[order]), starts)
        return probes @ unit_vectors(sums, "cosine").T
    return np.fmax.reduceat(probes @ gallery[order].T, starts, axis=1)
