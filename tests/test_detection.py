"""Finding faces before turned cameras, in poor light, in streams and with no pack."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from stages.align import align
from stages.alignment.aligner import Aligner
from stages.errors import UsageError
from stages.geometry import warp
from stages.geometry.crop import TEMPLATE, box_around
from stages.geometry.exposure import measure_exposure, restored
from stages.geometry.face import Face
from stages.geometry.frame import Frame
from stages.models.depth.finder import DepthFinder
from stages.models.detection.mounting import SETTLED_PERIOD
from stages.models.embedders.registry import load_embedder
from stages.preprocess import preprocess
from stages.settings import Settings
from stages.shards.columns import crop_from_row
from stages.synth import Shot, render

SIZE = (320, 240)
PEOPLE = range(8)


@cache
def capture(person, **fixed):
    """A frame, and its true landmarks."""
    shot = Shot.random(person, size=SIZE, occlusion="none", **fixed)
    made = render(person, shot)
    return Frame(made.rgb, made.depth, made.camera), made.landmarks


def turned(person, rotation):
    frame, truth = capture(person)
    return frame.turned(rotation), warp.apply(frame.turning(rotation), truth)


def dimmed(frame, seed):
    noise = np.random.default_rng(seed).normal(0, 2.5, frame.rgb.shape)
    return replace(frame, rgb=np.rint(frame.rgb * 0.07 + noise).clip(0, 255).astype(np.uint8))


def pair(distance):
    """Person 0 at 800 mm on the left, and person 1 on the right."""
    left, right = (
        capture(person, distance=far, offset=(0, 0), clutter=0, desk=False, yaw=0)[0]
        for person, far in ((0, 800), (1, distance))
    )
    return Frame(
        np.hstack([left.rgb, right.rgb]), np.hstack([left.depth, right.depth]), left.camera
    )


def miss(landmarks, truth):
    """The mean distance from the truth, in pixels of the 112-pixel template."""
    scale = warp.scale_of(warp.similarity(truth, TEMPLATE))
    return np.linalg.norm(landmarks - truth, axis=1).mean() * scale


def marked(row):
    return warp.apply(warp.invert(row["transform"]), row["landmarks"])


@pytest.fixture
def aligner(pack):
    return Aligner(settings=Settings(pack=pack, device="cpu"))


@pytest.fixture
def packless():
    return Aligner(settings=Settings(pack="none", device="cpu"))


@pytest.fixture(params=["aligner", "packless"])
def either(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def piped(tmp_path, settings, pack):
    """The table of crops of people 0, 1, ... when each is stored with the rotation given."""

    def run(rotations, **options):
        (tmp_path / "set" / "a").mkdir(parents=True, exist_ok=True)
        for person, rotation in enumerate(rotations):
            frame, _ = turned(person, rotation)
            cv2.imwrite(tmp_path / "set" / "a" / f"{person}_rgb.png", frame.rgb[..., ::-1])
            cv2.imwrite(tmp_path / "set" / "a" / f"{person}_depth.png", frame.depth)
        frames = preprocess("folder", tmp_path / "set", settings=settings)
        return align(frames, settings=replace(settings, pack=pack), **options).finish().read()

    return run


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_turned_camera_gives_the_upright_crops(piped, caplog, rotation):
    upright = piped([0] * 5)
    assert "turned" not in caplog.text
    crops = piped([rotation] * 5)
    assert caplog.text.count(f"rotated by {360 - rotation} degrees") == 1
    for column in ("rgb", "depth", "landmarks"):
        np.testing.assert_allclose(crops[column], upright[column], atol=1)
    for person in range(5):
        row = {name: crops[name][person] for name in ("transform", "landmarks")}
        truth = turned(person, rotation)[1]
        assert miss(marked(row), truth) < 8
        assert (crops["quality/box"][person, :2] < truth.min(axis=0)).all()
        assert (crops["quality/box"][person, 2:] > truth.max(axis=0)).all()


def test_one_turned_capture_is_righted_and_does_not_turn_the_camera(piped, caplog):
    upright, mixed = piped([0] * 5), piped([180, 0, 0, 0, 90])
    np.testing.assert_allclose(mixed["rgb"], upright["rgb"], atol=1)
    assert "turned" not in caplog.text


def test_a_given_rotation_is_used_and_a_wrong_one_is_named(piped, caplog):
    assert not any(piped([90] * 6, rotate=270)["rgb_error"])
    assert "turned" not in caplog.text
    for wrong in (0, 90, 180):
        crops = piped([90] * 6, rotate=wrong)
        assert not crops["faces"].any()
        assert all("rotate=270" in error for error in crops["rgb_error"])


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_single_turned_frame_in_dim_light_is_cut_at_the_face(pack, rotation):
    for person in PEOPLE[:4]:
        frame, truth = turned(person, rotation)
        row = Aligner(settings=Settings(pack=pack, device="cpu")).align(dimmed(frame, person))
        assert miss(marked(row), truth) < 8


def test_a_body_and_a_wall_with_no_head_give_no_crop(either):
    for person in PEOPLE[:4]:
        frame, truth = capture(person)
        below_chin = round(truth[:, 1].max() + 0.8 * np.ptp(truth[:, 1]))
        rgb, depth = frame.rgb.copy(), frame.depth.copy()
        rgb[:below_chin], depth[:below_chin] = rgb[0], np.median(depth[0])
        row = either.align(replace(frame, rgb=rgb, depth=depth))
        assert row["faces"] == 0
        assert row["rgb_error"].startswith("no face found")


@pytest.mark.parametrize(("score", "faces"), [(0.7, 0), (0.9, 1)])
def test_a_doubtful_find_in_depth_must_be_shaped_like_a_face(monkeypatch, packless, score, faces):
    frame, truth = capture(0)
    on_neck = truth + np.array([0, 1.8 * np.ptp(truth[:, 1])])
    for landmarks, expected in ((truth, 1), (on_neck, faces)):
        found = [Face(box_around(landmarks), landmarks, score, depth_only=True)]
        monkeypatch.setattr(DepthFinder, "__call__", lambda *_, found=found: found)
        assert packless.align(frame)["faces"] == expected


def test_supplied_landmarks_show_the_rotation_by_themselves(packless):
    upright = packless.align(capture(0)[0], landmarks=capture(0)[1])
    frame, truth = turned(0, 90)
    row = packless.align(frame, landmarks=truth)
    np.testing.assert_allclose(row["rgb"], upright["rgb"], atol=1)
    np.testing.assert_allclose(marked(row), truth, atol=1e-3)


@pytest.mark.parametrize(("option", "value"), [("crop", "bxo"), ("rotate", 45), ("size", 10)])
def test_a_mistyped_option_is_an_error(stored, settings, option, value):
    with pytest.raises(UsageError, match=option):
        align(stored["frames"], settings=settings, **{option: value})


def test_dim_colour_brings_depths_landmarks_nearer_to_those_of_good_light(aligner, packless):
    refined, rough = [], []
    for person in PEOPLE:
        frame, _ = capture(person)
        lit, dim = marked(aligner.align(frame)), dimmed(frame, person)
        refined.append(miss(marked(aligner.align(dim)), lit))
        rough.append(miss(marked(packless.align(dim)), lit))
    assert np.mean(refined) < min(3, 0.9 * np.mean(rough))


def test_depth_that_lies_beside_a_dim_picture_does_not_pull_its_landmarks(aligner):
    shifts = []
    for person in PEOPLE:
        frame, truth = capture(person)
        dim, step = dimmed(frame, person), round(0.35 * np.ptp(truth[:, 1]))
        beside = replace(dim, depth=np.roll(dim.depth, step, axis=0))
        shifts.append(
            (marked(aligner.align(beside)) - marked(aligner.align(dim)))[:, 1].mean() / step
        )
    assert np.median(shifts) < 0.2


def test_a_dim_face_is_found_without_depth(aligner):
    for person in PEOPLE[:4]:
        frame, truth = capture(person, distance=650)
        row = aligner.align(replace(dimmed(frame, person), depth=None))
        assert miss(marked(row), truth) < 10


def test_restoring_leaves_a_lit_face_alone_and_makes_a_dim_one_recognisable(packless, pack):
    embed = load_embedder("rgb", "default", Settings(pack=pack, quick_start=True), None)
    gains = []
    for person in PEOPLE[:4]:
        frame, truth = capture(person)
        lit, dim = (
            crop_from_row(packless.align(one, landmarks=truth))
            for one in (frame, dimmed(frame, person))
        )
        assert restored(lit) is lit
        assert measure_exposure(restored(dim)).light > 80
        _, raw, mended = np.corrcoef(embed([lit, dim, restored(dim)]))[0]
        gains.append(mended - raw)
    assert np.mean(gains) > 0.1


def test_infrared_is_searched_where_colour_is_black(aligner):
    frame, truth = capture(0)
    grey = np.dstack([frame.rgb[..., 0]] * 3)
    row = aligner.align(Frame(np.zeros_like(grey), None, frame.camera, ir=grey))
    assert miss(marked(row), truth) < 8
    assert row["ir_error"] == ""
    assert "black" in row["rgb_error"]


def test_with_no_pack_depth_places_the_landmarks_for_colour(packless):
    for person in PEOPLE:
        frame, truth = capture(person)
        row = packless.align(frame)
        assert row["rgb_error"] == row["depth_error"] == ""
        assert miss(marked(row), truth) < 6
    assert "needs depth" in packless.align(replace(frame, depth=None))["rgb_error"]


def test_a_second_face_is_counted_and_weighed(either):
    alone, level, behind = map(either.align, (capture(0)[0], pair(820), pair(1150)))
    assert (alone["faces"], alone["quality/rival"]) == (1, 0)
    assert level["faces"] == 2
    assert level["quality/rival"] > 0.8
    assert behind["quality/rival"] < 0.6
    assert behind["quality/box"][2] < SIZE[0]


def test_the_share_of_a_face_beyond_the_frame_is_measured(packless):
    frame, truth = capture(0, yaw=0)
    assert packless.align(frame, landmarks=truth)["quality/cut_off"] == 0
    edge = round(truth[:, 0].mean()) + 2
    half = replace(frame, rgb=frame.rgb[:, :edge], depth=frame.depth[:, :edge])
    assert 0.35 < packless.align(half, landmarks=truth)["quality/cut_off"] < 0.55


def test_a_stream_finds_everyone_and_cuts_each(either):
    frame = pair(1000)
    near, far = faces = either.find(frame)
    assert near.centre[0] < SIZE[0] < far.centre[0]
    row = either.cut(frame, far, faces)
    np.testing.assert_allclose(marked(row), far.landmarks, atol=1e-3)
    assert row["faces"] == 2
    assert row["quality/rival"] > 1


@pytest.mark.parametrize("rotation", [0, 90])
def test_a_face_is_followed_until_it_leaves(either, rotation):
    frame, truth = turned(1, rotation)
    (face,) = either.find(frame)
    for shift in (6, 12, 18, 24):
        rgb, depth = (np.roll(image, shift, axis=1) for image in (frame.rgb, frame.depth))
        face = either.follow(replace(frame, rgb=rgb, depth=depth), face)
        assert miss(face.landmarks, truth + np.array([shift, 0])) < 8
    wall = replace(frame, rgb=np.full_like(rgb, 120), depth=np.full_like(depth, 2000))
    assert either.follow(wall, face) is None
    assert either.find(wall) == []


def test_a_stream_notices_that_its_camera_was_turned(packless, caplog):
    for person in PEOPLE[:4]:
        packless.find(capture(person)[0])
    frame, truth = turned(1, 180)
    for _ in range(3 * SETTLED_PERIOD):
        faces = packless.find(frame)
    assert miss(faces[0].landmarks, truth) < 8
    assert "rotated by 180" in caplog.text
