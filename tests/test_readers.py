"""The benchmark readers, on files built from the layouts' descriptions and not by the stand-ins."""

import io
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from captures import decoded, image, noise, put, stored

from stages.datasets.identities import read_identities
from stages.errors import RgbdError
from stages.formats.matfile import read_matrix
from stages.shards.columns import frame_from_row

LITTER = {"Thumbs.db": "x", ".DS_Store": "x"}


def test_iiitd(tmp_path, settings, caplog):
    first, second = (image(noise(40, 30, 3, seed=seed), "JPEG") for seed in (1, 2))
    grey = image(np.full((36, 32, 3), 200, np.uint8), "JPEG")
    top = "IIIT-D Kinect RGB-D Face Database"
    files = LITTER | {f"{top}/fold1/fold1/training/2/RGB/._122.jpg": "twin"}
    for place, name, colour in (
        ("fold1/fold1/training", "122.jpg", first),
        ("fold1/fold1/testing", "7.JPG", second),
        ("fold2/testing", "1.jpg", first),
        ("fold2/training", "2.jpg", second),
        ("fold2/testing", "3.jpg", second),
    ):
        files |= {f"{top}/{place}/2/RGB/{name}": colour, f"{top}/{place}/2/Depth/{name}": grey}
    rows = stored(put(tmp_path / "set", files), settings, "iiitd", truncate="percentile")
    sides = [(row["subject"], row["labels/fold1"], row["labels/fold2"]) for row in rows]
    assert sides == [("2", "training", "testing"), ("2", "testing", "training")]
    assert "3.jpg is also among its fold's training images" in caplog.text
    assert (bytes(rows[0]["rgb_file"]), bytes(rows[0]["depth_file"])) == (first, grey)
    frame, _ = frame_from_row(rows[0])
    assert not frame.metric and frame.depth.shape == (40, 30) and (frame.depth == 200).all()


def mat(d, **options):
    file = io.BytesIO()
    scipy.io.savemat(file, {"d": d}, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("unit", "white", "hole", "dtype"), [(1, 255, 0, "f8"), (-0.001, 1, np.nan, "f4")]
)
def test_curtin(tmp_path, settings, unit, white, hole, dtype):
    column, row = np.divmod(np.arange(307200), 480)
    z = 800.0 + column
    d = np.column_stack([(column - 320) * z / 580, (240 - row) * z / 580, z]) * unit
    d = np.column_stack([d, np.column_stack([column % 256, row % 256, 0 * row + 9]) * white / 255])
    d[5, :3] = hole
    root = put(tmp_path / "set", LITTER | {"CurtinFaces/52/97.MAT": mat(d.astype(dtype))})
    (row,) = stored(root, settings, "curtin")
    frame, _ = frame_from_row(row)
    assert (row["subject"], row["labels/capture"]) == ("52", "97")
    assert frame.rgb.shape == (480, 640, 3) and frame.rgb[20, 300].tolist() == [44, 20, 9]
    assert frame.depth[20, 300] == pytest.approx(1100) and frame.depth[5, 0] == 0
    assert frame.camera == pytest.approx((580, 580, 320, 240), abs=0.01)


def test_curtin_assumes_no_camera_and_no_other_shape(tmp_path, settings):
    d = np.full((307200, 6), 200, np.uint8)
    files = {"01/01.mat": mat(d, do_compression=True), "01/02.mat": mat(d[:9]), "01/03.mat": "text"}
    flat, small, other = stored(put(tmp_path / "set", files), settings, "curtin")
    assert np.isnan(flat["camera"]).all()
    assert "307200 x 6" in small["depth_error"] and "not a MAT file" in other["rgb_error"]


def test_matlabs_own_files_read_as_with_scipy():
    files = sorted((Path(scipy.io.matlab.__file__).parent / "tests/data").glob("testmulti_7*.mat"))
    files += files[0].parent.glob("testdouble_[67].[145]*.mat") if files else []
    if not files:
        pytest.skip("SciPy is installed without its test data")
    for file in files:
        name = "theta" if "multi" in file.name else "testdouble"
        assert np.array_equal(
            read_matrix(file.read_bytes(), name, 9999), scipy.io.loadmat(file)[name]
        )
    with pytest.raises(RgbdError, match="size limit"):
        read_matrix(mat(np.zeros(2000), do_compression=True), "d", 9999)


