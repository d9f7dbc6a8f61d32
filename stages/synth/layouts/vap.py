"""VAP: three repeats of 17 poses, with colour at twice the depth's size."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import cv2
import numpy as np

from stages.synth.layouts.plan import Sitter, Take, image_file, tabbed

_GAZES = [(y, p) for p in (15, -15) for y in (-25, -10, 10, 25)] + [
    (y, 0) for y in (-30, -15, 15, 30)
]
_POSES: list[dict[str, Any]] = [{"yaw": yaw, "pitch": pitch} for yaw, pitch in _GAZES]
_POSES.insert(2, {"yaw": 0, "pitch": 0})
_POSES += [{"expression": name} for name in ("smile", "sad", "open", "anger")]


def takes(sitter: Sitter, count: int | None) -> Iterator[Take]:
    """One person's captures, in a folder named by a date and time."""
    sitting = datetime(2000, 1, 1, 9) + timedelta(minutes=10 * sitter.number)
    captures = [(pose, repeat) for repeat in (1, 2, 3) for pose in range(len(_POSES))]
    for index, (pose, repeat) in enumerate(captures[:count]):
        stem = f"{sitting:(%Y-%m-%d)(%H%M%S)}/{pose + 1:03}_{repeat}"
        yield Take([f"{stem}_c.bmp", f"{stem}_d.dat"], partial(_files, sitter, index, pose))


def _files(sitter: Sitter, index: int, pose: int) -> list[bytes]:
    capture = sitter.render(index, **_POSES[pose])
    colour = cv2.cvtColor(cv2.resize(capture.rgb, (1280, 960)), cv2.COLOR_RGB2RGBA)
    depth = np.where(capture.depth > 0, capture.depth.astype(int).clip(max=4095), -1)
    return [image_file(".bmp", colour), tabbed(depth, "\t\n")]
