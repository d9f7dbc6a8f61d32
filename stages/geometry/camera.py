"""The pinhole camera. X is right, Y down, Z forward, in mm; pixel centres are whole numbers."""

from typing import NamedTuple

import numpy as np


class Camera(NamedTuple):
    """Focal lengths and principal point, in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float

    @classmethod
    def centred(cls, focal: float, width: int, height: int) -> "Camera":
        """A camera with square pixels that looks at the middle of its image."""
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Pixel positions (..., 2) of 3D points (..., 3)."""
        return points[..., :2] / points[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def unproject(self, pixels: np.ndarray, depth: np.ndarray) -> np.ndarray:
        """3D points (..., 3) seen at pixel positions (..., 2) with the given depths (...)."""
        rays = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        return np.concatenate([rays * depth[..., None], depth[..., None]], axis=-1)
