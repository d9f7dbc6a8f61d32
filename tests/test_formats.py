"""The files that depth cameras, and people's own scripts, write."""

import io
import json
import sys
import zipfile

import cv2
import imagecodecs
import numpy as np
import pytest
from captures import array, decoded, image, noise, portrait, put, stored
from PIL import ExifTags, Image, ImageOps

from stages.core.table import EXTRA_LABELS
from stages.datasets.capture import Sensor
from stages.formats.images import decode_colour
from stages.shards.columns import frame_from_row

RGB, MM = noise(24, 32, 3), noise(24, 32) * (noise(24, 32, seed=1) > 600)
METRES = np.where(MM > 0, MM / 1000, np.nan)
POINTS = np.dstack([*np.meshgrid(np.arange(32) - 16, np.arange(24) - 12), np.full((24, 32), 30)])
POINTS = POINTS / 30 * METRES[..., None]


def pfm(pixels, order="<"):
    header = f"P{'fF'[pixels.ndim - 2]}\n32 24\n{'-' * (order == '<')}1.0\n"
    return header.encode() + pixels[::-1].astype(f"{order}f4").tobytes()


def npz(**arrays):
    file = io.BytesIO()
    np.savez_compressed(file, **arrays)
    return file.getvalue()


def exr(**channels):
    library, file = pytest.importorskip("OpenEXR", reason="the exr extra is absent"), io.BytesIO()
    library.File({}, {name: one.astype("f4") for name, one in channels.items()}).write(file)
    return file.getvalue()


def heic(rgb):
    library = pytest.importorskip("pillow_heif", reason="the heic extra is absent")
    library.from_pillow(Image.fromarray(rgb)).save(file := io.BytesIO(), quality=90)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "scale"),
    [
        ("png", image(MM), None),
        ("png", image(MM * 4), 0.25),
        ("png", cv2.imencode(".png", np.dstack([MM] * 3))[1].tobytes(), None),
        ("TIF", image(MM, "TIFF"), None),
        ("tiff", image(MM.astype(">u2"), "TIFF"), None),
        ("tiff", image(METRES.astype("f4"), "TIFF"), None),
        ("pgm", b"P5 32 24 65535\n" + MM.astype(">u2").tobytes(), None),
        ("npy", array(MM), None),
        ("npy", array(METRES), None),
        ("npy", array(np.nan_to_num(METRES, nan=np.inf).astype(">f4")[..., None]), None),
        ("npy", array(np.asfortranarray(MM.astype(float))), None),
        ("npy", array(np.where(MM > 0, MM.astype(int), -1)), None),
        ("npy", array(POINTS), None),
        ("npy", array(POINTS * (1000, -1000, -1000)), None),
        ("npy", array(np.dstack([POINTS, MM])), None),
        ("tiff", imagecodecs.tiff_encode(POINTS.astype("f4"), photometric="rgb"), None),
        ("tiff", imagecodecs.tiff_encode(METRES), None),
        ("pfm", cv2.imencode(".pfm", POINTS.astype("f4"))[1].tobytes(), None),
        ("pfm", pfm(METRES), None),
        ("pfm", pfm(METRES, ">"), None),
        ("pfm", pfm(POINTS), None),
        ("npz", npz(arr_0=MM), None),
        ("npz", npz(confidence=MM // 2, Depth=METRES), None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_depth_arrives_in_millimetres(tmp_path, settings, name, content, scale):
    root = put(tmp_path / "set", {"a/1_rgb.png": image(RGB), f"a/1_depth.{name}": content})
    frame, _ = decoded(root, settings, sensor=Sensor(depth_scale=scale))
    assert frame.metric
    np.testing.assert_allclose(frame.depth, MM, atol=1e-3)


@pytest.mark.parametrize(
    "channels",
    [{"Y": METRES}, {"R": METRES, "G": MM * 0, "B": MM * 0}, {"Z": METRES, "A": MM}, {"d": MM}],
    ids="".join,
)
def test_exr_depth(tmp_path, settings, channels):
    frame, _ = decoded(put(tmp_path / "set", {"a/1.exr": exr(**channels)}), settings)
    np.testing.assert_allclose(frame.depth, MM, atol=1e-3)


def test_a_record3d_export_is_one_video_with_its_camera(tmp_path, settings):
    files = {f"a/take/rgb/{n}.jpg": image(noise(48, 64, 3), "JPEG") for n in range(2)}
    files |= {f"a/take/depth/{n}.exr": exr(R=METRES) for n in range(2)}
    about = {"w": 64, "h": 48, "K": [60, 0, 0, 0, 61, 0, 31, 23, 1]}
    rows = stored(
        put(tmp_path / "set", files | {"a/take/metadata.json": json.dumps(about)}), settings
    )
    assert [row[EXTRA_LABELS + "video"] for row in rows] == ["a/take"] * 2
    frame, errors = frame_from_row(rows[1])
    assert frame.camera == (60, 61, 31, 23) and not any(errors.values())


def test_an_npz_may_hold_the_whole_capture(tmp_path, settings):
    frame, _ = decoded(put(tmp_path / "set", {"a/1.npz": npz(color=RGB, depth=MM)}), settings)
    assert np.array_equal(frame.rgb, RGB) and np.array_equal(frame.depth, MM)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("npy", array(np.stack([METRES] * 5)), "save each frame as a file of its own"),
        ("npy", array(np.stack([METRES] * 3)), "has its channels first"),
        ("npy", array(noise(24, 32, 3) / 9), "neither depth nor X, Y and Z"),
        ("npz", npz(a=MM, b=MM), "name its array 'depth': the arrays in it are a, b"),
        ("pfm", pfm(METRES)[:-9], "corrupt"),
        ("png", image(np.dstack([RGB[..., 0]] * 4)), "8-bit preview"),
        ("mat", "MATLAB", r".mat is not supported: convert it"),
        ("ply", "ply", ".ply is not supported: export the depth image"),
        ("mkv", "", ".mkv is not supported: export its frames"),
        ("bin", "1234", "not an image file of a known format"),
    ],
    ids=range(10),
)
def test_depth_that_cannot_be_read_is_unusable_not_absent(
    tmp_path, settings, name, content, message
):
    files = {"a/1_rgb.png": image(RGB), f"a/1_depth.{name}": content}
    (row,) = stored(put(tmp_path / "set", files), settings)
    assert row["depth_path"] and message in row["depth_error"] and not row["rgb_error"]


@pytest.mark.parametrize("suffix", ["HEIC", "avif", "jpg"])
def test_a_phones_photograph_whatever_its_suffix(tmp_path, settings, suffix):
    rgb, depth = portrait()[:2]
    content = image(rgb, "AVIF", quality=90, speed=10) if suffix == "avif" else heic(rgb)
    files = {f"a/1.{suffix}": content, "a/1.png": image(depth)}
    frame, errors = decoded(put(tmp_path / "set", files), settings)
    assert np.abs(frame.rgb.astype(int) - rgb).mean() < 2 and not errors["depth"]


def test_a_file_is_tried_again_once_its_extra_is_installed(tmp_path, settings, monkeypatch):
    root = put(tmp_path / "set", {"a/1.heic": heic(RGB), "a/1.exr": exr(Z=METRES)})
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "pillow_heif", None)
        patch.setitem(sys.modules, "OpenEXR", None)
        errors = decoded(root, settings)[1]
    assert "[heic] extra" in errors["rgb"] and "[exr] extra" in errors["depth"]
    assert not any(decoded(root, settings)[1].values())


