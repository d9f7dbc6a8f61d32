"""Whether depth is a head: live faces, prints, and depth that is not distance, all rendered."""

import re
from dataclasses import replace

import cv2
import numpy as np
import pytest

from stages.alignment.aligner import Aligner
from stages.geometry.camera import Camera
from stages.geometry.frame import Frame
from stages.models.depth import height_map
from stages.models.depth.embedder import DepthEmbedder
from stages.settings import Settings
from stages.shards.columns import crop_from_row
from stages.synth import EXPRESSIONS, Sensor, Shot, make_person, render_depth
from stages.synth.sheets import SHEETS, printed

SIZE = (280, 220)
WINDOW = Shot(size=SIZE, camera=Camera.centred(480, *SIZE))
ALIGNER = Aligner(settings=Settings(pack="none", device="cpu"), rotate=0)


def capture(person, shot):
    depth, points = render_depth(make_person(person, seed=41, painted=False), shot)
    grey = np.full((*depth.shape, 3), 120, np.uint8)
    return Frame(grey, depth, shot.lens), shot.lens.project(points)


def aligned(frame, landmarks, depth=None):
    if depth is not None:
        frame = replace(frame, depth=np.ascontiguousarray(depth), metric=depth.dtype != np.uint8)
    return ALIGNER.align(frame, landmarks=landmarks)


def passes(row):
    return not row["depth_error"] and row["quality/face_shape"] >= 0


def scene(seed, turn):
    rng = np.random.default_rng(seed)
    shot = replace(
        WINDOW,
        yaw=turn * rng.uniform(-1, 1),
        pitch=turn * rng.uniform(-0.5, 0.5),
        roll=rng.normal(0, 6),
        expression=str(rng.choice(list(EXPRESSIONS))),
        distance=rng.uniform(600, 1200),
        sensor=Sensor.random(rng),
        seed=seed,
    )
    frame, landmarks = capture(seed % 20, shot)
    return frame, landmarks + rng.normal(0, 1.2, (5, 2))


@pytest.fixture(scope="module")
def frontal():
    return [scene(seed, 15) for seed in range(20)]


@pytest.fixture(scope="module")
def aside():
    """People who stand off the middle of the frame, a little turned."""
    shot = replace(WINDOW, yaw=15, offset=(60, -35))
    return [capture(n, replace(shot, distance=750 + 120 * n, seed=n)) for n in range(3)]


def test_live_faces_pass_in_any_pose_and_with_any_sensor(frontal):
    rows = [aligned(*one) for one in frontal + [scene(seed, 60) for seed in range(20, 100)]]
    assert [row["depth_error"] for row in rows if row["depth_error"]] == []
    assert np.mean([passes(row) for row in rows]) >= 0.99


@pytest.mark.parametrize("size", [0.85, 1.15])
def test_small_and_large_heads_pass(frontal, size):
    assert all(passes(aligned(f, marks, f.depth * np.float32(size))) for f, marks in frontal)


@pytest.mark.parametrize(("nose", "most"), [(False, 0.007), (True, 0.05)])
def test_sheets_are_no_faces_and_no_mistake_of_the_camera_is_blamed(frontal, nose, most):
    rng = np.random.default_rng(0)
    rows = [
        aligned(frame, marks, printed(frame.depth, marks, frame.focal, kind, rng, nose))
        for frame, marks in frontal
        for kind in SHEETS
    ]
    assert np.mean([passes(row) for row in rows]) <= most
    assert np.mean([bool(row["depth_error"]) for row in rows]) <= 0.02


@pytest.mark.parametrize("nose_mm", [0, 22])
@pytest.mark.parametrize(
    "behind",
    [
        lambda x, y: 0 * x,
        lambda x, y: 0.27 * abs(x),
        lambda x, y: 100 - np.sqrt(np.maximum(100**2 - x * x, 0)),
        lambda x, y: x * x / 140 + y * y / 320,
    ],
    ids=["flat", "creased", "rolled", "domed"],
)
def test_sheets_that_the_renderer_did_not_make_are_no_faces(frontal, behind, nose_mm):
    for frame, marks in frontal[:5]:
        near = frame.distance_at(marks[2], 4) - 5
        y, x = (np.indices(frame.depth.shape) - marks[2, ::-1, None, None]) * near / frame.focal
        paper = near + behind(x, y) - nose_mm * np.exp(-((x / 15) ** 2) - (y / 22) ** 2)
        worn = np.where(np.hypot(x / 75, y / 105) < 1, paper, frame.depth).astype(np.uint16)
        assert not passes(aligned(frame, marks, worn))


