"""Rendered people in each dataset's layout, used as the real ones would be."""

import json
from dataclasses import replace

import pytest
from captures import put, stored

from stages.align import align
from stages.errors import RgbdError
from stages.preprocess import preprocess
from stages.protocols.splits import is_needed, load_protocol
from stages.shards.columns import frame_from_row
from stages.synth.layouts import LAYOUTS, write_layout
from stages.synth.layouts.plan import Sitter


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    for layout in LAYOUTS:
        write_layout(layout, folder / layout, subjects=2, captures=5 if layout == "iiitd" else 3)
    return folder


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_is_read_whole_and_takes_no_more_room(data, settings, layout, caplog):
    rows = stored(data / layout, settings, layout.removesuffix("-raw"))
    assert len(rows) == (10 if layout == "iiitd" else 6)
    assert len({row["subject"] for row in rows}) == 2
    for row in rows:
        frame, errors = frame_from_row(row)
        assert not any(errors.values()) and frame.metric == (layout != "iiitd")
        assert frame.depth.any() and frame.rgb.any()
    assert "lies off" not in caplog.text and "partner" not in caplog.text
    assert size_of(settings.work) <= size_of(data / layout) + 15_000 * len(rows)


def test_by_default_a_person_has_the_datasets_captures():
    counts = {
        name: len(list(plan.takes(Sitter(0, 0, None), None))) for name, plan in LAYOUTS.items()
    }
    assert list(counts.values()) == [11, 97, 18, 51, 10, 10]


@pytest.mark.parametrize("stdin", ["<&-", "< <(:)"])
def test_both_commands_run_with_no_other_argument(data, shell, pack, tmp_path, stdin):
    frames = shell(f"rgbd preprocess --dataset iiitd {stdin}", RGBD_DATA=data)
    assert frames.returncode == 0 and "rgbd-work/preprocess/iiitd" in frames.stdout
    run = shell(f"rgbd evaluate --protocol curtin-pose {stdin}", RGBD_DATA=data, RGBD_PACK=pack)
    assert run.returncode == 0, run.stderr
    assert "2 gallery captures, 2 probes" in run.stdout and "PARTIAL" in run.stdout
    assert "SYNTHETIC" in run.stdout


def test_a_stand_in_needs_no_download_where_it_has_landmarks(shell, tmp_path):
    run = shell(
        "rgbd synth --layout eurecom --subjects 2 --captures 3 --out data/eurecom && "
        "rgbd preprocess --dataset eurecom | rgbd align | rgbd extract --model baseline "
        "| rgbd evaluate - --protocol eurecom --json r.json"
    )
    assert run.returncode == 0, run.stderr
    result = json.loads((tmp_path / "r.json").read_text())
    assert (result["gallery"], result["probes"], result["results"]["rgb"]["failed"]) == (2, 4, 0)


def test_a_stand_in_never_replaces_the_real_dataset(tmp_path):
    put(tmp_path, {"01/01.mat": "licensed"})
    with pytest.raises(RgbdError, match="not rendered by rgbd synth"):
        write_layout("curtin", tmp_path, subjects=1, captures=2)
    assert (tmp_path / "01/01.mat").read_text() == "licensed"


def test_vap_enrols_the_capture_that_is_measured_frontal(data, settings, pack):
    frames = preprocess("vap", data / "vap", settings=settings)
    table = align(frames, settings=replace(settings, pack=pack)).finish().read(is_needed)
    (split,) = load_protocol("vap").splits(table)
    assert table["labels/pose"][split.gallery].tolist() == ["3", "3"]
