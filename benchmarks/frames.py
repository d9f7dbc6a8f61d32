"""Any number of distinct frames for timing, made by shifting and relighting a smaller set."""

import csv
from pathlib import Path

import cv2
import numpy as np

from stages.datasets.manifest import read_manifest
from stages.parallel import map_ordered
from stages.settings import default_jobs


def write_frames(source: Path, out: Path, count: int, size: tuple[int, int] = (640, 480)) -> Path:
    """Write `count` JPEG and 16-bit PNG pairs with no landmarks, unless they are there already.

    `source` is a folder set with a manifest. Each of its gallery captures is used once.
    """
    manifest = out / "manifest.csv"
    if manifest.exists():
        return out
    captures = read_manifest(source / "manifest.csv")
    probes = [capture for capture in captures if capture.role == "probe"]
    chosen = (captures + probes * (count // len(probes) + 1))[:count]

    def write(number):
        capture, random = chosen[number], np.random.default_rng(number)
        rgb = cv2.imread(str(source / capture.rgb))
        depth = cv2.imread(str(source / capture.depth), cv2.IMREAD_UNCHANGED)
        scale = size[1] / len(rgb)
        shift = np.add(random.integers(-24, 25, 2), ((size[0] - scale * rgb.shape[1]) // 2, 0))
        move = np.column_stack([scale * np.eye(2), shift])
        rgb = cv2.warpAffine(rgb, move, size, borderMode=cv2.BORDER_REFLECT)
        depth = cv2.warpAffine(depth, move, size, None, cv2.INTER_NEAREST, cv2.BORDER_REFLECT)
        names = [f"{capture.subject}/{number}_{end}" for end in ("rgb.jpg", "depth.png")]
        (out / capture.subject).mkdir(parents=True, exist_ok=True)
        rgb = cv2.convertScaleAbs(rgb, alpha=random.uniform(0.8, 1.1))
        cv2.imwrite(str(out / names[0]), rgb, [cv2.IMWRITE_JPEG_QUALITY, 90])
        cv2.imwrite(str(out / names[1]), depth)
        return [capture.subject, *names, capture.role, capture.sensor.fx * scale]

    rows = sorted(map_ordered(write, range(count), default_jobs()), key=lambda row: row[0])
    with manifest.open("w", newline="") as file:
        csv.writer(file).writerows([["subject", "rgb", "depth", "role", "fx"], *rows])
    return out
