"""EURECOM KinectFaceDB: two sessions of nine states, in a 256-pixel window of the frame."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from stages.geometry.camera import Camera
from stages.synth.layouts.plan import Sitter, Take, image_file, tabbed
from stages.synth.shot import Light

SIDE, ORIGIN = 256, (192, 74)
_WINDOW = {"size": (SIDE, SIDE), "camera": Camera(575.8, 575.8, 128, 166), "offset": (0, -60)}
_STATES: dict[str, dict[str, Any]] = {
    "Neutral": {},
    "Smile": {"expression": "smile"},
    "OpenMouth": {"expression": "open"},
    "LightOn": {"light": Light(50, 10, 0.3, 1.2)},
    "OcclusionEyes": {"occlusion": "sunglasses"},
    "OcclusionMouth": {"occlusion": "hand"},
    "OcclusionPaper": {"occlusion": "mask"},
    "LeftProfile": {"yaw": -85},
    "RightProfile": {"yaw": 85},
}


def takes(sitter: Sitter, count: int | None) -> Iterator[Take]:
    """One person's colour, depth text and, but for the profiles, landmarks."""
    captures = [(state, session) for state in _STATES for session in (1, 2)]
    for index, (state, session) in enumerate(captures[:count]):
        folder = f"{sitter.number + 1:04}/s{session}"
        name = f"{sitter.number + 1:04}_s{session}_{state}"
        names = [
            f"{folder}/RGB/rgb_{name}.bmp",
            f"{folder}/Depth/DepthKinect/depth_{name}.txt",
            f"{folder}/Mark/MarkRGB/rgb_{name}_Points.txt",
        ]
        files = 2 if state.endswith("Profile") else 3
        yield Take(names[:files], partial(_files, sitter, index, state, session, files))


def _files(sitter: Sitter, index: int, state: str, session: int, files: int) -> list[bytes]:
    capture = sitter.render(index, session - 1, **_WINDOW, **_STATES[state])
    y, x = np.indices(capture.depth.shape)
    lines = np.dstack([x + ORIGIN[0], y + ORIGIN[1], capture.depth]).reshape(-1, 3)
    eyes, mouth = capture.landmarks[:2].mean(axis=0), capture.landmarks[3:].mean(axis=0)
    marks = np.rint(np.vstack([capture.landmarks, mouth + 0.6 * (mouth - eyes)]))
    return [image_file(".bmp", capture.rgb), tabbed(lines, "\t\r\n"), tabbed(marks, "\r\n")][:files]
