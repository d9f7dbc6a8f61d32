"""Triangle meshes and the simple solids that bodies and props are made of."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class Mesh(NamedTuple):
    """Vertices (n, 3) in mm, triangles (m, 3), and a surface (n, 4) for each vertex.

    A surface is how much red, green, blue and infrared it reflects, from 0 to 1.
    """

    points: np.ndarray
    triangles: np.ndarray
    surface: np.ndarray


def join(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh that holds all of them, vertices in the order given."""
    starts = np.cumsum([0] + [len(mesh.points) for mesh in meshes], dtype=np.int32)
    return Mesh(
        np.concatenate([mesh.points for mesh in meshes], dtype=np.float32),
        np.concatenate([mesh.triangles + starts[i] for i, mesh in enumerate(meshes)]),
        np.concatenate([mesh.surface for mesh in meshes], dtype=np.float32),
    )


@cache
def grid_triangles(rows: int, columns: int) -> np.ndarray:
    """Two triangles for each cell of a grid of vertices stored row by row."""
    corner = np.arange(rows * columns, dtype=np.int32).reshape(rows, columns)[:-1, :-1]
    steps = np.array([0, columns, 1, 1, columns, columns + 1], np.int32)
    return (corner.reshape(-1, 1) + steps).reshape(-1, 3)


def sheet(grid: np.ndarray, surface: ArrayLike) -> Mesh:
    """The mesh through a grid (rows, columns, 3) of points."""
    points = grid.reshape(-1, 3)
    surfaces = np.empty((len(points), 4), np.float32)
    surfaces[:] = surface
    return Mesh(points, grid_triangles(*grid.shape[:2]), surfaces)


@cache
def _unit_sphere(detail: int) -> np.ndarray:
    down = np.linspace(0, np.pi, detail)[:, None]
    around = np.linspace(-np.pi, np.pi, 2 * detail)
    axes = np.sin(down) * np.sin(around), -np.cos(down), -np.sin(down) * np.cos(around)
    return np.stack(np.broadcast_arrays(*axes), axis=-1)


def blob(
    centre: ArrayLike, radii: ArrayLike, surface: ArrayLike, detail: int = 8, boxy: float = 0.0
) -> Mesh:
    """An ellipsoid, which turns into a box as `boxy` goes from 0 to 1."""
    sphere = _unit_sphere(detail)
    if boxy:
        sphere = np.sign(sphere) * np.abs(sphere).round(9) ** (1 - boxy)
    return sheet(sphere * np.asarray(radii) + np.asarray(centre), surface)


def panel(centre: ArrayLike, across: ArrayLike, down: ArrayLike, surface: ArrayLike) -> Mesh:
    """A flat rectangle that reaches `across` and `down` to either side of its centre."""
    sides = np.array([-1.0, 1.0])[:, None]
    return sheet(np.asarray(centre) + sides * across + (sides * down)[:, None], surface)


def rotation(yaw: float, pitch: float, roll: float) -> np.ndarray:
    """The matrix that turns a face to the image's right, up, and clockwise, by degrees."""
    angles = np.radians([yaw, pitch, roll])
    (cy, cp, cr), (sy, sp, sr) = np.cos(angles), np.sin(angles)
    turn = np.array([[cy, 0, -sy], [0, 1, 0], [sy, 0, cy]])
    nod = np.array([[1, 0, 0], [0, cp, sp], [0, -sp, cp]])
    tilt = np.array([[cr, -sr, 0], [sr, cr, 0], [0, 0, 1]])
    return (tilt @ turn @ nod).astype(np.float32)


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """A smooth step from 0 at `start` to 1 at `end`, which may be the smaller."""
    share = np.clip((values - float(start)) / float(end - start), 0, 1)
    return share * share * (3 - 2 * share)


def spot(points: np.ndarray, x: float, y: float, wide: float, tall: float) -> np.ndarray:
    """A Gaussian patch on the front of a head, at (x, y) and at its mirror image."""

    def bell(offset: np.ndarray) -> np.ndarray:
        return np.exp(-0.5 * np.minimum(offset**2, 40))

    pair = bell((points[:, 0] - x) / wide) + bell((points[:, 0] + x) / wide)
    pair /= 1 + bell(np.array(2 * x / wide))
    return pair * bell((points[:, 1] - y) / tall) * ramp(points[:, 2], 0, -40)


def ripples(points: np.ndarray, rng: np.random.Generator, length: float) -> np.ndarray:
    """A smooth random value of unit variance at each point, with bumps `length` mm wide."""
    waves = rng.standard_normal((3, 8), np.float32) * np.float32(2 / length)
    phases = rng.uniform(0, 2 * np.pi, 8).astype(np.float32)
    return np.sin(waves.T @ points.T.astype(np.float32) + phases[:, None]).sum(axis=0) / 2
