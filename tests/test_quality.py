"""Quality is measured as described."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from stages.geometry.camera import Camera
from stages.geometry.crop import landmark_transform
from stages.geometry.cutting import cut_crop
from stages.geometry.frame import Frame
from stages.geometry.quality import measure_quality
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
