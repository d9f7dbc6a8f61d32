"""The papers' ablations on the pretrained streams, over several seeds, as a Markdown table.

    python benchmarks/ablations.py FOLDER... [--every N] [--seeds 3] [--only PATTERN]

Each FOLDER is a folder set with a manifest, and gives two columns: the main channel's rank-1 and
EER in per cent, as mean and deviation over the seeds. A run that is stopped resumes.
"""

import argparse
import csv
import re
import statistics
from collections import Counter
from pathlib import Path

from timing import print_row

from stages.align import align
from stages.evaluate import evaluate
from stages.extract import extract
from stages.preprocess import preprocess
from stages.settings import Settings
from stages.train import train

NO_MAP, NO_SPATIAL = {"map_attention": "none"}, {"spatial_attention": "none"}
VARIANTS = {
    "Two-level attention": ("attention", {}),
    "Complementary": ("complementary", {}),
    "Separate streams": ("complementary", {"fusion": "separate"}),
    "Colour alone": ("complementary", {"fusion": "separate"}),
    "Depth alone": ("complementary", {"fusion": "separate"}),
    "Concatenation": ("attention", NO_MAP | NO_SPATIAL),
    "Spatial: convolution": ("attention", NO_MAP),
    "Spatial: dense": ("attention", NO_MAP | {"spatial_attention": "dense"}),
    "Feature-map: dense": ("attention", NO_SPATIAL | {"map_attention": "dense"}),
    "Feature-map: LSTM": ("attention", NO_SPATIAL),
    "Feature-map: 2 LSTM layers": ("attention", NO_SPATIAL | {"lstm_layers": 2}),
    "Feature-map: 3 LSTM layers": ("attention", NO_SPATIAL | {"lstm_layers": 3}),
    "Feature-map: BLSTM": ("attention", NO_SPATIAL | {"bidirectional": True}),
}
CHANNELS = {"Colour alone": "rgb", "Depth alone": "depth"}
SETTINGS = Settings(jobs=1)


def with_roles(folder, every):
    """A manifest of the same files, in which every so many of a person's captures is enrolled."""
    rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
    counts = Counter()
    for row in rows:
        row["role"] = "probe" if counts[row["subject"]] % every else "gallery"
        row |= {name: (folder / row[name]).resolve() for name in ("rgb", "depth")}
        counts[row["subject"]] += 1
    out = SETTINGS.work / "ablations" / folder.name
    out.mkdir(parents=True, exist_ok=True)
    with (out / "manifest.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return out


def measured(source):
    return evaluate(extract(source, settings=SETTINGS), settings=SETTINGS).channels


def trained(crops, method, options, seed):
    return train(crops, method, preset="pretrained", options=options, seed=seed, settings=SETTINGS)


def cells(runs, channel="fused"):
    for name in ("rank1", "eer"):
        rates = [100 * getattr(run[channel], name) for run in runs]
        deviation = f" ± {statistics.stdev(rates):.1f}" if len(rates) > 1 else ""
        yield f"{statistics.mean(rates):.1f}{deviation}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--every", type=int, help="train on and enrol every Nth capture instead")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", default="", help="a pattern for the variants' names")
    arguments = parser.parse_args()
    folders, seeds = arguments.folders, range(arguments.seeds)
    if arguments.every:
        folders = [with_roles(folder, arguments.every) for folder in folders]
    sets = [
        align(preprocess("folder", folder, settings=SETTINGS), settings=SETTINGS).finish()
        for folder in folders
    ]
    names = (name for folder in folders for name in (f"{folder.name}: rank-1", "EER"))
    print_row("Network", *names, header=True)
    print_row("Untrained", *(cell for crops in sets for cell in cells([measured(crops)])))
    for name, variant in VARIANTS.items():
        if re.search(arguments.only, name):
            runs = ([measured(trained(crops, *variant, seed)) for seed in seeds] for crops in sets)
            channel = CHANNELS.get(name, "fused")
            print_row(name, *(cell for own in runs for cell in cells(own, channel)))


if __name__ == "__main__":
    main()
