"""`enroll`, `identify` and `forget`."""

import json
import multiprocessing
import shutil
import sqlite3
import stat
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from embedded import people, store

from stages.align import align
from stages.core.table import take
from stages.datasets.capture import Sensor
from stages.enroll import enroll
from stages.errors import RgbdError, ShardError
from stages.extract import extract
from stages.forget import forget
from stages.gallery.decisions import Policy
from stages.gallery.model import Model
from stages.gallery.store import Gallery, Template
from stages.identify import identify
from stages.pipeline import default_embeddings
from stages.preprocess import preprocess
from stages.recogniser import Recogniser
from stages.shards.columns import embedding_column
from stages.shards.provenance import Step
from stages.synth import Shot, render

RGB, DEPTH = embedding_column("rgb"), embedding_column("depth")
MODEL = Model({"rgb": "made-up"}, {}, "cosine")


def captures(subjects=20, each=3, **options):
    table = people(subjects, each, **{"noise": {"rgb": 0.6, "depth": 0.7}, "width": 128} | options)
    return table | {"quality/face_shape": np.full(subjects * each, 8.0)}


@pytest.fixture
def gallery(tmp_path):
    return tmp_path / "gallery"


def test_captures_with_no_subject_need_a_name(gallery, settings):
    source = store(captures(1) | {"subject": np.full(3, "")}, settings)
    with pytest.raises(RgbdError, match="name"):
        enroll(source, gallery)
    assert enroll(source, gallery, name="Ada").captures == {"Ada": 3}


@pytest.fixture
def half(gallery, settings):
    """Captures of 20 people, of whom the first 10 are enrolled by their first."""
    table = captures()
    enroll(store(take(table, slice(0, 30, 3)), settings), gallery)
    return table


def matches(table, gallery, settings, **policy):
    return [one.match for one in identify(store(table, settings), gallery, Policy(**policy))]


def expected(table):
    return [*table["subject"][:30], *[None] * 30]


def test_enrolled_people_are_named_and_strangers_are_unknown(half, gallery, settings):
    assert matches(half, gallery, settings) == expected(half)


@pytest.mark.parametrize("absent", ["rgb", "depth"])
def test_one_modality_is_enough(half, gallery, settings, absent):
    half[embedding_column(absent)][:] = np.nan
    half[f"{absent}_path"][:], half[f"{absent}_error"][:] = "", "no file"
    assert matches(half, gallery, settings, require_depth=False) == expected(half)
    assert any(matches(half, gallery, settings)) == (absent == "rgb")


@pytest.mark.parametrize(("enrolled", "far"), [(3, 0.05), (30, 0.05), (300, 0.01)])
def test_strangers_are_accepted_no_more_often_than_stated(gallery, settings, enrolled, far):
    table = captures(enrolled + 1500, 1)
    table[RGB] += 0.7  # A model or camera under which everyone looks somewhat alike.
    enroll(store(take(table, slice(enrolled)), settings), gallery)
    strangers = take(table, slice(enrolled, None))
    assert np.mean([bool(name) for name in matches(strangers, gallery, settings, far=far)]) <= far


def test_the_threshold_rises_with_the_gallery_and_with_a_lower_rate(half, gallery, settings):
    source = store(take(half, [1]), settings)
    policies = Policy(claim="s000"), Policy(), Policy(gallery_size=100), Policy(far=1e-4)
    thresholds = [identify(source, gallery, policy)[0].threshold for policy in policies]
    assert (np.diff(thresholds) > 0).all()


def test_one_person_under_two_names_does_not_shut_out_the_rest(half, gallery, settings):
    enroll(store(take(half, [0]), settings), gallery, name="twin", force=True)
    assert matches(half, gallery, settings)[3:] == expected(half)[3:]


def test_a_person_enrolled_by_depth_alone_is_found(half, gallery, settings):
    late = take(half, [30])
    late[RGB][:] = np.nan
    enroll(store(late, settings), gallery)
    assert matches(half, gallery, settings)[30:36] == ["s010"] * 3 + [None] * 3


def test_a_claim_is_verified_against_that_person_alone(half, gallery, settings):
    found = matches(take(half, slice(9)), gallery, settings, claim="s001", far=0.001)
    assert found == [None] * 3 + ["s001"] * 3 + [None] * 3
    with pytest.raises(RgbdError, match="'nobody' is not enrolled"):
        matches(half, gallery, settings, claim="nobody")


