"""One capture, decoded."""

from dataclasses import dataclass

import numpy as np

from stages.geometry.camera import Camera

ASSUMED_FOCAL_PER_WIDTH = 0.9


@dataclass(frozen=True)
class Frame:
    """Colour and depth on one pixel grid; either may be absent.

    Attributes:
        rgb: uint8, (height, width, 3).
        depth: (height, width), in mm if `metric`, with 0 for holes.
        camera: None if the focal length is unknown.
        metric: False for 8-bit depth, which has no unit.
    """

    rgb: np.ndarray | None
    depth: np.ndarray | None
    camera: Camera | None = None
    metric: bool = True

    @property
    def focal(self) -> float:
        """The focal length in pixels, or that of a usual depth camera for a frame this wide."""
        if self.camera:
            return self.camera.fx
        images = (image for image in (self.rgb, self.depth) if image is not None)
        return ASSUMED_FOCAL_PER_WIDTH * max(next(images).shape[:2])

    def distance_at(self, centre: np.ndarray, radius: float) -> float | None:
        """The median depth in a square, or None if that is nearly all holes."""
        if self.depth is None:
            return None
        low = np.maximum(np.rint(centre - radius), 0).astype(int)
        high = np.maximum(np.rint(centre + radius) + 1, 0).astype(int)
        step = int(radius / 12) + 1
        patch = self.depth[low[1] : high[1] : step, low[0] : high[0] : step]
        values = patch[patch > 0]
        if len(values) <= 0.1 * patch.size:
            return None
        return float(np.partition(values, len(values) // 2)[len(values) // 2])