JPEG = image(portrait().rgb, "JPEG")
SCAN = JPEG.index(b"\xff\xda")
QUIRKS = {
    "none": JPEG,
    "stray bytes before a marker": JPEG[:SCAN] + bytes(2) + JPEG[SCAN:],
    "a zero in the scan's header": JPEG[: SCAN + 12] + bytes(1) + JPEG[SCAN + 13 :],
    "an unknown JFIF version": JPEG.replace(b"JFIF\0\1", b"JFIF\0\2"),
    "padding before the end": JPEG[:-2] + bytes(20) + JPEG[-2:],
    "much padding before the end": JPEG[:-2] + bytes(4000) + JPEG[-2:],
    "a trailer": JPEG + b"SEFT" * 100,
}


@pytest.mark.parametrize("quirk", QUIRKS)
def test_a_jpegs_quirk_is_harmless_and_a_cut_is_not(tmp_path, settings, quirk):
    half = QUIRKS[quirk][: len(JPEG) // 2]
    files = {"a/1.jpg": QUIRKS[quirk], "a/2.jpg": half, "a/3.jpg": half + b"\xff\xd9"}
    whole, *cut = map(frame_from_row, stored(put(tmp_path / "set", files), settings))
    assert np.array_equal(whole[0].rgb, decode_colour(JPEG))
    assert all("corrupt" in errors["rgb"] for _, errors in cut)


@pytest.mark.parametrize("truncate", ["face", "histogram", "percentile"])
def test_8_bit_depth_is_left_as_it_is(tmp_path, settings, truncate):
    root = put(tmp_path / "set", {"a/depth.png": image(RGB[..., 0])})
    frame, errors = decoded(root, settings, truncate=truncate)
    assert not frame.metric and np.array_equal(frame.depth, RGB[..., 0]) and not errors["depth"]


def test_colourised_depth_is_refused_with_the_reason(tmp_path, settings):
    depth = portrait().depth
    jet = cv2.applyColorMap((depth // 8).astype(np.uint8), cv2.COLORMAP_JET)
    jet[:, 12:] = 0
    palette = io.BytesIO()
    Image.fromarray(jet).convert("P").save(palette, "PNG")
    files = {
        "1_depth.png": image(jet),
        "2_depth.jpg": image(jet, "JPEG"),
        "3_depth.png": palette.getvalue(),
    }
    rows = stored(put(tmp_path / "set", files), settings)
    assert ["colourised" in row["depth_error"] for row in rows] == [True] * 3


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (image(np.dstack([RGB, RGB[..., :1] * 0])), RGB),
        (image(RGB[..., 0]), RGB[..., [0, 0, 0]]),
        (image(RGB, "BMP"), RGB),
        (array(RGB), RGB),
    ],
    ids=["rgba", "grey", "bmp", "npy"],
)
def test_colour(content, expected):
    assert np.array_equal(decode_colour(content), expected)


def tagged(pixels, orientation, kind="PNG"):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return image(pixels, kind, exif=exif)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_colour_is_turned_as_viewers_turn_it(kind, orientation):
    content = tagged(portrait().rgb, orientation, kind)
    shown = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))))
    assert np.abs(decode_colour(content).astype(int) - shown).mean() < 1


