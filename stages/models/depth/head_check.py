"""Whether depth is a head of human size, in the place where the face was found."""

from typing import NamedTuple

import numpy as np

from stages.geometry import warp
from stages.geometry.crop import Crop
from stages.geometry.frame import Frame
from stages.geometry.relief import LEAST_RELIEF_MM, relief
from stages.geometry.units import units_error

COLUMNS = ("quality/face_shape", "quality/fit", "quality/turn")


class Checked(NamedTuple):
    """What the check found in one capture.

    Attributes:
        error: Why the depth cannot be used, or ''. A sheet of paper is no error.
        quality: Each of COLUMNS, NaN without usable depth.
        height_map: The depth embedder's input, which then need not be fitted again.
    """

    error: str
    quality: dict[str, float]
    height_map: np.ndarray | None = None


class HeadCheck:
    """What `align` asks of a capture's depth."""

    def weights(self) -> dict[str, str]:
        """The SHA-256 of each model that the check uses."""
        return {}

    def check(self, frame: Frame, crop: Crop | None) -> Checked:
        """Check the face of `crop`. The frame keeps its depth even where the crop got none."""
        error = ""
        if crop and crop.distance:
            landmarks = warp.apply(warp.invert(crop.transform), crop.landmarks)
            error = units_error(frame, landmarks, crop.distance)
        found = relief(crop) if crop and not error else np.nan
        shape = {"quality/relief": found, "quality/face_shape": found - LEAST_RELIEF_MM}
        return Checked(error, dict.fromkeys(COLUMNS, np.nan) | shape)

    def __call__(self, frame: Frame, crop: Crop | None) -> tuple[str, dict[str, float]]:
        """The error and the columns of `check`."""
        return self.check(frame, crop)[:2]
