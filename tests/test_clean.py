"""`clean` frees space, and touches nothing else."""

import shutil

import pytest

from stages.align import align
from stages.errors import RgbdError
from stages.preprocess import preprocess
from stages.shards.clean import clean
from stages.shards.inspect import verify
from stages.shards.lock import working_in
from stages.shards.sets import ShardSet


def files_in(folder):
    return {file for file in folder.rglob("*") if file.is_file() and file.name != ".rgbd-lock"}


@pytest.fixture
def two_runs(rendered, settings, tmp_path):
    """The crops of a dataset, before and after its last capture was dropped."""
    people = shutil.copytree(rendered, tmp_path / "people")

    def run():
        return align(preprocess("folder", people, settings=settings), settings=settings).finish()

    old = run()
    rows = (people / "manifest.csv").read_text().splitlines()
    (people / "manifest.csv").write_text("\n".join(rows[:-1]))
    return old, run()


def test_a_replaced_set_goes_and_the_newest_stays_whole(two_runs, settings):
    old, new = two_runs
    partial = new.manifest.with_name(".abc.h5.0123abcd.partial")
    partial.touch()
    before = files_in(settings.work)
    planned = clean(settings.work, dry_run=True)
    assert files_in(settings.work) == before
    assert clean(settings.work) == planned
    assert files_in(settings.work) == before - planned.keys()
    assert {old.manifest, old.files[-1], partial} < planned.keys()
    assert verify(ShardSet.load(new.manifest)) == []


def test_one_stage_can_go_alone(two_runs, settings, shell):
    assert shell(f"rgbd clean --stage preprocess --work {settings.work}").returncode == 0
    assert files_in(settings.work) == {two_runs[1].manifest, *two_runs[1].files}


def test_other_files_survive_even_all(two_runs, settings, stored):
    folder = two_runs[1].manifest.parent
    (folder / "notes.h5").write_text("mine")
    (folder / "set-000000000000.json").write_text("{}")
    shutil.copy(two_runs[1].files[0], folder / "keep.h5")
    checkpoint = settings.work / "train" / folder.name / f"{'0' * 32}.safetensors"
    checkpoint.parent.mkdir(parents=True)
    checkpoint.touch()
    (settings.work / "linked").symlink_to(stored["crops"].manifest.parent.parent)
    clean(settings.work, everything=True)
    left = {file.name for file in files_in(settings.work)}
    assert left == {"notes.h5", "set-000000000000.json", "keep.h5", checkpoint.name}
    assert verify(stored["crops"]) == []
    assert clean(settings.work, stages=["train"]).keys() == {checkpoint}


def test_it_stays_out_while_a_stage_runs(two_runs, settings):
    with working_in(settings.work), pytest.raises(RgbdError, match="running"):
        clean(settings.work, everything=True)
    assert verify(two_runs[0]) == []
