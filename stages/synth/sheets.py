"""Prints of a face, as a depth camera sees them: sheets of paper, bent, cut and given a nose."""

from collections.abc import Callable
from functools import partial

import numpy as np

from stages.errors import require_choice
from stages.geometry.camera import Camera
from stages.synth import props
from stages.synth.mesh import Mesh, grid_triangles, join, ramp, ripples, rotation
from stages.synth.raster import rasterise
from stages.synth.sensor import Sensor

SHEETS = ("flat", "rolled", "creased", "folded", "domed", "crumpled", "worn", "moulded")
"""A `worn` sheet is cut to the face's outline and bent round the head behind it. A `moulded` one
is a dome with that head's own curves, and lies flush with it."""
PAPER = np.array([0.9, 0.9, 0.9, 0.8], np.float32)
MIDDLE = np.array([0, 0, -108], np.float32)
"""Where a sheet's middle lies in the head's frame, in which hands and glasses are made."""
_LINES = np.sinh(np.linspace(-1.7, 1.7, 71)) / np.sinh(1.7)
"""A sheet's vertices, from edge to edge, are closest in the middle."""

Bend = Callable[[np.ndarray, np.ndarray], np.ndarray]


def printed(
    depth: np.ndarray,
    landmarks: np.ndarray,
    focal: float,
    kind: str,
    rng: np.random.Generator,
    nose: bool = False,
    sensor: Sensor | None = None,
) -> np.ndarray:
    """A capture's depth, as uint16 mm, with a print of its face held before that face.

    Args:
        depth: In mm, with 0 for holes.
        landmarks: (5, 2), in pixels.
        kind: One of SHEETS. Its size, bend and tilt are random.
        nose: Stick a paper nose on the sheet. Some worn ones let the wearer's through instead.
        sensor: What measures the sheet; by default a random one.
    """
    paper = sheet_depth(depth, landmarks, focal, kind, rng, nose)
    true = np.where(paper > 0, paper, depth).astype(np.float32)
    measured = (sensor or Sensor.random(rng)).measure(
        true, np.full_like(true, PAPER[3]), focal, rng
    )
    return np.where(paper > 0, measured, np.rint(depth)).astype(np.uint16)


def sheet_depth(
    depth: np.ndarray,
    landmarks: np.ndarray,
    focal: float,
    kind: str,
    rng: np.random.Generator,
    nose: bool = False,
    turn: tuple[float, float] = (0.0, 0.0),
    occlusion: str = "none",
) -> np.ndarray:
    """The true depth of the sheet of `printed` alone, 0 elsewhere.

    `turn` is the yaw and pitch about which its tilt varies, and `occlusion` covers it in turn.
    """
    require_choice("kind", kind, SHEETS)
    middle = landmarks[[0, 1, 3, 4]].mean(axis=0)
    own_nose = nose and kind == "worn" and rng.random() < 0.15
    distance = _distance(depth, landmarks)
    if kind == "moulded":
        bend = _mould(depth, Camera(focal, focal, *middle), distance)
        axes, clearance = rotation(0, 0, 0), rng.uniform(-2, 5)
    else:
        bend = partial(_bend, kind, rng)
        roll = np.degrees(np.arctan2(*(landmarks[3:].mean(axis=0) - middle) * (-1, 1)))
        yaw, pitch = (turn + rng.normal(0, (9, 7))).clip(-60, 60)
        axes, clearance = rotation(yaw, pitch, roll), rng.uniform(0, 8 if own_nose else 30)
    distance -= clearance
    rise = rng.uniform(13, 34) if nose and not own_nose else 0.0
    # The paper's eyes, mouth and nose tip lie where the camera sees the landmarks.
    seen = (landmarks - middle) * distance / focal
    seen[2] += rise * axes[:2, 2]
    marks = seen @ np.linalg.inv(axes[:2, :2]).T
    paper = _paper(bend, kind in ("worn", "moulded"), marks, rise, own_nose, rng)
    eyes_and_mouth = np.column_stack([marks, np.full(5, 10)]) + MIDDLE
    skin = np.full(4, 0.6)
    points, triangles, surface = join(
        [paper, *props.occluder(occlusion, eyes_and_mouth, skin, rng)]
    )
    placed = (points - MIDDLE) @ axes.T + (0, 0, distance)
    camera = Camera(focal, focal, *middle)
    return rasterise(placed, triangles, surface[:, :0], camera, depth.shape[::-1])[0]


def _distance(depth: np.ndarray, landmarks: np.ndarray) -> float:
    (left, top), (right, bottom) = landmarks.min(axis=0).clip(0), landmarks.max(axis=0).clip(0) + 1
    face = depth[int(top) : int(bottom), int(left) : int(right)]
    return float(np.median(face[face > 0])) if face.any() else 850.0


