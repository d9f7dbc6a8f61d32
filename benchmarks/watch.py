"""`rgbd watch` on rendered 640x480 visits: against the stock InsightFace loop, live, and for long.

RGBD_PACK=... python benchmarks/watch.py [--rounds 3] [--long 100000] [--picture docs/watch.jpg]

Half of the visitors are strangers. In the second stream, one of them is always in view.
"""

import argparse
import json
import os
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

import cv2
from timing import print_row, timed

from stages import Recogniser, Sensor, Settings
from stages.synth import Shot, render
from stages.synth.visits import PAUSE_FRAMES, Film, procession, write_visits
from stages.video.preview import drawn
from stages.watch import Watcher

PARTS = ("rgb.jpg", "depth.png")
MEMBERS = (0, 1, 4)
FX = Shot().lens.fx
WATCH = f"rgbd watch --gallery gallery --fx {FX}"
LIVE_FRAMES = 450


def link(folder: Path, name: str, order: list[int], count: int, fps: float = 0) -> None:
    """A stream of `count` frames that repeats the rendered ones, perhaps as a camera writes it."""
    (folder / name).mkdir(exist_ok=True)
    began = time.monotonic()
    for number in range(count):
        if fps:
            time.sleep(max(began + number / fps - time.monotonic(), 0))
        for part in PARTS:
            frame = folder / f"rendered/{order[number % len(order)]:06}_{part}"
            os.link(frame, folder / f"{name}/{number:06}_{part}")


def stock_seconds(folder: Path, name: str, count: int) -> float:
    """The whole process of the peer, on the same files."""
    rows = (
        f"a,../{name}/{n:06}_rgb.jpg,../{name}/{n:06}_depth.png,{'probe' if n else 'gallery'}\n"
        for n in range(count)
    )
    (folder / "peer").mkdir(exist_ok=True)
    (folder / "peer/manifest.csv").write_text("subject,rgb,depth,role\n" + "".join(rows))
    script = Path(__file__).resolve().with_name("insightface_loop.py")
    return timed(f"{sys.executable} {script} stock peer {Settings().pack} r.json", folder).seconds


def compare(folder: Path, name: str, count: int, rounds: int) -> list[float]:
    """Median seconds of the peer, of `watch`, and of `watch` when it must register the depth."""
    stock, lines = [], {f"{WATCH} {name}": [], f"{WATCH} {name} --calibration rig.json": []}
    for turn in range(rounds + 1):  # Ours are brief, so they run before and after each of its runs.
        for line, taken in lines.items():
            taken += [timed(line, folder).seconds for _ in range(2)]
        if turn < rounds:
            stock.append(stock_seconds(folder, name, count))
    return [statistics.median(taken) for taken in (stock, *lines.values())]


def live_share(folder: Path, name: str, order: list[int], faces: Recogniser) -> float:
    """The share of one core that following a folder takes, once the models are loaded."""
    watcher, live = Watcher(faces), folder / f"live {name}"
    live.mkdir()

    def write() -> None:
        link(folder, live.name, order, LIVE_FRAMES, fps=30)
        watcher.stop()

    threading.Thread(target=write).start()
    used, began = time.process_time(), time.monotonic()
    assert sum(bool(event.decision) for event in watcher.watch(live, follow=True))
    return (time.process_time() - used) / (time.monotonic() - began)


def save_picture(file: Path, faces: Recogniser) -> None:
    """What the preview shows of a member beside a stranger."""
    walks = procession(3)[1:]
    film, watcher = Film(walks), Watcher(faces)
    for number in range(walks[0].start, walks[0].start + 37):
        watcher.push(*(images := film.frame(number)), time=number / 30)
    frame = faces.camera.take(*images).frame()[0]
    cv2.imwrite(str(file), drawn(frame, watcher.labels(frame))[..., ::-1])


def run(folder: Path, count: int, rounds: int, long: int, picture: Path | None) -> None:
    settings = Settings(quick_start=True)
    faces = Recogniser(folder / "gallery", sensor=Sensor(FX), settings=settings)
    for person in MEMBERS:
        portrait = render(person)
        faces.enroll(f"s{person:03}", portrait.rgb, portrait.depth)
    if picture:
        return save_picture(picture, faces)
    total, stranger = write_visits(folder / "rendered", 6), procession(6)[3]
    swaying = list(range(stranger.start + 27, stranger.start + 38))
    streams = {
        "visits": [*range(total), *[0] * (PAUSE_FRAMES * 3 // 4)],
        "always someone": swaying + swaying[::-1],
    }
    lens = {"width": 640, "height": 480, "fx": FX}
    rig = {"colour": lens, "depth": lens, "translation_mm": [1, 0, 0]}
    (folder / "rig.json").write_text(json.dumps(rig))
    titles = "Stock, frames/s", "`watch`, frames/s", "Ratio", "Registering", "Live, share of a core"
    print_row(f"{count} frames", *titles, header=True)
    for name, order in streams.items():
        link(folder, stem := name.split()[0], order, count)
        stock, own, registering = compare(folder, stem, count, rounds)
        rates = f"{count / stock:.0f}", f"{count / own:.0f}"
        ratios = f"{stock / own:.1f}", f"{stock / registering:.1f}"
        print_row(name, *rates, *ratios, f"{live_share(folder, name, order, faces):.2f}")
    if long:
        link(folder, "long", streams["visits"], long)
        print_row("Frames", "Seconds", "Peak memory, MB", header=True)
        for frames, stem in ((count, "visits"), (long, "long")):
            cost = timed(f"{WATCH} {stem}", folder)
            print_row(frames, f"{cost.seconds:.1f}", f"{cost.megabytes:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=1800)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--long", type=int, default=100_000, help="0 leaves this out")
    parser.add_argument("--picture", type=Path, help="only draw this picture")
    given = parser.parse_args()
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch), given.frames, given.rounds, given.long, given.picture)
