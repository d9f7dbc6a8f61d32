"""The measures of a picture that `extract` adds to a row, for the matcher."""

from collections.abc import Sequence

import numpy as np

from stages.core.table import Table, quality_prefix
from stages.geometry.covering import mouth_detail
from stages.geometry.crop import Crop
from stages.geometry.exposure import Exposure, measure_exposure

_UNSEEN = Exposure(np.nan, np.nan, np.nan)


def exposures_of(crops: Sequence[Crop]) -> list[Exposure]:
    """Each crop's exposure, which is all NaN if it has no colour."""
    return [_UNSEEN if crop.rgb is None else measure_exposure(crop) for crop in crops]


def picture_columns(
    crops: Sequence[Crop], exposures: Sequence[Exposure], channel: str = "rgb"
) -> Table:
    """The `quality/` columns for colour, or for infrared in its place."""
    prefix = quality_prefix(channel)
    measures = {
        "grain": [one.grain for one in exposures],
        "contrast": [one.contrast for one in exposures],
        "mouth": [np.nan if crop.rgb is None else mouth_detail(crop.rgb) for crop in crops],
    }
    return {prefix + name: np.array(values) for name, values in measures.items()}