@pytest.mark.parametrize("angles", [(0, 0), (40, 0), (0, -25)])
def test_the_turn_is_the_heads(angles):
    row = aligned(*capture(1, replace(WINDOW, yaw=angles[0], pitch=angles[1])))
    assert row["quality/turn"] == pytest.approx(np.hypot(*angles), abs=10)
    assert 0.5 < row["quality/fit"] <= 1


def inverse(depth, factor):
    return np.where(depth > 0, factor / np.maximum(depth, 1), 0)


def raw_shifts(depth):
    return np.where(depth > 0, 1092.5 - inverse(depth, 351_300), 2047).astype(np.uint16)


MISTAKES = {
    "mirrored against colour: flip": lambda depth: depth[:, ::-1],
    "top to bottom": lambda depth: depth[::-1],
    "upside down": lambda depth: depth[::-1, ::-1],
    "90 degrees clockwise": lambda depth: cv2.resize(
        np.rot90(depth), SIZE, interpolation=cv2.INTER_NEAREST
    ),
    "`calibration`": lambda depth: np.roll(depth, 36, axis=1),
    "bytes swapped": lambda depth: depth.byteswap(),
    "Kinect's raw": raw_shifts,
    "disparity": lambda depth: inverse(depth, 1e6).astype(np.float32),
    "about 0.25: .* `depth_scale`": lambda depth: depth * 4,
    "about 10: .* `depth_scale`": lambda depth: depth / np.float32(10),
    "saturated at 255.* PNG": lambda depth: depth.clip(0, 255).astype(np.uint8),
    "too coarse.* PNG": lambda depth: (depth * 0.03).astype(np.uint8),
}


@pytest.mark.parametrize("known_camera", [True, False])
@pytest.mark.parametrize("cause", MISTAKES)
def test_depth_that_is_not_distance_is_refused_with_its_cause(aside, cause, known_camera):
    for frame, marks in aside:
        given = frame if known_camera else replace(frame, camera=None)
        row = aligned(given, marks, MISTAKES[cause](frame.depth))
        assert re.search(cause, row["depth_error"])
        assert np.isnan(row["quality/face_shape"])
        assert not row["depth"].any()
        assert not row["rgb_error"]


@pytest.mark.parametrize("factor", [0.5, 2])
def test_intrinsics_of_another_resolution_are_named(aside, factor):
    for frame, marks in aside:
        stale = replace(frame, camera=Camera(*np.multiply(frame.camera, factor)))
        assert f"`fx` is {480 * factor:.0f}" in aligned(stale, marks)["depth_error"]


def test_a_fourfold_unit_is_noticed_close_up_with_no_focal_length():
    frame, marks = capture(2, replace(WINDOW, distance=400, camera=Camera.centred(280, *SIZE)))
    row = aligned(replace(frame, camera=None), marks, frame.depth * 4)
    assert "about 0.25" in row["depth_error"]


@pytest.mark.parametrize("mm_per_level", [4, -8])
def test_eight_bit_depth_that_holds_a_face_stays_usable(aside, mm_per_level):
    for frame, marks in aside:
        levels = (128 + (frame.depth - 870.0) / mm_per_level).clip(1, 255) * (frame.depth > 0)
        assert passes(aligned(frame, marks, levels.astype(np.uint8)))


def test_a_face_is_fitted_once_for_the_check_and_the_embedder(aside, monkeypatch):
    fits, fit = [], height_map.fit
    monkeypatch.setattr(height_map, "fit", lambda *given: fits.append(1) or fit(*given))
    crop = crop_from_row(aligned(*aside[0]))
    shared = DepthEmbedder()([crop])[0]
    assert len(fits) == 1
    own = DepthEmbedder()([crop.with_height_map(None)])[0]
    assert len(fits) == 2
    assert np.corrcoef(shared, own)[0, 1] > 0.999
