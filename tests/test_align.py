"""`align`, on rendered scenes."""

import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest

from stages.align import align
from stages.core.table import rows_of
from stages.errors import ModelError
from stages.geometry import warp
from stages.geometry.crop import MARGIN, TEMPLATE
from stages.preprocess import preprocess
from stages.shards.columns import crop_from_row


@pytest.fixture(scope="module")
def scene(rendered):
    """A frontal capture: BGR, depth, landmarks and focal length."""
    with (rendered / "manifest.csv").open() as file:
        row = next(csv.DictReader(file))
    depth = cv2.imread(str(rendered / row["depth"]), cv2.IMREAD_UNCHANGED)
    landmarks = np.array(row["landmarks"].split(), float).reshape(5, 2)
    return cv2.imread(str(rendered / row["rgb"])), depth, landmarks, float(row["fx"])


@pytest.fixture
def align_one(tmp_path, settings):
    def run(rgb, depth=None, landmarks=None, fx="", pack="no-pack", truncate="face", **options):
        names = []
        for name, image in (("rgb.png", rgb), ("depth.png", depth)):
            names.append(name if image is not None and cv2.imwrite(tmp_path / name, image) else "")
        marks = "" if landmarks is None else " ".join(map(str, landmarks.ravel()))
        manifest = f"subject,rgb,depth,fx,landmarks\na,{','.join(names)},{fx},{marks}\n"
        (tmp_path / "manifest.csv").write_text(manifest)
        frames = preprocess("folder", tmp_path, truncate=truncate, settings=settings)
        crops = align(frames, settings=replace(settings, pack=pack), **options)
        return rows_of(crops.finish().read())[0]

    return run


def landmark_error(row, truth):
    """The mean distance from the true landmarks, as a share of the distance between the eyes."""
    found = warp.apply(warp.invert(row["transform"]), row["landmarks"])
    return np.linalg.norm(found - truth, axis=1).mean() / np.linalg.norm(truth[0] - truth[1])


def test_colour_and_depth_are_cut_with_one_transform(align_one, scene):
    rgb, depth, landmarks, fx = (np.copy(part) for part in scene)
    x, y = np.rint(landmarks[2]).astype(int)
    rgb[y - 2 : y + 3, x - 2 : x + 3] = (255, 0, 255)
    depth[y - 2 : y + 3, x - 2 : x + 3] = np.median(depth[y - 5 : y + 5, x - 5 : x + 5]) - 60
    crop = crop_from_row(align_one(rgb, depth, landmarks, fx))
    in_colour = np.argwhere((crop.rgb == (255, 0, 255)).all(axis=2)).mean(axis=0)
    nearest = crop.depth[crop.depth > 0].min()
    in_depth = np.argwhere(np.abs(crop.depth - nearest) < 1).mean(axis=0)
    np.testing.assert_allclose([in_colour, in_depth], [crop.landmarks[2, ::-1]] * 2, atol=1.2)
    assert np.abs(crop.landmarks - MARGIN - TEMPLATE).max() < 8
    eyes_mm = np.linalg.norm(crop.landmarks[0] - crop.landmarks[1]) * crop.mm_per_pixel
    assert 50 < eyes_mm < 76


def test_the_default_keeps_the_face_behind_a_desk(align_one, scene):
    rgb, depth, landmarks, fx = scene
    desk = depth.copy()
    desk[-60:] = 350
    kept, clear = (align_one(rgb, image, landmarks, fx) for image in (desk, depth))
    assert kept["depth_error"] == ""
    np.testing.assert_array_equal(kept["depth"][:120], clear["depth"][:120])
    lost = align_one(rgb, desk, landmarks, fx, truncate="histogram")
    assert "truncate" in lost["depth_error"]
    assert lost["rgb_error"] == ""


def test_eight_bit_depth_keeps_its_levels_and_has_no_unit(align_one, scene):
    rgb, depth, landmarks, fx = scene
    levels = np.where(depth > 0, (128 + (depth - 850.0) / 4).clip(1, 255), 0).astype(np.uint8)
    crop, in_mm = (crop_from_row(align_one(rgb, one, landmarks, fx)) for one in (levels, depth))
    assert not crop.metric
    assert crop.distance == pytest.approx(128 + (in_mm.distance - 850) / 4, abs=1)


def test_a_box_crop_is_upright(align_one, scene):
    rgb, depth, landmarks, fx = scene
    tilted = landmarks + np.outer(landmarks[:, 0] - landmarks[2, 0], (0, 0.3))
    assert align_one(rgb, depth, tilted, fx, crop="box")["transform"][0, 1] == 0
    assert abs(align_one(rgb, depth, tilted, fx)["transform"][0, 1]) > 0.05


def test_landmarks_off_the_image_fail_the_capture(align_one, scene):
    rgb, depth, landmarks, fx = scene
    assert "landmarks" in align_one(rgb, depth, landmarks / 640, fx)["rgb_error"]


