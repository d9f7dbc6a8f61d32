"""`--dataset folder`, with and without a manifest."""

import os

import pytest
from captures import image, noise, put, stored

from stages.datasets.capture import Capture, ReadOptions, Sensor
from stages.datasets.folder import read_folder
from stages.errors import RgbdError

COLOUR, DEPTH = image(noise(24, 32, 3), "JPEG"), image(noise(24, 32))


def pairs(root, *names):
    put(root, {name: DEPTH if name.lower().endswith(".png") else COLOUR for name in names})
    return [(c.subject, c.rgb, c.depth) for c in read_folder(root, ReadOptions())]


@pytest.mark.parametrize(
    ("rgb", "depth"),
    [
        ("{s}/{n}_rgb.jpg", "{s}/{n}_depth.png"),
        ("{s}/Color{n}.JPG", "{s}/Depth{n}.PNG"),
        ("{s}/face{n}Colour.jpeg", "{s}/face{n}Depth.png"),
        ("{s}/{n}_c.jpg", "{s}/{n}_d.png"),
        ("{s}/x{n}_rgb.jpg", "{s}/x{n}_d.png"),
        ("{s}/NU_1COLOR/{n}.jpg", "{s}/NU_1DEPTH/{n}.png"),
        ("{s}COLOR/{n}.jpg", "{s}DEPTH/{n}.png"),
        ("{s}/color/15600000{n:02}.100000.jpg", "{s}/depth/15600000{n:02}.112000.png"),
        ("{s}/rgb_15600000{n:02}995.jpg", "{s}/depth_15600000{n:02}990.png"),
        ("{s}/2024-05-01_10-15-{n:02}.250_rgb.jpg", "{s}/2024-05-01_10-15-{n:02}.254_depth.png"),
        ("{s}/rgbd_{n}_rgb.jpg", "{s}/rgbd_{n}_depth.png"),
        ("{s}/{n}.jpg", "{s}/{n}.png"),
        ("{s}/RGB/{n}.jpg", "{s}/Depth/{n}.png"),
        ("{s}/images/{n}.jpg", "{s}/aligned_depth_to_color/{n}.png"),
        ("{s}/visit 1/{n}.jpg", "{s}/visit 1/depth/{n}.png"),
        ("{s}/d{n}.jpg", "{s}/d{n}.png"),
        ("images/{s}/{n}.jpg", "depth/{s}/{n}.png"),
        ("rgb/{s}/{n}.jpg", "depth/{s}/{n}.png"),
        ("my export/all/{s}/{n}_rgb.jpg", "my export/all/{s}/{n}_depth.png"),
    ],
)
def test_files_pair_by_name(tmp_path, rgb, depth):
    expected = [
        (s, rgb.format(s=s, n=n), depth.format(s=s, n=n))
        for s in ("007", "d", "Zoë Deptford")
        for n in (2, 10)
    ]
    litter = ("Thumbs.db", "007/.DS_Store", "007/._2.jpg", "__MACOSX/007/2.jpg", "007/notes.txt")
    found = pairs(tmp_path, *litter, *(name for capture in expected for name in capture[1:]))
    assert sorted(found) == sorted(expected) and found[:2] == expected[:2]


def test_a_file_without_partner_is_reported_and_shifts_nothing(tmp_path, caplog):
    found = pairs(tmp_path, "a/1_rgb.jpg", "a/2_depth.png", "a/3_rgb.jpg", "a/3_depth.png")
    assert [capture[1:] for capture in found] == [
        ("a/1_rgb.jpg", ""),
        ("", "a/2_depth.png"),
        ("a/3_rgb.jpg", "a/3_depth.png"),
    ]
    assert "1_rgb.jpg has no depth partner" in caplog.text
    assert "2_depth.png has no colour partner" in caplog.text


def test_stray_images_are_reported_and_left_out(tmp_path, caplog):
    assert pairs(tmp_path, "sheet.jpg", "a/d.jpg", "a/d_conf.png") == [("a", "a/d.jpg", "")]
    assert "sheet.jpg" in caplog.text and "d_conf.png" in caplog.text


