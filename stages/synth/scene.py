"""Poses a person in a room and takes the picture."""

from typing import NamedTuple

import cv2
import numpy as np

from stages.geometry.camera import Camera
from stages.synth import props
from stages.synth.face_model import FaceModel
from stages.synth.mesh import Mesh, join, rotation
from stages.synth.person import Person, make_person
from stages.synth.raster import rasterise, vertex_normals
from stages.synth.shot import EXPRESSIONS, Light, Shot

NECK = np.array([0, 45, 10], np.float32)
"""The point that a head turns about."""
EYES_TO_NECK_MM = 102.0
EXPOSURE = 290
"""The pixel value of a white surface in full light."""


class Render(NamedTuple):
    """One capture, with the truth about it."""

    rgb: np.ndarray
    """uint8 (h, w, 3)."""
    depth: np.ndarray
    """uint16 (h, w), in mm, 0 for a hole, registered to `rgb`."""
    landmarks: np.ndarray
    """Pixels (5, 2): image-left eye, other eye, nose tip, image-left mouth corner, other corner."""
    camera: Camera


def render(person: int | Person, shot: Shot | None = None) -> Render:
    """A capture of a person, or of person N of the built-in head. It is the same every time."""
    shot = shot or Shot()
    rng = np.random.default_rng(shot.seed)
    mesh, landmarks = _stage(
        person if isinstance(person, Person) else make_person(person), shot, rng
    )
    values = np.column_stack([_shade(mesh, shot.light), mesh.surface[:, 3]])
    true, image = rasterise(mesh.points, mesh.triangles, values, shot.lens, shot.size)
    depth = shot.sensor.measure(true, image[..., 3], shot.lens.fx, rng)
    colour = cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGBA2RGB), (3, 3), 0.55)
    grain = rng.standard_normal((*true.shape, 1), np.float32)
    rgb = (EXPOSURE * colour + 1.5 * grain + 0.5).clip(0, 255).astype(np.uint8)
    return Render(rgb, depth, shot.lens.project(landmarks).astype(np.float32), shot.lens)


def render_depth(person: Person, shot: Shot) -> tuple[np.ndarray, np.ndarray]:
    """The depth image of `render` alone, and the landmarks (5, 3) in the camera's frame."""
    rng = np.random.default_rng(shot.seed)
    true, infrared, landmarks = true_depth(person, shot, rng)
    return shot.sensor.measure(true, infrared, shot.lens.fx, rng), landmarks


def true_depth(
    person: Person, shot: Shot, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What a sensor is shown: exact depth and infrared reflectance; then the landmarks (5, 3)."""
    mesh, landmarks = _stage(person, shot, rng)
    true, image = rasterise(mesh.points, mesh.triangles, mesh.surface[:, 3:], shot.lens, shot.size)
    return true, image[..., 0], landmarks


def _stage(person: Person, shot: Shot, rng: np.random.Generator) -> tuple[Mesh, np.ndarray]:
    """The whole scene and the landmarks, in the camera's frame."""
    points = person.mesh.points.copy()
    for name, weight in _movements(person.model, shot, rng).items():
        points[: len(person.model.neutral)] += np.float32(weight) * person.model.expressions[name]
    worn = _worn(person, points[person.model.landmarks].mean(axis=1), shot, rng)

    head = rotation(shot.yaw, shot.pitch, shot.roll).T
    body = rotation(*(np.array([shot.yaw, shot.pitch, shot.roll]) * rng.uniform(0, 0.5, 3))).T
    neck = np.array([*shot.offset, shot.distance], np.float32)
    neck += (0, NECK[1], EYES_TO_NECK_MM)
    arms = (points - NECK).T
    points = (body.T @ arms + (head - body).T @ arms * person.follows_head + neck[:, None]).T
    parts = [person.mesh._replace(points=points)]
    parts += [part._replace(points=(part.points - NECK) @ head + neck) for part in worn]
    parts += props.room(neck, shot.wall, shot.desk, rng) + props.clutter(neck, shot.clutter, rng)
    return join(parts), points[person.model.landmarks].mean(axis=1)


def _movements(model: FaceModel, shot: Shot, rng: np.random.Generator) -> dict[str, float]:
    """The weight of each expression shape that takes part."""
    wanted, names = EXPRESSIONS[shot.expression], list(model.expressions)
    weights = {
        name: wanted[stem] * shot.strength * rng.uniform(0.8, 1.1)
        for name in names
        if (stem := name.partition("_")[0]) in wanted
    }
    for index in rng.integers(len(names), size=len(names) // 8 if shot.fidget else 0):
        weights[names[index]] = weights.get(names[index], 0) + shot.fidget * rng.random()
    return weights


def _worn(
    person: Person, landmarks: np.ndarray, shot: Shot, rng: np.random.Generator
) -> list[Mesh]:
    mouth = landmarks[3:].mean(axis=0)
    worn = [props.tongue(mouth, rng)] if shot.expression == "tongue" else []
    return worn + props.occluder(shot.occlusion, landmarks, person.skin, rng)


def _shade(mesh: Mesh, light: Light) -> np.ndarray:
    """The colour (n, 3) of each vertex: matte, with a slight sheen."""
    normals = vertex_normals(mesh.points, mesh.triangles)
    to_camera = -mesh.points / np.linalg.norm(mesh.points, axis=1, keepdims=True)
    facing = np.einsum("ij,ij->i", normals, to_camera)
    normals *= np.where(facing < 0, -1, 1)[:, None]
    to_lamp = -rotation(light.azimuth, light.elevation, 0)[:, 2]
    halfway = to_camera + to_lamp
    halfway /= np.linalg.norm(halfway, axis=1, keepdims=True) + 1e-6
    sheen = 0.08 * np.einsum("ij,ij->i", normals, halfway).clip(0) ** 24
    lit = light.ambient * (0.6 + 0.4 * np.abs(facing)) + (1 - light.ambient) * (
        normals @ to_lamp
    ).clip(0)
    return (
        (mesh.surface[:, :3] * lit[:, None] + sheen[:, None]) * light.level * np.array(light.tint)
    )
