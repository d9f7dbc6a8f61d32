"""Both papers' truncations, on depth whose answer can be worked out by hand."""

import numpy as np
import pytest
from captures import array, image, put, stored

from stages.datasets.capture import Sensor
from stages.geometry.truncation import histogram_limits, percentile_limits, stretch, truncate
from stages.shards.columns import frame_from_row


def with_counts(*counts, first=500):
    """Depth with these counts in successive 10 mm bins, and many holes."""
    values = np.repeat(first + 5 + 10 * np.arange(len(counts)), counts)
    return np.append(values, np.zeros(5000)).astype(np.uint16)[None]


@pytest.mark.parametrize(
    ("counts", "near", "far"),
    [
        ((9, 3, 20, 200, 30, 5, 8, 900), 510, 560),
        ((50, 2, 51, 2, 900), 510, 540),  # A peak is larger than 50.
        ((2, 200, 50, 300, 49, 900), 490, 550),  # A valley is smaller than 50.
        ((5, 200, 40, 30, 35, 900), 490, 540),  # Below 50 is no valley until it is a minimum.
        ((80, 80, 80), 490, 540),
    ],
)
def test_the_histogram_rule_keeps_the_first_peak_and_its_valleys(counts, near, far):
    assert histogram_limits(with_counts(*counts), 10) == pytest.approx((near, far))
    assert histogram_limits(with_counts(*counts), 10)[1] < far


def test_no_peak_and_no_depth_give_no_limits():
    assert histogram_limits(with_counts(50, 50), 10) is None
    assert percentile_limits(with_counts(0)) is None


def test_the_percentile_rule_keeps_25_to_90_and_stretches_them():
    depth = np.append(np.arange(1000, 1101), np.zeros(300)).astype(np.uint16)
    limits = percentile_limits(depth)
    kept = truncate(depth, limits)
    assert limits == (1025, 1090) and kept[kept > 0].tolist() == list(range(1025, 1091))
    assert stretch(kept, limits)[[24, 25, 38, 90, 91]].tolist() == [0, 0, 51, 255, 0]


@pytest.mark.parametrize("unit", [1, 0.25, 1000])
@pytest.mark.parametrize(
    ("rule", "kept", "limits"),
    [
        ("histogram", {505, 515, 525}, (490, 530)),
        ("percentile", {535, 545}, (535, 545)),
        ("none", {505, 515, 525, 535, 545, 555}, (0, 555)),
        ("face", {505, 515, 525, 535, 545, 555}, (np.nan, np.nan)),
    ],
)
def test_preprocess_applies_a_rule_in_any_unit(tmp_path, settings, unit, rule, kept, limits):
    depth = with_counts(100, 60, 10, 400, 400, 30) / unit
    name, content = ("npy", array(depth)) if unit == 1000 else ("png", image(depth.astype("u2")))
    root = put(tmp_path / "set", {f"a/depth.{name}": content})
    (row,) = stored(root, settings, truncate=rule, sensor=Sensor(depth_scale=unit))
    assert set(np.rint(frame_from_row(row)[0].depth.astype(float)).ravel()) - {0} == kept
    np.testing.assert_allclose(row["depth_range"], limits, atol=1e-3)
