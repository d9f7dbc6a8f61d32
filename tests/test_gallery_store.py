"""The gallery's file: its formats, its checksums, and changes that are whole or absent."""

import resource
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from stages.errors import RgbdError
from stages.forget import forget
from stages.gallery.model import Model
from stages.gallery.store import Gallery, Template

STORED = Path(__file__).parent / "stored"
MODEL = Model({"rgb": "made-up"}, {}, "cosine")


def template(name, capture="c", width=8):
    vector = np.random.default_rng(list(map(ord, name + capture))).normal(size=width)
    return Template(name, capture, "rgb", vector, "", {"light": 1.5}, f"{name}/{capture}", "clip")


def plain(templates):
    return [repr(replace(one, vector=one.vector.astype("f4").tobytes())) for one in templates]


def execute(gallery, statement):
    with closing(sqlite3.connect(gallery.file, isolation_level=None)) as db:
        return db.execute(statement).fetchall()


def copy_of(version, tmp_path):
    return Gallery(shutil.copytree(STORED / version / "gallery", tmp_path / version))


@pytest.fixture
def gallery(tmp_path):
    made = Gallery(tmp_path / "gallery")
    made.add(MODEL, lambda _: [template(name, capture) for name in "abc" for capture in "12"])
    return made


def test_format_1_is_read_untouched_and_upgraded_by_a_change(tmp_path):
    gallery = copy_of("1", tmp_path)
    before, revision = gallery.file.read_bytes(), gallery.revision()
    model, old = gallery.read()
    assert [(one.quality, one.id, one.sample) for one in old] == [({}, "", "")] * 12
    assert gallery.names() == ["s000", "s001", "s002"]
    assert gallery.file.read_bytes() == before

    new = replace(template("zed\udce9"), id="caf\udce9", quality={"yaw": float("nan")})
    gallery.add(model, lambda _: [new])
    assert execute(gallery, "PRAGMA user_version") == [(2,)]
    assert plain(gallery.read()[1]) == plain([*old, new])
    assert gallery.revision() != revision
    assert forget("s001", gallery.folder).captures == 2
    assert gallery.names() == ["s000", "s002", new.name]


def test_the_stored_format_2_reads_whole(tmp_path):
    (model, old), (same, new) = (copy_of(version, tmp_path).read() for version in "12")
    assert model == same
    for before, after in zip(old, new, strict=True):
        assert after.vector == pytest.approx(before.vector, abs=1e-6)
        assert after.id.startswith(before.name)
        assert after.quality["relief"] > 0
    assert {one.sample for one in new} == {"", "s000/clip", "s001/clip", "s002/clip"}


def test_no_flipped_bit_changes_what_is_read(gallery):
    model, templates = gallery.read()
    whole, refused = gallery.file.read_bytes(), 0
    random = np.random.default_rng(0)
    for place in random.choice(np.flatnonzero(np.frombuffer(whole, np.uint8)), 600):
        flipped = bytearray(whole)
        flipped[place] ^= 1 << random.integers(8)
        with gallery.file.open("r+b") as file:
            file.write(flipped)
        try:
            found = gallery.read()
        except RgbdError:
            refused += 1
        else:
            assert (found[0], plain(found[1])) == (model, plain(templates))
    assert refused > 300


@pytest.mark.parametrize(
    "damage",
    [
        "DELETE FROM templates WHERE rowid = 3",
        "UPDATE templates SET capture = '3' WHERE rowid = 3",
        "UPDATE templates SET details = replace(details, '1.5', '1.7')",
        "UPDATE model SET description = replace(description, 'made-up', 'arcface')",
        "PRAGMA user_version = 0",
    ],
)
def test_damage_is_noticed_and_no_change_seals_it_in(gallery, damage):
    execute(gallery, damage)
    for use in (gallery.read, gallery.names, lambda: gallery.remove("a")):
        with pytest.raises(RgbdError, match="damaged"):
            use()


def test_forgetting_the_owner_of_a_damaged_vector_cures_the_gallery(gallery):
    execute(gallery, "UPDATE templates SET vector = zeroblob(32) WHERE rowid = 3")
    forget("a", gallery.folder)
    with pytest.raises(RgbdError, match="forget 'b'"):
        gallery.read()
    forget("b", gallery.folder)
    assert len(gallery.read()[1]) == 2


def test_the_choice_sees_what_is_stored_while_other_writers_wait(gallery):
    def choose(stored):
        with (
            closing(sqlite3.connect(gallery.file, timeout=0)) as other,
            pytest.raises(sqlite3.OperationalError, match="locked"),
        ):
            other.execute("BEGIN IMMEDIATE")
        return [template(f"after {len(stored)}")]

    gallery.add(MODEL, choose)
    assert "after 6" in gallery.names()


def test_a_choice_is_made_again_if_another_writer_made_the_gallery_first(tmp_path):
    def choose(stored):
        if not stored:
            Gallery(tmp_path).add(MODEL, lambda _: [template("quick")])
        return [template(f"after {len(stored)}")]

    Gallery(tmp_path).add(MODEL, choose)
    assert Gallery(tmp_path).names() == ["after 1", "quick"]


def test_a_first_enrolment_that_adds_nothing_leaves_nothing(tmp_path):
    Gallery(tmp_path / "new").add(MODEL, lambda _: [])
    assert not list(tmp_path.iterdir())


def test_forget_succeeds_where_there_is_no_room_to_rewrite_the_file(tmp_path, caplog):
    gallery = Gallery(tmp_path)
    gallery.add(MODEL, lambda _: [template(f"p{n}", width=512) for n in range(100)])
    # A rewrite's journal is a little larger than the file, and the deletion's is a few pages.
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (gallery.file.stat().st_size // 2, limits[1]))
    try:
        assert forget("p3", tmp_path).captures == 1
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "could not be rewritten" in caplog.text
    assert len(gallery.read()[1]) == 99
