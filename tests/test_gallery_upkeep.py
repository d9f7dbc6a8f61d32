"""`rgbd gallery`, on rendered people."""

import json
import shutil
from pathlib import Path

import pytest

from stages import Recogniser, RgbdError, Sensor, Settings
from stages.gallery.store import Gallery
from stages.gallery.upkeep import list_gallery, merge, remove_capture

STORED = Path(__file__).parent / "stored"


@pytest.fixture(scope="module")
def everyone(rendered, pack, tmp_path_factory):
    """The model, and the templates of two captures of each of six people."""
    settings = Settings(pack=pack, quick_start=True)
    faces = Recogniser(tmp_path_factory.mktemp("all"), sensor=Sensor(575), settings=settings)
    for name in (f"s00{number}" for number in range(6)):
        for stem in (rendered / name / shot for shot in ("000", "002")):
            faces.enroll(name, f"{stem}_rgb.jpg", f"{stem}_depth.png")
    return faces.gallery.read()


@pytest.fixture
def make(everyone, tmp_path):
    """Makes a gallery of some of those people, or of one capture of each."""

    def made(folder, *names, shot=""):
        chosen = [one for one in everyone[1] if one.name in names and f"{shot}_rgb" in one.id]
        Gallery(tmp_path / folder).add(everyone[0], chosen)
        return Gallery(tmp_path / folder)

    return made


def counts(gallery):
    return {one.name: len(one.captures) for one in list_gallery(gallery.folder).people}


def test_list_shows_captures_quality_and_one_face_under_two_names(make, shell, tmp_path):
    gallery, other = make("g", "s000", "s001", "s002", shot="000"), make("o", "s001", shot="002")
    assert not list_gallery(gallery.folder).look_alikes
    other.rename("s001", "Twin\x1b")
    merge(other.folder, gallery.folder, force=True)
    done = shell("rgbd gallery list --gallery g --json list.json")
    assert "4 people, 4 captures\nTwin\\x1b and s001 look alike" in done.stdout
    listing = json.loads((tmp_path / "list.json").read_text())
    assert [pair["names"] for pair in listing["look_alikes"]] == [["Twin\x1b", "s001"]]
    (capture,) = listing["people"][1]["captures"]
    assert capture["id"].endswith("s000/000_rgb.jpg")
    assert 800 < capture["quality"]["depth"]["distance"] < 900
    assert f"{capture['quality']['rgb']['light']:.0f}" in done.stdout.splitlines()[2].split()
    assert (tmp_path / "list.json").stat().st_mode & 0o777 == 0o600

    before = gallery.file.read_bytes()
    assert shell("rgbd gallery list --gallery g --json g/gallery.sqlite").returncode == 2
    assert gallery.file.read_bytes() == before


def test_a_gallery_of_format_1_can_be_listed_and_thinned(tmp_path):
    folder = shutil.copytree(STORED / "1" / "gallery", tmp_path / "old")
    first = list_gallery(folder).people[0]
    assert remove_capture(first.name, first.captures[0].digest[:8], folder) == 1
    assert counts(Gallery(folder)) == {"s000": 1, "s001": 2, "s002": 2}


def test_rename_leaves_no_trace_and_joins_two_people_only_by_force(make, shell):
    gallery = make("g", "s000", "s001")
    gallery.rename("s000", "Maiden Name")
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
    done = shell("rgbd gallery rename 'Maiden Name' Jose\u0301 --gallery g", **ascii_locale)
    assert done.returncode == 0, done.stderr
    assert counts(gallery) == {"Jos\u00e9": 2, "s001": 2}
    assert b"Maiden" not in gallery.file.read_bytes()
    for old, new, message in (("s001", "Jos\u00e9", "already"), ("x", "y", "not enrolled")):
        with pytest.raises(RgbdError, match=message):
            gallery.rename(old, new)
    gallery.rename("s001", "Jos\u00e9", force=True)
    assert counts(gallery) == {"Jos\u00e9": 4}


def test_remove_erases_one_capture_byte_for_byte(make, shell):
    gallery = make("g", "s000", "s001")
    gone = gallery.read()[1][0]
    done = shell(f"rgbd gallery remove s000 {gone.id} --gallery g")
    assert "s000 has 1 capture left" in done.stdout
    assert gone.vector.tobytes()[:64] not in gallery.file.read_bytes()
    for name, capture in (("s000", gone.id), ("s001", ""), ("nobody", gone.id)):
        with pytest.raises(RgbdError, match=r"0 captures called|not enrolled"):
            remove_capture(name, capture, gallery.folder)
    assert counts(gallery) == {"s000": 1, "s001": 2}


def test_merge_adds_what_is_new_once_and_leaves_the_other_alone(make, shell):
    gallery, other = make("g", "s000", "s001", shot="000"), make("other", "s001", "s002")
    before = other.file.read_bytes()
    assert shell("rgbd gallery merge other --gallery g").stdout == "added 3 captures of 2 people\n"
    assert merge(other.folder, gallery.folder) == []
    assert counts(gallery) == {"s000": 1, "s001": 2, "s002": 2}
    assert other.file.read_bytes() == before


def test_merging_into_a_new_folder_makes_a_private_backup(make, tmp_path):
    gallery, backup = make("g", "s000", "s001"), Gallery(tmp_path / "backup")
    merge(gallery.folder, backup.folder)
    assert backup.revision() == gallery.revision()
    modes = [path.stat().st_mode & 0o777 for path in (backup.folder, backup.file)]
    assert modes == [0o700, 0o600]


@pytest.mark.parametrize(
    ("person", "name", "message"),
    [("s003", "s000", "'s000' does not match"), ("s001", "Bo", "'Bo' has the face of 's001'")],
)
def test_merge_refuses_galleries_that_disagree_about_who_is_who(make, person, name, message):
    gallery = make("g", "s000", "s001", "s002", shot="000")
    other = make("other", person, "s005", shot="002")
    other.rename(person, name)
    before = gallery.revision()
    with pytest.raises(RgbdError, match=message):
        merge(other.folder, gallery.folder)
    assert gallery.revision() == before
    assert len(merge(other.folder, gallery.folder, force=True)) == 2


def test_merge_refuses_another_model_and_the_gallery_itself(make, tmp_path):
    gallery = make("g", "s000")
    with pytest.raises(RgbdError, match="another model"):
        merge(shutil.copytree(STORED / "1" / "gallery", tmp_path / "old"), gallery.folder)
    with pytest.raises(RgbdError, match="itself"):
        merge(gallery.folder, gallery.folder)
