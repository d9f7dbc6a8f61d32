"""Infrared from folders, manifests and arrays: stretched, and without a projector's dots."""

import cv2
import numpy as np
import pytest
from captures import decoded, image, portrait, put, stored

from stages.frames.depth_camera import DepthCamera
from stages.geometry.infrared import stretched, without_dots

RGB, DEPTH = portrait()[:2]
GREY = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)
TEN_BITS = GREY.astype(np.uint16) * 4
TEN_BITS[100, [140, 170]] = 65535


def likeness(picture):
    return np.corrcoef(np.atleast_3d(picture)[..., 0].ravel(), GREY.ravel())[0, 1]


def is_the_portrait(picture):
    return likeness(picture) > 0.99 and np.percentile(picture, 99.9) > 240


def dotted(grey):
    dots = (np.random.default_rng(0).random(grey.shape) < 0.03).astype(np.float32)
    return np.clip(grey * (0.35 + 5 * cv2.GaussianBlur(dots, (0, 0), 0.9)), 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    "name", ["a/1_ir.png", "a/1_Infrared.png", "a/IR/1.png", "ir/a/1.png", "a/nir_1.png"]
)
def test_infrared_pairs_by_name_and_is_stretched(tmp_path, settings, name):
    root = put(tmp_path / "set", {name: image(TEN_BITS), "a/1_depth.png": image(DEPTH)})
    frame, errors = decoded(root, settings)
    assert is_the_portrait(frame.ir) and frame.rgb is None and not errors["depth"]


def test_a_manifest_may_give_some_rows_infrared(tmp_path, settings):
    files = {"c.png": image(RGB), "d.png": image(DEPTH), "i.png": image(GREY // 4)}
    files["manifest.csv"] = "subject,rgb,depth,IR\na,c.png,d.png,i.png\nb,c.png,d.png,\nc,,,i.png"
    rows = stored(put(tmp_path / "set", files), settings)
    assert [row["ir_error"] for row in rows] == ["", "no file", ""]


@pytest.mark.parametrize("infrared", [TEN_BITS, TEN_BITS << 6, GREY // 2])
def test_an_array_of_any_range_is_stretched(infrared):
    frame, errors = DepthCamera().take(RGB, DEPTH, infrared).frame()
    assert is_the_portrait(frame.ir) and not any(errors.values())


def test_16_bit_infrared_given_as_colour_is_not_darkness(tmp_path, settings):
    frame, _ = decoded(put(tmp_path / "set", {"a/1_rgb.png": image(TEN_BITS)}), settings)
    assert is_the_portrait(frame.rgb)


def test_an_unlit_picture_stays_dark():
    assert stretched(np.random.default_rng(0).integers(0, 4, (48, 64), np.uint16)).mean() < 20


@pytest.mark.parametrize("part", ["ir", "rgb"])
def test_the_projectors_dots_are_taken_out(tmp_path, settings, part):
    frame, _ = decoded(put(tmp_path / "set", {f"a/1_{part}.png": image(dotted(GREY))}), settings)
    assert likeness(dotted(GREY)) < 0.7 and likeness(getattr(frame, part)) > 0.85


@pytest.mark.parametrize(("level", "noise"), [(1, 0), (1, 15), (0.1, 5)])
def test_a_picture_without_dots_is_untouched(level, noise):
    noisy = GREY * level + np.random.default_rng(0).normal(0, noise, GREY.shape)
    grey = noisy.clip(0, 255).astype(np.uint8)
    assert without_dots(grey) is grey


def test_infrared_of_another_view_is_refused_alone():
    _, errors = DepthCamera().take(RGB, DEPTH, GREY[:, :240]).frame()
    assert "does not appear to show the view" in errors.pop("ir") and not any(errors.values())
