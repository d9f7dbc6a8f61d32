"""Embeddings with their quality, and pooling several into one."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stages.scoring.choices import ScoreKind
from stages.scoring.correlation import unit_vectors
from stages.scoring.profiles import Profile, poorness

_LEAST_SIGNAL = 0.01


@dataclass(frozen=True)
class Samples:
    """One channel's embeddings of some captures, videos or people.

    Attributes:
        vectors: Unit vectors; a row of NaN where the sample lacks the channel.
        signal: From 0 to 1: see `Profile.signal`. It is 0 where the channel is lacking.
        poorness: From 0 to 1: how like any other poor capture it is. NaN if quality is unknown.
        gain: Pooling averages noise away, and so raises all cosines by this factor.
    """

    vectors: np.ndarray
    signal: np.ndarray
    poorness: np.ndarray
    gain: np.ndarray

    @classmethod
    def of(
        cls,
        embeddings: np.ndarray,
        measures: Mapping[str, np.ndarray],
        profile: Profile,
        kind: ScoreKind = "cosine",
    ) -> "Samples":
        """Single captures. Among their measures, a `length` of NaN means that none were kept."""
        vectors, signal = unit_vectors(embeddings, kind), profile.signal(measures)
        if (unknown := np.isnan(measures["length"])).any():
            signal *= 1 - unknown * np.fmax(profile.facelessness(vectors), 0)
        poor = np.where(unknown, np.nan, poorness(signal))
        single = cls(vectors, np.maximum(signal, _LEAST_SIGNAL), poor, np.ones_like(signal))
        return single.only(~np.isnan(vectors[:, 0]))

    @property
    def present(self) -> np.ndarray:
        """Which samples have the channel."""
        return self.signal > 0

    def __len__(self) -> int:
        return len(self.signal)

    def __getitem__(self, rows: np.ndarray | slice) -> "Samples":
        return Samples(*(column[rows] for column in vars(self).values()))

    def only(self, kept: np.ndarray) -> "Samples":
        """The same samples, of which just these have the channel."""
        return Samples(self.vectors, self.signal * kept, self.poorness, self.gain)

    def where(self, kept: np.ndarray, others: "Samples") -> "Samples":
        """These samples where `kept`, and elsewhere the others."""
        pairs = zip(vars(self).values(), vars(others).values(), strict=True)
        return Samples(*(np.where(kept, own.T, other.T).T for own, other in pairs))

    def joined(self, others: "Samples") -> "Samples":
        """These samples, and then the others."""
        pairs = zip(vars(self).values(), vars(others).values(), strict=True)
        return Samples(*map(np.concatenate, pairs))

    def pooled(self, groups: np.ndarray, count: int) -> "Samples":
        """The mean of each numbered group, in which good samples count for more."""
        if np.array_equal(groups, np.arange(count)):
            return self
        rows = np.flatnonzero(self.present)
        rows = rows[np.argsort(groups[rows], kind="stable")]
        found, starts = np.unique(groups[rows], return_index=True)
        weights = self.signal[rows] ** 2
        weights /= np.bincount(groups[rows], weights)[groups[rows]]

        def mean(values: np.ndarray, blank: float) -> np.ndarray:
            means = np.full((count, *values.shape[1:]), blank, np.float32)
            if len(rows):
                means[found] = np.add.reduceat((values[rows].T * weights).T, starts)
            return means

        vectors = mean(self.vectors, np.nan)
        length = np.fmax(np.sqrt(np.vecdot(vectors, vectors)), 1e-3)
        vectors /= length[:, None]
        gain = np.minimum(mean(self.gain, 0) / length, 2)
        return Samples(vectors, mean(self.signal, 0), mean(self.poorness, 0), gain)
