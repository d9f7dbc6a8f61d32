"""BUAA Lock3DFace: videos such as `001_Kinect_FE_1DEPTH`, as folders of frames or RAW files."""

import logging
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from stages.core.table import VIDEO
from stages.datasets.capture import Capture, Format, Pictures, ReadOptions, attempt, evenly
from stages.datasets.identities import SECOND_VISIT, read_identities
from stages.datasets.layout import find, paired
from stages.errors import CaptureError
from stages.formats.tree import Content, find_beside, read, size_of
from stages.geometry.camera import Camera
from stages.geometry.registration import Calibration, Lens

log = logging.getLogger(__name__)

KINDS = ("NU", "FE", "PS", "OC")
TABLE_NAMES = ("identities.csv", "identities.txt", "identities.json")
KINECT_V2 = Calibration(
    colour=Lens(Camera.centred(1060, 1920, 1080), (1920, 1080)),
    depth=Lens(Camera(366, 366, 256, 212), (512, 424)),
    translation=(52, 0, 0),
    measured=False,
)
"""Typical values, for the mirrored images that this camera delivers."""
FRAME_BYTES = {"rgb": 1920 * 1080 * 4, "depth": 512 * 424 * 2}
_NAME = rf"(\d{{3}})_Kinect_({'|'.join(KINDS)})_(\d)"
_PATTERNS = {
    "rgb": rf"{_NAME}COLOR(?:\.raw|/(\d{{1,6}})\.(?:jpe?g|png|bmp))",
    "depth": rf"{_NAME}DEPTH(?:\.raw|/(\d{{1,6}})\.png)",
    "marks": rf"{_NAME}INFRARED\.txt()",
}
_WHOLE = -1
"""Stands in place of a frame's number for the files that belong to a whole video."""
_Video = tuple[int, int, int]
"""Recording number, index into KINDS, and take."""
_Files = dict[str, str]


def read_lock3dface(root: Path, options: ReadOptions) -> list[Capture]:
    """The first frame of each video, or `reading.frames` evenly spaced ones.

    Second visits take their person's label from the table of identities, or are left out.
    """
    videos: dict[_Video, dict[int, _Files]] = defaultdict(dict)
    for (video, frame), files in sorted(find(root, _PATTERNS, _place).items()):
        videos[video][frame] = files
    table = options.identities or find_beside(root, TABLE_NAMES)
    people = read_identities(table) if table else {}
    if unknown := sorted({n for n, _, _ in videos if n in SECOND_VISIT} - people.keys()):
        log.warning(
            "%d recordings of the second visit, such as %d, are left out, because %s",
            len(unknown),
            unknown[0],
            f"{table} does not list them"
            if table
            else "only the owners' table says whom they show: give it with `identities`, or "
            f"save it as {root / 'identities.csv'}",
        )
    captures = [
        capture
        for video, frames in videos.items()
        if video[0] not in unknown
        for capture in _captures(root, video, frames, people, options.frames or 1)
    ]
    return sorted(captures, key=lambda capture: capture.subject)


def _place(match: re.Match[str]) -> tuple[_Video, int]:
    video = int(match[1]), KINDS.index(match[2].upper()), int(match[3])
    return video, int(match[4]) if match[4] else _WHOLE


def _captures(
    root: Path, video: _Video, frames: dict[int, _Files], people: dict[int, int], count: int
) -> list[Capture]:
    recording, kind, take = video[0], KINDS[video[1]], video[2]
    name, second = f"{recording:03}_{kind}_{take}", recording in SECOND_VISIT
    whole = frames.pop(_WHOLE, {})
    marks = whole.pop("marks", "")
    raw = not frames
    counts = {part: size_of(root, file) / FRAME_BYTES[part] for part, file in whole.items() if raw}
    uneven = tuple(part for part, length in counts.items() if length % 1)
    if counts:
        length = int(min(counts.values()))
        frames = dict.fromkeys(range(1, max(length, 1) + 1), whole)
    complete = [number for number, files in frames.items() if len(files) == 2]
    if complete and len(complete) < len(frames):
        log.warning("%s: %d frames have no partner", name, len(frames) - len(complete))
    labels = {VIDEO: name, "kind": kind, "take": str(take), "visit": "2" if second else "1"}
    return [
        Capture(
            f"{name}/{number}",
            f"{people.get(recording, recording):03}",
            *paired(frames[number]),
            condition="TM" if second else kind,
            labels=labels,
            # Whether the marks hold beyond the first frame is not known.
            format=_Frame(
                marks if number == min(frames) else "", number - 1 if raw else None, uneven
            ),
        )
        for number in evenly(complete or list(frames), count)
    ]


@dataclass(frozen=True)
class _Frame(Format):
    """Two image files or, with an `index`, one frame of two RAW files, perhaps `uneven` ones."""

    view = "assumed"
    typical = KINECT_V2
    marks: str
    index: int | None
    uneven: tuple[str, ...]

    def weight(self, root: Path, capture: Capture) -> int:
        return super().weight(root, capture) if self.index is None else sum(FRAME_BYTES.values())

    def files(self, capture: Capture) -> dict[str, str]:
        return super().files(capture) | {"marks": self.marks}

    def fetch(self, root: Path, capture: Capture) -> dict[str, Content]:
        if self.index is None:
            return super().fetch(root, capture)
        frames: dict[str, Content] = {}
        for part, length in FRAME_BYTES.items():
            if part in self.uneven:
                frames[part] = f"its length is not a whole number of frames of {length} bytes"
            else:
                frames[part] = read(root, getattr(capture, part), self.index * length, length)
        return frames | {"marks": read(root, self.marks)}

    def parse(self, contents: dict[str, Content]) -> Pictures:
        marks = _marks(contents["marks"])
        if self.index is None:
            return Pictures(contents["rgb"], contents["depth"], depth_landmarks=marks)
        rgb, depth = attempt(_raw_colour, contents["rgb"]), attempt(_raw_depth, contents["depth"])
        return Pictures(rgb, depth, depth_landmarks=marks)


def _raw_colour(data: bytes) -> np.ndarray:
    return cv2.cvtColor(_frame(data, "u1", KINECT_V2.colour), cv2.COLOR_BGRA2RGB)


def _raw_depth(data: bytes) -> np.ndarray:
    """The byte order is not documented. In the wrong one, most values are beyond 8 m."""
    depth = _frame(data, "<u2", KINECT_V2.depth)[..., 0]
    as_read, swapped = (np.count_nonzero(d > 8000) for d in (depth[::8], depth[::8].byteswap()))
    return depth if as_read <= swapped else depth.byteswap()


def _frame(data: bytes, dtype: str, lens: Lens) -> np.ndarray:
    if not data or len(data) not in FRAME_BYTES.values():
        raise CaptureError("the file ends before this frame does")
    return np.frombuffer(data, dtype).reshape(*lens.size[::-1], -1)


def _marks(text: Content) -> np.ndarray | None:
    """Five points, with the image-left one of each pair first; None if any is missing."""
    number = rb"\s*(\d{1,4}(?:\.\d+)?)"
    found = [] if isinstance(text, str) else re.findall(rb"x:%s\s+y:%s" % (number, number), text)
    points = np.array(found[:5], float)
    if len(points) < 5 or not points.all():
        return None
    eyes, mouth = (pair[np.argsort(pair[:, 0])] for pair in (points[:2], points[3:]))
    return np.vstack([eyes, points[2], mouth])
