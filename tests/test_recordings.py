"""RealSense recordings, and the `video` label that every recording's frames get."""

import sqlite3
import sys
import unicodedata
from contextlib import closing

import numpy as np
import pytest
from captures import image, noise, put, stored
from recorder import FOCAL, record, write_bag
from test_formats import r3d

from stages.datasets.capture import ReadOptions
from stages.datasets.folder import read_folder
from stages.errors import RgbdError
from stages.frames.depth_camera import DepthCamera
from stages.preprocess import preprocess
from stages.protocols.splits import load_protocol
from stages.shards.columns import frame_from_row

STEP = np.full((24, 32), 2000, np.uint16) + (np.arange(32) >= 10).astype(np.uint16) * 40
RAMP = np.tile(np.arange(32, dtype=np.uint8) * 8, (24, 1))


def colour(number):
    return noise(24, 32, 3, seed=number)


@pytest.mark.parametrize("compress", [False, True])
def test_a_db3_is_registered_with_each_frames_own_unit(tmp_path, settings, compress):
    units = (0.00025, 0.00025, 0.0005)
    frames = [{"rgb": colour(n), "depth": STEP, "unit": unit} for n, unit in enumerate(units)]
    record(tmp_path / "set/a/take.db3", frames, baseline=0.02, compress=compress)
    rows = stored(tmp_path / "set", settings)
    assert [row["id"] for row in rows] == [f"a/take.db3#{n}" for n in range(3)]
    near, far = (frame_from_row(row)[0] for row in rows[1:])
    assert np.array_equal(near.rgb, colour(1)) and near.camera == (FOCAL, FOCAL, 16, 12)
    # 20 mm is two pixels at half a metre, and one at a metre.
    assert near.depth[12, [0, 11, 12]] == pytest.approx([0, 500, 510], abs=0.5)
    assert far.depth[12, [10, 11]] == pytest.approx([1000, 1020], abs=0.5)


def test_frames_pair_within_half_a_period(tmp_path):
    frames = [{"rgb": colour(n), "depth": STEP + n, "late": 14} for n in range(5)]
    del frames[2]["rgb"]
    played = list(DepthCamera().play(record(tmp_path / "take.db3", frames)))
    assert [one.time for one in played] == pytest.approx(np.array([0, 1, 3, 4]) / 30, abs=1e-3)
    for number, one in zip((0, 1, 3, 4), played, strict=True):
        frame, _ = one.frame()
        assert np.array_equal(frame.rgb, colour(number))
        assert frame.depth[12, 5] == pytest.approx(2000 + number)


def test_a_real_bag_at_six_frames_a_second_keeps_its_colour(real_data):
    (played,) = DepthCamera().play(real_data / "files/d435-6fps.bag")
    frame, errors = played.frame()
    assert not any(errors.values()) and frame.rgb.any() and (frame.depth > 0).mean() > 0.3


@pytest.mark.parametrize("infrared", [RAMP // 2, RAMP.astype(np.uint16) * 4], ids=["Y8", "Y16"])
@pytest.mark.parametrize("with_colour", [False, True])
def test_infrared_is_stretched_and_registered_like_depth(tmp_path, settings, infrared, with_colour):
    given = {"depth": STEP // 4, "ir": infrared} | ({"rgb": colour(0)} if with_colour else {})
    record(tmp_path / "set/a/take.db3", [given], baseline=0.02)
    frame, _ = frame_from_row(stored(tmp_path / "set", settings)[0])
    assert frame.ir[12, 20 + 2 * with_colour, 0] == pytest.approx(20 / 31 * 255, abs=2)


def test_a_damaged_recording_costs_only_its_own_frames(tmp_path, settings):
    good = record(tmp_path / "set/a/good.db3", [{"depth": STEP}] * 3)
    put(tmp_path / "set", {"b/cut.db3": good.read_bytes()[:5000], "c/text.db3": "text"})
    with closing(sqlite3.connect(good)) as file, file:
        last = "SELECT max(id) FROM messages WHERE length(data) > 1536"
        file.execute(f"UPDATE messages SET data = substr(data, 1, 100) WHERE id = ({last})")
    errors = [row["depth_error"] for row in stored(tmp_path / "set", settings)]
    assert errors[:3] == ["", "", "the recording's frame is damaged"]
    assert [error.startswith("not a recording") for error in errors[3:]] == [True, True]


@pytest.mark.parametrize("compression", [None, "LZ4", "BZ2"])
def test_a_realsense_bag(tmp_path, settings, compression):
    write_bag(tmp_path / "set/a/take.bag", compression)
    rows = stored(tmp_path / "set", settings)
    assert len(rows) == 2
    frame, _ = frame_from_row(rows[1])
    assert np.array_equal(frame.rgb, noise(24, 32, 3, seed=2)) and frame.camera == (50, 50, 16, 12)
    # 20 mm at half a metre is two pixels.
    for row in rows:
        depth = frame_from_row(row)[0].depth
        assert depth[12, [0, 11, 12]] == pytest.approx([0, 500, 510], abs=0.5)


def test_a_bag_without_the_extra_says_what_to_install(tmp_path, settings, monkeypatch):
    monkeypatch.setitem(sys.modules, "rosbags.rosbag1", None)
    with pytest.raises(RgbdError, match=r"\[bag\] extra"):
        stored(put(tmp_path / "set", {"a/take.bag": ""}), settings)


def splits_of(root, settings):
    table = preprocess("folder", root, settings=settings).finish().read()
    (split,) = load_protocol("manifest").splits(table)
    return table["id"][split.gallery].tolist(), table["id"][split.probes].tolist()


def test_one_recording_is_never_both_gallery_and_probes(tmp_path, settings):
    root = put(tmp_path / "set", {"a/1.r3d": r3d(2)})
    with pytest.raises(RgbdError, match="A video is one capture"):
        splits_of(root, settings)
    put(root, {"a/2.r3d": r3d(1), "a/still_depth.png": image(STEP)})
    gallery, probes = splits_of(root, settings)
    assert gallery == ["a/1.r3d#0", "a/1.r3d#1"] and len(probes) == 2
    rows = "subject,depth,role\na,a/1.r3d,gallery\na,a/../a/1.r3d,probe\na,a/2.r3d,probe"
    assert splits_of(put(root, {"manifest.csv": rows}), settings)[1] == ["a/2.r3d#0"]


def test_a_video_name_that_two_subjects_use_is_two_videos(tmp_path, caplog):
    rows = "subject,rgb,Video\na,1.png,1\na,2.png,1\nb,3.png,1\nb,4.png,2\nb,5.png,"
    captures = read_folder(put(tmp_path, {"manifest.csv": rows}), ReadOptions())
    assert [one.labels["video"] for one in captures] == ["a/1", "a/1", "b/1", "2", ""]
    assert "several subjects have the video '1'" in caplog.text


def test_both_spellings_of_an_accent_are_one_label(tmp_path):
    spellings = [unicodedata.normalize(form, "Zoë") for form in ("NFC", "NFD")]
    put(tmp_path, {f"{name}/{n}_depth.png": "" for n, name in enumerate(spellings)})
    assert [one.subject for one in read_folder(tmp_path, ReadOptions())] == spellings[:1] * 2
    rows = "".join(f"{name},{n}.png,{name}\n" for n, name in enumerate(spellings))
    captures = read_folder(
        put(tmp_path, {"manifest.csv": f"subject,rgb,video\n{rows}"}), ReadOptions()
    )
    assert {(one.subject, one.labels["video"]) for one in captures} == {(spellings[0],) * 2}
