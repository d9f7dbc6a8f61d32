"""A rerun reuses what is finished, and never meets stale output."""

import os
import shutil
import threading
from dataclasses import replace

import numpy as np
import pytest

from stages.align import align
from stages.alignment.aligner import Aligner
from stages.core.parallel import map_ordered
from stages.extract import extract
from stages.frames.builder import FrameBuilder
from stages.preprocess import preprocess
from stages.shards import stamps
from stages.shards.clean import clean
from stages.synth.layouts import write_layout


@pytest.fixture
def people(rendered, tmp_path):
    return shutil.copytree(rendered, tmp_path / "people")


@pytest.fixture(autouse=True)
def settled(monkeypatch):
    """Trust the status of files that are only moments old, so that stamps play their part."""
    monkeypatch.setattr(stamps, "SETTLING_SECONDS", 0)


@pytest.fixture
def fetched_ids(monkeypatch):
    """The captures that `preprocess` reads in order to store them."""
    ids, labels = [], FrameBuilder.labels

    def recording(self, capture, contents):
        ids.append(capture.id)
        return labels(self, capture, contents)

    monkeypatch.setattr(FrameBuilder, "labels", recording)
    return ids


@pytest.fixture
def aligned_ids(monkeypatch):
    """The captures that `align` really works on."""
    ids, compute = [], Aligner.compute

    def recording(self, rows):
        ids.extend(rows["id"])
        return compute(self, rows)

    monkeypatch.setattr(Aligner, "compute", recording)
    return ids


def crops_of(people, settings, **options):
    frames = preprocess("folder", people, settings=settings)
    return align(frames, settings=settings, **options).finish()


def edit_manifest(people, change):
    header, *rows = (people / "manifest.csv").read_text().splitlines()
    (people / "manifest.csv").write_text("\n".join([header, *change(rows)]))


def assert_same_rows(one, other):
    first, second = one.read(), other.read()
    assert first.keys() == second.keys()
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], err_msg=name)


def test_a_rerun_rewrites_no_shard(people, settings):
    def dates():
        extract(crops_of(people, settings), model="baseline", settings=settings).finish()
        return {file: file.stat().st_mtime_ns for file in settings.work.rglob("*.h5")}

    assert dates() == dates()


def test_a_rerun_reads_only_what_was_touched(people, settings, fetched_ids):
    first = preprocess("folder", people, settings=settings).finish()
    fetched_ids.clear()
    assert preprocess("folder", people, settings=settings).finish().files == first.files
    assert not fetched_ids
    rows = first.shards[1].read()
    (people / rows["rgb_path"][0]).touch()
    assert preprocess("folder", people, settings=settings).finish().files == first.files
    assert fetched_ids == rows["id"].tolist()


def test_the_status_of_a_fresh_file_is_not_trusted(people, settings, fetched_ids, monkeypatch):
    monkeypatch.setattr(stamps, "SETTLING_SECONDS", 3600)
    for _ in range(2):
        preprocess("folder", people, settings=settings).finish()
    assert len(fetched_ids) == 2 * len(set(fetched_ids))


def test_a_file_that_once_failed_to_read_is_tried_again(people, settings, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("stages.datasets.capture.read", lambda root, name: "cannot be read")
        failed = preprocess("folder", people, registered=True, settings=settings).finish()
    assert all(failed.read()["rgb_error"])
    again = preprocess("folder", people, registered=True, settings=settings).finish()
    assert not any(again.read()["rgb_error"])


def test_a_changed_landmark_file_is_noticed(settings, tmp_path):
    write_layout("lock3dface", tmp_path / "lock", 1, 2)
    first = preprocess("lock3dface", tmp_path / "lock", settings=settings).finish()
    for file in (tmp_path / "lock").rglob("*.txt"):
        file.write_text(file.read_text() + "\n")
    again = preprocess("lock3dface", tmp_path / "lock", settings=settings).finish()
    assert again.files != first.files


def test_notes_go_with_their_shards(people, settings):
    frames = preprocess("folder", people, settings=settings).finish()
    clean(settings.work)
    assert len(list(settings.work.rglob("*.stamp"))) == len(frames.files)
    clean(settings.work, everything=True)
    assert not frames.files[0].parent.exists()


def test_a_lost_or_cut_shard_is_made_again(people, settings, aligned_ids):
    first = crops_of(people, settings)
    content = [file.read_bytes() for file in first.files]
    first.files[0].unlink()
    first.files[-1].write_bytes(content[-1][:-9])
    assert [file.read_bytes() for file in crops_of(people, settings).files] == content


def test_a_changed_file_is_noticed_even_with_its_old_date(people, settings, aligned_ids):
    before = crops_of(people, settings).read()
    changed, other = (people / path for path in before["depth_path"][[7, 8]])
    date = changed.stat().st_mtime_ns
    changed.write_bytes(other.read_bytes())
    os.utime(changed, ns=(date, date))
    aligned_ids.clear()
    after = crops_of(people, settings).read()
    assert aligned_ids == [before["id"][7]]
    assert (after["depth"] != before["depth"]).any(axis=(1, 2)).nonzero()[0].tolist() == [7]


def test_inserted_captures_alone_are_computed(people, settings, aligned_ids, tmp_path):
    whole = (people / "manifest.csv").read_text()
    edit_manifest(people, lambda rows: rows[:3] + rows[4:41] + rows[42:])
    crops_of(people, settings)
    (people / "manifest.csv").write_text(whole)
    aligned_ids.clear()
    grown = crops_of(people, settings)
    assert len(aligned_ids) == 2
    assert_same_rows(grown, crops_of(people, replace(settings, work=tmp_path / "clean")))


def test_a_changed_label_arrives_without_new_work(people, settings, aligned_ids):
    crops_of(people, settings)
    edit_manifest(people, lambda rows: ["renamed," + rows[0].partition(",")[2], *rows[1:]])
    aligned_ids.clear()
    assert crops_of(people, settings).read()["subject"][0] == "renamed"
    assert not aligned_ids


def test_another_option_or_algorithm_version_is_computed_anew(people, settings, monkeypatch):
    first = crops_of(people, settings)
    assert crops_of(people, settings, size=96).read()["rgb"].shape[1] == 96
    monkeypatch.setattr("stages.alignment.aligner.VERSION", 1000)
    assert not set(crops_of(people, settings).files) & set(first.files)


def test_rows_do_not_depend_on_the_number_of_workers(people, settings, tmp_path):
    alone = crops_of(people, replace(settings, jobs=1))
    assert_same_rows(alone, crops_of(people, replace(settings, jobs=4, work=tmp_path / "four")))


def test_the_work_folder_is_private(people, settings):
    crops_of(people, settings)
    assert settings.work.stat().st_mode & 0o077 == 0


def test_a_result_is_yielded_while_the_source_is_still_silent():
    released = threading.Event()

    def source():
        yield 1
        assert released.wait(60)
        yield 2

    results = map_ordered(lambda item: -item, source(), workers=2)
    assert next(results) == -1
    released.set()
    assert list(results) == [-2]
