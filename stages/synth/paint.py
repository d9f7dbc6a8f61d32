"""Skin, eyes, brows and lips, painted on the vertices of a neutral head."""

import numpy as np
from numpy.typing import ArrayLike

from stages.synth.mesh import ramp, ripples, spot


def paint_face(
    points: np.ndarray, skin: np.ndarray, hair: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Colours (n, 3) of one person's face, given their skin and hair colours."""
    x, y = np.abs(points[:, 0]), points[:, 1]
    front = ramp(points[:, 2], -55, -70)
    mottle = 1 + 0.04 * ripples(points, rng, 30) + 0.015 * ripples(points, rng, 4)
    colours = np.outer(mottle, skin)

    def coat(cover: np.ndarray, colour: ArrayLike) -> None:
        colours[:] += (cover * front)[:, None] * (np.asarray(colour) - colours)

    def oval(at_x: float, at_y: np.ndarray | float, wide: float, tall: float) -> np.ndarray:
        return ramp(np.hypot((x - at_x) / wide, (y - at_y) / tall), 1.2, 0.8)

    coat(spot(points, 44, 5, 15, 15) * rng.uniform(0, 0.5), skin * (1, 0.72, 0.72))
    coat(spot(points, 30, -33, 14, 9) * rng.uniform(0.2, 0.8), skin * (0.6, 0.52, 0.52))
    fold = np.exp(-(((x - 18 - 0.5 * (y - 5)) / 2.5) ** 2)) * spot(points, 25, 20, 20, 12)
    coat(fold * rng.uniform(0, 0.6), skin * 0.55)

    arch = rng.uniform(-58, -49) + rng.uniform(0.002, 0.016) * (x - 35) ** 2
    arch = arch + rng.normal(0, 0.1) * (x - 32)
    brow = oval(rng.uniform(30, 35), arch, rng.uniform(17, 25), rng.uniform(2, 5.5))
    coat(brow * rng.uniform(0.65, 1), hair * 0.7)

    wide, tall = rng.uniform(11.5, 14.5), rng.uniform(3.6, 5.5)
    coat(oval(31.5, -35, wide + 1.5, tall + 1.3), (0.1, 0.07, 0.06))
    eye = oval(31, -34, wide, tall)
    coat(eye, (0.85, 0.82, 0.8))
    iris = rng.choice([(0.25, 0.14, 0.07), (0.12, 0.07, 0.05), (0.25, 0.38, 0.5), (0.3, 0.35, 0.2)])
    coat(eye * oval(31, -34.5, 6, 6), iris)
    coat(eye * oval(31, -34.5, 2.5, 2.5), (0.02, 0.02, 0.02))

    coat(oval(9, 8, 4.5, 2.4) * 0.85, skin * 0.25)
    lips = skin * (rng.uniform(0.75, 0.95), rng.uniform(0.45, 0.68), rng.uniform(0.55, 0.72))
    coat(oval(0, 35.5, 25, rng.uniform(6, 10.5)), lips)
    coat(oval(0, 35, 25, 1.3), (0.16, 0.05, 0.05))
    for _ in range(rng.integers(0, 5)):
        mole = np.hypot(*(points[:, :2] - rng.uniform(-60, 60, 2)).T)
        coat(ramp(mole, 2.8, 1.0) * 0.7, skin * 0.4)
    return colours
