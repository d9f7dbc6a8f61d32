"""People who walk up to a camera, wait, and step aside: a stream for `watch`."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import cv2
import numpy as np

from stages.core.parallel import map_ordered
from stages.errors import RgbdError, UsageError, require_choice
from stages.settings import default_jobs
from stages.synth.face_model import FaceModel
from stages.synth.folder import MAX_CAPTURES, SENSORS
from stages.synth.ledger import Ledger
from stages.synth.person import make_person
from stages.synth.scene import render
from stages.synth.sensor import Sensor
from stages.synth.shot import Shot

FPS = 30
VISIT_FRAMES = 45
PAUSE_FRAMES = 40
"""Between visits: more than the second that ends one."""
FARTHEST_MM, WALL_MM = 2200.0, 3000.0
SIDE_BY_SIDE_MM = 230.0
_ARRIVES, _LEAVES = 0.6, 0.85
"""Shares of a visit's time."""
_SKIN_REFLECTANCE = 0.6
_GRAIN = 1.5


@dataclass(frozen=True)
class Walk:
    """One person's visit.

    Attributes:
        person: Their number, as in `make_person`.
        start: The first frame that shows them.
        shot: How they stand and are lit once they have arrived.
    """

    person: int
    start: int = 0
    frames: int = VISIT_FRAMES
    shot: Shot = field(default_factory=Shot)

    def at(self, frame: int) -> Shot | None:
        """Their pose in a frame, or None if they are not there."""
        if not 0 <= frame - self.start < self.frames:
            return None
        done = (frame - self.start) / self.frames
        to_go, gone = max(1 - done / _ARRIVES, 0), max(done - _LEAVES, 0) / (1 - _LEAVES)
        sway = math.sin(2 * math.pi * frame / FPS + self.person)
        shot, side = self.shot, math.copysign(1, self.shot.offset[0])
        return replace(
            shot,
            distance=shot.distance + to_go * (FARTHEST_MM - shot.distance),
            offset=(shot.offset[0] + 8 * sway + 450 * side * gone**2, shot.offset[1]),
            yaw=shot.yaw + 5 * sway + 50 * side * gone,
            pitch=shot.pitch + 3 * math.cos(1.3 * math.pi * frame / FPS),
        )


class Film:
    """The frames of some walks before a wall. Each frame is the same every time."""

    def __init__(
        self,
        walks: Sequence[Walk],
        seed: int = 0,
        *,
        size: tuple[int, int] = (640, 480),
        model: FaceModel | None = None,
        sensor: Sensor | None = None,
    ) -> None:
        self.walks = walks
        self.camera = Shot(size=size).lens
        self._seed, self._size, self._sensor = seed, size, sensor or Sensor()
        self._people = {walk.person: make_person(walk.person, seed, model) for walk in walks}

    def frame(self, number: int) -> tuple[np.ndarray, np.ndarray]:
        """Colour, and depth in mm."""
        width, height = self._size
        level = min((walk.shot.light.level for walk in self.walks), default=1)
        shade = np.linspace(1, 0.7, height, dtype=np.float32)[:, None, None]
        rgb = np.tile(level * shade * np.array([150, 160, 170], np.float32), (1, width, 1))
        true = np.full((height, width), WALL_MM, np.float32)
        for walk in self.walks:
            if shot := walk.at(number):
                alone = replace(shot, size=self._size, wall=0, sensor=Sensor("ideal"))
                seen = render(self._people[walk.person], alone)
                before = (seen.depth > 0) & (seen.depth < true)
                rgb[before], true[before] = seen.rgb[before], seen.depth[before]
        rng = np.random.default_rng([self._seed, number])
        rgb += _GRAIN * rng.standard_normal((height, width, 1), np.float32)
        reflectance = np.full_like(true, _SKIN_REFLECTANCE)
        depth = self._sensor.measure(true, reflectance, self.camera.fx, rng)
        return rgb.round().clip(0, 255).astype(np.uint8), depth


def procession(subjects: int, frames: int = VISIT_FRAMES) -> list[Walk]:
    """One visit for each person: the first alone, the next two side by side, and so on."""
    walks = []
    for person in range(subjects):
        turn, place = divmod(person, 3)
        start = (2 * turn + bool(place)) * (frames + PAUSE_FRAMES) + PAUSE_FRAMES // 4
        offset = (0, -SIDE_BY_SIDE_MM, SIDE_BY_SIDE_MM)[place]
        shot = Shot(distance=800 + 50 * place, offset=(offset, 0), seed=person)
        walks.append(Walk(person, start, frames, shot))
    return walks


def write_visits(
    out: Path | str,
    subjects: int,
    frames: int | None = None,
    seed: int = 0,
    *,
    size: tuple[int, int] = (640, 480),
    model: FaceModel | None = None,
    sensor: str = "structured",
    progress: Callable[[int, int], object] | None = None,
) -> int:
    """Write a `procession` as numbered pairs of files, and return how many there are.

    The people are those of `write_set` with the same seed. `visits.csv` says who is in which
    frames. `progress` is told the frames done and their total.
    """
    frames = VISIT_FRAMES if frames is None else frames
    if min(subjects, frames) < 1 or subjects * (frames + PAUSE_FRAMES) > MAX_CAPTURES:
        raise UsageError(f"visits need 1 or more people and frames, and {MAX_CAPTURES:,} at most")
    require_choice("sensor", sensor, SENSORS)
    walks = procession(subjects, frames)
    film = Film(walks, seed, size=size, model=model, sensor=SENSORS[sensor])
    total = walks[-1].start + frames
    names = [(f"{number:06}_rgb.jpg", f"{number:06}_depth.png") for number in range(total)]
    ledger = Ledger(Path(out))

    def encoded(number: int) -> tuple[bytes, bytes]:
        rgb, depth = film.frame(number)
        colour = cv2.imencode(".jpg", rgb[..., ::-1])[1]
        return colour.tobytes(), cv2.imencode(".png", depth)[1].tobytes()

    empty = [encoded(total + number) for number in range(7)]

    def write(number: int) -> None:
        busy = any(walk.at(number) for walk in walks)
        contents = encoded(number) if busy else empty[number % len(empty)]
        for name, content in zip(names[number], contents, strict=True):
            ledger.write(name, content)

    truth = (f"s{one.person:03},{one.start},{one.start + frames - 1}\n" for one in walks)
    try:
        ledger.clear_for(["visits.csv", *itertools.chain(*names)])
        for done, _ in enumerate(map_ordered(write, range(total), default_jobs()), 1):
            if progress:
                progress(done, total)
        ledger.write("visits.csv", "".join(["subject,first,last\n", *truth]).encode())
    except OSError as error:
        raise RgbdError(f"cannot write the visits to {out}: {error}") from error
    return total
