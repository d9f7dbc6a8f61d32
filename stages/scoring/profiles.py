"""What is known of an embedder before anyone is enrolled.

The figures in profiles.json are fitted on renders with simulated faults, by
examples/calibrate_matcher.py. Scores here are Fisher-transformed: the arctanh of a cosine.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from stages.core.table import INFRARED
from stages.scoring.correlation import products

FILE = Path(__file__).with_name("profiles.json")
HASH_DIGITS = 16
VECTORS = ("directions", "faceless")
"""These fields are stored in thousandths."""
_GOOD, _WORST = 0.72, 0.3


@dataclass(frozen=True)
class Profile:
    """How one embedder scores impostors and genuine pairs, and what spoils its embeddings.

    Attributes:
        costs: What each defect takes from a capture's signal: see `defects`.
        length: That of a good capture's embedding, if poor ones are known to be shorter.
        mean: The impostors' mean score, among people who have not been seen.
        mean_deviation: How far that may be off; None if nothing is known of it.
        deviation: The deviation of impostors' scores between good captures.
        fades: Whether impostors' scores fall with the signal, as genuine ones do.
        shared: The cosine between two captures with no signal, which embed alike.
        shared_deviation: How far that varies.
        genuine: The mean score of two good captures of one person, if it is known.
        separation: In its place: how many deviations that lies above the impostors' mean.
        directions: Orthonormal rows along which embeddings agree for reasons other than identity.
        faceless: The direction of the embeddings of pictures that show little of a face.
    """

    costs: dict[str, float]
    deviation: float
    separation: float
    length: float | None = None
    mean: float = 0.0
    mean_deviation: float | None = None
    fades: bool = False
    shared: float = 0.0
    shared_deviation: float = 0.0
    genuine: float | None = None
    directions: np.ndarray | None = field(default=None, compare=False)
    faceless: np.ndarray | None = field(default=None, compare=False)

    def losses(self, measures: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        """Each defect's part in the negative logarithm of the signal."""
        sizes = defects(measures, self.length)
        return {name: cost * sizes[name] for name, cost in self.costs.items() if name in sizes}

    def signal(self, measures: Mapping[str, np.ndarray]) -> np.ndarray:
        """The share of a good capture's likeness to its person that each one keeps."""
        none = np.zeros(len(measures["length"]), np.float32)
        return np.exp(-sum(self.losses(measures).values(), none), dtype=np.float32)

    def nuisances(self, vectors: np.ndarray) -> np.ndarray:
        """Each vector's parts along the `directions`, of which there may be none."""
        if self.directions is None or self.directions.shape[1] != vectors.shape[1]:
            return vectors[:, :0]
        return products(vectors, self.directions)

    def facelessness(self, vectors: np.ndarray) -> np.ndarray:
        """Each unit vector's cosine with `faceless`, which hints at its quality; or else NaN."""
        if self.faceless is None or len(self.faceless) != vectors.shape[1]:
            return np.full(len(vectors), np.nan, np.float32)
        return np.vecdot(vectors, self.faceless)


def poorness(signal: np.ndarray) -> np.ndarray:
    """From 0 to 1: how much each capture has of what all poor ones have in common."""
    return np.clip((_GOOD - signal) / (_GOOD - _WORST), 0, 1)


def defects(measures: Mapping[str, np.ndarray], length: float | None) -> dict[str, np.ndarray]:
    """The size of each defect that some measures tell of: 0 if there is none, or it is unknown."""
    scales = {
        "dark": ("light", lambda grey: np.log(40 / np.maximum(grey, 1))),
        "grainy": ("grain", lambda grain: np.minimum(grain, 2) - 0.05),
        "blurred": ("blur", lambda blur: np.log(np.maximum(blur, 5) / 5)),
        "flat": ("contrast", lambda share: np.log(0.08 / np.maximum(share, 0.002))),
        "holes": ("holes", lambda share: share),
        "far": ("distance", lambda mm: np.log(np.maximum(mm, 800) / 800)),
        "turned": ("pose", lambda degrees: (degrees / 45) ** 2),
    }
    if length:
        scales["faint"] = ("length", lambda own: np.log(length / np.maximum(own, 1e-3)))
        scales["very faint"] = ("length", lambda own: np.log(0.6 * length / np.maximum(own, 1e-3)))
    return {
        name: np.fmax(scale(measures[measure]), 0)
        for name, (measure, scale) in scales.items()
        if measure in measures
    }


def profiles_of(
    embedders: Mapping[str, str], weights: Mapping[str, str], streams: Mapping[str, Any]
) -> dict[str, Profile]:
    """For each channel, the profile of its very weights, or else its embedder's or its modality's.

    Infrared has that of colour, whose embedder reads it. So has a trained network's own channel,
    unless `streams` gives the `channels` and `weights` of the embedders that it is built on.
    """
    embedders = {**embedders, **streams.get("channels", {})}
    weights = {**weights, **streams.get("weights", {})}
    known, profiles = _profiles(), {}
    for channel, embedder in embedders.items():
        keys = f"{embedder} {weights.get(channel, '')[:HASH_DIGITS]}", embedder, f"any {channel}"
        profiles[channel] = next(known[key] for key in (*keys, "any rgb") if key in known)
    return {INFRARED: profiles["rgb"]} | profiles if "rgb" in profiles else profiles


@cache
def _profiles() -> dict[str, Profile]:
    profiles = json.loads(FILE.read_bytes())
    for fields in profiles.values():
        for name in filter(fields.get, VECTORS):
            fields[name] = np.array(fields[name], np.float32) / 1000
    return {key: Profile(**fields) for key, fields in profiles.items()}
