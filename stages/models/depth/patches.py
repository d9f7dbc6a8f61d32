"""The face finder's input: squares of depth at a fixed size in mm, whatever their distance."""

from typing import NamedTuple

import numpy as np

from stages.geometry import warp

HOLE = -128
MM_PER_LEVEL = 1.2


class Patch(NamedTuple):
    """A square's side in pixels, and the width of each."""

    side: int
    mm_per_pixel: float

    def cut(
        self, depth: np.ndarray, centre: np.ndarray, distance: float, focal: float
    ) -> np.ndarray:
        """int8 depth about `distance`, with HOLE for whatever is unmeasured or far from it."""
        scale = distance / focal / self.mm_per_pixel
        stride = max(int(0.7 / scale), 1)
        size, reach = (self.side, self.side), 127 * MM_PER_LEVEL
        transform = warp.framing(centre / stride, scale * stride, size)
        limits = (distance - reach, distance + reach)
        near = warp.warp_depth(depth[::stride, ::stride], transform, size, limits)
        return np.where(near > 0, np.rint((near - distance) / MM_PER_LEVEL), HOLE).astype(np.int8)


WIDE, CLOSE = Patch(32, 11.0), Patch(48, 4.5)
