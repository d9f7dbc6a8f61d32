"""Hair: a layer on the scalp and jaw, and a curtain of long hair."""

import numpy as np

from stages.synth.mesh import Mesh, ramp, ripples, sheet, spot


def grow_hair(neutral: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """How much of each vertex hair covers (n,), and how far it moves the surface (n, 3)."""
    x, y, z = neutral.T
    around = np.abs(np.arctan2(x, -z))
    fringe = rng.random() < 0.25
    forehead = rng.uniform(-80, -52) if fringe else rng.uniform(-122, -88)
    temple = min(forehead + rng.uniform(-8, 22), -55)
    heights = forehead, temple, rng.uniform(-65, -25), -46, -40, 25, 45
    line = np.interp(around, (0, 0.7, 1.2, 1.45, 1.75, 2.2, np.pi), heights)
    line += ripples(neutral, rng, 22) * (6 if fringe else 2.5)
    line += rng.normal(0, 0.2 if fringe else 0.04) * x * (around < 1)
    above = (line - y).astype(np.float32)
    scalp = ramp(above, -3, 3) * (rng.random() > 0.06)
    volume = rng.uniform(2, 14) + rng.exponential(9) * ramp(y, -50, -130)
    lumps = 1 + rng.uniform(0.05, 0.3) * ripples(neutral, rng, rng.uniform(20, 50))
    lumps += rng.uniform(0, 0.3) * rng.standard_normal(len(y), np.float32)
    thickness = scalp * ramp(above, -4, rng.uniform(6, 35)) * volume * lumps

    beard = np.zeros_like(scalp)
    if rng.random() < 0.22:
        beard = ramp(y + 0.5 * np.abs(x), 34, 50) * ramp(y + 0.35 * z, 80, 60) * ramp(z, -5, -25)
        beard *= ramp(np.abs(x), rng.uniform(35, 130), 25) ** 0.5
        beard = np.maximum(beard, ramp(spot(neutral, 0, 22, 20, 4), 0.3, 0.6))
        beard *= ramp(spot(neutral, 0, 37, 22, 7), 0.6, 0.35) * rng.uniform(0.3, 0.95)
        thickness += beard**2 * (1 + rng.exponential(5) * ramp(y, 20, 70))
    outward = neutral / np.sqrt(x * x + y * y + z * z)[:, None]
    return np.maximum(scalp, beard), (thickness[:, None] * outward).astype(np.float32)


def long_hair(surface: np.ndarray, rng: np.random.Generator) -> Mesh:
    """Hair that hangs from the crown past the ears, open at the face."""
    y = np.linspace(-135, rng.uniform(30, 230), 16)[:, None]
    left, right = rng.uniform(0.7, 1.5) + rng.normal(0, 0.15, 2)
    around = np.linspace(right, 2 * np.pi - left, 28)
    dome = np.sqrt(1 - (np.minimum(y + 45, 0) / 104) ** 2)
    half = rng.uniform(84, 100) * dome * (1 + rng.uniform(-0.15, 0.2) * ramp(y, 0, 150))
    half = half * (1 + rng.normal(0, 0.03, len(around)))
    half += rng.normal(0, rng.uniform(0, 5), half.shape)
    axes = half * np.sin(around), y, -1.15 * half * np.cos(around) - 3
    return sheet(np.stack(np.broadcast_arrays(*axes), axis=-1), surface)


def draped_hair(surface: np.ndarray, rng: np.random.Generator) -> Mesh:
    """Long hair that falls from a parting over the temples and cheeks, and may hide an eye."""
    y = np.linspace(-140, rng.uniform(40, 200), 20)[:, None]
    opening = ramp(y, *rng.uniform((-150, -70), (-95, -10)))
    parting, (left, right) = rng.normal(0, 0.2), rng.uniform(0.4, 0.95) + rng.normal(0, 0.15, 2)
    start, end = parting + opening * (right - parting), parting - opening * (left + parting)
    around = start + (2 * np.pi + end - start) * np.linspace(0, 1, 40)
    half = rng.uniform(84, 104) * np.sqrt(1 - (np.minimum(y + 50, 0) / 93) ** 2)
    half = half * (1 + rng.normal(0, 0.025, 40)) + rng.normal(0, rng.uniform(0, 3), around.shape)
    axes = half * np.sin(around), y, -rng.uniform(1.1, 1.3) * half * np.cos(around) - 5
    return sheet(np.stack(np.broadcast_arrays(*axes), axis=-1), surface)
