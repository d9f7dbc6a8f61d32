"""The chart: a flat map of the directions from inside a head to its face.

A face is stored as its distance from `CENTRE` along each cell's direction. The projection is
Lambert's equal-area one, so the cells are finest across the middle of the face (about 3.5 mm).
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stages.core.kernels import kernel

ROWS, COLUMNS = 64, 80
CENTRE = (0.0, -10.0, -15.0)
"""In the head's frame (see `stages.synth.face_model`)."""
CELLS_ACROSS, CELLS_DOWN = 25.0, 28.0
"""Cells per radian, straight ahead."""

# Not all of fastmath: bounds checks must still stop the NaN of a fit that has failed.
compiled = kernel(fastmath={"reassoc", "contract", "arcp", "nsz"})


class MeanFace(NamedTuple):
    """The average face on the chart, and the main ways in which faces differ from it."""

    cells: np.ndarray
    """(ROWS, COLUMNS, 5 + k): radius, unit normal, trust from 0 to 1, then k shapes in mm."""
    landmarks: np.ndarray
    """(5, 3), from `CENTRE`."""


@cache
def load_template(file: Path) -> MeanFace:
    """The template stored in a file."""
    with np.load(file, allow_pickle=False) as stored:
        return MeanFace(stored["cells"].astype(np.float32), stored["landmarks"].astype(float))


@compiled
def locate(x: float, y: float, z: float) -> tuple[float, float, float]:
    """The column, row and radius of a point that is given from `CENTRE`."""
    radius = np.sqrt(x * x + y * y + z * z)
    spread = np.float32(2**0.5) / np.sqrt(radius * (radius - z) + np.float32(1e-3))
    column = x * spread * CELLS_ACROSS + (COLUMNS - 1) / 2
    return column, y * spread * CELLS_DOWN + (ROWS - 1) / 2, radius


def directions() -> np.ndarray:
    """The unit vector (ROWS, COLUMNS, 3) of each cell."""
    rows, columns = np.indices((ROWS, COLUMNS))
    u, v = (columns - (COLUMNS - 1) / 2) / CELLS_ACROSS, (rows - (ROWS - 1) / 2) / CELLS_DOWN
    squared = u * u + v * v
    shrink = np.sqrt(1 - squared / 4)
    return np.stack([u * shrink, v * shrink, squared / 2 - 1], axis=-1)
