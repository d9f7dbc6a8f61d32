"""What `watch` decides when a labelled set's probes are played to it as visits.

RGBD_PACK=... python benchmarks/visits.py DATASET [--depth-only] [--enrol N] [--far RATE]

DATASET has a manifest.csv with `role` and `fx`. Each half of its people is enrolled in turn, and
the other half are strangers. A short visit is four probes in a row. A long one is 20 seconds of all
of a person's probes, each held for a third of a second. In a queue, people take each other's place
with no gap, after half a second each.
"""

import argparse
import csv
import tempfile
from collections import Counter, defaultdict
from contextlib import suppress
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
from timing import print_row

from stages import Policy, Recogniser, RgbdError, Sensor, Settings
from stages.watch import Watcher


def read(root: Path, row: dict[str, str], side: int, depth_only: bool) -> list[np.ndarray | None]:
    """A capture's images. Crops are put in the middle of a frame, as a camera's have one size."""
    images = []
    for name, flag in (("rgb", cv2.IMREAD_COLOR_RGB), ("depth", cv2.IMREAD_UNCHANGED)):
        image = cv2.imread(str(root / row[name]), flag)
        down, across = (max(side - length, 0) for length in image.shape[:2])
        margins = down // 2, down - down // 2, across // 2, across - across // 2
        images.append(cv2.copyMakeBorder(image, *margins, cv2.BORDER_CONSTANT))
    return [None, images[1]] if depth_only else images


def decisions(watcher: Watcher, frames: list, start: float) -> list[str | None]:
    """Who is accepted in each visit that some frames make, at 30 a second."""
    events = [
        e for n, frame in enumerate(frames) for e in watcher.push(*frame, time=start + n / 30)
    ]
    events = sorted(events + watcher.close(), key=lambda event: event.track or 0)
    return [event.decision.match for event in events if event.decision]


def run(root: Path, depth_only: bool, enrol: int, far: float) -> None:
    with (root / "manifest.csv").open() as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["role"] != "gallery")
    people = defaultdict(list)
    for row in rows:
        people[row["subject"]].append(read(root, row, 240, depth_only))
    tally: dict[str, Counter[str]] = defaultdict(Counter)
    for members in (list(people)[::2], list(people)[1::2]):
        with tempfile.TemporaryDirectory() as folder:
            sensor, settings = Sensor(float(rows[0]["fx"])), Settings(quick_start=True)
            faces = Recogniser(folder, sensor=sensor, settings=settings, rotate=0)
            probes = {}
            for name, own in people.items():
                chosen = set(np.linspace(0, len(own), enrol, endpoint=False).astype(int).tolist())
                probes[name] = [one for n, one in enumerate(own) if n not in chosen]
                for number in sorted(chosen) if name in members else ():
                    with suppress(RgbdError):
                        faces.enroll(name, *own[number])
            watcher, starts = Watcher(faces, Policy(far)), iter(range(0, 10**9, 1000))
            for name, own in probes.items():
                visits = [("short", own[n : n + 4]) for n in range(0, len(own) - 3, 4)]
                visits.append(("long", [f for f in islice(cycle(own), 60) for _ in range(10)]))
                for kind, frames in visits:
                    count(tally[kind], name, members, decisions(watcher, frames, next(starts)))
            queue = [f for own in probes.values() for f in islice(cycle(own[:4]), 15)]
            found = decisions(watcher, queue, next(starts))
            tally["queue"] += Counter(
                members=len(members),
                strangers=len(people) - len(members),
                named=len(set(found) & set(members)),
                decisions=len(found),
            )
    print_row("Visit", "Members named", "Strangers accepted", "Decisions / visits", header=True)
    for kind, own in tally.items():
        accepted = "-" if kind == "queue" else f"{own['accepted']} of {own['strangers']}"
        visits = f"{own['decisions']} / {own['members'] + own['strangers']}"
        print_row(kind, f"{own['named']} of {own['members']}", accepted, visits)


def count(tally: Counter[str], name: str, members: list[str], found: list[str | None]) -> None:
    tally["decisions"] += len(found)
    if name in members:
        tally.update(members=1, named=set(found) - {None} == {name})
    else:
        tally.update(strangers=1, accepted=any(found))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    parser.add_argument("--depth-only", action="store_true")
    parser.add_argument("--enrol", type=int, default=1, help="captures of each member")
    parser.add_argument("--far", type=float, default=Policy.far)
    given = parser.parse_args()
    run(given.dataset, given.depth_only, given.enrol, given.far)
