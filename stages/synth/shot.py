"""The circumstances of one capture."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from stages.errors import UsageError
from stages.geometry.camera import Camera
from stages.synth.sensor import Sensor

EXPRESSIONS: dict[str, dict[str, float]] = {
    "neutral": {},
    "smile": {"mouthSmile": 0.9, "cheekSquint": 0.5, "mouthUpperUp": 0.3, "eyeSquint": 0.3},
    "laugh": {"mouthSmile": 1.0, "jawOpen": 0.35, "mouthUpperUp": 0.5, "cheekSquint": 0.7},
    "open": {"jawOpen": 1.0, "mouthLowerDown": 0.3},
    "surprise": {"jawOpen": 0.5, "mouthFunnel": 0.3, "browInnerUp": 1.0, "browOuterUp": 0.9},
    "sad": {"mouthFrown": 0.9, "browInnerUp": 0.6, "mouthShrugLower": 0.6},
    "anger": {"browDown": 1.0, "noseSneer": 0.6, "mouthPress": 0.6, "eyeSquint": 0.6},
    "pucker": {"mouthPucker": 0.9, "mouthFunnel": 0.3},
    "puff": {"cheekPuff": 0.8, "mouthPress": 0.3},
    "blink": {"eyeBlink": 1.0},
    "tongue": {"jawOpen": 0.55},
}
"""Each expression's shapes and weights. A face model plays those of them that it has."""
OCCLUSIONS = ("none", "glasses", "sunglasses", "hand", "mask")
MAX_SIDE = 4096


@dataclass(frozen=True)
class Light:
    """One lamp, in degrees right of and above the camera, plus light from all around."""

    azimuth: float = 15.0
    elevation: float = 25.0
    ambient: float = 0.4
    """The share of the light that has no direction."""
    level: float = 1.0
    """1 is well exposed, 0.05 a dark room."""
    tint: tuple[float, float, float] = (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Shot:
    """Everything about a capture but who is in it. The default is a frontal portrait."""

    yaw: float = 0.0
    """Degrees that the face turns to the image's right."""
    pitch: float = 0.0
    """Degrees that it looks up."""
    roll: float = 0.0
    expression: str = "neutral"
    strength: float = 1.0
    fidget: float = 0.0
    """The strength of random small movements of the face, on top of the expression."""
    occlusion: str = "none"
    light: Light = field(default_factory=Light)
    distance: float = 850.0
    """From the camera to the eyes of a frontal face, in mm."""
    offset: tuple[float, float] = (0.0, 0.0)
    """Of the head from the camera's axis, in mm right and down."""
    wall: float = 800.0
    """How far behind the head the wall is, in mm; 0 for no wall."""
    desk: bool = False
    clutter: int = 0
    """The number of objects behind the person."""
    size: tuple[int, int] = (640, 480)
    """Width and height."""
    camera: Camera | None = None
    """By default centred, with the field of view of a Kinect."""
    sensor: Sensor = field(default_factory=Sensor)
    seed: int = 0
    """For noise, the room, and the exact place and form of the props."""

    def __post_init__(self) -> None:
        for value, known in ((self.expression, EXPRESSIONS), (self.occlusion, OCCLUSIONS)):
            if value not in known:
                raise UsageError(f"{value!r} is not one of {', '.join(known)}")
        if not all(16 <= side <= MAX_SIDE for side in self.size):
            raise UsageError(f"an image's sides must be 16 to {MAX_SIDE} pixels, not {self.size}")

    @property
    def lens(self) -> Camera:
        """The camera that takes this shot."""
        return self.camera or Camera.centred(575 * max(self.size) / 640, *self.size)

    @classmethod
    def random(cls, seed: int | np.random.Generator, **fixed: Any) -> "Shot":
        """An everyday shot, in which the fields given as keywords are not left to chance."""
        rng = np.random.default_rng(seed)
        azimuth, elevation, ambient, level = rng.uniform((-60, -10, 0.25, 0.7), (60, 45, 0.55, 1.1))
        distance = rng.uniform(650, 1100)
        shot = cls(
            yaw=rng.uniform(-30, 30),
            pitch=rng.uniform(-15, 15),
            roll=rng.normal(0, 4),
            expression=str(rng.choice(list(EXPRESSIONS))) if rng.random() < 0.5 else "neutral",
            strength=rng.uniform(0.4, 1),
            fidget=0.15,
            occlusion=str(rng.choice(OCCLUSIONS, p=(0.85, 0.08, 0.02, 0.05, 0))),
            light=Light(azimuth, elevation, ambient, level, tuple(rng.normal(1, 0.03, 3))),
            distance=distance,
            offset=(distance * rng.uniform(-0.12, 0.12), distance * rng.uniform(-0.07, 0.05)),
            wall=rng.uniform(500, 1500),
            desk=rng.random() < 0.25,
            clutter=int(rng.integers(0, 3)),
            seed=int(rng.integers(2**31)),
        )
        return replace(shot, **fixed)
