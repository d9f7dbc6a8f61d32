"""Lock3DFace: videos of one frame, from two cameras, with every third person coming twice."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import cv2

from stages.datasets.identities import SECOND_VISIT
from stages.datasets.lock3dface import KINECT_V2
from stages.synth.folder import SENSORS
from stages.synth.layouts.plan import Sitter, Take, image_file
from stages.synth.scene import render, render_depth

_VIDEOS: dict[str, dict[str, Any]] = {
    "NU_1": {},
    "FE_1": {"expression": "smile"},
    "PS_1": {"yaw": 30},
    "OC_1": {"occlusion": "hand"},
    "NU_2": {},
    "FE_2": {"expression": "surprise"},
    "PS_2": {"pitch": -20},
    "OC_2": {"occlusion": "glasses"},
}
_SECOND_VIDEOS = ("NU_1", "FE_1")


def takes(sitter: Sitter, count: int | None, raw: bool = False) -> Iterator[Take]:
    """One person's videos, as folders of frames."""
    videos = [(sitter.number + 1, name) for name in _VIDEOS]
    if second := _second_visit(sitter.number):
        videos[2:2] = [(second, name) for name in _SECOND_VIDEOS]
    for index, (recording, name) in enumerate(videos[:count]):
        stem = f"{recording:03}_Kinect_{name}"
        names = [f"data/color/{stem}COLOR/01.jpg", f"data/depth/{stem}DEPTH/01.png"]
        names = [f"{stem}COLOR.RAW", f"{stem}DEPTH.RAW"] if raw else names
        files = partial(_files, sitter, index, name, int(recording == second), raw)
        yield Take([*names, f"label/infrared/{stem}INFRARED.txt"], files)


def raw_takes(sitter: Sitter, count: int | None) -> Iterator[Take]:
    """One person's videos, as RAW files."""
    return takes(sitter, count, raw=True)


def table(subjects: int) -> dict[str, bytes]:
    """The table of which second visit is whose."""
    rows = [f"{second},{n + 1:03}\n" for n in range(subjects) if (second := _second_visit(n))]
    return {"identities.csv": "".join(["second,first\n", *rows]).encode()}


def _second_visit(number: int) -> int | None:
    """Its recording number, in no regular order."""
    return None if number % 3 else SECOND_VISIT[(24 + number // 3 * 54) % len(SECOND_VISIT)]


def _files(sitter: Sitter, index: int, name: str, outfit: int, raw: bool) -> list[bytes]:
    lens, half = KINECT_V2.depth, KINECT_V2.colour.resized((960, 540))
    shot = sitter.shot(index, size=lens.size, camera=lens.camera, **_VIDEOS[name])
    depth, points = render_depth(sitter.person(outfit), replace(shot, sensor=SENSORS["tof"]))
    beside = (shot.offset[0] + KINECT_V2.translation[0], shot.offset[1])
    seen = replace(shot, size=half.size, camera=half.camera, offset=beside, sensor=SENSORS["ideal"])
    rgb = cv2.resize(render(sitter.person(outfit), seen).rgb, KINECT_V2.colour.size)
    marks = "".join(f"x:{x:.0f} y:{y:.0f}\r\n" for x, y in lens.camera.project(points)).encode()
    if raw:
        return [
            cv2.cvtColor(rgb, cv2.COLOR_RGB2BGRA).tobytes(),
            depth.astype("<u2").tobytes(),
            marks,
        ]
    return [image_file(".jpg", rgb), image_file(".png", depth), marks]
