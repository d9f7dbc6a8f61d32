"""What surrounds and covers a face. All but the room are in the head's frame."""

import numpy as np

from stages.synth.mesh import Mesh, blob, join, panel, ripples, rotation, sheet


def _any_surface(rng: np.random.Generator) -> np.ndarray:
    return np.append(rng.uniform(0.15, 0.7) * rng.uniform(0.6, 1.3, 3), rng.uniform(0.2, 0.8))


def torso(rng: np.random.Generator) -> Mesh:
    """Shoulders and chest in creased cloth, sometimes with a collar."""
    cloth = _any_surface(rng)
    half, deep, top = rng.uniform(185, 245), rng.uniform(95, 135), rng.uniform(105, 135)
    body = blob((0, top + 300, 25), (half, 300, deep), cloth, 16, boxy=rng.uniform(0.35, 0.55))
    body.points[:, 2] += 3 * ripples(body.points, rng, 50)
    if rng.random() < 0.5:
        return body
    collar = blob((0, top + 15, 12), rng.uniform((68, 30, 72), (95, 55, 95)), cloth, boxy=0.3)
    return join([body, collar])


def occluder(
    name: str, landmarks: np.ndarray, skin: np.ndarray, rng: np.random.Generator
) -> list[Mesh]:
    """What one of `OCCLUSIONS` puts before a face with these landmarks (5, 3)."""
    if name in ("glasses", "sunglasses"):
        return [glasses(landmarks[:2], rng, dark=name == "sunglasses")]
    if name == "hand":
        return [hand(skin, rng)]
    return [mask(landmarks[3:].mean(axis=0), rng)] if name == "mask" else []


def glasses(eyes: np.ndarray, rng: np.random.Generator, dark: bool) -> Mesh:
    """A frame around the two eye positions. Only dark lenses are seen, by either camera."""
    frame = np.append(rng.uniform(0.02, 0.25, 3), rng.uniform(0.05, 0.5))
    wide, tall, rim = rng.uniform(24, 28), rng.uniform(15, 22), rng.uniform(0.08, 0.2)
    turn = np.linspace(0, 2 * np.pi, 21)
    outline = np.column_stack([wide * np.cos(turn), tall * np.sin(turn), np.zeros_like(turn)])
    centres = eyes + np.array([0, 2, -rng.uniform(18, 25)])
    parts = [blob(centres.mean(axis=0) - (0, 6, 1), (10, 2, 2), frame, 4)]
    for side, centre in zip((-1, 1), centres, strict=True):
        parts.append(sheet(centre + np.stack([outline, outline * (1 + rim)]), frame))
        parts.append(blob(centre + np.array([side * 42, -5, 58]), (2, 3, 62), frame, 4, 0.7))
        if dark:
            parts.append(sheet(centre + np.stack([outline, outline * 0]), (0.03, 0.03, 0.04, 0.02)))
    return join(parts)


def hand(skin: np.ndarray, rng: np.random.Generator) -> Mesh:
    """A hand and forearm, raised over the mouth, a cheek or an eye."""
    parts = [blob((0, 45, 0), (42, 52, 14), skin), blob((0, 200, 5), (31, 140, 26), skin)]
    parts += [blob((x, -25, 0), (9.5, 52 - abs(x) / 3, 9), skin, 6) for x in (-30, -10, 10, 30)]
    side = rng.choice([-1, 1])
    parts.append(blob((side * 48, 30, 4), (11, 38, 10), skin, 6))
    whole = join(parts)
    x, y = side * rng.uniform(10, 65), rng.uniform(5, 75)
    turn = rotation(x * 0.5, 0, -side * rng.uniform(0, 50))
    return whole._replace(points=whole.points @ turn.T + (x, y, -150 + abs(x) * 0.5))


def mask(mouth: np.ndarray, rng: np.random.Generator) -> Mesh:
    """A cloth mask over the nose and mouth."""
    return blob(mouth + np.array([0, 2, 32]), (72, 60, 68), _any_surface(rng), 12, boxy=0.15)


def tongue(mouth: np.ndarray, rng: np.random.Generator) -> Mesh:
    """A tongue that sticks out of the mouth at the given position."""
    reach = rng.uniform(18, 34)
    points, triangles, surface = blob((0, 0, 0), (17, 7, reach), (0.72, 0.32, 0.35, 0.55))
    drooping = points @ rotation(rng.normal(0, 10), -rng.uniform(15, 55), 0).T
    return Mesh(drooping + mouth + (0, 7, -10), triangles, surface)


def room(head: np.ndarray, wall: float, desk: bool, rng: np.random.Generator) -> list[Mesh]:
    """In the camera's frame: a wall `wall` mm behind the head (0 for none), and a desk."""
    parts = []
    if wall:
        reach = 2 * (head[2] + wall)
        across = (reach, 0, rng.uniform(-0.15, 0.15) * reach)
        parts.append(panel((0, 0, head[2] + wall), across, (0, reach, 0), _any_surface(rng)))
    if desk:
        # The near edge stays below the line of sight to the chin.
        edge = (head + np.array([0, 190, 0])) * rng.uniform(0.55, 0.75)
        wood = _any_surface(rng)
        parts.append(panel(edge + np.array([0, 0, 50]), (700, 0, 0), (0, 0, 50), wood))
        parts.append(panel(edge + np.array([0, 300, 0]), (700, 0, 0), (0, 300, 0), wood))
    return parts


def clutter(head: np.ndarray, count: int, rng: np.random.Generator) -> list[Mesh]:
    """In the camera's frame: boxes and balls, some as large as a head, behind the person."""
    return [
        blob(
            head + rng.uniform((-650, -350, 330), (650, 350, 700)),
            rng.uniform(50, 170, 3),
            _any_surface(rng),
            boxy=rng.choice([0, 0.4, 0.8]),
        )
        for _ in range(count)
    ]
