"""The matcher: its threshold, what quality does to it, and that every command shares it."""

import json
from dataclasses import replace

import numpy as np
import pytest
from embedded import store
from faces import DEPTH, MODEL, RGB, accepted, darkened, decisions, enrol, faces, named, without
from scipy import stats

from stages.core.table import concatenate, take
from stages.datasets.capture import Sensor
from stages.evaluate import evaluate
from stages.extract import extract
from stages.gallery.search import Index
from stages.gallery.store import Gallery, Template
from stages.identify import identify
from stages.protocols.splits import load_protocol
from stages.recogniser import Recogniser
from stages.results.matching import SplitScorer
from stages.results.score_columns import from_columns, to_columns
from stages.synth import Shot, render
from stages.synth.faults import spoil


@pytest.fixture
def gallery(tmp_path):
    return Gallery(tmp_path / "gallery")


def firsts(table, people):
    return take(table, np.flatnonzero(table["role"] == "gallery")[:people])


def others(table, people):
    """The probes of the first people."""
    subjects = np.unique(table["subject"])[:people]
    return take(table, (table["role"] == "probe") & np.isin(table["subject"], subjects))


@pytest.mark.parametrize("people", [1, 2, 10, 200])
@pytest.mark.parametrize("camera", ["both", "rgb", "depth"])
def test_strangers_are_accepted_no_more_often_than_stated(gallery, people, camera):
    def seen(table):
        return table if camera == "both" else without(table, {"rgb": "depth"}.get(camera, "rgb"))

    enrol(gallery, seen(faces(people, 1)), force=True)
    strangers = faces(3000, 1, seed=1)
    for table in (strangers, darkened(strangers)):
        assert accepted(gallery, seen(table)) <= 0.01


def test_the_threshold_is_not_needlessly_high(gallery):
    enrol(gallery, faces(100, 1))
    assert 0.02 <= accepted(gallery, without(faces(3000, 1, seed=1), "rgb"), far=0.3) <= 0.3
    assert named(gallery, darkened(faces(100, 1))) >= 0.5


def measured(gallery):
    """Thresholds and scores of good and dark probes, as a gallery grows to 60 people."""
    table, found = faces(60, 4, rgb=0.8), []
    table = darkened(table, slice(8, None, 8), grain=0.12)
    table[RGB][1] += 0.5 * table[RGB][4]
    table[DEPTH][3] *= -1
    probes = take(table, [1, 3, 9, 235])
    probes = concatenate([probes, darkened(probes), darkened(probes, grain=0.15)])
    for rows in ([0], [4, 8], [5, 6, *range(12, 48, 4)], range(48, 240, 4)):
        enrol(gallery, take(table, list(rows)))
        made = decisions(gallery, probes)
        found.append([made[0].threshold, np.mean([one.score for one in made]), made[1].score])
    return np.array(found)


def test_scores_and_thresholds_are_those_that_were_measured(gallery):
    """The matcher's constants move these. If they move, run benchmarks/strangers.py again."""
    pinned = [
        [0.6252, 0.2457, 0.5815],
        [0.4602, 0.5064, 0.5659],
        [0.3343, 0.4426, 0.5938],
        [0.3425, 0.4963, 0.5845],
    ]
    assert measured(gallery) == pytest.approx(np.array(pinned), abs=0.0005)


@pytest.mark.parametrize(("people", "far"), [(1, 0.01), (40, 0.3), (40, 1e-4)])
def test_the_evidence_needed_is_a_quantile_of_students_t(gallery, people, far):
    enrol(gallery, faces(people, 1))
    matcher = Index.load(gallery).matcher
    quantile = stats.t.isf(far / people, matcher.models["rgb"].freedom)
    assert matcher.needed(far, people) == pytest.approx(quantile, rel=0.02)


