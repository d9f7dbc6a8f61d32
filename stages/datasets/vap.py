"""VAP RGB-D: `(2012-05-16)(151751)/001_1_c.bmp` and `001_1_d.dat`, unpacked or still zipped."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stages.datasets.capture import Capture, Format, Pictures, ReadOptions, attempt
from stages.datasets.layout import find, paired, whole_numbers
from stages.errors import CaptureError
from stages.formats.images import decode_colour, encode_colour, probe
from stages.formats.tree import Content, is_packed

WIDTH, HEIGHT = 640, 480
TOO_FAR = 4095
_NAME = r"([^/]+?)(?:\.zip)?/(\d{3})_(\d)"


def read_vap(root: Path, options: ReadOptions) -> list[Capture]:
    """The captures, labelled with their pose and repeat. A folder is a person."""
    found = find(root, {"rgb": rf"{_NAME}_c\.bmp", "depth": rf"{_NAME}_d\.dat"}, _place)
    return [
        Capture(
            f"{subject}/{pose}_{repeat}",
            subject,
            *paired(files),
            condition=f"pose {pose}",
            labels={"pose": str(int(pose)), "repeat": repeat},
            format=_Grid(is_packed(files.get("rgb", ""))),
        )
        for (subject, pose, repeat), files in sorted(found.items())
    ]


def _place(match: re.Match[str]) -> tuple[str, str, str]:
    return match[1], match[2], match[3]


@dataclass(frozen=True)
class _Grid(Format):
    """Depth as rows of text. A zipped BMP is stored as a PNG, so that it takes no more room."""

    view = "assumed"
    zipped: bool

    def parse(self, contents: dict[str, Content]) -> Pictures:
        rgb = attempt(_compressed, contents["rgb"]) if self.zipped else contents["rgb"]
        return Pictures(rgb, attempt(_depth, contents["depth"]))


def _compressed(image: bytes) -> bytes:
    probe(image)
    return encode_colour(decode_colour(image))


def _depth(text: bytes) -> np.ndarray:
    numbers = whole_numbers(text)
    if len(numbers) != WIDTH * HEIGHT:
        raise CaptureError(f"it holds {len(numbers)} values, not {HEIGHT} rows of {WIDTH}")
    numbers[(numbers < 0) | (numbers >= TOO_FAR)] = 0
    return numbers.astype(np.uint16).reshape(HEIGHT, WIDTH)
