"""Each protocol's counts, on empty files with the names that the whole dataset has."""

import numpy as np
import pytest
from captures import put

from stages.core.table import concatenate, from_rows, take
from stages.datasets.capture import ReadOptions
from stages.datasets.readers import DATASETS
from stages.errors import RgbdError, UsageError
from stages.protocols.splits import load_protocol, protocol_names

STATES = ["Neutral", "Smile", "OpenMouth", "LightOn", "LeftProfile", "RightProfile"]
STATES += ["OcclusionEyes", "OcclusionMouth", "OcclusionPaper"]


def iiitd_files():
    sizes = [43] * 105 + [90]
    for fold in range(1, 6):
        for subject, size in enumerate(sizes, 1):
            for n in range(size):
                side = "training" if (n + 2 * fold) % size < 4 else "testing"
                # Names differ between folds, so only the content can tell the repeats.
                yield f"fold{fold}/{side}/{subject}/RGB/{n + fold}.jpg", f"{subject} {n}"


def lock3dface_files():
    """The public test list's videos for the 169 who came twice, and 3861 for the other 340."""

    def videos(recordings, kind, total):
        for n in range(total):
            take, index = divmod(n, len(recordings))
            yield f"{recordings[index]:03}_Kinect_{kind}_{take + 1}DEPTH/01.png", ""

    twice, once, second = range(1, 170), [*range(170, 509), 999], range(601, 770)
    for kind, tested, trained in (("NU", 336, 680), ("FE", 422, 1821), ("PS", 336, 680)):
        yield from (*videos(twice, kind, tested), *videos(once, kind, trained))
    yield from (*videos(twice, "OC", 333), *videos(once, "OC", 680))
    yield from (*videos(second, "NU", 200), *videos(second, "FE", 223))
    yield "identities.csv", "".join(f"{b},{a}\n" for a, b in zip(twice, second[::-1], strict=True))


FILES = {
    "iiitd": iiitd_files,
    "curtin": lambda: [(f"{s:02}/{n:02}.mat", "") for s in range(1, 53) for n in range(1, 98)],
    "eurecom": lambda: [
        (f"{s:04}/s{v}/RGB/rgb_{s:04}_s{v}_{state}.bmp", "")
        for s in range(1, 53)
        for v in (1, 2)
        for state in STATES
    ],
    "vap": lambda: [
        (f"(2012-05-16)(1517{s:02})/{pose:03}_{repeat}_c.bmp", "")
        for s in range(31)
        for pose in range(1, 18)
        for repeat in (1, 2, 3)
    ],
    "lock3dface": lock3dface_files,
}


def table_of(captures):
    return from_rows(
        [
            {"id": c.id, "subject": c.subject, "role": c.role, "condition": c.condition}
            | {f"labels/{name}": value for name, value in c.labels.items()}
            for c in captures
        ]
    )