def test_the_pack_is_needed_only_to_detect(align_one, scene):
    assert align_one(*scene)["faces"] == 1
    with pytest.raises(ModelError, match="RGBD_PACK"):
        align_one(*scene, redetect=True)


@pytest.mark.parametrize("with_depth", [True, False])
def test_a_face_is_found_in_a_frame(align_one, scene, pack, with_depth):
    rgb, depth, landmarks, fx = scene
    row = align_one(rgb, depth if with_depth else None, fx=fx, pack=pack)
    assert row["faces"] == 1
    assert landmark_error(row, landmarks) < 0.2


def test_a_tight_crop_is_found(align_one, scene, pack):
    transform = warp.similarity(scene[2], TEMPLATE * 2.4 - 22)
    tight = cv2.warpAffine(scene[0], transform, (224, 224))
    assert landmark_error(align_one(tight, pack=pack), warp.apply(transform, scene[2])) < 0.2


@pytest.mark.parametrize("size", [(640, 480), (1920, 1080)])
def test_a_thirty_pixel_face_is_found(align_one, scene, pack, size):
    transform = warp.similarity(scene[2], TEMPLATE * (30 / 85) + (100, 300))
    small = warp.warp_colour(scene[0], transform, size)
    assert landmark_error(align_one(small, pack=pack), warp.apply(transform, scene[2])) < 0.3


def test_the_nearer_of_two_faces_is_the_subject(align_one, scene, pack):
    rgb, depth, landmarks, fx = scene
    near, far = (warp.similarity(landmarks, TEMPLATE * s + at) for s, at in ((1.2, 60), (0.8, 90)))
    colours = [warp.warp_colour(rgb, t, (320, 480)) for t in (far, near)]
    depths = [warp.warp_depth(depth, t, (320, 480)) / warp.scale_of(t) for t in (far, near)]
    row = align_one(np.hstack(colours), np.hstack(depths).astype(np.uint16), fx=fx, pack=pack)
    assert row["faces"] == 2
    assert landmark_error(row, warp.apply(near, landmarks) + np.array([320, 0])) < 0.2


@pytest.mark.parametrize("near_depth", [0, 500])
def test_a_nearer_face_wins_though_its_depth_shows_no_head(align_one, scene, pack, near_depth):
    rgb, depth, landmarks, fx = scene
    wall = np.where((depth == 0) | (depth > 1500), 3000, depth).astype(np.uint16)
    near = warp.similarity(landmarks, TEMPLATE * 2 + 50)
    colours = [rgb, warp.warp_colour(rgb, near, (320, 480))]
    depths = [wall, np.full((480, 320), near_depth, np.uint16)]
    row = align_one(np.hstack(colours), np.hstack(depths), fx=fx, pack=pack)
    assert landmark_error(row, warp.apply(near, landmarks) + np.array([640, 0])) < 0.2


def test_an_empty_scene_keeps_its_row_with_the_reason(align_one, pack):
    row = align_one(np.full((480, 640, 3), 128, np.uint8), pack=pack)
    assert (row["faces"], row["rgb_error"]) == (0, "no face found")


def test_depth_alone_is_aligned_with_no_pack(align_one, scene):
    _, depth, landmarks, fx = scene
    row = align_one(None, depth, fx=fx)
    assert (row["faces"], row["depth_error"]) == (1, "")
    assert landmark_error(row, landmarks) < 0.15


@pytest.mark.parametrize("level", [0.04, 0])
def test_a_face_in_the_dark_is_found_by_its_depth(align_one, scene, pack, level):
    rgb, depth, landmarks, fx = scene
    dark = np.random.default_rng(0).poisson(rgb * level).astype(np.uint8)
    row = align_one(dark, depth, fx=fx, pack=pack)
    assert landmark_error(row, landmarks) < 0.15
    assert row["depth_error"] == ""
    assert ("black" in row["rgb_error"]) == (level == 0)


def test_depth_is_asked_when_lit_colour_shows_no_face(align_one, scene, pack):
    rgb, depth, landmarks, fx = scene
    assert (
        landmark_error(align_one(np.full_like(rgb, 200), depth, fx=fx, pack=pack), landmarks) < 0.15
    )


@pytest.mark.parametrize("factor", [4, 0.1])
def test_depth_in_another_unit_is_named_and_colour_survives(align_one, scene, pack, factor):
    rgb, depth, _, fx = scene
    wrong = (depth * factor).astype(np.uint16)
    row = align_one(rgb, wrong, fx=fx, pack=pack)
    assert "scale" in row["depth_error"]
    assert row["rgb_error"] == ""
    assert "scale" in align_one(None, wrong, fx=fx)["depth_error"]


def test_depth_with_no_unit_needs_colour_or_landmarks(align_one, scene):
    assert "no unit" in align_one(None, (scene[1] // 8).astype(np.uint8))["depth_error"]
