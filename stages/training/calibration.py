"""Fits the matcher's profiles, on rendered people with simulated faults."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import minimize, nnls

from stages.alignment.aligner import Aligner
from stages.core.table import Table, concatenate, from_rows, take
from stages.extraction.embedders import EmbedderExtractor
from stages.geometry.frame import Frame
from stages.scoring.correlation import unit_vectors
from stages.scoring.profiles import HASH_DIGITS, Profile, defects, poorness
from stages.scoring.quality import measures_of
from stages.settings import Settings
from stages.shards.columns import embedding_column
from stages.synth import FaceModel, Shot, make_person, render
from stages.synth.faults import FAULTS, spoil
from stages.training.depth.shots import miscalibrated, training_shot

CAPTURES, DIRECTIONS = 6, 14
PICTURE_DEFECTS = ("dark", "grainy", "blurred", "flat", "turned")
DEPTH_DEFECTS = ("holes", "far", "turned")


def embedded_population(model: FaceModel | None, people: int, settings: Settings) -> Table:
    """Embeddings of rendered people. Each one's first capture is frontal, in role `gallery`."""
    aligner, extractor = Aligner(settings=settings), EmbedderExtractor("default", "", settings)
    rng, faults, tables = np.random.default_rng(0), list(FAULTS), []
    for number in range(people):
        person, rows = make_person(number, 9, model), []
        for index in range(CAPTURES):
            shot = replace(training_shot(rng, 300, 1700), light=Shot.random(rng).light)
            if not index:
                yaw, pitch = rng.normal(0, 6, 2)
                shot = replace(shot, yaw=yaw, pitch=pitch, expression="neutral", occlusion="none")
            rgb, depth, landmarks, camera = render(person, shot)
            known = miscalibrated(depth, shot, rng) if index else Frame(None, depth, camera)
            for fault in faults if index < 2 else ("none", rng.choice(faults[1:])):
                rough = landmarks + rng.normal(0, 0.02 * np.ptp(landmarks[:, 1]), (5, 2))
                frame = replace(known, rgb=spoil(rgb, landmarks, fault, rng))
                role = "gallery" if not index and fault == "none" else "probe"
                labels = {"subject": number, "view": index, "condition": fault, "role": role}
                rows.append(aligner.align(frame, None, rough) | labels)
        crops = from_rows(rows)
        kept = {name: column for name, column in crops.items() if column.ndim == 1}
        tables.append(kept | extractor.compute(crops))
    return concatenate(tables)


def fit_profiles(populations: Sequence[Table], colour_weights: str) -> dict[str, dict[str, Any]]:
    """The content of profiles.json, from two or more populations that look unlike each other."""
    colour = [_Population.of(table, "rgb") for table in populations]
    depth = [_Population.of(take(t, t["condition"] == "none"), "depth") for t in populations]
    length = float(np.median(np.concatenate([p.measures["length"][p.enrolled] for p in colour])))
    by_picture = _fit(colour, PICTURE_DEFECTS, None, fades=True)
    by_length = _fit(colour, (*PICTURE_DEFECTS, "faint", "very faint"), length, fades=True)
    shape = _fit(depth, DEPTH_DEFECTS, None, fades=False)
    # A real sensor's own errors are in all its captures, so its people are at least as alike.
    shape = replace(shape, mean=2 * shape.mean)

    # What an unseen population brings is judged with the directions of the others.
    unseen = [one.less(_directions([p for p in colour if p is not one])) for one in colour]
    directions = _directions(colour)
    faceless = np.concatenate([p.vectors[p.measures["length"] < length / 2] for p in colour]).sum(0)
    exact = replace(
        by_length,
        directions=directions,
        faceless=faceless / np.linalg.norm(faceless),
        deviation=_deviation([one.less(directions) for one in colour]),
        **_prior([one.good_impostors().mean() for one in unseen]),
    )
    vague = {"mean": 0.0, "mean_deviation": None, "genuine": None, "deviation": 0.2}
    vague |= {"fades": False}
    return {
        f"arcface {colour_weights[:HASH_DIGITS]}": _stored(exact),
        "arcface": _stored(by_picture),
        "relief-1": _stored(shape),
        "any rgb": _stored(by_picture) | vague,
        "any depth": _stored(shape) | vague,
    }


