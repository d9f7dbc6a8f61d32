"""Warps and crops."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stages.geometry import warp
from stages.geometry.crop import TEMPLATE

angles, scales = st.floats(-3, 3), st.floats(0.15, 4)


def turning(angle, scale, centre=(60, 50), size=64):
    turn = scale * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return np.column_stack([turn, (size - 1) / 2 - turn @ centre])


@given(angles, scales)
def test_a_similarity_is_recovered_from_five_points(angle, scale):
    transform = turning(angle, scale)
    found = warp.similarity(TEMPLATE, warp.apply(transform, TEMPLATE))
    np.testing.assert_allclose(found, transform, atol=1e-9)
    assert warp.scale_of(found) == pytest.approx(scale)


@given(angles, scales)
def test_holes_and_background_never_blend_into_depth(angle, scale):
    depth = np.random.default_rng(0).choice([0, 800, 800, 800, 3000], (100, 120)).astype(np.uint16)
    warped = warp.warp_depth(depth, turning(angle, scale), (64, 64), limits=(700, 900))
    assert warped.any()
    assert not warped.all()
    np.testing.assert_allclose(warped[warped > 0], 800, atol=0.01)


@given(angles, scales)
def test_a_pixel_lands_where_the_transform_says(angle, scale):
    rows, columns = np.mgrid[:600, :600].astype(np.float32)
    transform = turning(angle, scale, centre=(301, 298), size=32)
    warped = warp.warp_colour(np.dstack([columns, rows]), transform, (32, 32))
    source = warp.apply(warp.invert(transform), np.dstack(np.mgrid[:32, :32][::-1]))
    np.testing.assert_allclose(warped, source, atol=0.15)


def test_a_view_outside_the_image_is_black():
    far_away = warp.framing(np.array([-500, 900]), 0.3, (8, 8))
    assert not warp.warp_colour(np.full((20, 20, 3), 255, np.uint8), far_away, (8, 8)).any()
