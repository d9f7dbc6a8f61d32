"""The files that depth cameras, and people's own scripts, write."""

import io
import json
import struct
import sys
import zipfile

import cv2
import imagecodecs
import numpy as np
import pytest
from captures import array, decoded, image, noise, portrait, put, stored
from PIL import ExifTags, Image, ImageOps

from stages.datasets.capture import Sensor
from stages.errors import RgbdError
from stages.formats.images import decode_colour
from stages.shards.columns import frame_from_row

RGB, MM = noise(24, 32, 3), noise(24, 32) * (noise(24, 32, seed=1) > 600)
METRES = np.where(MM > 0, MM / 1000, np.nan)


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
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_depth_arrives_in_millimetres(tmp_path, settings, name, content, scale):
    root = put(tmp_path / "set", {"a/1_rgb.png": image(RGB), f"a/1_depth.{name}": content})
    frame, _ = decoded(root, settings, sensor=Sensor(depth_scale=scale))
    assert frame.metric
    np.testing.assert_allclose(frame.depth, MM, atol=1e-3)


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


def write_bag(path, compression=None):
    """Laid out as librealsense records: two cameras 20 mm apart, and units of a quarter mm."""
    rosbag1 = pytest.importorskip("rosbags.rosbag1", reason="the bag extra is not installed")

    def start(name):
        return struct.pack("<4I", 0, 0, 0, 1) + b"0" + struct.pack("<3I", 24, 32, len(name)) + name

    def picture(encoding, pixels):
        data = pixels.tobytes()
        return (
            start(encoding) + struct.pack("<?2I", 0, len(data) // 24, len(data)) + data + bytes(4)
        )

    info = start(b"Brown Conrady") + struct.pack(
        "<I14d", 5, *[0] * 5, 50, 0, 16, 0, 50, 12, 0, 0, 1
    )
    depth, colour = "/device_0/sensor_0/Depth_0", "/device_0/sensor_1/Color_0"
    step = np.full((24, 32), 2000, "<u2") + (np.arange(32) >= 10).astype("<u2") * 40
    messages = [
        (f"{depth}/info/camera_info", 1, info),
        (f"{colour}/info/camera_info", 1, info),
        (f"{depth}/tf/0", 1, struct.pack("<7d", 0, 0, 0, 0, 0, 0, 1)),
        (f"{colour}/tf/0", 1, struct.pack("<7d", 0.02, 0, 0, 0, 0, 0, 1)),
        ("/device_0/sensor_0/option/Depth Units/value", 1, struct.pack("<f", 0.00025)),
    ]
    for n in range(3):
        messages.append((f"{depth}/image/data", 10**8 * (n + 1), picture(b"mono16", step)))
        if n:
            pixels = noise(24, 32, 3, seed=n)[..., ::-1]
            messages.append(
                (f"{colour}/image/data", 10**8 * (n + 1) + 999, picture(b"bgr8", pixels))
            )
    path.parent.mkdir(parents=True, exist_ok=True)
    bag = rosbag1.Writer(path)
    if compression:
        bag.set_compression(bag.CompressionFormat[compression])
    with bag:
        topics = {
            topic: bag.add_connection(topic, "any/msg/Any", msgdef="never read", md5sum="0")
            for topic in dict.fromkeys(message[0] for message in messages)
        }
        for topic, time, message in messages:
            bag.write(topics[topic], time, message)


@pytest.mark.parametrize("compression", [None, "LZ4", "BZ2"])
def test_a_realsense_bag(tmp_path, settings, compression):
    write_bag(tmp_path / "set/a/take.bag", compression)
    rows = stored(tmp_path / "set", settings)
    assert len(rows) == 2
    frame, _ = frame_from_row(rows[1])
    assert np.array_equal(frame.rgb, noise(24, 32, 3, seed=2)) and frame.camera == (50, 50, 16, 12)
    # 20 mm at half a metre is two pixels.
    assert frame.depth[12, [0, 11, 12]] == pytest.approx([0, 500, 510], abs=0.5)


def test_a_bag_without_the_extra_says_what_to_install(tmp_path, settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "rosbags.rosbag1", None)
    with pytest.raises(RgbdError, match=r"\[bag\] extra"):
        stored(put(tmp_path / "set", {"a/take.bag": ""}), settings)
