"""One capture, decoded."""

from dataclasses import dataclass

import cv2
import numpy as np

from stages.geometry.camera import Camera

ASSUMED_FOCAL_PER_WIDTH = 0.9
ROTATIONS = (0, 90, 180, 270)
"""In degrees clockwise."""
_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


@dataclass(frozen=True)
class Frame:
    """Colour, depth and infrared on one pixel grid; any may be absent.

    Attributes:
        rgb: uint8, (height, width, 3).
        depth: (height, width), in mm if `metric`, with 0 for holes.
        camera: None if the focal length is unknown.
        metric: False for 8-bit depth, which has no unit.
        ir: uint8, (height, width, 3), grey.
    """

    rgb: np.ndarray | None
    depth: np.ndarray | None
    camera: Camera | None = None
    metric: bool = True
    ir: np.ndarray | None = None

    @property
    def empty(self) -> bool:
        """Whether it has no image at all."""
        return self.rgb is None and self.depth is None and self.ir is None

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""
        image = next(one for one in (self.rgb, self.depth, self.ir) if one is not None)
        return image.shape[1], image.shape[0]

    @property
    def focal(self) -> float:
        """The focal length in pixels, or that of a usual depth camera for a frame this wide."""
        return self.camera.fx if self.camera else ASSUMED_FOCAL_PER_WIDTH * max(self.size)

    @property
    def distances(self) -> np.ndarray | None:
        """The depth, if it is in mm."""
        return self.depth if self.metric else None

    def turning(self, rotation: int) -> np.ndarray:
        """The transform from this frame's pixels to those of `turned`."""
        right, bottom = (side - 1.0 for side in self.size)
        matrices = {
            0: ((1.0, 0, 0), (0, 1, 0)),
            90: ((0, -1, bottom), (1, 0, 0)),
            180: ((-1, 0, right), (0, -1, bottom)),
            270: ((0, 1, 0), (-1, 0, right)),
        }
        return np.array(matrices[rotation])

    def turned(self, rotation: int) -> "Frame":
        """The frame, and its camera, after one of ROTATIONS."""
        if not rotation:
            return self
        rgb, depth, ir = (
            None if image is None else cv2.rotate(image, _TURNS[rotation])
            for image in (self.rgb, self.depth, self.ir)
        )
        if camera := self.camera:
            focals = (camera.fx, camera.fy) if rotation == 180 else (camera.fy, camera.fx)
            camera = Camera(*focals, *(self.turning(rotation) @ (camera.cx, camera.cy, 1)).tolist())
        return Frame(rgb, depth, camera, self.metric, ir)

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
