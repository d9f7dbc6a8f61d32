"""Render people under a light or a sensor that the default models handle badly.

    python benchmarks/hard_sets.py OUT

Each folder in OUT is a set for `ablations.py`. Everyone has one portrait, taken in good light by
a good sensor, and further captures under the folder's conditions. The people who train are not
among those who are enrolled and probed.
"""

import csv
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from stages.geometry.camera import Camera
from stages.synth.person import make_person
from stages.synth.scene import render
from stages.synth.sensor import Sensor
from stages.synth.shot import Light, Shot

TRAINED, TESTED = (range(80), 5), (range(80, 180), 4)  # People, and the captures of each.
SIZE = (256, 256)
PORTRAIT = Shot(size=SIZE, camera=Camera.centred(575, *SIZE))
POOR_SENSOR = Sensor("tof", focal=365, noise=3, blur=1.2, step=8, scatter=3)


def low_lamp(shot, rng):
    """One orange lamp below the face, and a noisy time-of-flight sensor."""
    light = Light(rng.uniform(-30, 30), rng.uniform(-65, -45), 0.1, 0.8, (1.0, 0.6, 0.3))
    return replace(shot, light=light, sensor=POOR_SENSOR, distance=rng.uniform(1000, 1400))


def far_away(shot, rng):
    """Dim light at two metres, where structured light measures in steps of a centimetre."""
    return replace(shot, distance=rng.uniform(1800, 2200), light=replace(shot.light, level=0.05))


def captures(number, count, conditions):
    person = make_person(number, seed=7)
    yield render(person, replace(PORTRAIT, seed=number))
    for index in range(1, count):
        rng = np.random.default_rng([number, index])
        shot = Shot.random(rng, size=SIZE, camera=PORTRAIT.camera, offset=(0, 0), desk=False)
        yield render(person, conditions(shot, rng))


def write(folder, conditions):
    folder.mkdir(parents=True)
    rows = [["subject", "rgb", "depth", "role", "landmarks", "fx"]]
    for people, count in (TRAINED, TESTED):
        for number in people:
            for index, one in enumerate(captures(number, count, conditions)):
                rgb, depth = (f"{number}-{index}_{name}.png" for name in ("rgb", "depth"))
                cv2.imwrite(str(folder / rgb), one.rgb[..., ::-1])
                cv2.imwrite(str(folder / depth), one.depth)
                role = "train" if people is TRAINED[0] else "probe" if index else "gallery"
                landmarks = " ".join(f"{value:.2f}" for value in one.landmarks.ravel())
                rows.append([f"s{number:03}", rgb, depth, role, landmarks, one.camera.fx])
    with (folder / "manifest.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


if __name__ == "__main__":
    for conditions in (low_lamp, far_away):
        write(Path(sys.argv[1], conditions.__name__.replace("_", "-")), conditions)