def test_a_probe_does_not_depend_on_the_others(gallery):
    table = darkened(faces(), slice(1, None, 3))
    table[RGB][2] = np.nan
    enrol(gallery, firsts(table, 10))
    together = decisions(gallery, table)
    for row in (1, 2, 5, 40):
        (alone,) = decisions(gallery, take(table, [row]))
        assert (alone.match, alone.channels) == (together[row].match, together[row].channels)
        assert alone.score == pytest.approx(together[row].score, abs=1e-5)


def test_depth_names_people_whom_dark_colour_cannot(gallery):
    table = faces(10, 10, depth=0.3)
    enrol(gallery, firsts(table, 10))
    dark = darkened(others(table, 10), grain=0.4)
    assert named(gallery, without(dark, "depth"), require_depth=False) < 0.2
    assert named(gallery, dark) > 0.9


@pytest.mark.parametrize("people", [2, 10])
def test_depth_that_is_one_head_for_everyone_counts_for_nothing(gallery, people):
    table = faces(20, 3)
    table[DEPTH] = table[DEPTH][0] + np.random.default_rng(0).normal(0, 0.3, (60, 32))
    table[DEPTH][1] *= -1
    enrol(gallery, firsts(table, people))
    assert named(gallery, others(table, people)) == 1
    assert accepted(gallery, without(table, "rgb")) == 0


def test_a_poor_template_of_format_1_lets_no_poor_stranger_in(gallery):
    table = without(darkened(faces(10, 1), [0], grain=0.4), "depth")
    pairs = zip(table["subject"].tolist(), table[RGB], strict=True)
    gallery.add(MODEL, [Template(name, name, "rgb", vector) for name, vector in pairs])
    assert accepted(gallery, without(darkened(faces(1000, 1, seed=1), grain=0.4), "depth")) <= 0.01
    assert named(gallery, take(table, slice(1, None))) == 1


def test_a_tie_between_two_names_is_no_match(gallery):
    table = faces()
    enrol(gallery, firsts(table, 10))
    enrol(gallery, take(table, [0]), "twin", force=True)
    tied, other = decisions(gallery, take(table, [1, 4]))
    assert (tied.match, tied.code, other.match) == (None, "ambiguous", "s001")
    assert decisions(gallery, take(table, [1]), claim="twin")[0].match == "twin"


def filmed(table):
    return table | {"labels/video": np.where(table["role"] == "probe", table["subject"] + "v", "")}


def test_a_video_is_one_probe_and_is_named_more_often(gallery, settings):
    table = filmed(faces(20, 7, rgb=1.0, depth=0.9))
    table = darkened(table, table["role"] == "probe", grain=0.15)
    enrol(gallery, firsts(table, 20))
    source = store(others(table, 20), settings, channels=MODEL.channels)
    pooled, singly = (identify(source, gallery.folder, per_frame=each) for each in (False, True))
    assert ([one.id for one in pooled][:2], len(pooled), len(singly)) == (
        ["s000v", "s001v"],
        20,
        120,
    )
    shares = [np.mean([one.match == one.subject for one in made]) for made in (pooled, singly)]
    assert shares[0] > shares[1] + 0.05

    source = store(table, settings, channels=MODEL.channels)
    pooled, singly = (evaluate(source, per_frame=each, settings=settings) for each in (False, True))
    assert (pooled.result["probes"], singly.result["probes"]) == (20, 120)
    assert pooled.channels["depth"].eer < singly.channels["depth"].eer


def test_a_video_of_a_print_does_not_pass_by_one_lucky_frame(gallery):
    table = filmed(faces(5, 5))
    enrol(gallery, firsts(table, 5))
    table["quality/face_shape"][[1, 2, 3, 6]] = -5
    assert [one.code for one in decisions(gallery, others(table, 2))] == ["not_a_face", None]