def test_flat_or_unusable_depth_is_never_accepted(half, gallery, settings):
    half["quality/face_shape"][[0, 1]] = -2, np.nan
    half["depth_error"][[2, 3]], half["rgb_error"][3] = "corrupt image", "no face found"
    half[DEPTH][[2, 3]] = half[RGB][3] = np.nan
    found = identify(store(half, settings), gallery, Policy(threshold=-1))
    assert [one.match for one in found[:5]] == [None] * 4 + ["s001"]
    assert [one.code for one in found[:5]] == ["not_a_face", *["bad_depth"] * 2, "no_face", None]
    assert [one.reason for one in found[1:4]] == [
        "the depth is unusable: too little of it is on the face",
        "the depth is unusable: corrupt image",
        "no face found; corrupt image",
    ]
    assert enroll(store(half, settings), gallery).refused.keys() == {*half["id"][:4]}


def test_a_gallery_refuses_another_model(half, gallery, settings):
    other = store(half, settings, channels={"rgb": "another", "depth": "made-up"})
    before = Gallery(gallery).file.read_bytes()
    for use in (enroll, identify):
        with pytest.raises(RgbdError, match="another model"):
            use(other, gallery)
    assert Gallery(gallery).file.read_bytes() == before
    steps = (Step("extract", 1, {"channels": MODEL.channels}, {fold: fold}) for fold in "12")
    with pytest.raises(RgbdError, match="another model"):
        Model.merged_with(*map(Model.of, steps), gallery)
    known = replace(MODEL, weights={"rgb": "a" * 64})
    assert MODEL.merged_with(known, gallery) == known
    with pytest.raises(RgbdError, match=r"aaaaaaaa.*bbbbbbbb"):
        known.merged_with(replace(MODEL, weights={"rgb": "b" * 64}), gallery)


def test_enrolling_adds_people_and_repeats_nothing(half, gallery, settings):
    assert enroll(store(take(half, slice(0, None, 3)), settings), gallery).people == 20
    assert len(Gallery(gallery).read()[1]) == 2 * 20


def test_part_of_a_set_is_not_enrolled(stored, gallery):
    with pytest.raises(ShardError, match="not a whole set"):
        enroll(stored["embeddings"].files[0], gallery)
    assert not gallery.exists()


def test_names_are_no_paths_and_a_gallery_is_private(gallery, settings, tmp_path):
    source = store(captures(1), settings)
    names = ["../../out", "Zoe\u0308", "a'); DROP TABLE templates; --\n#: end"]
    for name in names:
        enroll(source, gallery, name=name, force=True)
    assert Gallery(gallery).names() == ["../../out", "Zoë", names[2]]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["gallery", "work"]
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (gallery, *gallery.iterdir())]
    assert modes == [0o700, 0o600]
    assert forget("Zoë", gallery, settings).captures == 3


def test_forget_leaves_none_of_a_persons_bytes(gallery, settings):
    table = captures(200, 2)
    table["subject"] = "person " + table["subject"]
    for start in range(0, 400, 50):
        enroll(store(take(table, slice(start, start + 50)), settings), gallery)
    own = [one for one in Gallery(gallery).read()[1] if one.name == "person s077"]
    traces = [b"s077", *(one.vector.tobytes()[40:56] for one in own), own[0].capture.encode()]

    def found():
        content = b"".join(file.read_bytes() for file in gallery.iterdir())
        return [trace in content for trace in traces]

    assert all(found())
    assert forget("person s077", gallery, settings).work_folders == [settings.work]
    assert not any(found())
    assert len(Gallery(gallery).names()) == 199
    with pytest.raises(RgbdError, match="not enrolled"):
        forget("person s077", gallery)


def test_an_emptied_gallery_knows_nobody(gallery, settings):
    table = captures(1)
    enroll(store(table, settings), gallery)
    forget("s000", gallery)
    assert matches(table, gallery, settings) == [None] * 3


def keep_enrolling(folder, prefix, count):
    for number in range(count):
        name = f"{prefix}{number}"
        Gallery(folder).add(MODEL, [Template(name, str(n), "rgb", np.ones(512)) for n in range(20)])


def test_writers_take_turns_and_a_killed_one_leaves_whole_people(gallery):
    def start(prefix, count):
        process = multiprocessing.get_context("fork").Process(
            target=keep_enrolling, args=(gallery, prefix, count)
        )
        process.start()
        return process

    steady = [start(prefix, 10) for prefix in "ab"]
    for number, wait in enumerate(np.random.default_rng(0).uniform(0, 0.06, 15)):
        victim = start(f"killed{number}-", 10**6)
        time.sleep(wait)
        victim.kill()
        victim.join()
    for process in steady:
        process.join()
        assert process.exitcode == 0
    names, counts = np.unique([one.name for one in Gallery(gallery).read()[1]], return_counts=True)
    assert set(counts) == {20}
    assert {f"{prefix}{n}" for prefix in "ab" for n in range(10)} <= set(names)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 99", "newer format"),
        ("UPDATE templates SET vector = zeroblob(512)", "damaged"),
        ("DROP TABLE templates", "cannot use the gallery"),
    ],
)
def test_a_gallery_that_cannot_be_trusted_is_refused(half, gallery, settings, change, message):
    sqlite3.connect(Gallery(gallery).file, isolation_level=None).execute(change).connection.close()
    with pytest.raises(RgbdError, match=message):
        matches(half, gallery, settings)


