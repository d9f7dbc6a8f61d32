"""The range of captures that the depth models are trained on."""

import numpy as np

from stages.geometry.camera import Camera
from stages.geometry.frame import Frame
from stages.synth import EXPRESSIONS, OCCLUSIONS, Sensor, Shot


def training_shot(rng: np.random.Generator, window_mm: float, farthest: float = 1500) -> Shot:
    """A hard shot from 400 mm to `farthest`, cut down to a window around the head."""
    sensor = Sensor.random(rng)
    distance = rng.triangular(400, 1000, farthest)
    focal = min(sensor.focal, distance * 220 / window_mm)  # Finer pixels would be lost in the crop.
    side = round(window_mm * focal / distance)
    aside = rng.normal(0, 0.11, 2)
    centre = (side - 1) / 2 - focal * aside + rng.uniform(-0.5, 0.5, 2)
    yaw, pitch = (
        rng.normal(0, (14, 10)) if rng.random() < 0.5 else rng.uniform((-80, -45), (80, 45))
    )
    if abs(yaw) > 35 and rng.random() < 0.8:
        pitch /= 3
    return Shot(
        yaw=yaw,
        pitch=pitch,
        roll=rng.normal(0, 8),
        expression=str(rng.choice(list(EXPRESSIONS))) if rng.random() < 0.5 else "neutral",
        strength=rng.uniform(0.3, 1.15),
        fidget=rng.uniform(0, 0.5),
        occlusion=str(rng.choice(OCCLUSIONS, p=(0.88, 0.06, 0.01, 0.04, 0.01))),
        distance=distance,
        offset=tuple(aside * (distance + 40)),
        wall=rng.uniform(200, 2000) if rng.random() < 0.6 else 0,
        size=(side, side),
        camera=Camera(focal, focal, *centre),
        sensor=sensor,
        seed=int(rng.integers(2**31)),
    )


def miscalibrated(depth: np.ndarray, shot: Shot, rng: np.random.Generator) -> Frame:
    """The capture as a user hands it over: its camera a little wrong or unknown, or in 8 bits."""
    stretch = np.exp(rng.normal(0.04, 0.08))
    stretched = ((depth - shot.distance) * stretch + shot.distance).astype(np.float32)
    known = np.where(depth > 0, stretched, 0)
    luck = rng.random()
    if luck < 0.05:
        levels = (
            (known - shot.distance) / rng.uniform(1.5, 10) * rng.choice([-1, 1]) + 128
        ).round()
        return Frame(None, np.where(depth > 0, levels.clip(0, 255), 0), metric=False)
    if luck < 0.11:
        return Frame(None, known)
    fx, fy = shot.lens.fx * (1 + rng.normal(0, 0.008) + rng.normal(0, 0.006, 2))
    # A picture that was cut from a larger one has lost its principal point.
    lens = shot.lens if luck < 0.5 else Camera.centred(1, *shot.size)
    return Frame(None, known, lens._replace(fx=fx, fy=fy))
