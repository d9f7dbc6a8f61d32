"""Time each reader beside a plain loop on the usual library, on a small and a large input.

    python benchmarks/readers.py [--large 150] [LAYOUT...]

`read` is the like-for-like figure: it lists the files and decodes every capture to arrays.
`preprocess` is the whole stage from a cold work folder. It leaves JPEG and PNG undecoded, but
hashes, checks, registers and writes. Both are the plain loop's time divided by theirs, best of
three in one process, and `cores` is CPU time over wall time. The inputs are stand-ins.
"""

import argparse
import io
import logging
import re
import shutil
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import scipy.io

from stages.core.parallel import map_ordered
from stages.datasets.capture import ReadOptions
from stages.datasets.readers import DATASETS
from stages.frames.lazy_image import LazyImage
from stages.preprocess import preprocess
from stages.settings import Settings, default_jobs
from stages.synth.folder import write_set
from stages.synth.layouts import write_layout

SMALL = 6


def images(root, *patterns):
    for pattern in patterns:
        for file in root.rglob(pattern):
            cv2.imread(str(file), cv2.IMREAD_UNCHANGED)


def plain_curtin(root):
    for file in root.rglob("*.mat"):
        cloud = scipy.io.loadmat(file)["d"].reshape(480, 640, 6, order="F")
        cloud[..., 2].copy(), np.ascontiguousarray(cloud[..., 3:], np.uint8)


def plain_text(root, pattern):
    images(root, "*.bmp")
    for file in root.rglob(pattern):
        np.loadtxt(file, np.int32)


def plain_raw(root):
    for file in root.rglob("*COLOR.RAW"):
        cv2.cvtColor(np.fromfile(file, np.uint8).reshape(1080, 1920, 4), cv2.COLOR_BGRA2RGB)
    for file in root.rglob("*DEPTH.RAW"):
        np.fromfile(file, np.uint16)


# Each layout's plain loop, and what in a path names the first person.
LOOPS = {
    "folder": (lambda root: images(root, "*.jpg", "*.png"), r"^s000"),
    "iiitd": (lambda root: images(root, "*.jpg"), r"(?<=ing/)1"),
    "curtin": (plain_curtin, r"^01"),
    "eurecom": (lambda root: plain_text(root, "*.txt"), r"0001"),
    "vap": (lambda root: plain_text(root, "*.dat"), r"090000"),
    "lock3dface": (lambda root: images(root, "*.jpg", "*.png"), r"001(?=_Kinect)"),
    "lock3dface-raw": (plain_raw, r"001(?=_Kinect)"),
}


def render(layout, out):
    """One person's SMALL captures."""
    if layout == "folder":
        write_set(out, 1, SMALL).unlink()
    else:
        write_layout(layout, out, 1, SMALL + 2 * layout.startswith("lock3dface"))
    for second_visit in [*out.rglob("625_*"), *out.glob("identities.csv")]:
        shutil.rmtree(second_visit) if second_visit.is_dir() else second_visit.unlink()
    for file in out.rglob("*.mat"):  # MATLAB's usual type.
        doubles = {"d": scipy.io.loadmat(io.BytesIO(file.read_bytes()))["d"].astype(float)}
        scipy.io.savemat(file, doubles, do_compression=True)


def multiply(small, large, person, copies):
    """The same files again under other people's names."""
    for file in (path for path in small.rglob("[!.]*") if path.is_file()):
        name = file.relative_to(small).as_posix()
        for n in range(1, copies + 1):
            copy = large / re.sub(person, lambda match, n=n: str(n).zfill(len(match[0])), name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.hardlink_to(file)


def read(dataset, root):
    def decode(capture):
        pictures = capture.format.parse(capture.format.fetch(root, capture))
        return (
            LazyImage.colour(pictures.rgb).pixels.size + LazyImage.depth(pictures.depth).pixels.size
        )

    captures = DATASETS[dataset].read(root, ReadOptions(workers=default_jobs()))
    return len(list(map_ordered(decode, captures, default_jobs())))


def store(dataset, root):
    work = Path(tempfile.mkdtemp(dir=root.parent, prefix="work"))
    preprocess(dataset, root, settings=Settings(work=work)).finish()


def timed(function, *arguments):
    """The best wall time of three, and the cores that that run kept busy."""
    runs = []
    for _ in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        function(*arguments)
        wall = time.perf_counter() - wall
        runs.append((wall, (time.process_time() - cpu) / wall))
        for work in arguments[-1].parent.glob("work*"):
            shutil.rmtree(work)
    return min(runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("layouts", nargs="*", default=list(LOOPS))
    parser.add_argument("--large", type=int, default=150, help="captures; at most 594")
    given = parser.parse_args()
    logging.disable()
    cv2.setNumThreads(1)
    print("layout          captures  plain ms   read  cores  preprocess  cores")
    for layout in given.layouts:
        loop, person = LOOPS[layout]
        dataset = layout.removesuffix("-raw")
        with tempfile.TemporaryDirectory() as folder:
            small, large = Path(folder, "small"), Path(folder, "large")
            render(layout, small)
            multiply(small, large, person, given.large // SMALL)
            for root in (small, large):
                count, plain = read(dataset, root), timed(loop, root)[0]
                (reading, busy), (storing, cores) = (timed(f, dataset, root) for f in (read, store))
                print(
                    f"{layout:15} {count:8} {1000 * plain / count:9.1f} {plain / reading:5.1f}x"
                    f" {busy:6.1f} {plain / storing:10.1f}x {cores:6.1f}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
