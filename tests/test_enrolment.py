"""`enroll` keeps only what helps, and says why it refuses the rest."""

import tracemalloc

import numpy as np
import pytest
from embedded import store
from faces import MODEL, accepted, darkened, decisions, enrol, faces, without

from stages.core.table import concatenate, take
from stages.errors import RgbdError
from stages.gallery.search import Index
from stages.gallery.store import Gallery


@pytest.fixture
def gallery(tmp_path):
    return Gallery(tmp_path / "gallery")


def channels(gallery, name):
    return {one.channel for one in gallery.read()[1] if one.name == name}


@pytest.mark.parametrize(
    ("column", "value", "reason"),
    [
        ("quality/rival", 0.9, "second face"),
        ("quality/cut_off", 0.4, "outside the picture"),
        ("quality/face_shape", -1, "not shaped like a face"),
        ("depth_error", "corrupt image", "depth is unusable: corrupt image"),
    ],
)
def test_one_unfit_capture_is_refused_among_good_ones(gallery, column, value, reason):
    table = faces(3, 2)
    table.setdefault(column, np.zeros(6))[2] = value
    enrolment = enrol(gallery, table)
    assert enrolment.captures == {"s000": 2, "s001": 1, "s002": 2}
    assert enrolment.refused.keys() == {"s001/0"}
    assert reason in enrolment.lines()[0]


@pytest.mark.parametrize("fault", ["dark", "masked"])
def test_poor_colour_enrols_its_depth_alone_or_nothing(gallery, fault):
    table = darkened(faces(3, 1), [0]) if fault == "dark" else faces(3, 1)
    table["quality/mouth"][0] = 0.1 if fault == "masked" else 1
    with pytest.raises(RgbdError, match=r"nobody was enrolled: s000/0: .*too dark, bright, blur"):
        enrol(gallery, without(take(table, [0]), "depth"))
    assert not gallery.folder.exists()
    assert "only depth is enrolled" in enrol(gallery, table).lacking["s000"][0]
    assert (channels(gallery, "s000"), channels(gallery, "s001")) == ({"depth"}, {"rgb", "depth"})
    assert decisions(gallery, take(table, [0]), threshold=1)[0].hint == fault


@pytest.mark.parametrize(("place", "frames"), [(0, 1), (12, 1), (20, 10)])
def test_a_passer_by_in_a_recording_is_not_enrolled(gallery, place, frames):
    table = faces(2, 30)
    rows = np.arange(30)
    rows[place : place + frames] += 30
    recording = take(table, rows) | {"labels/video": np.full(30, "walk")}
    enrolment = enrol(gallery, recording, "Ada")
    assert enrolment.refused.keys() == set(table["id"][rows[rows >= 30]])
    assert enrolment.captures == {"Ada": 6}
    assert accepted(gallery, take(table, slice(30, None))) == 0


def test_two_faces_with_an_equal_right_to_a_name_are_both_refused(gallery):
    with pytest.raises(RgbdError, match="does not match the other captures of 'Ada'"):
        enrol(gallery, faces(2, 2), "Ada")


def test_mended_labels_do_not_put_both_faces_under_both_names(gallery):
    table = faces(4, 2)
    enrol(gallery, table | {"subject": table["subject"][[2, 3, 0, 1, 4, 5, 6, 7]]})
    before = gallery.revision()
    refused = enrol(gallery, table).refused
    assert refused.keys() == set(table["id"][:4])
    assert "forget them first" in refused["s000/0"]
    assert gallery.revision() == before
    for name in ("s000", "s001"):
        gallery.remove(name)
    assert not enrol(gallery, table).refused


@pytest.mark.parametrize("row", [0, 1], ids=["the same files", "another capture"])
def test_a_face_gets_a_second_name_only_by_force(gallery, row):
    table = faces(5, 2)
    enrol(gallery, take(table, slice(0, None, 2)))
    with pytest.raises(RgbdError, match="enrolled as 's000'"):
        enrol(gallery, take(table, [row]), "twin")
    assert Index.load(gallery).look_alikes() == []
    enrol(gallery, take(table, [row]), "twin", force=True)
    assert [pair[:2] for pair in Index.load(gallery).look_alikes()] == [("s000", "twin")]


def test_in_one_run_the_name_with_more_captures_keeps_a_face(gallery):
    table = faces(3, 3)
    misfiled = take(table, [3]) | {"subject": np.array(["a"]), "id": np.array(["a/0"])}
    assert enrol(gallery, concatenate([misfiled, table])).refused.keys() == {"a/0"}


def test_many_people_are_enrolled_without_a_false_alarm(gallery):
    assert not enrol(gallery, faces(400, 3)).refused


def test_a_recording_gives_its_best_and_most_varied_frames(gallery):
    table = darkened(take(faces(1, 20), [0] * 15 + [1, 2, 3, 4, 5, 6, 7]), [20, 21], grain=0.14)
    table["id"] = table["digest"] = np.arange(22).astype(str)
    table |= {"labels/video": np.full(22, "walk"), "quality/pose": np.full(22, 30.0)}
    assert enrol(gallery, table).lacking == {"s000": ["no frontal frame"]}
    assert {one.id for one in gallery.read()[1]} == {"0", "15", "16", "17", "18", "19"}


def test_the_command_exits_with_1_if_it_refused_everything(shell, settings):
    table = faces(1, 8)
    table["quality/face_shape"][:] = -5
    run = shell(f"rgbd enroll {store(table, settings, channels=MODEL.channels).manifest}")
    assert run.returncode == 1
    assert "s000/4 and 3 more: the depth is not shaped like a face" in run.stderr


def test_memory_does_not_grow_with_the_square_of_few_peoples_captures(gallery):
    table = faces(4, 1000)
    tracemalloc.start()
    enrol(gallery, table)
    assert accepted(gallery, table) == 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 4000 * 4 * 2
