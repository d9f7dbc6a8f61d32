"""Colour and depth from two cameras, and depth in the wrong unit."""

import json
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from captures import decoded, image, portrait, put, stored

from stages.errors import RgbdError
from stages.formats.calibration import read_calibration
from stages.geometry.camera import Camera
from stages.geometry.outlines import misfit, outlines_of
from stages.geometry.registration import Calibration, Lens, register, to_colour_pixels
from stages.shards.columns import frame_from_row
from stages.synth import Sensor, Shot, render

LENS = Lens(Camera(100, 100, 40, 30), (80, 60))
RIG = {
    "colour": {"width": 320, "height": 240, "fx": 310},
    "depth": {"width": 320, "height": 240, "fx": 195},
    "translation_mm": [50, 0, 0],
}


@cache
def two_views(person):
    """What RIG's colour camera and its depth camera see."""
    shot = Shot(size=(320, 240), sensor=Sensor("ideal"), distance=600 + 30 * person, yaw=8 * person)
    colour = replace(shot, camera=Camera.centred(310, 320, 240), offset=(50, 0))
    return render(person, colour), render(
        person, replace(shot, camera=Camera.centred(195, 320, 240))
    )


def two_camera_set(root):
    for person in range(4):
        colour, depth = two_views(person)
        put(
            root,
            {f"{person}/rgb.png": image(colour.rgb), f"{person}/depth.png": image(depth.depth)},
        )
    return root


def test_the_nearer_surface_hides_the_farther_and_the_unseen_is_a_hole():
    depth = np.full((60, 80), 2000, np.uint16)
    depth[:, 30:40] = 500
    seen = register(depth, Calibration(LENS, LENS, translation=(40, 0, 0)))[30]
    # The post moves by 8 pixels and the wall by 2.
    assert (seen[38:48] == 500).all() and (seen[32:38] == 0).all()
    assert (seen[2:32] == 2000).all() and (seen[49:] == 2000).all()
    assert set(seen) == {0, 500, 2000}


def test_a_turned_camera_with_distortion_agrees_with_opencv():
    turn, shift, bent = np.array([0.03, -0.1, 0.05]), (30, -5, 8), (0.1, -0.05, 0.002, 0.001, 0.01)
    rotation = tuple(map(tuple, cv2.Rodrigues(turn)[0].tolist()))
    rig = Calibration(LENS._replace(distortion=bent), LENS, rotation, shift)
    depth = (700 + 2 * np.indices((60, 80))[1]).astype(np.uint16)
    pixels = np.array([(30.0, 20), (60, 45), (45, 30)])
    points = LENS.camera.unproject(pixels, 700 + 2 * pixels[:, 0])
    matrix = np.array([(100.0, 0, 40), (0, 100, 30), (0, 0, 1)])
    expected = cv2.projectPoints(points, turn, np.array(shift, float), matrix, np.array(bent))[0][
        :, 0
    ]
    np.testing.assert_allclose(to_colour_pixels(pixels, depth, rig), expected, atol=0.01)
    found = cv2.remap(register(depth, rig), *expected.astype("f4").T[:, None], cv2.INTER_LINEAR)
    np.testing.assert_allclose(found[0], points @ rotation[2] + shift[2], atol=0.2)


def test_a_calibration_registers_a_face(tmp_path, settings):
    root = put(two_camera_set(tmp_path / "set"), {"calibration.json": json.dumps(RIG, indent="\t")})
    frame, _ = frame_from_row(stored(root, settings)[0])
    truth = two_views(0)[0]
    head = truth.depth < 700
    assert frame.camera == truth.camera and (frame.depth[head] > 0).mean() > 0.95
    assert np.median(np.abs(frame.depth.astype(int) - truth.depth)[head]) <= 2


def test_two_views_of_one_size_are_not_taken_for_one(tmp_path, settings):
    root = two_camera_set(tmp_path / "set")
    rows = stored(root, settings)
    assert all("`calibration`" in row["depth_error"] and not row["rgb_error"] for row in rows)
    assert not any(row["depth_error"] for row in stored(root, settings, registered=True))


@pytest.mark.parametrize(("view", "accepted"), [(0, True), (1, False)])
def test_depth_of_another_size_must_show_the_same_view(tmp_path, settings, view, accepted):
    files = {"a/rgb.png": image(two_views(0)[0].rgb)}
    files["a/depth.png"] = image(two_views(0)[view].depth[::2, ::2])
    frame, errors = decoded(put(tmp_path / "set", files), settings)
    assert (frame.depth is not None) == accepted and ("160x120" in errors["depth"]) != accepted


def test_a_dataset_taken_to_be_registered_has_its_offset_corrected(tmp_path, settings, caplog):
    for n in range(3):
        rgb, depth = portrait(n)[:2]
        assert misfit([outlines_of(rgb, depth)], slack=0) is None
        place = f"fold1/testing/{n}"
        moved = np.roll(depth, (-4, 10), (0, 1))
        put(
            tmp_path / "set",
            {f"{place}/RGB/1.png": image(rgb), f"{place}/Depth/1.png": image(moved)},
        )
    frame, _ = frame_from_row(stored(tmp_path / "set", settings, "iiitd")[0])
    nose = portrait(0).landmarks[2].astype(int)
    found, true = (
        abs(d - float(portrait(0).depth[nose[1], nose[0]])) < 60
        for d in (frame.depth, portrait(0).depth)
    )
    assert np.argwhere(found).mean(axis=0) == pytest.approx(np.argwhere(true).mean(axis=0), abs=1.1)
    assert "depth lies off colour" in caplog.text


def test_a_calibration_of_other_sizes_is_named(tmp_path, settings):
    rig = json.dumps(RIG | {"depth": {"width": 848, "height": 480, "fx": 420}})
    root = put(two_camera_set(tmp_path / "set"), {"calibration.yaml": rig})
    assert "for depth of 848x480" in stored(root, settings)[0]["depth_error"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"translation_mm": [0.015, 0, 0]}, "is it in mm"),
        ({"translation_mm": [15, 0]}, "three numbers"),
        ({"translation": [15, 0, 0]}, "unknown key 'translation'"),
        ({"rotation": [1, 0, 0, 0, 1, 0, 0, 0, 1]}, "three rows"),
        ({"rotation": [[1, 0, 0], [0, 1, 0], [0, 0, -1]]}, "not a rotation"),
        ({"depth": {"width": 320, "height": 240}}, "depth: fx is missing"),
        ({"depth": {"width": 320, "height": 240, "fx": "195,5"}}, "fx should be a valid number"),
        ({"depth": {"width": 320, "height": 240, "fx": 195, "5": ""}}, "unknown key '5'"),
        ({"Color": RIG["colour"]}, "given twice"),
        ({"depth": {"width": 320, "height": 240, "fx": 1.93}}, "in pixels"),
    ],
)
def test_a_faulty_calibration_is_explained(tmp_path, change, message):
    with pytest.raises(RgbdError, match=message):
        read_calibration(put(tmp_path, {"c.json": json.dumps(RIG | change)}) / "c.json")


@pytest.mark.parametrize(("factor", "caught"), [(1, False), (4, True), (0.25, True)])
def test_the_pipe_names_the_flag_for_a_wrong_unit(rendered, shell, factor, caught):
    run = shell(f"rgbd preprocess --root {rendered} --depth-scale {factor} | rgbd align")
    assert run.returncode == 0 and ("--depth-scale" in run.stderr) == caught
