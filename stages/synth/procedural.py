"""A head made of formulas, which needs no file."""

from functools import cache

import numpy as np
from scipy.interpolate import PchipInterpolator

from stages.synth.face_model import FaceModel, local_shapes
from stages.synth.mesh import blob, join, ramp, sheet, spot

# Horizontal slices from crown to chin: y, half width, z of the front, z of the back.
SLICES = (
    (-142, 0, -5, -5),
    (-137, 26, -38, 30),
    (-120, 53, -72, 62),
    (-90, 71, -96, 85),
    (-55, 76, -104, 92),
    (-20, 75, -102, 82),
    (10, 71, -104, 60),
    (38, 63, -107, 35),
    (60, 50, -103, 5),
    (74, 33, -101, -25),
    (82, 16, -91, -50),
    (85, 0, -72, -72),
)
# Features: x, y, width, height, how far each stands out, and its spread between people.
FEATURES = (
    (31, -34, 16, 11, -9, 2.0),  # eye socket
    (31, -34, 10, 6, 5, 1.0),  # eyeball
    (27, -54, 22, 7, 3, 1.5),  # brow
    (0, -22, 7, 15, 11, 2.5),  # bridge
    (0, -2, 9, 9, 21, 2.5),  # nose tip
    (13, 4, 5.5, 5.5, 8, 1.5),  # nostril
    (46, -6, 16, 15, 5, 2.5),  # cheekbone
    (0, 29, 17, 5, 7, 1.5),  # upper lip
    (0, 41, 15, 4.5, 7, 1.5),  # lower lip
    (0, 35, 20, 1.5, -3, 0.3),  # between the lips
    (0, 53, 16, 5, -2, 1.0),  # above the chin
    (0, 68, 16, 10, 4, 3.0),  # chin
)
LANDMARKS = ((-31, -34), (31, -34), (0, -3), (-25, 35), (25, 35))
FORWARD = np.array([0, 0, -1])


@cache
def procedural_model() -> FaceModel:
    """The built-in head."""
    blank = np.zeros(4)
    ears = [blob((side * 76, -14, -2), (9, 30, 16), blank, 12) for side in (-1, 1)]
    neck = blob((0, 95, 8), (52, 115, 56), blank, 20, boxy=0.25)
    base, triangles, _ = join([sheet(_skull(), blank), *ears, neck])
    features = [(spot(base, *row[:4])[:, None] * FORWARD, *row[4:]) for row in FEATURES]
    neutral = (base + sum(shape * height for shape, height, _ in features)).astype(np.float32)
    identity = [shape * spread for shape, _, spread in features]
    identity += [*_proportions(neutral), *local_shapes(neutral, 32, 1.5)]
    in_front = np.where(neutral[:, 2] < -60, 0, np.inf)
    nearest = [np.argmin(np.hypot(*(neutral[:, :2] - at).T) + in_front) for at in LANDMARKS]
    return FaceModel(
        neutral,
        triangles,
        np.array(identity, np.float32),
        {name: shape.astype(np.float32) for name, shape in _expressions(neutral).items()},
        np.column_stack([nearest, nearest]),
    )


def _skull() -> np.ndarray:
    """A grid over the featureless head, finest where the face is."""
    y = np.concatenate([np.linspace(-142, -70, 28, endpoint=False), np.linspace(-70, 85, 140)])
    slices = np.array(SLICES, float)
    half, front, back = PchipInterpolator(slices[:, 0], slices[:, 1:])(y).T[:, :, None]
    even = np.linspace(-1, 1, 161)
    around = np.pi * (0.38 * even + 0.62 * even**5)
    flattened = np.sign(np.cos(around)) * np.abs(np.cos(around)) ** 0.85
    z = (front + back) / 2 + (front - back) / 2 * flattened
    return np.stack(np.broadcast_arrays(half * np.sin(around), y[:, None], z), axis=-1)


def _proportions(points: np.ndarray) -> list[np.ndarray]:
    """Identity shapes that resize the head and move its features about."""
    x, y, z = points.T
    right, down, back = np.eye(3)
    eyes, mouth = spot(points, 31, -38, 22, 16), spot(points, 0, 35, 30, 13)
    nose = spot(points, 0, 0, 18, 15)
    moves = [
        (0.045 * x, right),
        (0.04 * y, down),
        (0.03 * z, back),
        (0.08 * x * ramp(y, -10, 70), right),
        (4.0 * ramp(y, 35, 85), down),
        (2.5 * eyes * np.tanh(x / 12), right),
        (2.5 * eyes, down),
        (0.16 * eyes * (y + 34), down),
        (0.1 * eyes * (np.abs(x) - 31), down),
        (0.16 * nose * x, right),
        (3.0 * nose, down),
        (0.14 * mouth * x, right),
        (0.2 * mouth * (y - 35), down),
        (2.5 * mouth, down),
    ]
    return [np.outer(amount, axis) for amount, axis in moves]


def _expressions(points: np.ndarray) -> dict[str, np.ndarray]:
    x, y, z = points.T
    outward = np.outer(np.tanh(x / 12), (1, 0, 0))
    corners = spot(points, 26, 34, 13, 13)[:, None]
    brows = spot(points, 28, -56, 24, 11)[:, None]
    lips = spot(points, 0, 35, 24, 11)[:, None]
    # The lips part sharply; the cheeks beside them stretch.
    parting = (y - 35) / (1 + 24 * ramp(np.abs(x), 16, 45))
    jaw = ramp(parting, -1, 1) * ramp(z, 10, -70)
    return {
        "jawOpen": np.outer(jaw, (0, 26, 9)) + np.outer(spot(points, 0, 35, 14, 1), (0, 0, 22)),
        "mouthSmile": corners * (7 * outward + (0, -8, 4)),
        "mouthFrown": corners * (0, 6, 0),
        "mouthPucker": lips * (-7 * outward + (0, 0, -8)),
        "cheekPuff": spot(points, 42, 25, 16, 16)[:, None] * (6 * outward + (0, 0, -5)),
        "browInnerUp": brows * (0, -7, 0),
        "browDown": brows * (0, 5, -1),
        "eyeBlink": np.outer(spot(points, 31, -34, 16, 7) * (-33 - y), (0, 1, 0)),
    }
