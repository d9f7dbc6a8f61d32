"""Warps, and the stage that stores them."""

from dataclasses import replace

import numpy as np
import pytest

from stages.augment import augment
from stages.core.table import take
from stages.errors import UsageError
from stages.geometry import warp
from stages.geometry.crop import MARGIN, TEMPLATE, Crop
from stages.geometry.projective import warp_crop
from stages.models.networks.config import NetworkConfig
from stages.models.networks.inputs import Cutter, cut_inputs
from stages.training.augmentation import SOURCE, Augmentation

PRESETS = [Augmentation.of(name, {}) for name in ("paper", "authors-code")]
COPIES = [(one, copy) for one in PRESETS for copy in range(1, one.factor)]


def marked_crop():
    """Flat depth with a hole at each landmark, where the colour has a spot."""
    landmarks = np.rint(TEMPLATE + MARGIN)
    rgb, depth = np.zeros((160, 160, 3), np.uint8), np.full((160, 160), 800, np.float32)
    for x, y in landmarks.astype(int):
        rgb[y - 4 : y + 5, x - 4 : x + 5], depth[y - 4 : y + 5, x - 4 : x + 5] = 255, 0
    return Crop(rgb, depth, landmarks, np.eye(2, 3), None, (700.0, 900.0), True)


def drawn(augmentation, copy):
    return np.array([augmentation.draw(f"key{n}", copy, seed=0) for n in range(400)])


def assert_spans(values, low, high):
    slack = (high - low) / 20
    assert low <= values.min() < low + slack and high - slack < values.max() <= high


def test_the_ranges_of_table_1():
    turned, sheared, tilted = (drawn(PRESETS[0], copy) for copy in (1, 2, 3))
    assert_spans(np.degrees(np.arcsin(turned[:, 1, 0])), -30, 30)
    assert_spans(np.degrees(np.arctan(sheared[:, 0, 1])), -16, 16)
    tilt = tilted[:, 2, :2].sum(axis=1)
    edges = (1 - np.abs(tilt)) / (1 + np.abs(tilt))  # The shorter edge over the longer.
    assert_spans(edges, 0.5, 1)
    assert (np.linalg.det(turned) < 0).mean() == pytest.approx(0.5, abs=0.1)


def test_the_code_mirrors_once_and_scales_each_axis():
    assert (drawn(PRESETS[1], 1) == np.diag([-1, 1, 1])).all()
    scaled = drawn(PRESETS[1], 4)
    for axis in (0, 1):
        assert_spans(scaled[:, axis, axis], 0.5, 1.5)


@pytest.mark.parametrize("augmentation, copy", COPIES)
def test_colour_depth_and_landmarks_move_together_and_holes_stay_holes(augmentation, copy):
    for key in "abcd":
        crop = warp_crop(marked_crop(), augmentation.draw(key, copy, seed=0))
        x, y = np.rint(crop.landmarks).astype(int).T
        assert (crop.rgb[y, x] == 255).all() and not crop.depth[y, x].any()
        assert not crop.depth[crop.rgb[..., 0] > 140].any()
        assert crop.depth[crop.depth > 0] == pytest.approx(800, abs=0.01)
        assert x[0] < x[1] and x[3] < x[4]
        nose = warp.apply(crop.transform, marked_crop().landmarks[2])
        assert nose == pytest.approx(crop.landmarks[2], abs=2)


@pytest.mark.parametrize("copy", [1, 2, 3])
def test_on_the_fly_is_the_same_warp_as_stored(copy):
    config, matrix = NetworkConfig(input_size=112), Augmentation().draw("key", copy, seed=0)
    cutter = Cutter(config, 160)
    on_the_fly = cutter.cut(cutter.reduce([marked_crop()]), matrix[None])
    stored = cut_inputs(config, [warp_crop(marked_crop(), matrix)])
    for one, other in zip(on_the_fly, stored, strict=True):
        assert np.abs(one.astype(int) - other).mean() < 0.2


def test_only_training_rows_are_copied_to_four_times_their_number(stored, settings):
    before, after = (
        stored["crops"].read(),
        augment(stored["crops"], settings=settings).finish().read(),
    )
    copied = after["role"] == "augmented"
    for name in ("id", "role", "rgb", "depth"):
        assert (after[name][~copied] == before[name]).all()
    training = before["id"][before["role"] == "gallery"]
    assert sorted(after[SOURCE][copied]) == sorted(3 * training.tolist())
    assert len(set(after["key"])) == len(set(after["id"])) == len(copied)


def test_a_seed_gives_the_same_rows_whatever_the_workers(stored, settings, tmp_path):
    def copies(seed, jobs):
        own = replace(settings, work=tmp_path / f"{seed}-{jobs}", jobs=jobs)
        table = augment(stored["crops"], seed=seed, settings=own).finish().read()
        return take(table, table["role"] == "augmented")

    one, three, other = copies(1, 1), copies(1, 3), copies(2, 1)
    for name in one:
        np.testing.assert_array_equal(one[name], three[name])
    assert not (one["rgb"] == other["rgb"]).all(axis=(1, 2, 3)).any()
    assert not set(one["key"]) & set(other["key"])


def test_augmenting_twice_replaces_the_copies(stored, settings):
    once = augment(stored["crops"], settings=settings)
    twice = augment(once, augmentation=Augmentation(factor=2), settings=settings).finish()
    assert (twice.require("crops").read()["role"] == "augmented").sum() == 12


@pytest.mark.parametrize(
    "options", [{"rotation": -1}, {"perspective": 1}, {"factor": 0}, {"shear": float("nan")}]
)
def test_senseless_ranges_are_refused(options):
    with pytest.raises(UsageError, match=f"`{next(iter(options))}` should be"):
        augment([], augmentation=Augmentation(**options))