def people(subjects, each, **columns):
    count = subjects * each
    table = {"id": np.arange(count).astype(str), "subject": (np.arange(count) // each).astype(str)}
    blank = {"role": [""], "condition": [""]}
    return table | {name: np.resize(values, count) for name, values in (blank | columns).items()}


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return {
        name: table_of(
            DATASETS[name].read(put(tmp_path_factory.mktemp(name), dict(files())), ReadOptions())
        )
        for name, files in FILES.items()
    }


# Training captures, gallery and probes, for each fold or part.
COUNTS = {
    "iiitd": [(424, 424, 4181)] * 5,
    "curtin": [(936, 936, 2028), (936, 936, 1560)],
    "curtin-pose": [(936, 936, 2028)],
    "curtin-illumination": [(936, 936, 1560)],
    "curtin-disguise": [(936, 936, 260)],
    "eurecom": [(52, 52, 676)],
    "vap": [(31, 31, 1550)],
    "lock3dface": [(3861, 169, 1681)],
    "lock3dface-zhang": [(3735, 176, 1800)],
    "manifest": [(10, 10, 30)],
    "disjoint": [(20, 5, 15)],
}


@pytest.mark.parametrize("name", protocol_names())
def test_counts_are_pinned_and_no_probe_is_on_both_sides(name, whole):
    protocol = load_protocol(name)
    splits = protocol.splits(whole.get(protocol.dataset) or people(10, 4))
    assert [(len(s.train), len(s.gallery), len(s.probes)) for s in splits] == COUNTS[name]
    for split in splits:
        assert split.partial == ""
        assert not set(split.probes) & {*split.gallery, *split.train}


def test_iiitd_repeats_are_found_by_content(whole):
    assert len(whole["iiitd"]["id"]) == 4605
    protocol = load_protocol("iiitd")
    splits = protocol.splits(whole["iiitd"])
    assert [split.fold for split in splits] == [1, 2, 3, 4, 5]
    assert len({tuple(split.gallery) for split in splits}) == 5
    (third,) = protocol.splits(whole["iiitd"], 3)
    assert third.gallery.tolist() == splits[2].gallery.tolist()
    with pytest.raises(UsageError, match="folds 1 to 5"):
        protocol.splits(whole["iiitd"], 6)


def test_curtin_takes_the_captures_of_the_published_code(whole):
    pose, light = load_protocol("curtin").splits(whole["curtin"])
    number = whole["curtin"]["labels/capture"].astype(int)
    gallery = {1, 5, 6, 7, 8, 9, 10, 11, 18, 25, 32, 39, 46, 53, 54, 55, 56, 57}
    assert (pose.part, light.part) == ("pose", "illumination")
    assert set(number[pose.gallery]) == gallery
    assert set(number[pose.probes]) == set(range(1, 53)) - gallery
    assert set(number[light.probes]) == set(range(58, 88))


def conditions(name, whole):
    (split,) = load_protocol(name).splits(whole[name])
    return dict(zip(*np.unique(split.conditions, return_counts=True), strict=True))


def test_conditions(whole):
    assert conditions("lock3dface", whole) == dict(NU=167, FE=422, PS=336, OC=333, TM=423)  # noqa: C408
    eurecom = conditions("eurecom", whole)
    assert len(eurecom) == 13 and eurecom["s2 Neutral"] == 52 and "s1 Neutral" not in eurecom


@pytest.mark.parametrize("name", ["lock3dface", "lock3dface-zhang", "disjoint"])
def test_subjects_are_disjoint(name, whole):
    table = whole["lock3dface"]
    (split,) = load_protocol(name).splits(table)
    assert not set(table["subject"][split.train]) & set(table["subject"][split.probes])
    assert set(table["subject"][split.gallery]) == set(table["subject"][split.probes])


def test_a_draw_follows_the_seed_and_not_the_order_of_rows(tmp_path):
    def tested(protocol, table):
        return set(table["subject"][load_protocol(protocol).splits(table)[0].gallery])

    table = people(20, 2)
    reseeded = load_protocol("disjoint").path.read_text().replace("seed: 0", "seed: 1")
    other = str(put(tmp_path, {"other.yaml": reseeded}) / "other.yaml")
    assert tested("disjoint", table) == tested("disjoint", take(table, slice(None, None, -1)))
    assert tested("disjoint", table) != tested(other, table)


def test_the_frontal_capture_is_the_labelled_or_else_the_least_turned():
    def enrolled(**columns):
        (split,) = load_protocol("disjoint").splits(people(2, 4, **columns))
        return split.gallery[0] % 4

    pose = {"quality/pose": [np.nan, 30, 4, 12]}
    assert enrolled(**pose) == 2
    assert enrolled(condition=["", "", "", "Front"], **pose) == 3


def test_other_frames_of_an_enrolled_video_are_no_probes(tmp_path):
    names = [f"{n}_Kinect_{video}DEPTH/0{frame}.png" for n in ("001", "002")
             for video in ("NU_1", "FE_1") for frame in (1, 2, 3)]  # fmt: skip
    table = table_of(
        DATASETS["lock3dface"].read(put(tmp_path, dict.fromkeys(names, "")), ReadOptions(3))
    )
    (split,) = load_protocol("lock3dface").splits(table)
    assert split.conditions.tolist() == ["FE"] * 3
    assert "1 probes instead of 1681" in split.partial and "drawn by lot" in split.partial


def test_missing_data_is_partial(whole):
    (split,) = load_protocol("curtin-pose").splits(take(whole["curtin"], slice(0, -97)))
    assert "51 subjects instead of 52" in split.partial and "1989 probes" in split.partial
    table = whole["iiitd"] | {"labels/fold4": np.full(4605, "")}
    splits = load_protocol("iiitd").splits(table)
    assert [s.partial for s in splits] == ["nothing to test in fold 4"] * 4


@pytest.mark.parametrize("name", ["manifest", "disjoint", "curtin-pose"])
def test_augmented_rows_change_nothing(name, whole):
    table = whole["curtin"]
    copies = table | {"role": np.full(len(table["id"]), "augmented")}
    (plain,), (split,) = (
        load_protocol(name).splits(t) for t in (table, concatenate([table, copies]))
    )
    for part in ("train", "gallery", "probes", "partial"):
        assert np.array_equal(getattr(split, part), getattr(plain, part))


def test_manifest_roles():
    table = people(2, 4, role=["probe", "train", "gallery", "probe"])
    (split,) = load_protocol("manifest").splits(table)
    assert [list(r) for r in (split.train, split.gallery, split.probes)] == [
        [1, 5],
        [2, 6],
        [0, 3, 4, 7],
    ]


def own(tmp_path, text):
    return load_protocol(str(put(tmp_path, {"my.yaml": text}) / "my.yaml"))


def test_a_users_protocol_reads_values_as_text(tmp_path, caplog):
    table = people(1, 4, **{"labels/lamp": ["007", "7", "no", "false"]})
    protocol = own(tmp_path, "\ufeffGallery: {Lamp: 007}\r\nprobes:\r\n  lamp: [no, ye]\r\n")
    (split,) = protocol.splits(table)
    assert (protocol.name, list(split.gallery), list(split.probes)) == ("my", [0], [2])
    assert "lamp: ye" in caplog.text
    (split,) = own(tmp_path, "gallery: {id: e\u0301}").splits(table | {"id": np.array([*"aébc"])})
    assert list(split.gallery) == [1]
    assert own(tmp_path, "gallery: {lamp: 7}").digest != protocol.digest


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("galery: {role: a}", "unknown key 'galery'"),
        ("probes: {role: a}", "needs the key gallery"),
        ("gallery: {role: a}\ngallery: {role: b}", "given twice"),
        ("gallery:\n\trole: a", "line 2"),
        ("gallery: [a]", "gallery should be `key: value` pairs"),
        (
            "enrol: first\ntest_subjects: {share: 50}",
            "test_subjects: share should be less than 1, not '50'",
        ),
        (
            "enrol: first\npublished: {method: a, source: b, rank1: 99}",
            "rank1 should be less than or equal to 1",
        ),
        ("", "key: value"),
    ],
)
def test_a_faulty_protocol_is_explained(tmp_path, text, message):
    with pytest.raises(UsageError, match=message):
        own(tmp_path, text)


def test_a_protocol_that_does_not_fit_the_data_is_refused(tmp_path):
    with pytest.raises(RgbdError, match="makes probes of 2 gallery"):
        own(tmp_path, "gallery: {id: 0-3}\nprobes: {id: 2-7}").splits(people(2, 4))
    with pytest.raises(RgbdError, match="label 'capture'"):
        load_protocol("curtin").splits(people(2, 4))
    with pytest.raises(RgbdError, match="no subject"):
        load_protocol("manifest").splits(people(2, 4, subject=[""]))
    with pytest.raises(RgbdError, match="0 probes"):
        load_protocol("manifest").splits(people(2, 1))


def test_the_listings(shell):
    datasets = shell("mkdir -p data/vap && rgbd datasets").stdout
    assert all(f"{name}: " in datasets for name in DATASETS)
    assert "https://rgb-d.eurecom.fr" in datasets and "vap (present)" in datasets
    protocols = shell("rgbd protocols").stdout
    assert all(f"{name}: " in protocols for name in COUNTS) and "99.4%" in protocols
    copied = shell("rgbd protocols curtin > my.yaml && rgbd protocols my.yaml")
    assert copied.stdout == load_protocol("curtin").path.read_text()
