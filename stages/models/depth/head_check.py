"""Whether depth is a head of human size, in the place where the face was found."""

import numpy as np

from stages.geometry import warp
from stages.geometry.crop import Crop
from stages.geometry.frame import Frame
from stages.geometry.relief import relief
from stages.geometry.units import units_error


class HeadCheck:
    """What `align` asks of a capture's depth."""

    def weights(self) -> dict[str, str]:
        """The SHA-256 of each model that the check uses."""
        return {}

    def __call__(self, frame: Frame, crop: Crop | None) -> tuple[str, dict[str, float]]:
        """Why the depth cannot be used, or '', and the `quality/` columns about its shape."""
        error = ""
        if crop and crop.distance:
            landmarks = warp.apply(warp.invert(crop.transform), crop.landmarks)
            error = units_error(frame, landmarks, crop.distance)
        return error, {"quality/relief": relief(crop) if crop and not error else np.nan}
