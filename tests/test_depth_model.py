"""The depth embedder and face finder, on renders of the built-in head, which they never saw."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from stages.errors import ModelError
from stages.geometry.camera import Camera
from stages.geometry.crop import landmark_transform
from stages.geometry.cutting import cut_crop
from stages.geometry.frame import Frame
from stages.geometry.truncation import face_limits
from stages.models.depth.chart import load_template
from stages.models.depth.embedder import DepthEmbedder, relief_images
from stages.models.depth.finder import DepthFinder
from stages.models.depth.height_map import height_map_of
from stages.models.depth.weights import SHIPPED, TEMPLATE
from stages.models.embedders.descriptors import surface_normals
from stages.synth import Sensor, Shot, make_person, render_depth
from stages.synth.mesh import blob, join, panel, rotation
from stages.synth.procedural import procedural_model
from stages.synth.raster import rasterise

NEAR = Shot(size=(220, 220), camera=Camera.centred(500, 220, 220))
PEOPLE = 12


def capture(number, shot):
    depth, points = render_depth(make_person(number, painted=False), shot)
    return Frame(None, depth, shot.lens), shot.lens.project(points)


def crop_of(frame, landmarks, size=160):
    limits = face_limits(frame.distance_at(landmarks.mean(axis=0), 12))
    return cut_crop(frame, landmarks, landmark_transform(landmarks, size), size, limits)


def eight_bit(frame, sign):
    levels = (128 + sign * (frame.depth - 900.0) / 4).round().clip(0, 255)
    return Frame(None, levels * (frame.depth > 0), metric=False)


def rank1(vectors):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    best = (unit[PEOPLE:] @ unit[:PEOPLE].T).argmax(axis=1)
    return (best == np.arange(len(best)) % PEOPLE).mean()


@pytest.fixture(scope="module")
def captures():
    """A frontal view of each person, then two turned ones at other distances."""
    shots = [
        NEAR,
        replace(NEAR, yaw=35, distance=1050, expression="smile", seed=1),
        replace(NEAR, yaw=-15, pitch=-20, distance=750, sensor=Sensor("tof", 500, step=1), seed=2),
    ]
    return [capture(number, shot) for shot in shots for number in range(PEOPLE)]


@pytest.mark.parametrize("angles", [(40, 0, 0), (-55, 10, 0), (0, -30, 20), (20, 30, -10)])
def test_the_fit_follows_the_head_from_rough_landmarks(angles):
    template, rng = load_template(SHIPPED / TEMPLATE), np.random.default_rng(0)
    turns = []
    for yaw, pitch, roll in ((0, 0, 0), angles):
        frame, landmarks = capture(1, replace(NEAR, yaw=yaw, pitch=pitch, roll=roll))
        turns.append(
            height_map_of(crop_of(frame, landmarks + rng.normal(0, 2, (5, 2))), template).turn
        )
    left_over = turns[1] @ rotation(*angles) @ turns[0].T
    assert np.degrees(np.arccos((np.trace(left_over) - 1) / 2)) < 10


@pytest.mark.parametrize("size", [160, 96, 320])
def test_people_are_recognised_across_pose_distance_and_sensor(captures, size):
    assert rank1(DepthEmbedder()([crop_of(*one, size) for one in captures])) > 0.9


def test_an_unknown_focal_length_is_coped_with(captures):
    crops = [crop_of(replace(frame, camera=None), marks) for frame, marks in captures]
    assert rank1(DepthEmbedder()(crops)) > 0.8


@pytest.mark.parametrize("sign", [1, -1])
def test_depth_with_no_unit_does_no_worse_than_the_descriptor(captures, sign):
    crops = [crop_of(eight_bit(frame, sign), marks) for frame, marks in captures]
    descriptor = rank1(np.array([surface_normals(crop) for crop in crops]))
    assert rank1(DepthEmbedder()(crops)) >= max(descriptor, 0.7)


def test_too_little_depth_fails_that_crop_alone(captures):
    good = crop_of(*captures[0])
    sparse = np.zeros_like(good.depth)
    sparse[88:94, 78:84] = 850
    flat = replace(good, depth=np.full_like(good.depth, 77), metric=False)
    vectors = DepthEmbedder()([replace(good, depth=sparse), good, flat])
    assert np.isnan(vectors[[0, 2]]).all()
    np.testing.assert_allclose(vectors[1], DepthEmbedder()([good])[0], atol=1e-4)


@pytest.mark.parametrize(
    "change",
    [
        {"distance": 450},
        {"distance": 1500, "offset": (400, -200), "clutter": 4},
        {"yaw": 45, "desk": True},
        {"pitch": -25, "roll": 15, "wall": 150},
        {"occlusion": "glasses", "expression": "laugh", "sensor": Sensor("tof", 365, step=8)},
    ],
)
@pytest.mark.parametrize("known_camera", [True, False])
def test_the_finder_places_landmarks(change, known_camera):
    shot = Shot(**change)
    frame, truth = capture(3, shot)
    (face,) = DepthFinder()(frame if known_camera else replace(frame, camera=None))
    assert np.linalg.norm(face.landmarks - truth, axis=1).mean() * shot.distance / 575 < 10


def test_a_ball_a_wall_and_holes_are_no_faces():
    camera, blank = Shot().lens, np.ones(4)
    things = [
        blob((0, 0, 900), (80, 110, 95), blank, 24),
        panel((0, 0, 1500), (2e3, 0, 0), (0, 2e3, 0), blank),
    ]
    for depth in (
        rasterise(*join(things), camera, (640, 480))[0],
        np.zeros((480, 640)),
        np.ones((2, 3)),
    ):
        assert DepthFinder()(Frame(None, depth.astype(np.uint16), camera)) == []


def test_the_torch_network_has_the_shipped_weights(captures):
    import torch

    from stages.models.depth.storage import load_relief_net

    crops = [crop_of(*one) for one in captures[:2]]
    vectors = load_relief_net()(torch.from_numpy(relief_images(crops)).float())
    np.testing.assert_allclose(vectors.detach(), DepthEmbedder()(crops), atol=1e-3)


def test_the_models_are_small_and_run_without_torch():
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 8e6
    script = """