def test_evaluate_scores_and_decides_as_identify_does(gallery, settings):
    table = faces(15, 6, rgb=0.9, depth=0.7)
    table = darkened(table, table["condition"] == "odd")
    enrol(gallery, firsts(table, 15))
    made = decisions(gallery, others(table, 15))
    evaluation = evaluate(store(table, settings, channels=MODEL.channels), settings=settings)
    best = evaluation.matrices[0].scores()["fused"].max(axis=1)
    assert best == pytest.approx([one.score for one in made], abs=1e-5)
    counts = evaluation.result["decisions"]
    assert 0 < counts["named"] == sum(one.match == one.subject for one in made) < counts["members"]
    assert counts["threshold"] == pytest.approx(made[0].threshold)


def test_a_large_test_stores_the_fused_channel_as_its_factors():
    table = darkened(faces(gallery=2), slice(2, None, 6))
    (split,) = load_protocol("manifest").splits(table)
    matrix = SplitScorer.of({"channels": MODEL.channels}, None, "max").matrix(table, split)
    columns = to_columns(matrix)
    assert "scores/fused" not in columns
    stored = from_columns(columns, matrix.facts)
    assert stored.probes.keys() == matrix.probes.keys()
    assert stored.scores()["fused"] == pytest.approx(matrix.scores()["fused"])


def test_infrared_is_kept_apart_and_stands_in_for_dark_colour(gallery):
    table = without(faces(10, 3), "depth")
    infrared = faces(10, 3, seed=5)[RGB]
    table |= {"embeddings/ir": infrared, "ir_path": table["id"], "ir_error": table["rgb_error"]}
    enrol(gallery, firsts(table, 10))
    lit, dark = (decisions(gallery, rows) for rows in (table, darkened(table, grain=0.5)))
    assert {(one.match == one.subject, *one.channels) for one in lit} == {(True, "rgb")}
    assert {(one.match == one.subject, *one.channels) for one in dark} == {(True, "ir")}


def test_the_depth_models_profile_fits_its_weights(stored, settings, gallery):
    source = extract(stored["crops"], model="baseline", depth_model="default", settings=settings)
    table = without(source.finish().read(), "rgb")
    enrol(gallery, firsts(table, 6))
    outside = take(table, ~np.isin(table["subject"], gallery.names()))
    assert named(gallery, others(table, 6)) >= 0.85
    assert accepted(gallery, outside) <= 0.04


def test_rendered_people_in_the_dark_and_behind_a_covered_lens(gallery, settings, pack):
    rng, shots = np.random.default_rng(0), [render(n) for n in range(4)]
    camera = {"sensor": Sensor(shots[0].camera.fx), "settings": replace(settings, pack=pack)}
    door = Recogniser(gallery.folder, **camera)
    for number, shot in enumerate(shots):
        rgb = spoil(shot.rgb, shot.landmarks, "none" if number else "blank", rng)
        lacking = door.enroll(str(number), rgb, shot.depth).lacking
        assert bool(lacking) == (number == 0)
    for number in range(8):
        shot = render(number, Shot(yaw=10, seed=1))
        for fault in ("dim", "blank"):
            seen = door.identify(spoil(shot.rgb, shot.landmarks, fault, rng), shot.depth)
            assert seen.match == (str(number) if number < 4 else None)
    left, top, right, bottom = seen.box
    assert ((left, top) < shot.landmarks).all() and (shot.landmarks < (right, bottom)).all()
    assert (seen.faces, seen.distance_mm) == (1, pytest.approx(Shot().distance, rel=0.15))
    json.dumps(vars(seen) | {"candidates": None}, allow_nan=False)


def test_more_captures_of_each_member_let_no_more_strangers_in(tmp_path):
    table, strangers, shares = faces(30, 6, rgb=1.0), faces(3000, 1, seed=1, rgb=1.0), []
    for rows in (firsts(table, 30), table):
        gallery = Gallery(tmp_path / str(len(shares)))
        enrol(gallery, rows)
        shares.append(accepted(gallery, strangers, far=0.3))
    assert 0 < shares[1] <= shares[0]
