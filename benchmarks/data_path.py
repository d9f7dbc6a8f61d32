"""Training speed through the data path, as a share of its speed on tensors already in memory.

    python benchmarks/data_path.py [--device cuda] [--seconds 10]

The data path reads reduced crops from its scratch files, then warps and encodes each anew. The
floor takes finished inputs from memory. Both drive the same loop in alternating short rounds.
"""

import argparse
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from stages.align import align
from stages.models.networks.methods import build_network
from stages.preprocess import preprocess
from stages.settings import Settings
from stages.synth.folder import write_set
from stages.training.fit import loaders_for, threads_for
from stages.training.loop import Loop
from stages.training.ranks import joined
from stages.training.recipe import make_recipe
from stages.training.samples import CropSamples, FixedSamples

SUBJECTS, CAPTURES, ROUNDS = 16, 4, 5
CASES = {
    "attention, small": ("attention", "small", {}),
    "complementary, small": ("complementary", "small", {}),
    "common, small": ("common", "small", {}),
    "complementary, ResNet-18 at 112": (
        "complementary",
        "full",
        {"backbone": "resnet18", "input_size": 112, "weights": "random", "batch_size": 8},
    ),
}
GPU_CASES = {f"{name}, full": (name, "full", {}) for name in ("attention", "complementary")}


def samples_a_second(network, schedule, samples, ranks, loaders, steps):
    """Timed from the first pause to the last, so that filling the queue is left out."""
    loop = Loop(
        network, replace(schedule, epochs=None, steps=steps), samples, None, 0, ranks, loaders
    )
    marks = []
    loop.run(lambda: marks.append((loop.progress.step, time.perf_counter())))
    (first, started), (last, ended) = marks[0], marks[-1]
    return (last - first) * schedule.batch_size / (ended - started)


def compare(recipe, crops, settings, ranks, seconds):
    torch.set_num_threads(threads_for(recipe, settings))
    rows = np.arange(SUBJECTS * CAPTURES)
    path = CropSamples(
        crops, rows, rows // CAPTURES, recipe.config, recipe.augmentation, 0, settings.work
    )
    memory = FixedSamples(path.batch(np.arange(len(path.labels)), 0), path.labels)
    network = build_network(recipe.config, SUBJECTS).to(ranks.device)
    loaders, fewest = loaders_for(ranks.device, settings), 3 if ranks.device.type == "cpu" else 60

    def rate(samples, steps):
        return samples_a_second(network, recipe.schedule, samples, ranks, loaders, steps)

    steps = round(rate(memory, fewest) * seconds / (2 * ROUNDS) / recipe.schedule.batch_size)
    rounds = [[rate(one, max(steps, fewest)) for one in (memory, path)] for _ in range(ROUNDS)]
    floor, reached = map(statistics.median, zip(*rounds, strict=True))
    return floor, reached, statistics.median(ours / theirs for theirs, ours in rounds)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="auto")
    parser.add_argument("--seconds", type=float, default=10, help="for each network")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, joined(arguments.device) as ranks:
        people, settings = Path(scratch, "people"), Settings(work=Path(scratch, "work"))
        write_set(people, SUBJECTS, CAPTURES, size=(320, 240))
        crops = align(preprocess("folder", people, settings=settings), settings=settings).finish()
        threads = torch.get_num_threads()
        print(f"{'samples a second':<34}{'in memory':>10}{'data path':>11}{'share':>7}")
        for name, (method, size, options) in (
            GPU_CASES if ranks.device.type == "cuda" else CASES
        ).items():
            torch.set_num_threads(threads)
            recipe = make_recipe(method, size=size, options=options)
            floor, reached, share = compare(recipe, crops, settings, ranks, arguments.seconds)
            print(f"{name:<34}{floor:>10.1f}{reached:>11.1f}{share:>7.0%}", flush=True)


if __name__ == "__main__":
    main()
