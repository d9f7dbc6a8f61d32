"""`identify` on one pair of rendered 640x480 files: from a cold start, and once loaded.

RGBD_PACK=... python benchmarks/identify.py [--people 100 10000]
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from timing import print_row, timed

from stages.datasets.capture import Sensor
from stages.gallery.store import Template
from stages.recogniser import Recogniser
from stages.settings import Settings
from stages.synth import Shot, render


def run(folder: Path, sizes: list[int]) -> None:
    """All but one of the enrolled people are random vectors."""
    enrolled, probe = render(1), render(1, Shot(yaw=10, seed=1))
    files = folder / "rgb.jpg", folder / "depth.png"
    for file, image in zip(files, (probe.rgb[..., ::-1], probe.depth), strict=True):
        cv2.imwrite(str(file), image)
    line = f"rgbd identify --gallery $GALLERY --depth depth.png --fx {probe.camera.fx}"
    print_row("People", "Probe", "Cold start, s", "Loaded, ms a probe", "Best", header=True)
    for size in sizes:
        faces = Recogniser(folder / str(size), sensor=Sensor(probe.camera.fx))
        faces.enroll("enrolled", enrolled.rgb, enrolled.depth)
        model, own = faces.gallery.read()
        random = np.random.default_rng(0)
        others = (
            Template(str(n), "", one.channel, random.normal(size=len(one.vector)))
            for n in range(size - 1)
            for one in own
        )
        faces.gallery.add(model, others)
        given = {"GALLERY": size, "RGBD_PACK": Settings().pack}
        for kind, rgb in (("colour and depth", files[0]), ("depth alone", None)):
            command = f"{line} --rgb {rgb}" if rgb else line
            cold = statistics.median(timed(command, folder, **given).seconds for _ in range(5))
            loaded = []
            for _ in range(50):
                started = time.perf_counter()
                best = faces.identify(rgb, files[1]).candidates[0].name
                loaded.append(time.perf_counter() - started)
            print_row(size, kind, f"{cold:.2f}", f"{1000 * statistics.median(loaded):.1f}", best)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--people", type=int, nargs="+", default=[100, 10_000])
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch), parser.parse_args().people)
