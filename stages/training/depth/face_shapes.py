"""Renders the head check's training data: height maps of live faces, prints and wrong depth."""

from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from stages.geometry.camera import Camera
from stages.geometry.frame import Frame
from stages.models.depth.chart import COLUMNS, ROWS, MeanFace
from stages.models.depth.height_map import height_map_of
from stages.synth import OCCLUSIONS, FaceModel, Person, Sensor, Shot, make_person
from stages.synth.face_model import head_share
from stages.synth.hair import draped_hair
from stages.synth.mesh import join, spot
from stages.synth.scene import true_depth
from stages.synth.sheets import SHEETS, sheet_depth
from stages.training.depth.height_maps import detected_crop
from stages.training.depth.shots import miscalibrated, training_shot

LIVE, SHEET, NOSED_SHEET, WRONG_DEPTH = range(4)
SCENES = 2
FLATTENING = ((31, -34, 17, 13, 8), (48, -2, 20, 26, 8), (0, -30, 9, 16, -6), (0, -3, 11, 12, -6))
"""Eye sockets, cheeks, bridge and nose tip: x, y, width, height, and the most mm forward."""
SHEET_SHARES = (0.03, 0.12, 0.07, 0.07, 0.15, 0.09, 0.27, 0.2)
"""Of each of SHEETS: most go to the kinds that are most like a head."""


def person_shapes(
    number: int, seed: int, model: FaceModel, template: MeanFace
) -> tuple[np.ndarray, np.ndarray]:
    """Height maps (n, 2, ROWS, COLUMNS) of one person and their prints, and the class of each."""
    rng = np.random.default_rng([seed, number, 0, 4])
    person = make_person(number, seed, model, 0, False)
    images, classes = [], []
    for _ in range(SCENES):
        shot = _shot(rng)
        true, infrared, landmarks = true_depth(_varied(person, rng), shot, rng)
        for label, frame in _frames(true, infrared, shot.lens.project(landmarks), shot, rng):
            crop = detected_crop(frame, _misplaced(landmarks, rng), shot, rng)
            if found := height_map_of(crop, template):
                images.append(found.image)
                classes.append(label)
    return np.array(images, np.int8).reshape(-1, 2, ROWS, COLUMNS), np.array(classes, np.int8)


def _varied(person: Person, rng: np.random.Generator) -> Person:
    """Often with a flatter face, or more hair around it, than the face model's people have."""
    mesh, follows = person.mesh, person.follows_head
    if rng.random() < 0.5:
        points, flatness = mesh.points.copy(), rng.uniform(0.3, 1.3)
        face = points[: len(person.model.neutral)]
        for *place, forward in FLATTENING:
            face[:, 2] -= (
                flatness * rng.uniform(0.4, 1) * forward * spot(person.model.neutral, *place)
            )
        mesh = mesh._replace(points=points)
    if rng.random() < 0.4:
        hair = draped_hair(np.full(4, rng.uniform(0.1, 0.6)), rng)
        mesh, follows = join([mesh, hair]), np.append(follows, head_share(hair.points))
    return replace(person, mesh=mesh, follows_head=follows)


