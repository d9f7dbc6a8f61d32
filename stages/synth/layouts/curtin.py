"""CurtinFaces: 97 point clouds of each person, in MAT files."""

import io
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from stages.synth.layouts.plan import Sitter, Take
from stages.synth.shot import Light

# Gallery captures alternate with probes of each protocol, so that the first few serve them all.
_FIRST = (1, 12, 58, 53, 88, 5, 19, 63, 11, 26, 68, 6)
_ORDER = (*_FIRST, *(number for number in range(1, 98) if number not in _FIRST))
_EXPRESSIONS = ("neutral", "smile", "anger", "sad", "surprise", "laugh", "pucker")
_POSES = ((0, 0), (30, 0), (-30, 0), (60, 0), (-60, 0), (0, 25), (0, -25))
_LAMPS = ((0, 10), (60, 10), (-60, 10), (0, 60), (0, -40))


def takes(sitter: Sitter, count: int | None) -> Iterator[Take]:
    """One person's captures."""
    for number in _ORDER[:count]:
        yield Take([f"{sitter.number + 1:02}/{number:02}.mat"], partial(_file, sitter, number))


def _circumstances(number: int) -> dict[str, Any]:
    if number <= 3:
        return {"yaw": (0, 85, -85)[number - 1]}
    if number <= 52:
        expression, pose = divmod(number - 4, len(_POSES))
        yaw, pitch = _POSES[pose]
        return {"yaw": yaw, "pitch": pitch, "expression": _EXPRESSIONS[expression]}
    if number <= 87:
        expression, lamp = divmod(number - 53, len(_LAMPS))
        return {"light": Light(*_LAMPS[lamp], 0.25), "expression": _EXPRESSIONS[expression]}
    return {"occlusion": "sunglasses" if number <= 92 else "hand"}


def _file(sitter: Sitter, number: int) -> list[bytes]:
    from scipy.io import savemat

    capture = sitter.render(number, **_circumstances(number))
    pixels = np.indices(capture.depth.shape)[::-1].transpose(1, 2, 0)
    cloud = np.dstack([capture.camera.unproject(pixels, capture.depth), capture.rgb])
    by_column = np.rint(cloud).astype(np.int16).swapaxes(0, 1).reshape(-1, 6)
    file = io.BytesIO()
    savemat(file, {"d": by_column}, do_compression=True)
    heading = b"MATLAB 5.0 MAT-file, rendered by rgbd synth".ljust(116)  # SciPy's holds the time.
    return [heading + file.getvalue()[116:]]
