"""`evaluate` beside the bare matrix products, and the metrics beside their peers.

python benchmarks/scoring.py large [--probes 100000 --subjects 10000]
python benchmarks/scoring.py metrics

The embeddings and scores are random numbers. bob.measure is timed if it is installed.
"""

import argparse
import importlib.util
import json
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from timing import print_row, timed

WIDTHS = {"rgb": 512, "depth": 128}
NOISE = {"rgb": 1.8, "depth": 1.4}
SHARD_ROWS = 28  # The mean of what preprocess makes.
CURVE_POINTS = 100
FARS = (0.01, 0.001, 0.0001)


def write_embeddings(folder: Path, probes: int, subjects: int) -> None:
    """Write `embeddings.txt`, a set as `extract` would leave it, and the same as `.npy` files."""
    from stages.shards.file import Header, write_shard
    from stages.shards.provenance import Step
    from stages.shards.sets import ShardSet

    random, rows = np.random.default_rng(0), np.arange(subjects + probes)
    ids = np.char.mod("capture-%07d", rows)
    table = {"id": ids, "digest": ids, "key": ids, "rgb_path": ids, "depth_path": ids}
    table |= dict.fromkeys(("condition", "rgb_error", "depth_error"), np.full(len(rows), ""))
    table["subject"] = np.char.mod("person-%06d", rows % subjects)
    table["role"] = np.where(rows < subjects, "gallery", "probe")
    for name, width in WIDTHS.items():
        vectors = random.standard_normal((subjects, width), np.float32)[rows % subjects]
        vectors += NOISE[name] * random.standard_normal(vectors.shape, np.float32)
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        np.save(folder / f"{name}.npy", vectors)
        table[f"embeddings/{name}"] = vectors
    step = Step("extract", 1, {"channels": dict.fromkeys(WIDTHS, "random")})
    files = tuple(folder / f"{start}.h5" for start in rows[::SHARD_ROWS])
    for start, file in zip(rows[::SHARD_ROWS], files, strict=True):
        part = {name: column[start : start + SHARD_ROWS] for name, column in table.items()}
        write_shard(file, Header("embeddings", "random", (step,), file.stem), part)
    (folder / "embeddings.txt").write_text(f"{ShardSet(files).save(folder).manifest}\n")


def bare(folder: Path, subjects: int) -> None:
    """The floor: each channel's products and top 10, from arrays. Prints rank-1."""
    for name in WIDTHS:
        vectors, best = np.load(folder / f"{name}.npy"), []
        for start in range(subjects, len(vectors), 1000):
            scores = vectors[start : start + 1000] @ vectors[:subjects].T
            top = np.argpartition(scores, -10)[:, -10:]
            first = np.take_along_axis(scores, top, 1).argmax(axis=1)
            best.append(top[np.arange(len(top)), first])
        best = np.concatenate(best)
        print(name, (best == np.arange(len(best)) % subjects).mean())


def large(folder: Path, probes: int, subjects: int) -> None:
    """Whole processes, from files to metrics."""
    itself = f"{sys.executable} {Path(__file__).resolve()} --folder . --subjects {subjects}"
    if not (folder / "embeddings.txt").exists():
        timed(f"{itself} --probes {probes} write", folder)
    floor = timed(f"{itself} bare > bare.txt", folder)
    ours = timed("rm -rf work; rgbd evaluate embeddings.txt --work work --json result.json", folder)
    results = json.loads((folder / "result.json").read_text())["results"]
    found = " ".join(f"{name} {results[name]['rank1']}" for name in WIDTHS)
    print_row(f"{probes:,} x {subjects:,}", "s", "Over bare", "Peak MB", "Rank-1", header=True)
    for name, cost, rank1 in (
        ("Bare products and top 10", floor, " ".join((folder / "bare.txt").read_text().split())),
        ("rgbd evaluate", ours, found),
    ):
        ratio = cost.seconds / floor.seconds
        print_row(name, f"{cost.seconds:.1f}", f"{ratio:.2f}", f"{cost.megabytes:.0f}", rank1)


def by_rgbd(impostor, genuine):
    from stages.scoring.metrics import Roc

    roc = Roc(impostor, genuine)
    roc.tar(np.logspace(-6, 0, CURVE_POINTS))
    return roc.eer(), *roc.tar(FARS)


def by_scikit_learn(impostor, genuine):
    from sklearn.metrics import roc_curve

    labels = np.repeat([False, True], [len(impostor), len(genuine)])
    far, tar, _ = roc_curve(labels, np.concatenate([impostor, genuine]), drop_intermediate=False)
    closest = np.abs(far + tar - 1).argmin()
    return (far + 1 - tar)[closest] / 2, *tar[np.searchsorted(far, FARS, "right") - 1]


def by_pyeer(impostor, genuine):
    from pyeer.eer_stats import calculate_roc, get_eer_values

    _, far, frr = calculate_roc(genuine, impostor)
    return get_eer_values(far, frr)[3], *(1 - frr[far <= rate].min() for rate in FARS)


def by_bob(impostor, genuine, curve=True):
    """Given sorted scores, which is its fastest way."""
    from bob import measure

    scores = np.sort(impostor), np.sort(genuine)
    if curve:
        measure.roc(*scores, CURVE_POINTS)
    thresholds = (measure.far_threshold(*scores, rate, is_sorted=True) for rate in FARS)
    tars = [1 - measure.farfrr(*scores, threshold)[1] for threshold in thresholds]
    return measure.eer(*scores, is_sorted=True), *tars


def metrics() -> None:
    """The curve, EER and TARs of a million scores in memory: the best of five runs."""
    systems = {"rgbd": by_rgbd, "scikit-learn": by_scikit_learn, "pyeer": by_pyeer}
    if importlib.util.find_spec("bob"):
        systems["bob.measure"] = by_bob
        systems["bob.measure, no curve"] = partial(by_bob, curve=False)
    random = np.random.default_rng(0)
    scores = random.normal(0, 1, 990_000), random.normal(3, 1, 10_000)
    for title, given in (("Distinct", scores), ("Tied", [one.round(1) for one in scores])):
        print_row(title, "ms", "Over rgbd's", "EER", *(f"TAR@{far}" for far in FARS), header=True)
        seconds = {name: [] for name in systems}
        for name, system in systems.items():
            for _ in range(5):
                started = time.perf_counter()
                rates = system(*given)
                seconds[name].append(time.perf_counter() - started)
            taken = min(seconds[name])
            ratio = f"{taken / min(seconds['rgbd']):.1f}"
            print_row(name, f"{1000 * taken:.1f}", ratio, *(f"{rate:.6f}" for rate in rates))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["large", "metrics", "write", "bare"])
    parser.add_argument("--probes", type=int, default=100_000)
    parser.add_argument("--subjects", type=int, default=10_000)
    parser.add_argument("--folder", type=Path, help="keeps the embeddings between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        where = (options.folder or Path(scratch)).resolve()
        {
            "large": lambda: large(where, options.probes, options.subjects),
            "metrics": metrics,
            "write": lambda: write_embeddings(where, options.probes, options.subjects),
            "bare": lambda: bare(where, options.subjects),
        }[options.what]()