def _misplaced(landmarks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Now and then too large, too small or off the face, as in a dark picture."""
    if rng.random() > 0.25:
        return landmarks
    middle, shift = landmarks.mean(axis=0), np.append(rng.normal(0, 7, 2), 0)
    return middle + shift + (landmarks - middle) * np.exp(rng.normal(0, 0.13))


def _shot(rng: np.random.Generator) -> Shot:
    shot = training_shot(rng, 290, farthest=1650)
    if rng.random() < 0.12:  # A gaping mouth drags the landmarks and the fit down with it.
        shot = replace(shot, expression="open", strength=rng.uniform(0.8, 1.5))
    return replace(
        shot,
        pitch=shot.pitch * rng.uniform(1, 1.4),
        yaw=shot.yaw * rng.uniform(1, 1.1),
        occlusion=str(rng.choice(OCCLUSIONS, p=(0.76, 0.09, 0.03, 0.09, 0.03))),
    )


def _frames(
    true: np.ndarray,
    infrared: np.ndarray,
    landmarks: np.ndarray,
    shot: Shot,
    rng: np.random.Generator,
) -> Iterator[tuple[int, Frame]]:
    """One scene as it is, behind prints, and with depth that went wrong on its way."""
    for _ in range(2):
        yield LIVE, (live := _measured(true, infrared, shot, rng))
    if rng.random() < 0.5 and live.metric:
        yield WRONG_DEPTH, _spoiled(live, shot, rng)
    for nose in (rng.random() < 0.2, rng.random() < 0.8):
        kind = str(rng.choice(SHEETS, p=SHEET_SHARES))
        follows = rng.uniform(0.5, 1) if rng.random() < (0.6 if kind == "worn" else 0.3) else 0
        occlusion = str(rng.choice(OCCLUSIONS, p=(0.86, 0.05, 0.02, 0.05, 0.02)))
        turn = (follows * shot.yaw, follows * shot.pitch)
        paper = sheet_depth(true, landmarks, shot.lens.fx, kind, rng, nose, turn, occlusion)
        behind = true * (kind in ("worn", "moulded") or rng.random() < 0.7)
        bright = np.where(paper > 0, np.float32(rng.uniform(0.4, 1)), infrared)
        frame = _measured(np.where(paper > 0, paper, behind), bright, shot, rng)
        yield NOSED_SHEET if nose else SHEET, frame


def _measured(
    true: np.ndarray, infrared: np.ndarray, shot: Shot, rng: np.random.Generator
) -> Frame:
    """By any sensor, at any size from a child's to a large man's, with or without its camera."""
    if rng.random() < 0.2:
        step = rng.choice([1, 1, 2, 4, 8])
        noisy = true + rng.uniform(0, 3) * rng.standard_normal(true.shape, np.float32)
        kept = (true > 0) & (rng.random(true.shape) > rng.choice([0, 0.03]))
        depth = (noisy / step).round() * step * kept
    else:
        depth = Sensor.random(rng).measure(true, infrared, shot.lens.fx, rng)
    frame = miscalibrated(depth, shot, rng)
    assert frame.depth is not None
    depth = frame.depth.astype(np.float32)
    if frame.metric and rng.random() < 0.3:
        depth *= rng.uniform(0.76, 1.32)
    if rng.random() < 0.08:  # The frame ends close to the face.
        cut = round(len(depth) * rng.uniform(0.2, 0.4))
        np.rot90(depth, int(rng.integers(4)))[:cut] = 0
    return replace(frame, depth=depth, camera=frame.camera if rng.random() < 0.85 else None)


def _spoiled(frame: Frame, shot: Shot, rng: np.random.Generator) -> Frame:
    """Inside out, too deep or too shallow, of another size, out of place, turned, or too coarse."""
    assert frame.depth is not None
    depth, side = frame.depth, len(frame.depth)
    far_off = rng.uniform(1.7, 4) ** rng.choice([-1, 1])
    match rng.integers(7):
        case 0 | 1 as inside_out:
            gain = -rng.uniform(0.4, 3) if inside_out else far_off * 1.1 ** np.sign(far_off - 1)
            depth = ((depth - shot.distance) * gain + shot.distance).clip(0) * (depth > 0)
        case 2:
            return replace(frame, camera=Camera.centred(shot.lens.fx * far_off, side, side))
        case 3:
            depth = depth * rng.uniform(2.5, 5) ** rng.choice([-1, 1])
        case 4:
            angle, pixels = rng.uniform(0, 2 * np.pi), side * rng.uniform(0.2, 0.45)
            shift = np.column_stack([np.eye(2), pixels * np.array([np.cos(angle), np.sin(angle)])])
            depth = cv2.warpAffine(depth, shift, (side, side), flags=cv2.INTER_NEAREST)
        case 5:
            depth = np.rot90(depth, int(rng.integers(1, 4)))
        case _:
            levels = (depth / rng.uniform(25, 60)).round()
            return Frame(None, levels.astype(np.float32), metric=False)
    return replace(frame, depth=np.ascontiguousarray(depth, np.float32))