def test_times_pair_within_half_a_frame_and_numbers_only_if_equal(tmp_path):
    rgb = [f"a/rgb/{1_560_000_000 + n / 30:.6f}.jpg" for n in range(4)]
    depth = [f"a/depth/{1_560_000_000.012 + n / 30:.6f}.png" for n in (0, 2, 3)]
    found = pairs(tmp_path, *rgb, *depth, "b/1000_rgb.jpg", "b/1001_depth.png")
    assert [capture[1:] for capture in found] == [
        *((rgb[0], depth[0]), (rgb[1], ""), (rgb[2], depth[1]), (rgb[3], depth[2])),
        *(("b/1000_rgb.jpg", ""), ("", "b/1001_depth.png")),
    ]


def test_every_file_is_used_or_named_with_its_reason(tmp_path, settings, caplog):
    strays = ["a/1.txt", "a/2.txt", "a/1.ply", "a/walk.mkv", "a/more.zip", "a/README"]
    names = ["a/1_rgb.jpg", "a/1_depth.png", "b/scan.obj", "c/photo.xyzzy", *strays]
    files = {name: DEPTH if name.endswith("png") else COLOUR for name in names}
    rows = stored(put(tmp_path / "set", files), settings)
    assert [(row["subject"], bool(row["depth_error"])) for row in rows] == [
        ("a", False),
        ("b", True),
    ]
    assert all(name in caplog.text for name in names[2:])
    assert "left out 2 files (the format .txt is not read as an image)" in caplog.text
    assert all(
        f"the format .{end} is not supported" in caplog.text for end in ("ply", "obj", "mkv")
    )


def test_files_in_no_folder_are_unlabelled(tmp_path):
    assert pairs(tmp_path, "1_rgb.jpg", "1_depth.png") == [("", "1_rgb.jpg", "1_depth.png")]


def test_two_files_for_one_place_are_refused(tmp_path):
    with pytest.raises(RgbdError, match="both look like the rgb file"):
        pairs(tmp_path, "a/1_rgb.jpg", "a/1_color.jpg")


def test_links_are_followed_but_not_in_circles(tmp_path):
    put(tmp_path, {"elsewhere/1.jpg": COLOUR})
    (root := tmp_path / "set").mkdir()
    (root / "ann").symlink_to(tmp_path / "elsewhere")
    (root / "ann/back").symlink_to(root)
    assert pairs(root) == [("ann", "ann/1.jpg", "")]


CLEAN = """subject,rgb,depth,role,condition,fx,depth_scale,landmarks,glasses
007,a/é 1.jpg,a/1.png,gallery,,365.5,0.25,1 2 3 4.5 5 6 7 8 9 10,no
7,,a/2.png,probe,dim,,,,yes
"""
EXPECTED = [
    Capture(
        *("a/é 1.jpg", "007", "a/é 1.jpg", "a/1.png", "gallery", ""),
        landmarks=(1, 2, 3, 4.5, 5, 6, 7, 8, 9, 10),
        sensor=Sensor(fx=365.5, depth_scale=0.25),
        labels={"glasses": "no"},
    ),
    Capture("a/2.png", "7", "", "a/2.png", "probe", "dim", labels={"glasses": "yes"}),
]
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + SEMICOLONS.replace("\n", "\r\n").replace("/", "\\"),
        "sep=;\n" + SEMICOLONS.replace(".5", ",5").replace("0.25", "0,25"),
        "Our captures, May\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
        CLEAN.replace(",", "\t").replace("subject\trgb", " Subject \tColour"),
        CLEAN.replace("depth_scale", "Depth Scale").replace("probe", "Probe").replace(",", ", "),
        CLEAN.replace("1 2 3 4.5 5 6 7 8 9 10", '"[(1, 2), (3, 4.5), (5, 6), (7, 8), (9, 10)]"'),
    ],
)
def test_a_manifest_as_people_save_it(tmp_path, text):
    assert read_folder(put(tmp_path, {"Manifest.CSV": text}), ReadOptions()) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("probe", "test"), "line 3: role is 'test'"),
        (CLEAN.replace(",probe,dim,,,,yes", ""), "line 3: role is ''"),
        (CLEAN.replace("\n7,", "\n,"), "line 3: subject is empty"),
        (CLEAN.replace("a/2.png", ""), "names no file"),
        (CLEAN.replace("365.5", "wide"), "line 2: fx holds 'wide'"),
        (CLEAN.replace("365.5", '"1,060"'), "ambiguous"),
        (CLEAN.replace("365.5", "1.060"), "must be in pixels"),
        (CLEAN.replace(" 10", ""), "9 numbers"),
        (CLEAN.replace("yes", "yes,more"), "more values"),
        (CLEAN.replace("glasses", "Role"), "two columns are named role"),
        (CLEAN.replace("subject", "who"), "no header row"),
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_faulty_manifest_is_explained(tmp_path, text, message):
    with pytest.raises(RgbdError, match=message):
        read_folder(put(tmp_path, {"manifest.csv": text}), ReadOptions())


