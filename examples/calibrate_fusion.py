"""Fit what each defect of a capture costs each channel, on renders, and print the table.

    python examples/calibrate_fusion.py path/to/ICT-FaceKit

The table is COSTS in stages/scoring/reliability.py. It needs the InsightFace pack.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from scipy.optimize import least_squares

from stages.geometry.crop import CROP_SIZE, landmark_transform
from stages.geometry.cutting import cut_crop
from stages.geometry.frame import Frame
from stages.geometry.quality import MEASURES, measure_quality
from stages.geometry.truncation import face_limits
from stages.models.embedders.registry import load_embedder
from stages.scoring.reliability import COSTS, defects
from stages.settings import Settings
from stages.synth import Light, load_ict, make_person, render
from stages.training.depth.shots import training_shot

PEOPLE, CAPTURES = 120, 8


def capture(person, index, rng):
    """A clean frontal crop for index 0, and otherwise one with random defects."""
    shot = training_shot(rng, 320, farthest=2200)
    blur_mm = 0
    if index == 0:
        shot = replace(shot, yaw=0, pitch=0, expression="neutral", occlusion="none")
    else:
        level = np.exp(rng.uniform(-4, 0)) if rng.random() < 0.4 else 1
        shot = replace(shot, light=Light(*rng.uniform(-40, 40, 2), level=level))
        blur_mm = rng.uniform(0, 9) * (rng.random() < 0.3)
    rgb, depth, landmarks, camera = render(person, shot)
    rgb = cv2.GaussianBlur(rgb, (0, 0), blur_mm * camera.fx / shot.distance + 0.1)
    if index and rng.random() < 0.3:  # Sunlight, or a face too near, leaves patches unmeasured.
        patches = cv2.resize(rng.random((10, 10)), shot.size, interpolation=cv2.INTER_CUBIC)
        depth[patches < rng.uniform(0.1, 0.7)] = 0
    transform = landmark_transform(landmarks, CROP_SIZE)
    frame = Frame(rgb, depth, camera)
    return cut_crop(frame, landmarks, transform, CROP_SIZE, face_limits(shot.distance))


def separation(vectors):
    """Each probe's genuine score, in deviations above its impostor scores."""
    unit = np.nan_to_num(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    scores = unit @ unit[::CAPTURES].T
    own = np.arange(len(unit))[:, None] // CAPTURES == np.arange(PEOPLE)
    impostors = scores[~own].reshape(len(unit), -1)
    return (scores[own] - impostors.mean(axis=1)) / impostors.std()


def fit_costs(observed, sizes):
    """The best separation, then each cost, for separation = best * exp(-costs @ sizes)."""
    start = np.append(5, np.full(len(sizes), 0.1))
    return least_squares(
        lambda x: x[0] * np.exp(-x[1:] @ sizes) - observed, start, bounds=(0, 99)
    ).x


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("face_model", type=Path, help="an unpacked copy of ICT-FaceKit")
model, rng = load_ict(parser.parse_args().face_model), np.random.default_rng(0)
crops = [capture(make_person(n, 9, model), i, rng) for n in range(PEOPLE) for i in range(CAPTURES)]
measured = [measure_quality(crop) for crop in crops]
sizes = defects({f"quality/{name}": np.array([row[name] for row in measured]) for name in MEASURES})
probes = np.arange(len(crops)) % CAPTURES > 0
for modality, names in COSTS.items():
    observed = separation(load_embedder(modality, "default", Settings(), None)(crops))
    best, *costs = fit_costs(observed[probes], np.array([sizes[name][probes] for name in names]))
    table = {name: round(float(cost), 2) for name, cost in zip(names, costs, strict=True)}
    print(f"{modality}: {table}  (a flawless probe stands {best:.1f} deviations clear)")
