"""The measures of a picture's exposure that `extract` adds to a row, for the matcher."""

from collections.abc import Sequence

import numpy as np

from stages.core.table import QUALITY, Table
from stages.geometry.crop import Crop
from stages.geometry.exposure import Exposure, measure_exposure

_UNSEEN = Exposure(np.nan, np.nan, np.nan)


def exposures_of(crops: Sequence[Crop]) -> list[Exposure]:
    """Each crop's exposure, which is all NaN if it has no colour."""
    return [_UNSEEN if crop.rgb is None else measure_exposure(crop) for crop in crops]


def exposure_columns(exposures: Sequence[Exposure], channel: str = "rgb") -> Table:
    """The `quality/` columns for colour, or for infrared."""
    prefix = QUALITY if channel == "rgb" else f"{QUALITY}{channel}_"
    return {
        prefix + name: np.array([getattr(one, name) for one in exposures])
        for name in ("grain", "contrast")
    }