import sys
from stages.geometry.crop import landmark_transform
from stages.geometry.cutting import cut_crop
from stages.geometry.frame import Frame
from stages.models.depth.embedder import DepthEmbedder
from stages.models.depth.finder import DepthFinder
from stages.synth import render
frame = Frame(None, render(0).depth, render(0).camera)
marks = DepthFinder()(frame)[0].landmarks
DepthEmbedder()([cut_crop(frame, marks, landmark_transform(marks, 160), 160, (700, 1100))])
sys.exit("torch" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True, cwd=SHIPPED.parents[3])


def test_a_rebuild_writes_models_that_run(tmp_path, monkeypatch, captures):
    from stages.training.depth.rebuild import Rebuild

    shipped = DepthEmbedder().weights()
    monkeypatch.setenv("RGBD_DEPTH_MODELS", str(tmp_path))
    with pytest.raises(ModelError, match="RGBD_DEPTH_MODELS"):
        DepthEmbedder().weights()
    rebuild = Rebuild(procedural_model().coarser(5), tmp_path, effort=0.001)
    rebuild.finder()
    rebuild.embedder()
    rebuild.head_check()
    assert {file.name for file in tmp_path.glob("*.*")} == {
        file.name for file in SHIPPED.iterdir() if file.suffix != ".txt"
    }
    assert DepthEmbedder().weights() != shipped
    assert np.isfinite(DepthEmbedder()([crop_of(*captures[0])])).all()


def test_nonsense_gives_a_vector_or_a_failure_and_never_a_crash():
    rng, crops = np.random.default_rng(0), []
    for _ in range(60):
        level, roughness, spread, focal = 10 ** rng.uniform((0, -2, 0.5, 0), (3.8, 3, 2.5, 5))
        depth = (level + roughness * rng.normal(size=(80, 80))).clip(0).astype(np.float32)
        camera = Camera.centred(focal, 80, 80) if rng.random() < 0.6 else None
        marks = 40 + spread * rng.normal(size=(5, 2)) * (1, rng.random() < 0.8)
        frame = Frame(None, depth, camera, metric=rng.random() < 0.7)
        DepthFinder()(frame)
        crops.append(cut_crop(frame, marks, landmark_transform(marks, 160), 160, (0, 6500)))
    finite = np.isfinite(DepthEmbedder()(crops))
    assert (finite.all(axis=1) == finite.any(axis=1)).all()
    assert 0 < finite.mean() < 1
