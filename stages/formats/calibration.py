"""A calibration file, in YAML or JSON. docs/captures.md describes the keys."""

from pathlib import Path
from typing import Any

import numpy as np

from stages.errors import CaptureError, RgbdError
from stages.formats.documents import items, number, read_document, section, whole_number
from stages.formats.limits import check_size
from stages.formats.tree import find_beside
from stages.geometry.camera import Camera
from stages.geometry.registration import Calibration, Lens

NAMES = ("calibration.yaml", "calibration.yml", "calibration.json")
MAX_BASELINE_MM = 1000


def calibration_for(root: Path | None, file: Path | str | None) -> Calibration | None:
    """The calibration in `file` or else, if there is one, that in the dataset's folder."""
    path = Path(file).expanduser() if file else root and find_beside(root, NAMES)
    return read_calibration(path) if path else None


def read_calibration(path: Path) -> Calibration:
    """The two cameras, and how they stand to each other."""
    try:
        document = read_document(path)
        if isinstance(document, dict):
            names = {"color": "colour", "rgb": "colour"}
            document = {names.get(key.lower(), key): value for key, value in document.items()}
        required = ("colour", "depth", "translation_mm")
        given = section("the calibration", document, ("rotation",), required)
        rig = Calibration(_lens("colour", given["colour"]), _lens("depth", given["depth"]))
        if "rotation" in given:
            rig = rig._replace(rotation=_rotation(given["rotation"]))
        return rig._replace(translation=_translation(given["translation_mm"]))
    except (ValueError, CaptureError) as error:
        raise RgbdError(f"{path}: {error}") from error


def checked_lens(name: str, lens: Lens) -> Lens:
    """The lens; raises CaptureError if no camera could have it."""
    check_size(*lens.size)
    fx, fy, cx, cy = lens.camera
    side = max(lens.size)
    if not (side / 10 < fx < side * 100 and 0.5 < fy / fx < 2):
        raise CaptureError(f"{name}: fx and fy must be focal lengths in pixels, such as 615")
    if not (abs(cx) < 100 * side and abs(cy) < 100 * side):
        raise CaptureError(f"{name}: cx and cy must be a position in pixels")
    if len(lens.distortion) > 8 or not all(abs(value) < 1000 for value in lens.distortion):
        raise CaptureError(f"{name}: distortion is k1, k2, p1, p2, k3, k4, k5, k6, or fewer")
    return lens


def _lens(name: str, value: Any) -> Lens:
    given = section(name, value, ("fy", "cx", "cy", "distortion"), ("width", "height", "fx"))
    width, height = (whole_number(f"{name}: {key}", given[key], 1) for key in ("width", "height"))
    known = {key: number(f"{name}: {key}", given[key]) for key in Camera._fields if key in given}
    camera = Camera.centred(known["fx"], width, height)._replace(**known)
    distortion = tuple(number("distortion", v) for v in items(given.get("distortion", [])))
    return checked_lens(name, Lens(camera, (width, height), distortion))


def _rotation(value: Any) -> tuple[tuple[float, float, float], ...]:
    """Rows are demanded, since nine numbers in a line could be rows or columns."""
    rows = items(value)
    if len(rows) != 3:
        raise ValueError("rotation must be three rows of three numbers")
    matrix = tuple(_three("a row of rotation", row) for row in rows)
    bounded = np.clip(matrix, -2, 2)
    if np.abs(bounded @ bounded.T - np.eye(3)).max() > 0.01 or np.linalg.det(bounded) < 0:
        raise ValueError("rotation is not a rotation matrix")
    return matrix


def _translation(value: Any) -> tuple[float, float, float]:
    shift = _three("translation_mm", value)
    if 0 < (longest := max(map(abs, shift))) < 0.5 or longest > MAX_BASELINE_MM:
        raise ValueError(f"translation_mm puts the cameras {longest:g} mm apart: is it in mm?")
    return shift


def _three(name: str, value: Any) -> tuple[float, float, float]:
    if len(items(value)) != 3:
        raise ValueError(f"{name} must be three numbers, as in [15.0, 0, 0]")
    x, y, z = (number(name, item) for item in value)
    return x, y, z