def eurecom_files(left=192, top=74, end="\t\r\n"):
    lines = (
        f"{x}\t{y}\t{x + 2 * y}{end}"
        for y in range(top, top + 256)
        for x in range(left, left + 256)
    )
    folder = "EURECOM_Kinect_Face_Dataset/0001"
    return {
        f"{folder}/info.txt": "ID: 1",
        f"{folder}/s2/RGB/Thumbs.db": "x",
        f"{folder}/s2/RGB/rgb_0001_s2_LightOn.bmp": image(noise(256, 256, 3), "BMP"),
        f"{folder}/s2/Depth/DepthKinect/depth_0001_s2_LightOn.txt": "".join(lines),
        f"{folder}/s2/Depth/DepthBMP/depth_0001_s2_LightOn.bmp": "not read",
        f"{folder}/s2/Mark/MarkDepth/depth_0001_s2_LightOn_Points_TXT.txt": "not read",
        f"{folder}/s2/Mark/MarkRGB/rgb_0001_s2_LightOn_Points.txt": "100\t90\n150\t91\n"
        "125\t120\n108\t150\n142\t151\n125\t190\n",
    }


@pytest.mark.parametrize(("left", "top", "end"), [(192, 74, "\t\r\n"), (200, 60, "\n")])
def test_eurecom(tmp_path, settings, left, top, end):
    (row,) = stored(put(tmp_path / "set", eurecom_files(left, top, end)), settings, "eurecom")
    frame, _ = frame_from_row(row)
    assert (row["subject"], row["condition"]) == ("0001", "s2 LightOn")
    assert np.array_equal(frame.rgb, noise(256, 256, 3))
    assert frame.depth[10, 3] == left + 3 + 2 * (top + 10)
    assert frame.camera == (575.8, 575.8, 320 - left, 240 - top)
    assert row["landmarks"].ravel().tolist() == [100, 90, 150, 91, 125, 120, 108, 150, 142, 151]


def test_eurecom_checks_its_window(tmp_path, settings):
    files = eurecom_files()
    rgb, depth = (
        next(name for name in files if f"/{part}/" in name and "_s2" in name)
        for part in ("RGB", "DepthKinect")
    )
    for change, message in (
        ({depth: files[depth].rsplit("447", 1)[0]}, "65535 of the 65536"),
        ({rgb: image(noise(48, 64, 3), "BMP")}, "not the colour's size"),
    ):
        assert (
            message
            in decoded(put(tmp_path / "set", files | change), settings, "eurecom")[1]["depth"]
        )


def vap_files():
    """A 32-bit BMP, bottom row first, whose fourth byte is 0; and depth with the three codes."""
    pixels = bytes([3, 2, 1, 0]) * (1280 * 959) + bytes([30, 20, 10, 0]) * 1280
    header = struct.pack(
        "<2sI4xI3I2H6I", b"BM", 54 + len(pixels), 54, 40, 1280, 960, 1, 32, *[0] * 6
    )
    rows = ["-1\t0\t4095\t" + f"{700 + row}\t" * 637 + "\n" for row in range(480)]
    return {"001_2_c.bmp": header + pixels, "001_2_d.dat": "".join(rows)}


@pytest.mark.parametrize("zipped", [False, True])
def test_vap(tmp_path, settings, zipped):
    people = ["(2012-05-16)(151751)", "(2012-05-18)(155357)"]
    for person in people:
        folder = put(tmp_path / "set" / person, vap_files() | LITTER)
        if zipped:
            shutil.make_archive(folder, "zip", folder)
            shutil.rmtree(folder)
    rows = stored(tmp_path / "set", settings, "vap")
    assert [(r["subject"], r["labels/pose"], r["labels/repeat"]) for r in rows] == [
        (person, "1", "2") for person in people
    ]
    frame, _ = frame_from_row(rows[0])
    assert frame.rgb[:2, 0].tolist() == [[10, 20, 30], [1, 2, 3]]
    assert frame.depth[20, :8].tolist() == [0] * 6 + [710] * 2


def test_two_copies_of_a_dataset_are_refused(tmp_path, settings):
    with pytest.raises(RgbdError, match="same capture"):
        stored(put(tmp_path / "set", {"a/01/01.mat": "", "b/01/01.mat": ""}), settings, "curtin")


def test_an_empty_dataset_says_what_was_looked_for(tmp_path, settings):
    with pytest.raises(RgbdError, match="fold1/training"):
        stored(put(tmp_path / "set", LITTER), settings, "iiitd")


MARKS = "x:277 y:228\r\nx:240 y:227\r\nx:258 y:250\r\nx:245 y:270\r\nx:272 y:271\r\n"
RIG = """
colour: {width: 1920, height: 1080, fx: 1000, cx: 950, cy: 540}
depth: {width: 512, height: 424, fx: 400, cx: 258, cy: 200}
translation_mm: [57.2, 0, 0]
"""


