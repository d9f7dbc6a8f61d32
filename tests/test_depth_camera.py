"""One camera's arrays, files and recordings as frames, with one check of its views."""

import json

import numpy as np
import pytest
from captures import decoded, image, portrait, put
from test_registration import RIG, two_camera_set, two_views

from stages.datasets.capture import Sensor
from stages.errors import UsageError
from stages.frames import views
from stages.frames.depth_camera import DepthCamera

RGB, DEPTH = portrait()[:2]


def test_arrays_and_files_give_the_frame_that_is_stored(tmp_path, settings):
    root = put(tmp_path / "set", {"a/rgb.png": image(RGB), "a/depth.png": image(DEPTH)})
    expected, camera = decoded(root, settings, sensor=Sensor(290))[0], DepthCamera(Sensor(290))
    for taken in (
        camera.take(root / "a/rgb.png", root / "a/depth.png"),
        camera.take(RGB, DEPTH / 1e3),
    ):
        frame, errors = taken.frame()
        assert errors == {"rgb": "", "depth": ""} and frame.camera == expected.camera
        assert np.array_equal(frame.rgb, expected.rgb)
        np.testing.assert_allclose(frame.depth, expected.depth, atol=1e-3)


def test_one_image_is_had_without_the_other(tmp_path):
    gone = tmp_path / "gone.png"
    assert np.array_equal(DepthCamera().take(gone, DEPTH).depth_only().depth, DEPTH)
    assert np.array_equal(DepthCamera().take(RGB, gone).colour_only().rgb, RGB)
    assert DepthCamera().take(RGB, gone).frame()[1]["depth"] == "there is no such file"


def test_the_views_are_checked_on_the_first_scenes_only(monkeypatch):
    looks, look = [], views.outlines_of
    monkeypatch.setattr(views, "outlines_of", lambda *pair: looks.append(1) or look(*pair))
    camera = DepthCamera()
    assert not any(camera.take(RGB, DEPTH).frame()[1]["depth"] for _ in range(60))
    assert len(looks) == views.SCENES


def test_two_views_are_refused_and_a_folders_calibration_joins_them(tmp_path):
    root = two_camera_set(tmp_path / "set")
    assert "`calibration`" in [one.frame() for one in DepthCamera().play(root)][-1][1]["depth"]
    played = list(DepthCamera().play(put(root, {"calibration.json": json.dumps(RIG)}), fps=10))
    assert [one.time for one in played] == pytest.approx([0, 0.1, 0.2, 0.3])
    assert played[0].frame()[0].camera == two_views(0)[0].camera
    assert not any(one.frame()[1]["depth"] for one in played)


def test_a_dark_picture_is_no_evidence():
    dark = np.random.default_rng(0).integers(0, 12, RGB.shape, np.uint8)
    assert not DepthCamera().take(dark, DEPTH).frame()[1]["depth"]


def test_no_registered_photograph_is_refused(real_data):
    for one in list(DepthCamera().play(real_data / "frames-dev"))[1::6]:
        files = (real_data / "frames-dev" / name for name in (one.capture.rgb, one.capture.depth))
        assert not DepthCamera().take(*files).frame()[1]["depth"]


@pytest.mark.parametrize(
    ("images", "message"),
    [
        ({}, "needs colour, depth or infrared"),
        ({"rgb": RGB / 255}, "uint8"),
        ({"depth": DEPTH.ravel()}, "shape"),
        ({"ir": DEPTH / 2}, "uint8 or uint16"),
        ({"depth": "take.bag"}, "recording"),
    ],
)
def test_what_is_no_capture_is_explained(images, message):
    with pytest.raises(UsageError, match=message):
        DepthCamera().take(**images)
