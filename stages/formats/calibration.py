"""A calibration file, in YAML or JSON. docs/captures.md describes the keys."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field, PositiveInt, field_validator

from stages.errors import CaptureError, RgbdError
from stages.formats.documents import Section, Several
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
        given = _Rig.read(path)
        colour, depth = given.colour.lens("colour"), given.depth.lens("depth")
    except (ValueError, CaptureError) as error:
        raise RgbdError(f"{path}: {error}") from error
    return Calibration(colour, depth, given.rotation, given.translation_mm)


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


def _three(wanted: str) -> BeforeValidator:
    def check(value: Any) -> Any:
        if not isinstance(value, list) or len(value) != 3:
            raise ValueError(f"must be {wanted}")
        return value

    return BeforeValidator(check)


_Triple = Annotated[tuple[float, float, float], _three("three numbers, as in [15.0, 0, 0]")]
_Rows = Annotated[tuple[_Triple, ...], _three("three rows of three numbers")]
"""Rows are demanded, since nine numbers in a line could be rows or columns."""


class _Camera(Section):
    width: PositiveInt
    height: PositiveInt
    fx: float
    fy: float | None = None
    cx: float | None = None
    cy: float | None = None
    distortion: Several[float] = Field([])

    def lens(self, name: str) -> Lens:
        size = self.width, self.height
        check_size(*size)
        known = {key: value for key, value in self if key in Camera._fields and value is not None}
        camera = Camera.centred(self.fx, *size)._replace(**known)
        return checked_lens(name, Lens(camera, size, tuple(self.distortion)))


class _Rig(Section):
    synonyms: ClassVar[dict[str, str]] = {"color": "colour", "rgb": "colour"}

    colour: _Camera
    depth: _Camera
    translation_mm: _Triple
    rotation: _Rows = Calibration._field_defaults["rotation"]

    @field_validator("rotation")
    @classmethod
    def _is_a_rotation(cls, rows: _Rows) -> _Rows:
        bounded = np.clip(rows, -2, 2)
        if np.abs(bounded @ bounded.T - np.eye(3)).max() > 0.01 or np.linalg.det(bounded) < 0:
            raise ValueError("is not a rotation matrix")
        return rows

    @field_validator("translation_mm")
    @classmethod
    def _is_in_millimetres(cls, shift: _Triple) -> _Triple:
        if 0 < (longest := max(map(abs, shift))) < 0.5 or longest > MAX_BASELINE_MM:
            raise ValueError(f"puts the cameras {longest:g} mm apart: is it in mm?")
        return shift
