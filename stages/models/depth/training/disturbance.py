"""Changes that are made afresh to the reliefs of every batch.

Real sensors and real flesh change a face from view to view by more than renders do, and a network
that has not met that relies on detail which real captures do not hold.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from stages.models.depth.chart import Template, directions

FINE_BUMPS, BROAD_BUMPS = [(16, 3.5), (28, 2.0)], [(16, 1.4), (28, 0.8), (6, 3.0)]
"""How many fit across the chart, and their greatest deviation in mm."""


class Disturbance:
    """Mirrors half of the people, and adds bumps to each person and each view.

    A `broad` one adds mostly broad bumps, and bends each view towards its camera.
    """

    def __init__(self, template: Template, broad: bool) -> None:
        self._broad = broad
        cells = torch.tensor(template.cells).flatten(0, 1)
        outward = torch.tensor(directions()).float().flatten(0, 1)
        self._points, self._normals = outward * cells[:, :1], cells[:, 1:4]
        self._slant = (self._normals * outward).sum(1).clamp(min=0.4)

    def __call__(self, stored: Tensor) -> Tensor:
        """From int8 (people, views, 2, h, w) to a batch of floats (people * views, 2, h, w)."""
        people, views, _, *size = stored.shape
        reliefs = stored.float()
        reliefs[::2] = reliefs[::2].flip(-1)
        reliefs = reliefs.flatten(0, 1)
        own = bumps(people, 10, size)
        mm = 0.8 * (own + own.flip(-1)).repeat_interleave(views, 0)
        if self._broad:
            mm += self._bend(reliefs[:, 1])
        for across, height in BROAD_BUMPS if self._broad else FINE_BUMPS:
            mm += height * torch.rand(len(mm), 1, 1) * bumps(len(mm), across, size)
        levels = reliefs[:, 0]
        levels += mm * 10 * (1 - levels.abs() / 160) ** 2  # The slope of the relief's companding.
        return reliefs

    def _bend(self, density: Tensor) -> Tensor:
        """Moves what is near the camera, and what faces it, along the line of sight."""
        to_camera = functional.normalize(density.flatten(1).square() @ self._normals)
        facing, nearness = (to_camera @ self._normals.T).clamp(min=0), to_camera @ self._points.T
        gain, glare = torch.randn(2, len(density), 1) + 0.6
        moved = 0.1 * gain * (nearness - 80) + 9 * glare * (facing - 0.8)
        return (moved * facing / self._slant).view_as(density)


def bumps(images: int, across: int, size: Iterable[int]) -> Tensor:
    """Smooth random images of about unit variance."""
    coarse = torch.randn(images, 1, across, across)
    return functional.interpolate(coarse, tuple(size), mode="bicubic")[:, 0]