@pytest.mark.parametrize(("orientation", "turns"), [(6, 1), (3, 2), (8, 3)])
@pytest.mark.parametrize("depth_too", [False, True])
def test_depth_follows_turned_colour(tmp_path, settings, orientation, turns, depth_too):
    rgb, depth = portrait()[:2]
    files = {
        "a/rgb.png": tagged(np.rot90(rgb, turns), orientation),
        "a/depth.png": image(np.rot90(depth, turns * depth_too)),
    }
    frame, _ = decoded(put(tmp_path / "set", files), settings)
    assert np.array_equal(frame.rgb, rgb) and np.array_equal(frame.depth, depth)


def test_a_turn_that_cannot_be_told_is_named(tmp_path, settings):
    files = {"a/rgb.png": tagged(RGB, 3), "a/depth.png": image(MM * 0 + 700)}
    assert "EXIF rotation" in decoded(put(tmp_path / "set", files), settings)[1]["depth"]


VIEWER = (
    "Frame Info: \r\nType,Depth\r\nFormat,Z16\r\nFrame Number,77\r\nTimestamp (ms),1.50\r\n"
    "Resolution x,320\r\nResolution y,240\r\nBytes per pixel,2\r\n\r\nIntrinsic:,\r\n"
    "Fx,287.500000\r\nFy,288.000000\r\nPPx,159.250000\r\nPPy,119.000000\r\n"
    "Distorsion,Brown Conrady\r\n"
)


def test_a_realsense_viewer_export(tmp_path, settings):
    rgb, depth = portrait()[:2]
    files = {
        "a/x_Color.png": image(rgb),
        "a/x_Color.raw": rgb.tobytes(),
        "a/x_Depth.png": image(rgb),
        "a/x_Depth.raw": depth.astype("<u2").tobytes(),
        "a/x_Depth_metadata.csv": VIEWER,
    }
    root = put(tmp_path / "set", files)
    frame, _ = decoded(root, settings)
    assert np.array_equal(frame.depth, depth) and frame.camera == (287.5, 288, 159.25, 119)
    put(root, {"a/x_Depth_metadata.csv": VIEWER.replace("240", "480")})
    assert "are not 320x480" in decoded(root, settings)[1]["depth"]
    (root / "a/x_Depth_metadata.csv").unlink()
    assert "without a/x_Depth_metadata.csv" in decoded(root, settings)[1]["depth"]
    (root / "a/x_Depth.raw").unlink()
    assert "colourised" in decoded(root, settings)[1]["depth"]


def test_raw_depth_with_its_size_in_its_name(tmp_path, settings):
    root = put(tmp_path / "set", {"a/depth_32x24_0_1700.raw": MM.astype("<u2").tobytes()})
    assert np.array_equal(decoded(root, settings)[0].depth, MM)


def r3d(frames=3, **metadata):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        about = {"w": 64, "h": 48, "K": [60, 0, 0, 0, 61, 0, 31, 23, 1]} | metadata
        archive.writestr("metadata", json.dumps(about))
        for n in range(frames):
            archive.writestr(f"rgbd/{n}.jpg", image(noise(48, 64, 3), "JPEG"))
            metres = (METRES + n).astype("<f4").tobytes()
            archive.writestr(f"rgbd/{n}.depth", imagecodecs.lzfse_encode(metres))
    return file.getvalue()


@pytest.mark.parametrize("sizes", [{}, {"dw": 32, "dh": 24}])
def test_record3d(tmp_path, settings, sizes):
    root = put(tmp_path / "set", {"a/take.R3D": r3d(12, **sizes), "b/broken.r3d": "text"})
    *rows, broken = stored(root, settings, frames=6)
    assert [row["id"] for row in rows] == [f"a/take.R3D#{n}" for n in range(0, 12, 2)]
    frame, _ = frame_from_row(rows[-1])
    assert frame.camera == (60, 61, 31, 23)
    np.testing.assert_allclose(frame.depth[::2, ::2], (MM + 10_000) * (MM > 0), atol=0.01)
    assert broken["subject"] == "b" and "corrupt" in broken["rgb_error"]
