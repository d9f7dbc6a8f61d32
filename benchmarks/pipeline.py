"""Files to metrics, beside two InsightFace scripts on the same frames and weights.

RGBD_PACK=... python benchmarks/pipeline.py [--source FOLDER_SET] [--frames 1530]
RGBD_PACK=... python benchmarks/pipeline.py --rerun --frames 10000
"""

import argparse
import json
import random
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import floors
from frames import source_set, write_frames
from timing import print_row, size_of, timed

from stages.models.pack import pack_file
from stages.settings import Settings

PIPE = "rgbd preprocess --root $DATA | rgbd align | rgbd extract | rgbd evaluate --json result.json"


def compare(source: Path | None, count: int, rounds: int, scratch: Path) -> None:
    """Print each system's median time over interleaved rounds, and its rank-1 on colour."""
    settings = Settings()
    data = write_frames(source_set(source, scratch), scratch / f"frames-{count}", count)
    pack = pack_file(settings.pack, "embedder").parent
    peer = f"{sys.executable} {Path(__file__).parent.resolve()}/insightface_loop.py"
    systems = {
        "rgbd": PIPE,
        "InsightFace, tuned": f"{peer} tuned $DATA $RGBD_PACK result.json",
        "InsightFace, stock": f"{peer} stock $DATA $RGBD_PACK result.json",
    }
    times, rank1 = {name: [] for name in systems}, {}
    for _ in range(rounds):
        for name, line in systems.items():
            shutil.rmtree(scratch / "work", ignore_errors=True)
            (scratch / "result.json").unlink(missing_ok=True)
            cost = timed(line, scratch, DATA=data, RGBD_PACK=pack, RGBD_WORK="work")
            times[name].append(cost.seconds)
            result = json.loads((scratch / "result.json").read_text())
            rank1[name] = f"{result['results']['rgb']['rank1']:.2%}"
    times["The bare embedder"] = [count * floors.embedding(settings)]
    ours = statistics.median(times["rgbd"])
    print_row(f"{count} frames", "ms a frame", "Time over rgbd's", "rgb rank-1", header=True)
    for name, taken in times.items():
        seconds = statistics.median(taken)
        print_row(
            name, f"{1000 * seconds / count:.1f}", f"{seconds / ours:.2f}", rank1.get(name, "")
        )


def rerun(source: Path | None, count: int, scratch: Path) -> None:
    """Print what a first run costs, then the same again, then with 1% more captures all over."""
    data = write_frames(source_set(source, scratch), scratch / "grown", count + count // 100)
    header, *rows = (data / "manifest.csv").read_text().splitlines()
    probes = [row for row in rows if ",probe," in row]
    later = set(random.Random(0).sample(probes, count // 100))
    fewer = [row for row in rows if row not in later]
    print_row(f"{count} frames", "Seconds", "Share of the first run", header=True)
    first = None
    for name, listed in (("First run", fewer), ("Nothing changed", fewer), ("1% more", rows)):
        (data / "manifest.csv").write_text("\n".join([header, *listed]))
        seconds = timed(PIPE, scratch, DATA=data, RGBD_WORK="kept").seconds
        if first is None:
            first, stored = seconds, size_of(scratch / "kept") / count - size_of(data) / len(rows)
        print_row(name, f"{seconds:.1f}", f"{seconds / first:.1%}")
    print(f"\nThe work folder takes the input's size and {stored / 1000:.0f} KB a capture.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, help="a folder set to vary; default: renders")
    parser.add_argument("--frames", type=int, default=1530)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--rerun", action="store_true", help="time reruns instead of the peers")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.rerun:
            rerun(options.source, options.frames, Path(folder))
        else:
            compare(options.source, options.frames, options.rounds, Path(folder))
