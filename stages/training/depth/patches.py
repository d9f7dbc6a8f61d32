"""Renders the face finder's training data: patches on, near and away from faces."""

from dataclasses import replace

import numpy as np

from stages.geometry.frame import Frame
from stages.geometry.heads import possible_heads
from stages.models.depth.patches import CLOSE, WIDE, Patch
from stages.synth import FaceModel, make_person, render_depth
from stages.training.depth.shots import training_shot

SCENES = 4
REACH_MM = {WIDE: (100, 125), CLOSE: (40, 65)}
"""A face nearer than the first to a patch's middle is to be found, one past the second is not."""
SPREAD_MM = {WIDE: 45, CLOSE: 11}

Examples = list[tuple[np.ndarray, np.ndarray]]


def person_patches(number: int, seed: int, model: FaceModel) -> dict[Patch, Examples]:
    """For each network, patches of one person's scenes, and what `SpotNet` should give for them."""
    rng = np.random.default_rng([seed, number, 0, 3])
    person = make_person(number, seed, model, 0, False)
    examples: dict[Patch, Examples] = {WIDE: [], CLOSE: []}
    for _ in range(SCENES):
        shot = training_shot(rng, rng.choice([380, 380, 800]), farthest=2300)
        away = rng.random() < 0.06
        shot = replace(
            shot,
            yaw=rng.uniform(125, 235) if away else shot.yaw,
            roll=shot.roll * 1.4,
            occlusion="hand" if rng.random() < 0.06 else shot.occlusion,
            wall=shot.wall and rng.choice([shot.wall, rng.uniform(90, 250)]),
            desk=rng.random() < 0.2,
            clutter=int(rng.integers(7))
            if shot.size[0] * shot.distance > 500 * shot.lens.fx
            else 0,
        )
        depth, true = render_depth(person, shot)
        landmarks = shot.lens.project(true)
        middle, pixels_per_mm = landmarks.mean(axis=0), shot.lens.fx / shot.distance
        rough = _roughened(depth, middle, pixels_per_mm, shot.distance, rng)
        frame = Frame(None, rough)
        places = [head.centre for head in possible_heads(depth, shot.lens.fx, 4)]
        places += [rng.uniform(0, shot.size)]
        for patch, (within, beyond) in REACH_MM.items():
            near = middle + rng.normal(0, SPREAD_MM[patch], (3, 2)) * pixels_per_mm
            near[0] += rng.normal(0, 18, 2) * pixels_per_mm
            for centre in [*near, *(places if patch == WIDE else places[-3:])]:
                distance = frame.distance_at(centre, (8 if patch == WIDE else 30) * pixels_per_mm)
                if not distance:
                    continue
                focal = shot.lens.fx * np.exp(rng.normal(0, 0.07))
                offsets = (landmarks - centre) * distance / focal
                off = np.hypot(*offsets.mean(axis=0))
                hidden = away or abs(distance - true[:, 2].mean()) > 125
                if hidden or not within < off < beyond:
                    target = np.append(off <= within and not hidden, offsets).astype(np.float32)
                    examples[patch].append((patch.cut(rough, centre, distance, focal), target))
    return examples


def _roughened(
    depth: np.ndarray,
    face: np.ndarray,
    pixels_per_mm: float,
    distance: float,
    rng: np.random.Generator,
) -> np.ndarray:
    """With a wrong gain, sometimes stray points all around, and sometimes cut close to the face."""
    gain = np.exp(rng.normal(0.03, 0.08))
    rough = np.where(depth > 0, (depth - distance) * gain + distance, 0).astype(np.float32)
    if rng.random() < 0.3:
        behind = (rough == 0) | (rough > distance + 250)
        stray = behind & (rng.random(rough.shape) < rng.uniform(0, 0.5))
        rough[stray] = distance + rng.uniform(-100, 500, stray.sum())
    if rng.random() < 0.3:
        left, top = np.maximum(face - rng.uniform(75, 170, 2) * pixels_per_mm, 0).astype(int)
        right, bottom = (face + rng.uniform(75, 170, 2) * pixels_per_mm).astype(int)
        rough[:top] = rough[bottom:] = rough[:, :left] = rough[:, right:] = 0
    return rough
