"""A recording's frames: each depth image, with the colour and infrared nearest in time."""

import logging
import os
import sqlite3
import struct
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stages.core.nearest import nearest
from stages.errors import CaptureError
from stages.formats.realsense.bag import Bag
from stages.formats.realsense.container import Container, Images
from stages.formats.realsense.db3 import Database
from stages.formats.realsense.messages import Layout, millimetres
from stages.geometry.registration import Calibration, Lens

log = logging.getLogger(__name__)

USUAL_RATE = 30
_STREAMS = {"depth": r"Depth_\d+", "rgb": r"Color_\d+", "ir": "Infrared_[01]"}
"""Frames follow the first of these that there is. `Infrared_2` is not in the depth's view."""
_FAULTS = (
    *(OSError, ValueError, LookupError, AssertionError, RuntimeError, EOFError, MemoryError),
    *(TypeError, AttributeError, OverflowError, struct.error, sqlite3.Error),
)


class Message(NamedTuple):
    """Where an image lies in its recording, and its metres per depth unit, or 0."""

    topic: str
    key: int
    layout: Layout
    unit: float


@dataclass(frozen=True)
class Index:
    """The frames of a recording, at a few numbers each.

    Attributes:
        streams: The images of those of `rgb`, `depth` and `ir` that it has.
        places: For each stream, each frame's place among its images, or -1.
        times: Seconds from the first frame.
        lens: That of the colour or, without any, of the depth.
        unit: Millimetres per depth unit, for frames that do not state their own.
    """

    streams: dict[str, Images]
    places: dict[str, np.ndarray]
    times: np.ndarray
    lens: Lens
    rig: Calibration | None
    unit: float | None

    def messages(self, frame: int) -> Iterator[tuple[str, Message]]:
        """The images of a frame, by modality."""
        for name, images in self.streams.items():
            if (place := self.places[name][frame]) >= 0:
                key, unit = int(images.keys[place]), float(images.units[place])
                yield name, Message(images.topic, key, images.layout, unit)


def index(path: Path) -> Index:
    """List a recording's frames. Raises CaptureError if it cannot be read."""
    with _opened(path) as file:
        ending = "/image/data(/compressed(Depth)?)?"
        found = (
            (n, file.find(rf"/device_\d+/sensor_\d+/{k}{ending}")) for n, k in _STREAMS.items()
        )
        listed = ((name, file.images(topic)) for name, topic in found if topic)
        streams = {name: images for name, images in listed if len(images.keys)}
        if not streams:
            raise CaptureError("it has no colour, depth or infrared stream of a RealSense camera")
        stems = {name: images.topic.partition("/image/")[0] for name, images in streams.items()}
        periods = {name: _period(file, stems[name], images) for name, images in streams.items()}
        places, times = _paired(streams, periods)
        first = next(iter(stems.values()))
        option = file.find(first.rpartition("/")[0] + "/option/Depth.Units/value")
        unit = millimetres(file.option(option)) if option and "depth" in stems else None
        colour = stems.get("rgb", first)
        rig = _rig(file, colour, first) if colour != first else None
        lens = file.lens(colour)
    # Streams start and stop at different moments, so frames at the ends often lack colour.
    whole = places.get("rgb", places[next(iter(places))]) >= 0
    if not whole.any():
        whole = ~whole
    elif (lost := int((~whole).sum())) * next(iter(periods.values())) > 1:
        log.warning(
            "%s: %d depth frames have no colour at their time, and are left out", path, lost
        )
    places = {name: column[whole] for name, column in places.items()}
    return Index(streams, places, times[whole] - times[whole][0], lens, rig, unit)


def read(path: Path, message: Message) -> bytes:
    """A message's bytes. Raises CaptureError if they cannot be read."""
    with _opened(path) as file:
        return file.read(message.topic, message.key)


def _period(file: Container, stream: str, images: Images) -> float:
    if (info := f"{stream}/info") in file.topics and (rate := file.rate(info)) > 0:
        return 1 / rate
    gaps = np.diff(images.clocks[:, -1])
    return float(np.median(gaps)) if len(gaps) else 1 / USUAL_RATE


def _paired(
    streams: dict[str, Images], periods: dict[str, float]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """For each image of the first stream, the nearest of each within half a frame, and its time.

    The cameras' own clocks are exact, but may not agree. Then the times of arrival are used.
    """
    first, *others = streams
    choices = []
    for clock, times in enumerate(streams[first].clocks.T):
        clocks = [images.clocks[:, clock] for images in streams.values()]
        last = clock == streams[first].clocks.shape[1] - 1
        if last or all(one.any() and (np.diff(one) > 0).all() for one in clocks):
            places = {first: np.arange(len(times))}
            for name, own in zip(others, clocks[1:], strict=True):
                places[name] = nearest(own, times, max(periods[name], periods[first]) / 2)
            choices.append((places, times))
    shares = [np.mean([column >= 0 for column in places.values()]) for places, _ in choices]
    return choices[0 if shares[0] > 0.9 * shares[-1] else -1]


def _rig(file: Container, colour: str, depth: str) -> Calibration | None:
    topics = [file.find(stream + r"/tf/(ref_)?\d+") for stream in (colour, depth)]
    if not all(topics):
        return None
    (to_colour, colour_shift), (to_depth, depth_shift) = poses = list(map(file.pose, topics))
    if not all((np.abs(part) < 10).all() for pose in poses for part in pose):
        raise CaptureError("the recording's extrinsics are not those of a camera")
    rotation = to_colour @ to_depth.T
    x, y, z = (1000 * (colour_shift - rotation @ depth_shift)).tolist()
    rows = tuple(map(tuple, rotation.tolist()))
    return Calibration(file.lens(colour), file.lens(depth), rows, (x, y, z))


@contextmanager
def _opened(path: Path) -> Iterator[Container]:
    try:
        if not path.is_file():
            raise CaptureError("there is no such file")
        status = path.stat()
        yield _open(path, status.st_mtime_ns, status.st_size, os.getpid(), threading.get_ident())
    except _FAULTS as error:
        raise CaptureError(f"not a recording that can be read: {error}") from error


@lru_cache(maxsize=32)
def _open(path: Path, *owner: int) -> Container:
    """Kept open, one for each thread, since opening a bag reads its whole index."""
    return Bag(path) if path.suffix.lower() == ".bag" else Database(path)
