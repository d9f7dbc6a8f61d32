"""Changes that are made afresh to the height maps of every batch.

Real sensors and real flesh change a face from view to view by more than renders do, and a network
that has not met that relies on detail which real captures do not hold.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn import functional

from stages.models.depth.chart import MeanFace, directions

FINE_BUMPS, BROAD_BUMPS = [(16, 3.5), (28, 2.0)], [(16, 1.4), (28, 0.8), (6, 3.0)]
"""How many fit across the chart, and their greatest deviation in mm."""
SKIRT_LEVEL = 110


class Disturbance:
    """Mirrors half of the people, and gives each person bumps, and each view bumps and faults.

    One half of a batch gets fine bumps. The other gets broad ones, and bends towards its cameras.
    """

    def __init__(self, template: MeanFace) -> None:
        cells = torch.tensor(template.cells).flatten(0, 1)
        outward = torch.tensor(directions()).float().flatten(0, 1)
        self._points, self._normals = outward * cells[:, :1], cells[:, 1:4]
        self._slant = (self._normals * outward).sum(1).clamp(min=0.4)

    def __call__(self, stored: Tensor) -> Tensor:
        """From int8 (people, views, 2, h, w) to a batch of floats (people * views, 2, h, w)."""
        people, views, _, *size = stored.shape
        maps = stored.float()
        maps[::2] = maps[::2].flip(-1)
        maps = maps.flatten(0, 1)
        own = bumps(people, 10, size)
        mm = 0.8 * (own + own.flip(-1)).repeat_interleave(views, 0)
        middle = people // 2 * views
        mm[middle:] += self._bend(maps[middle:, 1])
        for part, kinds in ((mm[:middle], FINE_BUMPS), (mm[middle:], BROAD_BUMPS)):
            for across, height in kinds:
                part += height * _each(part) * bumps(len(part), across, size)
        levels, density = maps.unbind(1)
        levels += mm * 10 * (1 - levels.abs() / 160) ** 2  # The slope of the companding.
        _add_skirts(levels, density)
        gain = 0.12 * bumps(len(mm), 6, size) + 0.1 * torch.randn(len(mm), 1, 1)
        density *= gain.exp()
        # With parts wiped out, no one part can carry the identity.
        wiped = (_each(mm) < 0.5) & (bumps(len(mm), 5, size) > 0.5 + _each(mm))
        return maps * ~wiped[:, None]

    def _bend(self, density: Tensor) -> Tensor:
        """Moves what is near the camera, and what faces it, along the line of sight."""
        to_camera = functional.normalize(density.flatten(1).square() @ self._normals)
        facing, nearness = (to_camera @ self._normals.T).clamp(min=0), to_camera @ self._points.T
        gain, glare = torch.randn(2, len(density), 1) + 0.6
        moved = 0.1 * gain * (nearness - 80) + 9 * glare * (facing - 0.8)
        return (moved * facing / self._slant).view_as(density)


def roughen(stored: Tensor) -> Tensor:
    """The head check's batch (n, 2, h, w) as floats: mirrored, bumpy, and partly under hair."""
    maps, size = stored.float(), stored.shape[2:]
    maps[::2] = maps[::2].flip(-1)
    levels, density = maps.unbind(1)
    # Few fields, each used several times at another strength: making them costs more than a step.
    fine, broad, patches = (
        bumps(len(maps) // 8, across, size).repeat(8, 1, 1) for across in (20, 7, 5)
    )
    mm = fine * 2.5 * _each(fine) ** 2 + broad * 3 * _each(broad)
    levels += mm * 10 * (1 - levels.abs() / 160) ** 2
    _add_skirts(levels, density)
    rows, columns = (torch.linspace(-1, 1, side) for side in size)
    rim = torch.hypot(rows[:, None].clamp(max=0), 1.5 * columns)
    hair = (_each(mm) < 0.3) * (rim + 0.3 * patches - 0.3 - 0.7 * _each(mm)).mul(5).clamp(0, 1)
    levels += hair * (70 + 40 * _each(mm) + 10 * fine - levels)
    density *= (0.1 * patches.flip(1) + 0.1 * torch.randn(len(mm), 1, 1)).exp()
    wiped = (_each(mm) < 0.2) & (broad.flip(1) > 0.8 + _each(mm))
    return maps * ((density > 0) & ~wiped)[:, None]


def _add_skirts(levels: Tensor, density: Tensor) -> None:
    """In half of the views, flare the rim of what was seen, as mixed pixels at an outline do."""
    seen, size = density > 0, density.shape[1:]
    coarse = functional.avg_pool2d(seen[:, None].float(), 4)
    coarse = functional.avg_pool2d(coarse, 3, 1, 1, count_include_pad=False)
    inside = functional.interpolate(coarse, size, mode="bilinear")[:, 0]
    chosen, uneven = _each(seen) < 0.5, bumps(len(seen), 6, size)
    lift = 160 * _each(seen) * (1 - inside) * (1 + uneven / 2).clamp(min=0)
    added = chosen & ~seen & (inside > 0.15 + uneven.abs() / 4)
    levels.add_(lift * (chosen & seen)).clamp_(max=115).masked_fill_(added, SKIRT_LEVEL)
    density += added * (25 + 30 * _each(seen))


def _each(images: Tensor) -> Tensor:
    """One random number from 0 to 1 for each image."""
    return torch.rand(len(images), 1, 1)


def bumps(images: int, across: int, size: Iterable[int]) -> Tensor:
    """Smooth random images of about unit variance."""
    coarse = torch.randn(images, 1, across, across)
    return functional.interpolate(coarse, tuple(size), mode="bicubic")[:, 0]
