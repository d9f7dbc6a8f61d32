"""Quality is measured as described, and the default fusion follows it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from stages.geometry.camera import Camera
from stages.geometry.crop import landmark_transform
from stages.geometry.cutting import cut_crop
from stages.geometry.frame import Frame
from stages.geometry.quality import measure_quality
from stages.scoring.default_fusion import fit_default_fusion, trust
from stages.synth import Light, Shot, render


def crop(**change):
    shot = Shot(size=(200, 200), camera=Camera.centred(500, 200, 200), **change)
    rgb, depth, landmarks, camera = render(0, shot)
    transform = landmark_transform(landmarks, 160)
    return cut_crop(Frame(rgb, depth, camera), landmarks, transform, 160, (500, 1500))


def test_each_measure_answers_to_its_own_defect():
    good = crop()
    usual = measure_quality(good)
    assert usual["distance"] == pytest.approx(850, abs=25)
    assert measure_quality(crop(light=Light(level=0.1)))["light"] == pytest.approx(
        usual["light"] / 10, rel=0.1
    )
    assert (
        measure_quality(replace(good, rgb=cv2.blur(good.rgb, (9, 9))))["blur"] > 1.5 * usual["blur"]
    )
    assert measure_quality(crop(occlusion="sunglasses"))["holes"] > usual["holes"] + 0.05
    assert np.isnan(measure_quality(replace(good, rgb=None))["light"])


@pytest.mark.parametrize(
    "pose", [{"yaw": 0}, {"yaw": 30}, {"yaw": -50}, {"pitch": 30}, {"pitch": -30}]
)
def test_pose_is_in_degrees_whatever_the_roll(pose):
    (degrees,) = pose.values()
    assert measure_quality(crop(roll=20, **pose))["pose"] == pytest.approx(abs(degrees), abs=12)


def test_dark_probes_lean_on_depth_and_lit_ones_on_colour():
    rng = np.random.default_rng(0)
    truth, dark = rng.integers(40, size=1000), np.arange(1000) % 2 == 0
    own = truth[:, None] == np.arange(40)
    scores = {
        "rgb": rng.normal(size=own.shape) + own * np.where(dark, 1.5, 7)[:, None],
        "depth": rng.normal(size=own.shape) + own * 3.5,
    }

    def rank1(quality):
        return (fit_default_fusion(scores, quality)(scores, quality).argmax(axis=1) == truth).mean()

    aware = rank1({"quality/light": np.where(dark, 2.0, 120.0)})
    assert aware > rank1({}) + 0.05
    assert aware > max((one.argmax(axis=1) == truth).mean() for one in scores.values())


def test_unmeasured_quality_costs_nothing():
    quality = {
        "quality/light": np.array([np.nan, 150, 5]),
        "quality/holes": np.array([np.nan, 0.5, 0]),
    }
    colour, depth = trust("rgb", quality), trust("depth", quality)
    assert colour[0] == colour[1] == trust("rgb", {}) > colour[2]
    assert depth[0] == depth[2] == trust("depth", {}) > depth[1]


def test_a_channel_that_stands_alone_keeps_the_order_of_all_its_scores():
    rng = np.random.default_rng(0)
    depth = rng.normal(size=(50, 11)) + rng.normal(size=(50, 1))
    scores = {"rgb": np.full_like(depth, np.nan), "depth": depth}
    fused = fit_default_fusion(scores, {})(scores, {})
    assert np.array_equal(fused.argsort(axis=None), depth.argsort(axis=None))
