"""The renderer's truth is true, and a rendered set harms no other file."""

import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest

from stages.errors import ModelError, RgbdError, UsageError
from stages.geometry.camera import Camera
from stages.synth import (
    OCCLUSIONS,
    Light,
    Sensor,
    Shot,
    load_ict,
    make_person,
    render,
    render_depth,
)
from stages.synth.folder import write_set
from stages.synth.mesh import join, panel
from stages.synth.raster import rasterise

IDEAL = Shot(size=(160, 160), camera=Camera.centred(400, 160, 160), sensor=Sensor("ideal"))


def test_a_slanted_plane_has_exact_depth_and_the_nearer_surface_wins():
    camera = Camera.centred(100, 41, 41)
    slanted = panel((0, 0, 1000), (900, 0, 450), (0, 900, 0), (1, 0, 0, 0))
    near = panel((0, 0, 500), (12, 0, 0), (0, 12, 0), (0, 1, 0, 0))
    for order in ([slanted, near], [near, slanted]):
        depth, image = rasterise(*join(order), camera, (41, 41))
        assert depth[0] == pytest.approx(1000 / (1 - 0.5 * (np.arange(41) - 20) / 100), abs=0.01)
        assert (depth == 500).sum() == 25
        assert image[20, 20] == pytest.approx([0, 1, 0, 0])


@pytest.mark.parametrize("pose", [{}, {"yaw": 25}, {"pitch": -20, "roll": 15}])
def test_landmarks_lie_on_the_rendered_surface(pose):
    shot = replace(IDEAL, **pose)
    depth, points = render_depth(make_person(1), shot)
    x, y = shot.lens.project(points).round().astype(int).T
    assert np.abs(depth[y, x] - points[:, 2]).max() < 5
    assert x[0] < x[1] and x[3] < x[4] and y[:2].mean() < y[2] < y[3:].mean()


def test_angles_have_their_documented_signs():
    def nose(**pose):
        marks = render(0, replace(IDEAL, **pose)).landmarks
        return marks[2] - marks.mean(axis=0)

    assert nose(yaw=30)[0] > nose()[0] + 3
    assert nose(pitch=30)[1] < nose()[1] - 3


def test_a_capture_repeats_and_depth_alone_is_the_same_depth():
    shot = Shot.random(3, size=(160, 120))
    first, again = render(2, shot), render(2, shot)
    assert np.array_equal(first.rgb, again.rgb)
    assert np.array_equal(first.depth, render_depth(make_person(2), shot)[0])


@pytest.mark.parametrize(
    "change", [{"expression": "open"}, *({"occlusion": name} for name in OCCLUSIONS[1:])]
)
def test_expressions_and_occlusions_show_in_both_images(change):
    plain, changed = render(0, IDEAL), render(0, replace(IDEAL, **change))
    face = np.s_[50:125, 50:110]
    assert (np.abs(plain.depth.astype(int) - changed.depth)[face] > 8).sum() > 40
    assert (np.abs(plain.rgb.astype(int) - changed.rgb)[face].max(axis=2) > 30).sum() > 40


def test_light_changes_colour_only():
    lit, dark = render(0, IDEAL), render(0, replace(IDEAL, light=Light(level=0.05)))
    assert dark.rgb.mean() < 0.1 * lit.rgb.mean()
    assert np.array_equal(lit.depth, dark.depth)


@pytest.mark.parametrize("kind", ["structured", "tof"])
def test_sensor_noise_has_the_stated_size_and_grows_with_distance(kind):
    def error(distance):
        wall, skin = np.full((2, 99, 99), [[[distance]], [[0.6]]], np.float32)
        sensor = Sensor(kind, noise=2, step=0, scatter=0, holes=0)
        return (sensor.measure(wall, skin, 575, np.random.default_rng(0)) - wall).std()

    assert error(1000) == pytest.approx(2, rel=0.1)
    assert error(1500) > 1.3 * error(1000)


def test_structured_light_has_steps_and_casts_a_shadow():
    depth = render(0, replace(IDEAL, sensor=Sensor())).depth
    assert (depth[80] == 0).sum() > 8
    assert np.diff(np.unique(depth[depth > 1500])).min() >= 6


def rows_of(manifest):
    return list(csv.DictReader(manifest.read_text().splitlines()))


def test_a_set_has_one_gallery_capture_a_person(tmp_path):
    rows = rows_of(write_set(tmp_path, 2, 3, size=(160, 120)))
    assert [row["role"] for row in rows] == ["gallery", "probe", "probe"] * 2
    for row in rows:
        depth = cv2.imread(str(tmp_path / row["depth"]), cv2.IMREAD_UNCHANGED)
        x, y = np.array(row["landmarks"].split(), float)[4:6].round().astype(int)
        assert depth.dtype == np.uint16 and 550 < depth[y, x] < 1200
        assert cv2.imread(str(tmp_path / row["rgb"])).shape == (120, 160, 3)


def test_a_second_set_replaces_the_first_and_keeps_other_files(tmp_path):
    write_set(tmp_path, 3, 1, size=(64, 48))
    (tmp_path / "s001/notes.txt").write_text("mine")
    assert len(rows_of(write_set(tmp_path, 1, 1, seed=1, size=(64, 48)))) == 1
    assert [path.name for path in tmp_path.glob("s00[12]/*")] == ["notes.txt"]


@pytest.mark.parametrize("rendered_before", [False, True])
@pytest.mark.parametrize("name", ["manifest.csv", "s000/000_rgb.jpg"])
def test_a_foreign_or_edited_file_is_never_overwritten(tmp_path, name, rendered_before):
    if rendered_before:
        write_set(tmp_path, 1, 1, size=(64, 48))
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(RgbdError, match="would be overwritten"):
        write_set(tmp_path, 1, 1, size=(64, 48))
    assert (tmp_path / name).read_text() == "mine"
    assert sorted(tmp_path.rglob("*")) == before


def test_bad_requests_are_named(tmp_path):
    with pytest.raises(UsageError, match="neutral, smile"):
        Shot(expression="grin")
    with pytest.raises(UsageError, match="1 or more"):
        write_set(tmp_path, 0, 1)
    with pytest.raises(ModelError, match="ICT-FaceKit"):
        load_ict(tmp_path)
