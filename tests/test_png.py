"""The short cut through OpenCV's depth PNGs gives what libpng gives, or steps aside."""

import cv2
import numpy as np
import pytest
from captures import image, noise
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import ExifTags, Image

from stages.errors import CaptureError
from stages.formats.images import decode_depth
from stages.formats.png import decode_differences

DEPTH = noise(96, 128)
WALL = np.where(DEPTH % 50, np.uint16(3000), DEPTH)
EITHER_INFLATER = pytest.mark.parametrize("pixels", [DEPTH, WALL], ids=["noise", "runs"])


def by_opencv(pixels, *options):
    return cv2.imencode(".png", pixels, options)[1].tobytes()


@given(arrays(np.uint16, array_shapes(min_dims=2, max_dims=2, max_side=20)))
def test_any_pixels_come_back(pixels):
    np.testing.assert_array_equal(decode_depth(by_opencv(pixels)), pixels)


def test_the_short_cut_takes_opencvs_files_of_several_chunks():
    file = by_opencv(DEPTH)
    assert file.count(b"IDAT") > 1
    np.testing.assert_array_equal(decode_differences(memoryview(file)), DEPTH, strict=True)


def test_the_short_cut_takes_a_scene_of_long_runs():
    file = by_opencv(WALL)
    assert len(file) < WALL.nbytes / 6
    np.testing.assert_array_equal(decode_differences(memoryview(file)), WALL, strict=True)


@pytest.mark.parametrize(
    "file",
    [by_opencv(DEPTH, cv2.IMWRITE_PNG_COMPRESSION, level) for level in (0, 1, 9)]
    + [image(DEPTH, compress_level=level) for level in (0, 1, 6)],
    ids=range(6),
)
def test_other_filters_and_levels_give_the_same_pixels(file):
    np.testing.assert_array_equal(decode_depth(file), DEPTH, strict=True)


def test_a_turn_that_is_tagged_onto_such_a_file_is_made():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 3
    tagged, plain = image(DEPTH, exif=exif), by_opencv(DEPTH)
    file = tagged[: tagged.index(b"IDAT") - 4] + plain[plain.index(b"IDAT") - 4 :]
    np.testing.assert_array_equal(decode_depth(file), DEPTH[::-1, ::-1])


@EITHER_INFLATER
@pytest.mark.parametrize("place", [24, 30, 45, 500, -20])
def test_a_file_that_is_cut_short_is_refused(pixels, place):
    with pytest.raises(CaptureError, match="corrupt"):
        decode_depth(by_opencv(pixels)[:place])


@EITHER_INFLATER
@pytest.mark.parametrize("place", [19, 23, 45, 500, -18])
def test_a_flipped_bit_is_refused(pixels, place):
    file = bytearray(by_opencv(pixels))
    file[place] ^= 1
    with pytest.raises(CaptureError, match="corrupt"):
        decode_depth(bytes(file))