@dataclass(frozen=True)
class _Population:
    """One channel of one population, and the cosines between its captures."""

    table: Table
    vectors: np.ndarray
    measures: dict[str, np.ndarray]
    cosines: np.ndarray

    @classmethod
    def of(cls, table: Table, channel: str) -> "_Population":
        table = take(table, np.isfinite(table[embedding_column(channel)][:, 0]))
        embeddings = table[embedding_column(channel)]
        vectors = unit_vectors(embeddings, "cosine")
        return cls(table, vectors, measures_of(table, channel, embeddings), vectors @ vectors.T)

    @property
    def enrolled(self) -> np.ndarray:
        return self.table["role"] == "gallery"

    @property
    def same(self) -> np.ndarray:
        return self.table["subject"][:, None] == self.table["subject"]

    def scores(self, pairs: np.ndarray) -> np.ndarray:
        return np.arctanh(self.cosines[pairs].clip(-0.999, 0.999))

    def good_impostors(self) -> np.ndarray:
        return self.scores(np.outer(self.enrolled, self.enrolled) & ~self.same)

    def less(self, directions: np.ndarray) -> "_Population":
        along = self.vectors @ directions.T
        left = np.arctanh(self.cosines.clip(-0.999, 0.999)) - np.arctanh(along @ along.T)
        return replace(self, cosines=np.tanh(left))


def _fit(
    populations: Sequence[_Population], names: Sequence[str], length: float | None, fades: bool
) -> Profile:
    """The costs from genuine pairs, and then the rest from impostors."""
    sizes, lifts = [], []
    for one in populations:
        pairs = one.same & one.enrolled & (one.table["view"] > 0)[:, None]
        found = defects(one.measures, length)
        sizes.append(np.column_stack([found[name][pairs.any(axis=1)] for name in names]))
        floor = 0 if fades else one.good_impostors().mean()
        lifts.append(one.scores(pairs) - floor)
    size, lift = np.concatenate(sizes), np.concatenate(lifts)
    start = np.append(1, nnls(size, -np.log(lift.clip(0.02, 1)))[0])
    best, *costs = minimize(
        lambda x: np.mean((x[0] * np.exp(-size @ x[1:]) - lift) ** 2),
        start,
        bounds=[(0, 20)] * len(start),
    ).x
    deviation = _deviation(populations)
    profile = Profile(
        {name: float(cost) for name, cost in zip(names, costs, strict=True) if cost > 0.005},
        deviation,
        best / deviation,
        length,
        fades=fades,
        genuine=best,
        **_prior([one.good_impostors().mean() for one in populations]),
    )
    return _with_poor_pairs(profile, populations) if fades else profile


def _with_poor_pairs(profile: Profile, populations: Sequence[_Population]) -> Profile:
    """The likeliest account of impostors that have the same fault, or one of which is good."""
    parts = []
    for one in populations:
        signal, fault = profile.signal(one.measures), one.table["condition"]
        pairs = ~one.same & ((fault[:, None] == fault) | one.enrolled)
        pairs &= np.random.default_rng(0).random(pairs.shape) < 30_000 / pairs.sum()
        good, poor = one.good_impostors(), poorness(signal)
        both = np.outer(signal, signal)[pairs], np.outer(poor, poor)[pairs]
        parts.append(np.broadcast_arrays(one.scores(pairs), *both, good.mean(), good.var()))
    scores, level, poor, mean, variance = np.concatenate(parts, axis=1)

    def surprise(x: np.ndarray) -> float:
        shared, deviation = x
        spread = variance + (deviation * poor) ** 2
        expected = np.arctanh((np.tanh(mean) * level + shared * poor).clip(max=0.999))
        return float(np.mean(np.log(spread) + (scores - expected) ** 2 / spread))

    found = minimize(surprise, (0.7, 0.5), bounds=[(0, 0.99), (0.01, 3)]).x
    return replace(profile, shared=found[0], shared_deviation=found[1])


def _deviation(populations: Sequence[_Population]) -> float:
    return float(max(one.good_impostors().std() for one in populations))


def _prior(means: Sequence[float]) -> dict[str, Any]:
    """A population's mean is never below 0, and the highest that was seen is not rare."""
    return {"mean": float(max(means)) / 2, "mean_deviation": float(max(means)) / 2.5}


def _directions(populations: Sequence[_Population]) -> np.ndarray:
    """The main directions among the mean embeddings of each fault, mild and severe."""
    means = []
    for one in populations:
        for fault in FAULTS:
            rows = np.flatnonzero(one.table["condition"] == fault)
            halves = np.array_split(rows[np.argsort(one.measures["length"][rows])], 2)
            means += [one.vectors[half].mean(axis=0) for half in halves]
    return np.linalg.svd(means, full_matrices=False)[2][:DIRECTIONS]


def _stored(profile: Profile) -> dict[str, Any]:
    def rounded(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: rounded(one) for name, one in value.items()}
        if isinstance(value, np.ndarray):
            return np.rint(1000 * value).astype(int).tolist()
        return round(float(value), 3) if isinstance(value, float) else value

    return rounded(asdict(profile))
