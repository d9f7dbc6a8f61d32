"""Any number of distinct frames for timing, made by shifting and relighting a smaller set."""

import csv
from pathlib import Path

import cv2
import numpy as np

from stages.core.parallel import map_ordered
from stages.datasets.manifest import read_manifest
from stages.settings import default_jobs
from stages.synth.folder import write_set

DRAWN = 1600


def write_frames(source: Path, out: Path, count: int, size: tuple[int, int] = (640, 480)) -> Path:
    """Write `count` JPEG and 16-bit PNG pairs with no landmarks, unless they are there already.

    `source` is a folder set with a manifest. Each of its gallery captures is used once. Past
    DRAWN frames the pictures repeat, in files that differ by a few bytes after their end.
    """
    manifest = out / "manifest.csv"
    if manifest.exists():
        return out
    captures = read_manifest(source / "manifest.csv")
    probes = [capture for capture in captures if capture.role == "probe"]
    chosen = (captures + probes * (count // len(probes) + 1))[:count]

    def names(number):
        return [f"{chosen[number].subject}/{number}_{end}" for end in ("rgb.jpg", "depth.png")]

    def draw(number):
        capture, random = chosen[number], np.random.default_rng(number)
        rgb = cv2.imread(source / capture.rgb)
        depth = cv2.imread(source / capture.depth, cv2.IMREAD_UNCHANGED)
        shift = np.add(random.integers(-24, 25, 2), ((size[0] - scale * rgb.shape[1]) // 2, 0))
        move = np.column_stack([scale * np.eye(2), shift])
        rgb = cv2.warpAffine(rgb, move, size, borderMode=cv2.BORDER_REPLICATE)
        rgb = cv2.convertScaleAbs(rgb, alpha=random.uniform(0.8, 1.1))
        depth = cv2.warpAffine(depth, move, size, None, cv2.INTER_NEAREST, cv2.BORDER_REPLICATE)
        (out / capture.subject).mkdir(parents=True, exist_ok=True)
        cv2.imwrite(out / names(number)[0], rgb, [cv2.IMWRITE_JPEG_QUALITY, 90])
        cv2.imwrite(out / names(number)[1], depth)

    scale = size[1] / len(cv2.imread(source / captures[0].rgb))
    list(map_ordered(draw, range(min(count, DRAWN)), default_jobs()))
    drawn_probes = [number for number, one in enumerate(chosen[:DRAWN]) if one.role == "probe"]
    for number in range(DRAWN, count):
        original = drawn_probes[number % len(drawn_probes)]
        chosen[number] = chosen[original]
        for new, old in zip(names(number), names(original), strict=True):
            (out / new).write_bytes((out / old).read_bytes() + b"%d" % number)
    rows = [[c.subject, *names(n), c.role, c.sensor.fx * scale] for n, c in enumerate(chosen)]
    rows.sort(key=lambda row: row[0])
    with manifest.open("w", newline="") as file:
        csv.writer(file).writerows([["subject", "rgb", "depth", "role", "fx"], *rows])
    return out


def source_set(given: Path | None, scratch: Path) -> Path:
    """The set that the user named, or else 50 rendered people."""
    if given:
        return given.resolve()
    if not (scratch / "rendered").exists():
        write_set(scratch / "rendered", subjects=50, captures=4, seed=2027)
    return scratch / "rendered"
