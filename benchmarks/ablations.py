"""The papers' ablations at the small size, over several seeds, as a Markdown table.

    python benchmarks/ablations.py FOLDER [--every 9] [--seeds 3] [--stored] [--only TEXT]

FOLDER is a folder set with a manifest. Every ninth capture of each person, by the number in its
file's name, trains and is enrolled; the others are probes. A run that is stopped resumes.
"""

import argparse
import csv
import re
import statistics
from pathlib import Path

from timing import print_row

from stages.align import align
from stages.augment import augment
from stages.evaluate import evaluate
from stages.extract import extract
from stages.preprocess import preprocess
from stages.settings import Settings
from stages.train import train

NO_MAP, NO_SPATIAL = {"map_attention": "none"}, {"spatial_attention": "none"}
VARIANTS = {
    "Two-level attention": ("attention", {}),
    "Complementary": ("complementary", {}),
    "Separate networks": ("complementary", {"fusion": "separate"}),
    "Four channels": ("complementary", {"fusion": "four-channel"}),
    "Colour alone": ("attention", NO_MAP | NO_SPATIAL | {"modality": "rgb"}),
    "Depth alone": ("attention", NO_MAP | NO_SPATIAL | {"modality": "depth"}),
    "Concatenation": ("attention", NO_MAP | NO_SPATIAL),
    "Spatial: convolution": ("attention", NO_MAP),
    "Spatial: dense": ("attention", NO_MAP | {"spatial_attention": "dense"}),
    "Feature-map: dense": ("attention", NO_SPATIAL | {"map_attention": "dense"}),
    "Feature-map: 1 LSTM layer": ("attention", NO_SPATIAL),
    "Feature-map: 2 LSTM layers": ("attention", NO_SPATIAL | {"lstm_layers": 2}),
    "Feature-map: 3 LSTM layers": ("attention", NO_SPATIAL | {"lstm_layers": 3}),
    "Feature-map: BLSTM": ("attention", NO_SPATIAL | {"bidirectional": True}),
}


def with_roles(folder, every, out):
    """Write a manifest of the same files in `out`, with this benchmark's roles."""
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
    for row in rows:
        number = int(re.search(r"\d+", Path(row["rgb"]).name)[0])
        row["role"] = "probe" if number % every else "gallery"
        row |= {name: (folder / row[name]).resolve() for name in ("rgb", "depth")}
    out.mkdir(parents=True, exist_ok=True)
    with (out / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return out


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--every", type=int, default=9)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--stored", action="store_true", help="run augment before train")
    parser.add_argument("--only", default="", help="a pattern for the variants' names")
    arguments, settings = parser.parse_args(), Settings(jobs=1)
    folder = with_roles(arguments.folder, arguments.every, settings.work / "ablations")
    crops = align(preprocess("folder", folder, settings=settings), settings=settings).finish()

    def run(method, options, seed):
        rows = augment(crops, seed=seed, settings=settings) if arguments.stored else crops
        made = train(rows, method, size="small", options=options, seed=seed, settings=settings)
        return evaluate(extract(made, settings=settings), settings=settings).result

    print_row("Network", "Rank-1 by seed", "Mean", "Other channels' means", header=True)
    for name, (method, options) in VARIANTS.items():
        if re.search(arguments.only, name):
            results = [run(method, options, seed) for seed in range(arguments.seeds)]
            rates = {
                channel: [100 * result["results"][channel]["rank1"] for result in results]
                for channel in results[0]["results"]
            }
            first = rates.pop(results[0]["main"])
            others = ", ".join(f"{key} {statistics.mean(own):.1f}" for key, own in rates.items())
            seeds = ", ".join(f"{rate:.1f}" for rate in first)
            print_row(name, seeds, f"{statistics.mean(first):.1f}", others)


if __name__ == "__main__":
    main()