def lock3dface_video(name, raw, order="<"):
    colour = [np.full((1080, 1920, 3), (10, 20, 30 + 50 * n), np.uint8) for n in range(2)]
    depth = [np.full((424, 512), 572 + n, np.uint16) for n in range(2)]
    files = {f"label/infrared/{name}INFRARED.txt": MARKS}
    if raw:
        spare = np.zeros((1080, 1920, 1), np.uint8)
        files[f"{name}COLOR.RAW"] = b"".join(
            np.dstack([c[..., ::-1], spare]).tobytes() for c in colour
        )
        return files | {f"{name}DEPTH.RAW": np.array(depth, order + "u2").tobytes()}
    for n in range(2):
        files[f"data/color/{name}COLOR/0{n + 1}.jpg"] = image(colour[n], "JPEG")
        files[f"data/depth/{name}DEPTH/0{n + 1}.png"] = image(depth[n])
    return files


@pytest.mark.parametrize(("raw", "order"), [(False, "<"), (True, "<"), (True, ">")])
def test_lock3dface(tmp_path, settings, raw, order):
    files = lock3dface_video("001_Kinect_FE_1", raw, order) | {"calibration.yaml": RIG}
    rows = stored(put(tmp_path / "set", files), settings, "lock3dface", frames=2)
    assert [(r["id"], r["condition"]) for r in rows] == [("001_FE_1/1", "FE"), ("001_FE_1/2", "FE")]
    for n, row in enumerate(rows):
        frame, _ = frame_from_row(row)
        assert frame.rgb[500, 900].tolist() == pytest.approx((10, 20, 30 + 50 * n), abs=2)
        assert frame.depth[500, 900] == 572 + n and frame.depth[500, 20] == 0
    # The nose is on the depth camera's axis, 50 pixels down, and 57.2 / 572 aside.
    assert rows[0]["landmarks"][2] == pytest.approx((950 + 100, 540 + 125), abs=0.01)
    assert rows[0]["landmarks"][0, 0] < rows[0]["landmarks"][1, 0]
    assert np.isnan(rows[1]["landmarks"]).all()


def test_lock3dface_says_when_it_has_only_typical_values(tmp_path, settings, caplog):
    root = put(tmp_path / "set", lock3dface_video("001_Kinect_NU_1", raw=False))
    (row,) = stored(root, settings, "lock3dface")
    assert "typical values" in caplog.text and np.isnan(row["landmarks"]).all()
    shutil.rmtree(root / "data/color")
    (row,) = stored(root, settings, "lock3dface")
    assert row["landmarks"][2].tolist() == [258, 250] and row["camera"][0] == 366


def test_a_raw_video_of_another_frame_size_is_named(tmp_path, settings):
    root = put(tmp_path / "set", {"001_Kinect_NU_1DEPTH.RAW": bytes(2 * 640 * 480)})
    assert "whole number of frames" in decoded(root, settings, "lock3dface")[1]["depth"]


def test_second_visits_need_the_table(tmp_path, settings, caplog):
    names = [f"{number}_Kinect_NU_1DEPTH/01.png" for number in ("015", "625", "679", "999")]
    root = put(tmp_path / "set", dict.fromkeys(names, image(noise(424, 512))))

    def people(**options):
        return [
            (r["subject"], r["condition"]) for r in stored(root, settings, "lock3dface", **options)
        ]

    assert people() == [("015", "NU"), ("999", "NU")] and "`identities`" in caplog.text
    table = put(tmp_path, {"who.txt": "625 015\n"}) / "who.txt"
    assert people(identities=table) == [("015", "NU"), ("015", "TM"), ("999", "NU")]
    assert "such as 679, are left out" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        "625 015 checked\n679.0 254\n700 999",
        "\ufeffVisits of 2016\r\nFirst;Second\r\n15;625\r\n;\r\n254;679\r\n999;700\r\n",
        "recording,person\n015,0\n254,1\n999,2\n001,3\n625,0\n679,1\n700,2\n",
        '{"015": 0, "254": "1", "999": 2, "625": 0, "679": "1", "700": 2}',
    ],
)
def test_forms_of_the_table(tmp_path, text):
    assert read_identities(put(tmp_path, {"t": text}) / "t") == {625: 15, 679: 254, 700: 999}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("625,15\n679\n", "line 2"),
        ("n/a,015\n679,254\n", "line 1"),
        ("625,15\n625,16\n", "another partner"),
        ("625,15\n626,15\n", "another partner"),
        ("625,679\n", "one must be a second visit"),
        ("015,0\n016,0\n625,0\n", "2 first visits"),
        ("first,second\n", "no second visit"),
    ],
)
def test_a_faulty_table_is_explained(tmp_path, text, message):
    with pytest.raises(RgbdError, match=message):
        read_identities(put(tmp_path, {"t": text}) / "t")
