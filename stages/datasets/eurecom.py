"""EURECOM KinectFaceDB: `0001/s1/RGB/rgb_0001_s1_Neutral.bmp`, with depth and marks as text."""

import logging
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stages.datasets.capture import Capture, Format, Pictures, ReadOptions, Sensor, attempt
from stages.datasets.layout import find, paired, whole_numbers
from stages.errors import CaptureError
from stages.formats.images import probe
from stages.formats.tree import Content

log = logging.getLogger(__name__)

STATES = (
    *("Neutral", "Smile", "OpenMouth", "LightOn", "LeftProfile", "RightProfile"),
    *("OcclusionEyes", "OcclusionMouth", "OcclusionPaper"),
)
FOCAL, FRAME = 575.8, (640, 480)
"""Of the whole frame, from which each image is cut; its centre is the principal point."""
_NAME = rf"(\d{{4}})_s([12])_({'|'.join(STATES)})"
_PATTERNS = {
    "rgb": rf"rgb_{_NAME}\.bmp",
    "depth": rf"depth_{_NAME}\.txt",
    "marks": rf"rgb_{_NAME}_Points\.txt",
}


def read_eurecom(root: Path, options: ReadOptions) -> list[Capture]:
    """The captures, labelled with their session and state. `info.txt` is never opened."""
    order = [state.lower() for state in STATES]
    found = find(root, _PATTERNS, lambda m: (m[1], f"s{m[2]}", order.index(m[3].lower())))
    return [
        Capture(
            f"{subject}/{session}/{STATES[state]}",
            subject,
            *paired(files),
            condition=f"{session} {STATES[state]}",
            labels={"session": session, "state": STATES[state]},
            format=_Window(files.get("marks", "")),
        )
        for (subject, session, state), files in sorted(found.items())
        if files.keys() != {"marks"}
    ]


@dataclass(frozen=True)
class _Window(Format):
    """A window of the frame. Where it lies is read from each depth file."""

    view = "shared"
    marks: str

    def files(self, capture: Capture) -> dict[str, str]:
        return super().files(capture) | {"marks": self.marks}

    def parse(self, contents: dict[str, Content]) -> Pictures:
        marks = attempt(_marks, contents["marks"])
        if isinstance(marks, str) and self.marks:
            log.warning("%s is not used: %s", self.marks, marks)
        landmarks = None if isinstance(marks, str) else marks
        window = attempt(_depth, contents["depth"])
        depth, sensor = (window, Sensor(FOCAL)) if isinstance(window, str) else window
        colour = attempt(probe, contents["rgb"])
        if not isinstance(depth, str) and not isinstance(colour, str):
            depth = (
                depth if depth.shape[::-1] == colour.size else "its window is not the colour's size"
            )
        return Pictures(contents["rgb"], depth, sensor, landmarks=landmarks)


def _depth(text: bytes) -> tuple[np.ndarray, Sensor]:
    numbers = whole_numbers(text)
    if len(numbers) % 3:
        raise CaptureError("its lines do not each hold x, y and depth")
    x, y, z = numbers.reshape(-1, 3).T
    left, top, right, bottom = int(x.min()), int(y.min()), int(x.max()), int(y.max())
    if min(left, top) < 0 or right > FRAME[0] or bottom > FRAME[1]:
        raise CaptureError(f"its pixels lie outside a frame of {FRAME[0]}x{FRAME[1]}")
    depth = np.zeros((bottom - top + 1, right - left + 1), np.uint16)
    if depth.size != len(z):
        raise CaptureError(f"it lists {len(z)} of the {depth.size} pixels of its window")
    depth[y - top, x - left] = np.where(z > 65535, 0, z.clip(0))
    return depth, Sensor(FOCAL, FOCAL, FRAME[0] / 2 - left, FRAME[1] / 2 - top, 1)


def _marks(text: bytes) -> np.ndarray:
    numbers = whole_numbers(text)
    if len(numbers) != 12:
        raise CaptureError("it does not hold x and y of six points")
    return numbers.reshape(6, 2)[:5].astype(float)  # The sixth is the chin.
