"""Renders the embedder's training data: several reliefs of each made-up person."""

import numpy as np

from stages.geometry.crop import CROP_SIZE, Crop, box_around, landmark_transform
from stages.geometry.cutting import cut_crop
from stages.geometry.truncation import face_limits
from stages.models.depth.chart import COLUMNS, ROWS, MeanFace
from stages.models.depth.height_map import height_map_of
from stages.synth import FaceModel, Person, make_person, render_depth
from stages.training.depth.shots import miscalibrated, training_shot

VIEWS = 4
NEW_HAIRCUT = 0.35
"""The share of people whose hair and clothes change between their views."""


def person_reliefs(
    number: int, seed: int, model: FaceModel, template: MeanFace
) -> tuple[np.ndarray, np.ndarray]:
    """One person's reliefs (VIEWS, 2, ROWS, COLUMNS), each by another sensor, and their code."""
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
    frame = miscalibrated(depth, shot, rng)
    # A detector errs more on a turned face, and colour is never quite registered to depth.
    error_mm = rng.uniform(1, 4) * (1 + (shot.yaw / 65) ** 2 + (shot.pitch / 40) ** 2)
    true[:, :2] += error_mm * (rng.normal(0, 1, (5, 2)) + rng.normal(0, 0.8, 2))
    landmarks = shot.lens.project(true)
    transform = landmark_transform(landmarks, CROP_SIZE)
    side = np.ptp(box_around(landmarks)[::2])
    limits = face_limits(frame.distance_at(landmarks.mean(axis=0), side / 5) or shot.distance)
    return cut_crop(frame, landmarks, transform, CROP_SIZE, limits)
