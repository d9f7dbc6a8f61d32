"""Every command and its Python function, on few and many captures, each beside its floor.

    RGBD_PACK=... python benchmarks/commands.py [--counts 1 100 10000] [--device cuda]

A command is timed as a whole process, in a cold work folder; a function after its imports.
Frame size stops mattering at `align`, so later commands are timed at the first size only.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import floors
from frames import source_set, write_frames
from timing import print_row, timed

from stages.align import align
from stages.augment import augment
from stages.doctor import doctor
from stages.enroll import enroll
from stages.evaluate import evaluate
from stages.extract import extract
from stages.forget import forget
from stages.fuse import fuse_scores
from stages.identify import identify
from stages.preprocess import preprocess
from stages.protocols.catalogue import dataset_lines, protocol_lines
from stages.recogniser import Recogniser
from stages.results.compare import compare
from stages.results.report.page import report
from stages.settings import Settings
from stages.shards.clean import clean
from stages.shards.inspect import inspect
from stages.synth.folder import write_set
from stages.train import train
from stages.training.export import export

MOST_RENDERED = 100
STEPS = 50


class Case(NamedTuple):
    """A command line, the same call from Python, and the name and seconds of its floor."""

    line: str
    call: Callable[[], object]
    floor: str
    least: Callable[[], float]


def frame_cases(data: Path, count: int, made: dict, settings: Settings) -> Iterator[Case]:
    """The commands that see whole frames. `made` holds what each earlier function returned."""
    yield Case(
        f"preprocess --root {data} > frames",
        lambda: preprocess("folder", data, settings=settings).finish(),
        "copying the files",
        lambda: count * floors.copying(data, settings),
    )
    yield Case(
        f"align frames --device {settings.device} > crops",
        lambda: align(made["preprocess"], settings=settings).finish(),
        "decoding, one window",
        lambda: count * floors.decoding(data, settings),
    )


def crop_cases(count: int, made: dict, settings: Settings) -> Iterator[Case]:
    """The commands that come after `align`."""
    folder, device = settings.work.parent, settings.device
    crops = made["align"]
    labels = crops.read(lambda name: name in ("subject", "role"))
    subjects, enrolled = len(set(labels["subject"])), (labels["role"] == "gallery").sum()

    def reading(stage):
        return "reading the input", lambda: floors.reading(
            getattr(made[stage], "scores", made[stage])
        )

    def multiplying(rows, columns):
        return "the matrix product", lambda: floors.product(rows, columns)

    yield Case(
        f"extract crops --device {device} > embeddings",
        lambda: extract(crops, settings=settings).finish(),
        "the colour embedder",
        lambda: count * floors.embedding(settings),
    )
    yield Case("inspect crops", lambda: inspect(crops).lines(), *reading("align"))
    embeddings, gallery = made["extract"], folder / "python-gallery"
    yield Case("enroll embeddings", lambda: enroll(embeddings, gallery), *reading("extract"))
    yield Case(
        "identify embeddings", lambda: identify(embeddings, gallery), *multiplying(count, count)
    )
    name = labels["subject"][0]
    yield Case(f"forget {name}", lambda: forget(name, gallery, settings), *reading("extract"))
    if subjects < 2:
        return
    yield Case(
        "evaluate embeddings > scores",
        lambda: evaluate(embeddings, settings=settings),
        *multiplying(count - enrolled, enrolled),
    )
    scores = made["evaluate"].scores
    yield Case(
        "fuse-scores scores --rule sum",
        lambda: fuse_scores(scores, "sum", settings=settings),
        *reading("evaluate"),
    )
    yield Case(
        "compare scores --channels rgb,depth",
        lambda: compare(scores, channels=("rgb", "depth"), settings=settings),
        *reading("evaluate"),
    )
    page = folder / "python.html"
    yield Case(
        "report scores", lambda: report(scores, page, settings=settings), *reading("evaluate")
    )
    yield Case(
        "augment crops", lambda: augment(crops, settings=settings).finish(), *reading("align")
    )
    steps = {"steps": STEPS}
    yield Case(
        f"train crops --size small --steps {STEPS} --device {device} --out net.safetensors",
        lambda: train(crops, size="small", options=steps, settings=settings).finish(),
        *reading("align"),
    )


def other_cases(count: int, settings: Settings) -> Iterator[Case]:
    """The commands whose time does not depend on a dataset, and `clean`, which must come last."""
    folder = settings.work.parent
    starting = "starting Python", lambda: timed("python -c pass", folder).seconds
    if count == MOST_RENDERED:
        yield Case(
            f"synth --out people --subjects {count // 5} --captures 5",
            lambda: write_set(folder / "python-people", count // 5, 5),
            *starting,
        )
        yield Case(
            "export net.safetensors --out net.onnx",
            lambda: export(folder / "net.safetensors", folder / "python.onnx"),
            *starting,
        )
        yield Case("datasets", lambda: list(dataset_lines(settings.data)), *starting)
        yield Case("protocols", lambda: list(protocol_lines()), *starting)
        yield Case("doctor", lambda: doctor(settings), *starting)
    yield Case("clean --all", lambda: clean(settings.work, everything=True), *starting)


def run(cases: Iterator[Case], frames: str, made: dict, folder: Path) -> None:
    """Time each case in both ways, and print its row."""
    for case in cases:
        name = case.line.split()[0]
        command = timed(f"rgbd {case.line}", folder, RGBD_WORK="work", RGBD_GALLERY="gallery")
        started = time.perf_counter()
        made[name] = case.call()
        function = time.perf_counter() - started
        times = (f"{seconds:.3g}" for seconds in (command.seconds, function, case.least()))
        print_row(f"`{name}`", frames, *times, case.floor, f"{command.megabytes:.0f}")


def one_pair(data: Path, frames: str, folder: Path, settings: Settings) -> None:
    """`identify` on a pair of files: from a cold start, and once the models are loaded."""
    pairs = floors.pairs_in(data)[:50]
    recogniser = Recogniser(folder / "pair-gallery", settings=settings)
    recogniser.enroll("someone", *pairs[0])
    line = "rgbd identify --gallery pair-gallery --rgb {} --depth {}".format(*pairs[-1])
    command = timed(line, folder)
    started = time.perf_counter()
    for pair in pairs:
        recogniser.identify(*pair)
    function = (time.perf_counter() - started) / len(pairs)
    alone = replace(settings, jobs=1)
    least = floors.decoding(data, alone) + floors.embedding(alone)
    times = (f"{seconds:.3g}" for seconds in (command.seconds, function, least))
    print_row("`identify --rgb`", frames, *times, "both, on one core", f"{command.megabytes:.0f}")


def main(options: argparse.Namespace, scratch: Path) -> None:
    """Print the whole table."""
    source = source_set(options.source, scratch)
    columns = (
        "Command",
        "Captures",
        "Command, s",
        "Function, s",
        "Floor, s",
        "The floor",
        "Peak MB",
    )
    print_row(*columns, header=True)
    for size in options.sizes:
        for count in options.counts:
            folder = scratch / "run"
            data = write_frames(source, folder / "data", count, tuple(map(int, size.split("x"))))
            settings, made = Settings(work=folder / "python-work", device=options.device), {}
            run(frame_cases(data, count, made, settings), f"{count} at {size}", made, folder)
            if count == MOST_RENDERED:
                one_pair(data, f"1 at {size}", folder, settings)
            if size == options.sizes[0]:
                run(crop_cases(count, made, settings), str(count), made, folder)
                run(other_cases(count, settings), str(count), made, folder)
            shutil.rmtree(folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--source", type=Path, help="a folder set to vary; default: renders")
    parser.add_argument("--counts", type=int, nargs="+", default=[1, 100, 10_000])
    parser.add_argument("--sizes", nargs="+", default=["640x480", "1920x1080"])
    parser.add_argument("--device", default="cpu")
    with tempfile.TemporaryDirectory() as temporary:
        main(parser.parse_args(), Path(temporary))