def test_a_column_of_files_under_another_name_is_reported(tmp_path, caplog):
    read_folder(put(tmp_path, {"manifest.csv": CLEAN}), ReadOptions())
    assert not caplog.text
    read_folder(put(tmp_path, {"manifest.csv": "subject,rgb,dept\na,1.jpg,1.png"}), ReadOptions())
    assert "the files in the column dept are not read" in caplog.text


def test_a_wrapped_manifest_and_its_faulty_files(tmp_path, settings, caplog):
    names = ["good.jpg", "gone.jpg", "empty.jpg", "cut.png", "pipe.jpg"]
    files = {"good.jpg": COLOUR, "empty.jpg": "", "cut.png": DEPTH[:200], "d.png": DEPTH}
    files["manifest.csv"] = "subject,rgb,depth\n" + "".join(f"a,{name},d.png\n" for name in names)
    os.mkfifo(put(tmp_path / "set/wrapper", files) / "pipe.jpg")
    rows = stored(tmp_path / "set", settings)
    assert [row["id"] for row in rows] == names
    assert [row["rgb_error"][:13] for row in rows] == [
        *("", "there is no s", "the file is e", "corrupt image", "there is no s")
    ]
    assert not any(row["depth_error"] for row in rows)
    assert all(name in caplog.text for name in names[1:])


def test_the_common_case_is_stored_undecoded(tmp_path, settings, monkeypatch):
    monkeypatch.setattr("stages.formats.images.decode_colour", None)
    monkeypatch.setattr("stages.formats.images.decode_depth", None)
    (row,) = stored(put(tmp_path / "set", {"a/1.jpg": COLOUR, "a/1.png": DEPTH}), settings)
    assert (bytes(row["rgb_file"]), bytes(row["depth_file"])) == (COLOUR, DEPTH)


def test_a_folder_set_imports_no_heavy_library(shell, rendered):
    run = shell(f"python -X importtime -m rgbdcli preprocess --root {rendered}")
    assert run.returncode == 0 and "stages.frames.builder" in run.stderr
    assert not any(
        f" {name}" in run.stderr for name in ("scipy", "numba", "imagecodecs", "rosbags")
    )


def test_the_key_covers_all_that_makes_pixels_and_no_label(tmp_path, settings):
    rig = "colour: {width: 32, height: 24, fx: 30}\ndepth: {width: 32, height: 24, fx: 30}\n"
    files = {
        "manifest.csv": "subject,rgb,depth,fx,calibration\nann,c.jpg,d.raw,30,rig.yaml",
        "c.jpg": COLOUR,
        "d.raw": noise(24, 32).tobytes(),
        "d_metadata.csv": "Resolution x,32\nResolution y,24",
        "rig.yaml": rig + "translation_mm: [15, 0, 0]",
    }

    def key(name="c.jpg", old=b"", new=b""):
        changed = files | {name: files[name].replace(old, new, 1)}
        return stored(put(tmp_path / "set", changed), settings)[0]["key"]

    assert key() == key("manifest.csv", "ann", "bob")
    keys = [
        key(),
        key("c.jpg", b"JFIF\0\1\1", b"JFIF\0\1\2"),
        key("manifest.csv", "30", "31"),
        key("d_metadata.csv", "32", "33"),
        key("rig.yaml", "15", "16"),
    ]
    assert len(set(keys)) == len(keys)