def test_the_commands_on_a_pipe(shell, settings, tmp_path):
    table = captures()
    enrolled, probes = (store(t, settings).manifest for t in (take(table, slice(0, 30, 3)), table))
    assert "no gallery" in shell(f"rgbd identify {probes} --gallery g").stderr
    run = shell(f"rgbd enroll {enrolled} --gallery g && rgbd forget s001 --gallery g")
    assert f"may still hold them: {settings.work}" in run.stdout
    run = shell(f"echo {probes} | rgbd identify --gallery g --json who.json")
    assert "# s000/1: s000 (score" in run.stdout
    assert "# s001/1: unknown" in run.stdout
    assert "false accept rate of 1% for a gallery of 9" in run.stdout
    found = json.loads((tmp_path / "who.json").read_text())["probes"]
    assert found[0].items() >= {"id": "s000/0", "subject": "s000", "match": "s000"}.items()
    assert (len(found), found[3]["match"]) == (60, None)


def test_files_and_arrays_need_no_work_folder(shell, tmp_path, pack, settings):
    one, again, other = render(1), render(1, Shot(yaw=10, seed=1)), render(2)
    for name, image in {
        "c": one.rgb[..., ::-1],
        "d": one.depth,
        "flat": one.depth * 0 + 850,
    }.items():
        cv2.imwrite(str(tmp_path / f"{name}.png"), image)
    line = "rgbd enroll --name Ada --rgb c.png --depth d.png && rgbd identify c.png flat.png"
    assert (
        "c.png: unknown (the depth is not shaped like a face" in shell(line, RGBD_PACK=pack).stdout
    )
    assert not (tmp_path / "rgbd-work").exists()

    faces = Recogniser(
        tmp_path / "rgbd-gallery",
        sensor=Sensor(one.camera.fx),
        settings=replace(settings, pack=pack),
    )
    assert faces.identify(again.rgb, again.depth).match == "Ada"
    assert faces.identify(tmp_path / "c.png").code == "no_depth"
    assert faces.identify(tmp_path / "c.png", policy=Policy(require_depth=False)).match == "Ada"
    faces.enroll("Bo", other.rgb, other.depth / 1000)
    assert faces.identify(other.rgb, other.depth).match == "Bo"
    forget("Bo", tmp_path / "rgbd-gallery")
    assert faces.identify(other.rgb, other.depth).match != "Bo"


def test_prints_on_a_pipe_are_refused(rendered, stored, gallery, settings, tmp_path):
    enroll(stored["embeddings"], gallery)
    prints = shutil.copytree(rendered, tmp_path / "prints")
    for file in prints.rglob("*depth*.png"):
        rows, columns = np.indices(cv2.imread(str(file)).shape[:2])
        cv2.imwrite(str(file), np.uint16(750 + 0.3 * rows + 0.1 * columns))
    crops = align(preprocess("folder", prints, settings=settings), settings=settings)
    found = identify(extract(crops, model="baseline", settings=settings), gallery)
    assert {one.code for one in found} == {"not_a_face"}


def test_half_of_rap3df_enrolled(real_data, pack, settings, gallery):
    source = default_embeddings("folder", real_data / "rap3df-dev", replace(settings, pack=pack))
    source = source.finish()
    table, model = source.read(), source.history[-1].options
    inside = np.isin(table["subject"], np.unique(table["subject"])[::2])
    enrolled = inside & (table["role"] == "gallery")
    enroll(store(take(table, enrolled), settings, **model), gallery)
    found = np.array([one.match or "" for one in identify(source, gallery)])
    assert (found[~inside] != "").mean() <= 0.02
    assert (found == table["subject"])[inside & ~enrolled].mean() >= 0.9


def test_a_recogniser_takes_a_checkpoint_and_the_callers_landmarks(gallery, settings):
    model = Path(__file__).parent / "stored/1/checkpoints/attention-1.safetensors"
    faces, shots = Recogniser(gallery, model=model, settings=settings), [render(1), render(2)]
    for name, one in zip("ab", shots, strict=True):
        faces.enroll(name, one.rgb, one.depth, landmarks=one.landmarks)
    seen = faces.identify(one.rgb, one.depth, landmarks=one.landmarks)
    assert (seen.candidates[0].name, seen.depth_checked) == ("b", True)
    assert faces.identify(one.rgb, landmarks=one.landmarks).code == "no_depth"