def _mould(depth: np.ndarray, camera: Camera, distance: float) -> Bend:
    """The quadric nearest to the face in the middle of the camera's view."""

    def terms(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return np.column_stack([np.ones_like(x), x, y, x * x, x * y, y * y])

    rows, columns = np.nonzero(np.abs(depth - distance) < 90)
    x, y, z = camera.unproject(np.column_stack([columns, rows]), depth[rows, columns]).T
    face = np.hypot(x / 65, (y + 10) / 90) < 1
    factors = np.linalg.lstsq(terms(x[face], y[face]), z[face] - distance)[0]
    return lambda x, y: terms(x, y) @ factors


def _paper(
    bend: Bend,
    worn: bool,
    marks: np.ndarray,
    rise: float,
    nose_hole: bool,
    rng: np.random.Generator,
) -> Mesh:
    """A sheet in the head's frame, with landmarks (5, 2) from its middle and a nose `rise` high."""
    cut_out = worn or rng.random() < 0.15
    half = rng.uniform((58, 80), (88, 125)) if cut_out else rng.uniform((70, 100), (150, 190))
    x, y = (line.ravel() for line in np.meshgrid(_LINES * half[0], _LINES * half[1] - 10))
    z = bend(x, y)
    if rng.random() < 0.5:  # No paper is bent quite evenly.
        z += rng.uniform(0, 1.5) * ripples(np.column_stack([x, y, z]), rng, rng.uniform(30, 90))
    if rise:
        tip = marks[2] + rng.normal(0, 2, 2)
        z -= rise * _nose(x - tip[0], y - tip[1], rng)
    kept = np.isfinite(z)
    if cut_out:
        kept &= np.hypot(x / half[0], (y + 10) / half[1]) < rng.choice([1, 1, 1.15])
    if rng.random() < (0.4 if worn else 0.1):
        holes = [marks[0], marks[1], marks[3:].mean(axis=0)][: rng.integers(2, 4)]
        wide, tall = rng.uniform((9, 5), (20, 12))
        for across, down in holes:
            kept &= np.hypot((x - across) / wide, (y - down) / tall) > 1
    if nose_hole:
        kept &= np.hypot((x - marks[2, 0]) / 18, (y - marks[2, 1] + 8) / 25) > 1
    triangles = grid_triangles(len(_LINES), len(_LINES))
    points = np.column_stack([x, y, np.nan_to_num(z)]) + MIDDLE
    return Mesh(points, triangles[kept[triangles].all(axis=1)], np.tile(PAPER, (len(x), 1)))


def _bend(kind: str, rng: np.random.Generator, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far each place lies behind the middle; NaN where the sheet has curled out of sight."""
    x, y = x - rng.normal(0, 5), y - rng.normal(0, 10)

    def across(spread: float = 0.1) -> np.ndarray:
        angle = rng.normal(0, spread) if rng.random() < 0.8 else rng.uniform(0, np.pi)
        return x * np.cos(angle) + y * np.sin(angle)

    def arc(share: np.ndarray) -> np.ndarray:
        return 1 - np.sqrt(np.where(share < 1, 1 - share, np.nan))

    side = 1 if kind == "worn" or rng.random() < 0.9 else -1
    radius = rng.uniform(62, 130) if kind == "worn" else 60 * 5 ** rng.random()
    if kind == "worn":
        kind = str(rng.choice(["rolled", "rolled", "domed", "domed", "creased", "folded"]))
    if kind == "rolled":
        cone = np.exp(y * rng.normal(0, 0.001))
        return side * radius * cone * arc((across() / radius / cone) ** 2)
    if kind == "creased":
        return side * np.tan(np.radians(rng.uniform(5, 48))) * np.abs(across())
    if kind == "domed":
        tall, deep = radius * rng.uniform(1, 2), radius * rng.uniform(0.5, 1.3)
        share = (x / radius) ** 2 + (y / tall) ** 2
        return side * deep * (arc(share) if rng.random() < 0.7 else share / 2)
    z = np.zeros_like(x)
    if kind == "folded":
        apart = rng.uniform(12, 50)
        z += rng.uniform(0.2, 1.2) * np.maximum(np.abs(across()) - apart, 0)
        for _ in range(rng.integers(3)):
            z += rng.normal(0.1, 0.15) * np.abs(across(1.5) - rng.normal(0, 35))
    if kind == "crumpled":
        z += rng.uniform(0, 1) * x * x / (2 * radius)
        for _ in range(rng.integers(4, 14)):
            ridge = np.abs(across(3) - rng.normal(0, 45))
            z += rng.normal(0, 0.22) * np.minimum(ridge, rng.uniform(10, 50))
        z += rng.uniform(0, 4) * ripples(np.column_stack([x, y, 0 * x]), rng, rng.uniform(20, 60))
    return side * (z - z[np.argmin(x * x + y * y)])


def _nose(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The height, from 0 to 1, of a paper nose whose tip is at the origin."""
    wide, above, below = rng.uniform((12, 14, 5), (26, 55, 20))
    if rng.random() < 0.35:
        above = below = wide * rng.uniform(0.9, 1.7)
    u, v = np.abs(x) / wide, np.where(y < 0, -y / above, y / below)
    forms = (
        lambda: np.exp(-1.6 * (u * u + v * v)),  # a pressed-out bump
        lambda: np.exp(-1.2 * (u * u + v * v)),
        lambda: 1 - u - v,  # a folded wedge
        lambda: 1 - np.maximum(u, v),  # a pyramid
        lambda: 1 - np.hypot(u, v),  # a cone
        lambda: np.sqrt((1 - u * u - v * v).clip(0)),  # half a ball
        lambda: (1 - u * u) * ramp(v, 1, 0.7),  # a piece of tube
    )
    return forms[rng.integers(len(forms))]().clip(0)
