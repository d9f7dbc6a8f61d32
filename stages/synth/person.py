"""One made-up person: the shape of their head, their colours, hair and clothes."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from stages.synth.face_model import FaceModel, head_share
from stages.synth.hair import grow_hair, long_hair
from stages.synth.mesh import Mesh, join
from stages.synth.paint import paint_face
from stages.synth.procedural import procedural_model
from stages.synth.props import torso

SKIN_INFRARED = 0.6
PALE, DARK = np.array([0.93, 0.75, 0.65]), np.array([0.42, 0.28, 0.2])
HAIR = ((0.07, 0.06, 0.06), (0.2, 0.13, 0.08), (0.38, 0.24, 0.13), (0.66, 0.53, 0.3), (0.55,) * 3)


@dataclass(frozen=True, eq=False)
class Person:
    """A bust at rest, in the head's frame. Its first vertices are those of `model`."""

    model: FaceModel
    code: np.ndarray
    """The weight of each of the model's identity shapes."""
    mesh: Mesh
    follows_head: np.ndarray
    skin: np.ndarray
    """The surface of bare skin, for their hands."""


@lru_cache(maxsize=8)
def make_person(
    number: int,
    seed: int = 0,
    model: FaceModel | None = None,
    outfit: int = 0,
    painted: bool = True,
) -> Person:
    """Person `number` of the population `seed`, made from `model` or the built-in head.

    Another `outfit` is the same face with another haircut and clothes. Where only depth will be
    rendered, `painted=False` saves the time that colouring the face takes.
    """
    model = model or procedural_model()
    rng = np.random.default_rng([seed, number])
    style = np.random.default_rng([seed, number, outfit + 1])
    code = rng.standard_normal(len(model.identity), np.float32)
    tone = (PALE + (DARK - PALE) * rng.random() ** 1.5) * rng.normal(1, 0.025, 3)
    skin = np.append(tone, SKIN_INFRARED)
    hair = np.append(rng.choice(HAIR) * rng.uniform(0.8, 1.2), rng.uniform(0.05, 0.5))

    surface = np.tile(skin.astype(np.float32), (len(model.neutral), 1))
    if painted:
        surface[:, :3] = paint_face(model.neutral, tone, hair[:3], rng)
    cover, layer = grow_hair(model.neutral, style)
    surface += cover[:, None] * (hair.astype(np.float32) - surface)
    points = model.neutral + np.tensordot(code, model.identity, 1) + layer
    extras = [torso(style)] + ([long_hair(hair, style)] if style.random() < 0.3 else [])
    mesh = join([Mesh(points, model.triangles, surface), *extras])
    follows = head_share(np.concatenate([model.neutral, mesh.points[len(points) :]]))
    follows[len(points) : len(points) + len(extras[0].points)] = 0
    return Person(model, code, mesh, follows, skin)
