"""What awkward files come to in the end: the right name, or no name."""

from functools import cache

import cv2
import numpy as np
import pytest
from captures import image, put
from test_infrared import dotted

from stages import Recogniser, Settings
from stages.synth import Shot, render

MEMBERS, STRANGERS = range(3), range(3, 7)


@cache
def shot(person, visit):
    return render(person, Shot(size=(320, 240), distance=500, yaw=6 * visit, seed=visit))[:2]


def grey(person, visit):
    return cv2.cvtColor(shot(person, visit)[0], cv2.COLOR_RGB2GRAY)


@pytest.fixture
def faces(tmp_path, pack):
    return Recogniser(tmp_path / "gallery", settings=Settings(pack=pack, device="cpu"))


def test_a_print_is_not_accepted_on_colour_whatever_holds_its_depth(faces, tmp_path):
    rgb, depth = shot(0, 1)
    faces.enroll("ann", *shot(0, 0))
    flat = cv2.imencode(".pfm", np.full(depth.shape, 0.5, np.float32))[1].tobytes()
    files = {
        "flat.pfm": flat,
        "flat.ply": "ply",
        "flat.bin": flat[20:],
        "cut.png": image(depth)[:99],
    }
    assert faces.identify(rgb, depth).match == "ann"
    for name in files:
        assert faces.identify(rgb, put(tmp_path, files) / name).match is None, name


@pytest.mark.parametrize("spoil", [lambda one: one.astype(np.uint16) * 4, dotted])
def test_infrared_names_members_and_no_stranger(faces, spoil):
    for person in MEMBERS:
        faces.enroll(str(person), None, shot(person, 0)[1], ir=spoil(grey(person, 0)))
    found = [
        faces.identify(None, shot(person, 1)[1], ir=spoil(grey(person, 1))).match
        for person in (*MEMBERS, *STRANGERS)
    ]
    assert found == [*map(str, MEMBERS), *[None] * len(STRANGERS)]
