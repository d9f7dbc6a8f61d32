"""The shard file, sets and their manifests."""

import json
import shutil
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stages.align import align
from stages.core.parallel import map_ordered
from stages.core.table import concatenate, from_rows, rows_of
from stages.errors import ShardError
from stages.preprocess import preprocess
from stages.shards.file import Header, Shard, write_shard
from stages.shards.provenance import Step, merge_steps
from stages.shards.sets import ShardSet
from stages.shards.stream import Stream

HEADER = Header("frames", "demo", (Step("preprocess", 1, {"a": 1}, {"net": "ab"}, seed=7),), "in")
ROWS = [
    {"id": "007", "file": b"abc", "group/value": [1.5, 2], "flag": True},
    {"id": "Zoë", "file": b"", "group/value": [3.0, np.nan], "flag": False},
]


@pytest.fixture
def shard(tmp_path):
    return write_shard(tmp_path / "one.h5", HEADER, from_rows(ROWS))


def test_h5py_alone_reads_columns_and_provenance(shard):
    with h5py.File(shard.path) as file:
        assert file["id"].asstr()[:].tolist() == ["007", "Zoë"]
        assert [row.tobytes() for row in file["file"]] == [b"abc", b""]
        assert file["group/value"].shape == (2, 2)
        assert file.attrs["format_version"] == 1
        assert json.loads(file.attrs["provenance"])["history"][0]["seed"] == 7


@given(
    st.lists(
        st.tuples(st.text(st.characters(exclude_characters="\0", codec="utf-8")), st.binary()),
        min_size=1,
    )
)
def test_text_and_bytes_come_back_unchanged(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "round-trip.h5"
    write_shard(path, HEADER, from_rows([{"id": text, "file": data} for text, data in rows]))
    opened = Shard.open(path)
    table = opened.read()
    assert opened.header == HEADER
    assert list(zip(table["id"].tolist(), map(bytes, table["file"]), strict=True)) == rows


def test_files_of_equal_length_stay_one_row_each(tmp_path):
    table = from_rows([{"file": b"ab"}, {"file": b"cd"}])
    stored = write_shard(tmp_path / "equal.h5", HEADER, table).read()
    assert list(map(bytes, stored["file"])) == [b"ab", b"cd"]


def test_no_flipped_bit_or_lost_tail_changes_what_is_read(shard):
    whole = shard.path.read_bytes()
    padding = range(whole.index(b"\0"), whole.index(b"\x89HDF"))
    for position in [*range(120), *np.random.default_rng(0).integers(len(whole), size=200)]:
        flipped = bytearray(whole)
        flipped[position] ^= 1
        for damaged in [whole[:position]] + [flipped] * (position not in padding):
            shard.path.write_bytes(damaged)
            with pytest.raises(ShardError):
                Shard.open(shard.path).read()


def test_a_newer_format_asks_for_an_upgrade(shard):
    shard.path.write_bytes(shard.path.read_bytes().replace(b"rgbd-shard 1", b"rgbd-shard 2"))
    with pytest.raises(ShardError, match="upgrade rgbd"):
        Shard.open(shard.path)


def test_a_failed_write_leaves_no_file(tmp_path, monkeypatch):
    def full(*_):
        raise OSError("full")

    monkeypatch.setattr("pathlib.Path.replace", full)
    with pytest.raises(OSError, match="full"):
        write_shard(tmp_path / "one.h5", HEADER, from_rows(ROWS))
    assert not list(tmp_path.iterdir())


def test_a_column_that_one_table_lacks_is_blank_there():
    joined = concatenate([{"id": np.array(["a"])}, {"id": np.array(["b"]), "x": np.ones((1, 2))}])
    np.testing.assert_array_equal(joined["x"], [[np.nan, np.nan], [1, 1]])


def test_steps_mix_unless_options_or_a_shared_model_differ():
    with_model, without = Step("extract", 1, {}, {"rgb": "a"}), Step("extract", 1)
    assert merge_steps(without, with_model) == with_model
    assert merge_steps(with_model, Step("extract", 1, {}, {"rgb": "b"})) is None
    assert merge_steps(without, Step("extract", 1, {"x": 1})) is None


def test_shards_in_any_order_or_twice_find_their_set(stored):
    whole = stored["embeddings"]
    for source in ([*whole.files[::-1], whole.files[0]], whole.manifest, whole.manifest.parent):
        assert Stream.of(source).finish().require("embeddings").files == whole.files


def test_part_of_a_set_is_refused(stored):
    with pytest.raises(ShardError, match="not a whole set"):
        Stream.of(stored["embeddings"].files[1:]).finish().require("embeddings")


def test_an_edited_manifest_is_refused(stored, tmp_path):
    content = json.loads(stored["embeddings"].manifest.read_text())
    content["files"].pop()
    (tmp_path / "set.json").write_text(json.dumps(content))
    with pytest.raises(ShardError, match="damaged"):
        ShardSet.load(tmp_path / "set.json")


def test_a_set_opens_wherever_it_is_moved(stored, tmp_path):
    moved = shutil.copytree(stored["crops"].manifest.parent, tmp_path / "elsewhere")
    opened = Stream.of(moved).finish().require("crops")
    assert {file.parent for file in opened.files} == {moved}
    np.testing.assert_array_equal(opened.read()["depth"], stored["crops"].read()["depth"])


def test_one_row_reads_as_it_does_in_the_whole(shard):
    for index, expected in enumerate(rows_of(shard.read())):
        np.testing.assert_equal(shard.row(index), expected)


@pytest.mark.parametrize("edit", [("\ns000,", "\nada,"), (",575.0,", ",580.0,")])
def test_the_runs_before_and_after_an_edit_never_mix(rendered, settings, tmp_path, edit):
    people = shutil.copytree(rendered, tmp_path / "people")
    manifest = people / "manifest.csv"
    manifest.write_text("\n".join(manifest.read_text().splitlines()[:4]))
    before = preprocess("folder", people, settings=settings).finish()
    manifest.write_text(manifest.read_text().replace(*edit))
    after = preprocess("folder", people, settings=settings).finish()
    both = sorted(after.manifest.parent.glob("*.h5"))
    assert set(both) == {*before.files, *after.files} != set(after.files)
    for source in (both, [before, after]):
        with pytest.raises(ShardError, match="mixes two runs, which share 3 captures"):
            align(source, settings=settings).finish().require("crops")


def test_two_threads_on_one_stream_each_get_every_file():
    files = [Path(f"{number}.h5") for number in range(50)]

    def production():
        for file in files:
            time.sleep(0.001)
            yield file
        return []

    stream = Stream(production())
    assert list(map_ordered(list, [stream] * 3, workers=3)) == [files] * 3
