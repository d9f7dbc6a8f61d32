"""Renders the embedder's training data: several height maps of each made-up person."""

import numpy as np

from stages.geometry.crop import Crop
from stages.geometry.frame import Frame
from stages.models.depth.chart import COLUMNS, ROWS, MeanFace
from stages.models.depth.height_map import crop_at, height_map_of
from stages.synth import FaceModel, Person, Shot, make_person, render_depth
from stages.training.depth.shots import miscalibrated, training_shot

VIEWS = 4
NEW_HAIRCUT = 0.35
"""The share of people whose hair and clothes change between their views."""


def person_height_maps(
    number: int, seed: int, model: FaceModel, template: MeanFace
) -> tuple[np.ndarray, np.ndarray]:
    """One person's height maps (VIEWS, 2, ROWS, COLUMNS), each by its own sensor, and the code."""
    rng = np.random.default_rng([seed, number, 0, 2])
    first = make_person(number, seed, model, 0, False)
    later = make_person(number, seed, model, 1, False) if rng.random() < NEW_HAIRCUT else first
    images = np.zeros((VIEWS, 2, ROWS, COLUMNS), np.int8)
    for view in range(VIEWS):
        if found := height_map_of(_crop(first if view < VIEWS / 2 else later, rng), template):
            images[view] = found.image
    return images, first.code


def _crop(person: Person, rng: np.random.Generator) -> Crop:
    shot = training_shot(rng, 290)
    depth, true = render_depth(person, shot)
    return detected_crop(miscalibrated(depth, shot, rng), true, shot, rng)


def detected_crop(frame: Frame, true: np.ndarray, shot: Shot, rng: np.random.Generator) -> Crop:
    """The crop of the face whose true landmarks (5, 3) are found as roughly as by a detector."""
    # A detector errs more on a turned face, and colour is never quite registered to depth.
    error_mm = rng.uniform(1, 4) * (1 + (shot.yaw / 65) ** 2 + (shot.pitch / 40) ** 2)
    errors = error_mm * (rng.normal(0, 1, (5, 2)) + rng.normal(0, 0.8, 2))
    return crop_at(frame, shot.lens.project(true + np.pad(errors, ((0, 0), (0, 1)))))
