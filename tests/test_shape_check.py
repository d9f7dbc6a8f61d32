"""Depth that has a face's shape must also not contradict the person whom colour names."""

import numpy as np
import pytest
from embedded import people

from stages import Recogniser, RgbdError, Sensor, Settings
from stages.core.table import take
from stages.gallery.decisions import Policy, decide
from stages.gallery.enrolment import enrol_rows
from stages.gallery.model import Model
from stages.gallery.search import Index
from stages.gallery.store import Gallery
from stages.shards.columns import embedding_column
from stages.synth import Shot, render
from stages.synth.sheets import SHEETS, printed

DEPTH = embedding_column("depth")
MODEL = Model({"rgb": "made-up", "depth": "relief-1"}, {}, "cosine")


def enrolled(folder, one_head=False):
    rows = people(20, 1, noise={"rgb": 0, "depth": 0}, width=128)
    rows["quality/face_shape"] = np.full(20, 12.0)
    if one_head:
        rows[DEPTH] = rows[DEPTH][:1] + 0.05 * rows[DEPTH]
    enrol_rows(Gallery(folder), [(rows, "")], MODEL, None, force=True)
    return rows, Index.load(Gallery(folder))


def code_for(rows, index, cosine, logit, turn):
    """The decision on the first person's colour, with depth that scores this against theirs."""
    probe = take(rows, slice(1))
    own, other = probe[DEPTH][0], np.random.default_rng(1).normal(size=128)
    other -= own * (own @ other) / (own @ own)
    own, other = (vector / np.linalg.norm(vector) for vector in (own, other))
    depth = cosine * own + np.sqrt(1 - cosine**2) * other
    probe |= {DEPTH: depth[None].astype(np.float32)}
    probe |= {"quality/face_shape": np.array([logit]), "quality/turn": np.array([turn])}
    return decide(index, probe, MODEL, Policy())[0].code


@pytest.mark.parametrize(
    ("logit", "turn", "too_low", "enough"),
    [
        (12.0, 0.0, 0.3, 0.4),
        (12.0, 28.0, 0.13, 0.23),
        (3.0, 0.0, 0.45, 0.55),
        (0.0, 0.0, 0.57, 0.67),
    ],
)
def test_the_floor_falls_with_the_turn_and_rises_with_doubt(tmp_path, logit, turn, too_low, enough):
    gallery = enrolled(tmp_path)
    assert code_for(*gallery, too_low, logit, turn) == "other_shape"
    assert code_for(*gallery, enough, logit, turn) is None


def test_a_perfect_likeness_does_not_excuse_a_print(tmp_path):
    assert code_for(*enrolled(tmp_path), 0.99, -0.1, 0.0) == "not_a_face"


def test_depth_that_does_not_tell_the_enrolled_apart_contradicts_nobody(tmp_path):
    assert code_for(*enrolled(tmp_path, one_head=True), 0.0, 3.0, 0.0) is None


def test_rendered_people_get_in_and_their_prints_do_not(tmp_path, pack):
    faces = Recogniser(tmp_path, sensor=Sensor(fx=575), settings=Settings(pack=pack, device="cpu"))
    rng, prints = np.random.default_rng(0), []
    for person in range(5):
        faces.enroll(str(person), *render(person)[:2])
    for person in range(5):
        rgb, depth, marks, camera = render(person, Shot(yaw=8, distance=700, seed=person + 1))
        assert faces.identify(rgb, depth).match == str(person)
        for kind in SHEETS:
            paper = printed(depth, marks, camera.fx, kind, rng, nose=True)
            prints.append(faces.identify(rgb, paper, landmarks=marks).match is not None)
    assert np.mean(prints) <= 0.05
    with pytest.raises(RgbdError, match="face"):
        faces.enroll("4", rgb, printed(depth, marks, camera.fx, "rolled", rng))
