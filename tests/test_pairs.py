"""One-to-one verification of listed pairs, and vectors from other systems."""

import json
import tracemalloc

import numpy as np
import pytest
from embedded import people, store
from hypothesis import given
from hypothesis import strategies as st

from stages.errors import RgbdError, UsageError
from stages.evaluate import evaluate
from stages.fuse import fuse_scores
from stages.import_embeddings import import_embeddings
from stages.results.bob import FILE_NAME, write_scores
from stages.results.compare import compare
from stages.scoring.metrics import Roc
from stages.scoring.pairs import decided_rightly
from stages.shards.columns import embedding_column

RGB = embedding_column("rgb")
BOB = "probe_template_id,probe_subject_id,bio_ref_template_id,bio_ref_subject_id,score"


def written(path, header, *columns):
    rows = (",".join(map(str, row)) for row in zip(*columns, strict=True))
    path.write_text("\n".join([header, *rows]))
    return path


def drawn_pairs(table, count):
    """Rows of distinct captures, of which every second pair shows one person, and their cosines."""
    random = np.random.default_rng(0)
    a = random.integers(len(table["id"]), size=count)
    b = np.where(
        np.arange(count) % 2, (a + 6 * random.integers(1, 19, count)) % len(table["id"]), a
    )
    b = b - b % 6 + (b + random.integers(1, 6, count)) % 6
    unit = table[RGB] / np.linalg.norm(table[RGB], axis=1, keepdims=True)
    return a, b, np.vecdot(unit[a], unit[b])


@pytest.fixture
def listed(tmp_path):
    """Captures, a file of 200 pairs of them in ten folds, and the pairs' colour scores."""
    table = people()
    a, b, scores = drawn_pairs(table, 200)
    file = written(tmp_path / "pairs.csv", "a,b,fold", *table["id"][[a, b]], np.arange(200) // 20)
    return table, file, scores


def test_pairs_get_their_own_rates_and_ten_fold_accuracy(listed, settings):
    table, file, scores = listed
    evaluation = evaluate(store(table, settings), pairs=file, settings=settings)
    rgb, same = evaluation.channels["rgb"], np.arange(200) % 2 == 0
    assert evaluation.result["pairs"] == {"genuine": 100, "impostor": 100, "folds": 10}
    assert (rgb.eer, rgb.rank1) == (Roc(scores[~same], scores[same]).eer(), None)
    folds = decided_rightly(scores, same, np.arange(200) // 20).reshape(10, 20).mean(axis=1)
    deviation = evaluation.result["results"]["rgb"]["deviation"]["accuracy"]
    assert (rgb.accuracy, deviation) == pytest.approx((folds.mean(), folds.std(ddof=1)))
    assert evaluation.main.eer < evaluation.channels["depth"].eer


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), min_size=4, max_size=20))
def test_a_folds_threshold_is_the_best_on_the_other_folds(pairs):
    scores, same = map(np.array, zip(*pairs, strict=True))
    folds = np.arange(len(pairs)) % 3
    right = decided_rightly(scores.astype(float), same, folds)
    for fold in range(3):
        own = folds == fold
        seen = np.unique(scores[~own])
        cuts = [-np.inf, *(seen[1:] + seen[:-1]) / 2, np.inf]
        best = max(cuts, key=lambda cut: ((scores > cut) == same)[~own].sum())
        assert right[own].tolist() == ((scores > best) == same)[own].tolist()


def test_pairs_survive_bobs_format_and_can_be_fused_and_compared(listed, settings, tmp_path):
    table, file, _ = listed
    own = evaluate(store(table, settings), pairs=file, settings=settings)
    write_scores(own.matrices, tmp_path)
    rgb, depth = (tmp_path / name / FILE_NAME for name in ("rgb", "depth"))
    assert evaluate(rgb, settings=settings).main == own.channels["rgb"]
    assert fuse_scores([rgb, depth], settings=settings).main.eer < own.channels["depth"].eer
    comparison = compare(depth, own.scores, settings=settings)
    assert comparison["rates"]["accuracy"]["b"] == own.main.accuracy
    assert comparison["only_b_right"] > comparison["only_a_right"]


@pytest.mark.parametrize("subjects", [20, 3000])
def test_bobs_list_of_pairs_is_not_pooled_and_needs_memory_for_its_rows_alone(
    settings, tmp_path, subjects
):
    table = people(subjects)
    a, b, scores = drawn_pairs(table, 6000)
    sides = (table[label][rows] for rows in (a, b) for label in ("id", "subject"))
    file = written(tmp_path / "scores.csv", BOB, *sides, scores)
    tracemalloc.start()
    eer = evaluate(file, settings=settings).main.eer
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert eer == Roc(scores[1::2], scores[::2]).eer()
    assert peak < 80e6  # A matrix of probes and subjects would be larger by itself.


def test_same_decides_and_a_capture_against_itself_marks_the_result(settings, tmp_path):
    table = people() | {"subject": np.full(120, "")}
    rows = ["s000/0", "s000/0", "s001/1"], ["s000/0", "s001/0", "s001/2"], ["TRUE", 0, "yes"]
    file = written(tmp_path / "pairs.csv", "A,B,Same", *rows)
    result = evaluate(store(table, settings), pairs=file, settings=settings).result
    assert (result["pairs"]["genuine"], result["copies"]) == (2, 1)
    assert "accuracy" not in result["results"]["rgb"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\ns000/0,s000/1\ns000/0,s000/9", "line 3: no capture has the id 's000/9'"),
        ("a,b,same\ns000/0,s000/1,maybe", "line 2: same is 'maybe'"),
        ("a,b\ns000/0,", "line 2: a pair needs"),
        ("a,b,fold\ns000/0,s000/1,1\ns000/0,s001/1,", "some have none"),
        ("a,b", "lists no pairs"),
        ("first,second\ns000/0,s000/1", "the columns a and b"),
    ],
)
def test_a_faulty_list_names_its_fault(settings, tmp_path, text, message):
    (tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(RgbdError, match=message):
        evaluate(store(people(2), settings), pairs=tmp_path / "pairs.csv", settings=settings)


@pytest.fixture
def outside(tmp_path):
    """Another system's vectors and their manifest."""
    table, labels = people(), ("id", "subject", "role", "condition")
    table[RGB][[1, 2]] = [[0], [np.nan]]
    np.save(tmp_path / "mine.npy", table[RGB].astype(float))
    manifest = written(tmp_path / "mine.csv", ",".join(labels), *(table[name] for name in labels))
    return table, tmp_path / "mine.npy", manifest


def test_imported_vectors_score_as_extracted_ones_do(outside, settings, monkeypatch):
    monkeypatch.setattr("stages.import_embeddings.VALUES_PER_SHARD", 32 * 50)
    table, *files = outside
    imported = import_embeddings(*files, "mine", settings=settings)
    own = evaluate(store(table, settings), settings=settings).result["results"]["rgb"]
    assert evaluate(imported, settings=settings).result["results"] == {"mine": own}
    assert (len(imported.files), own["failed"]) == (3, 2)


def test_an_edited_manifest_is_imported_anew(outside, settings):
    _, vectors, manifest = outside
    before = import_embeddings(vectors, manifest, settings=settings)
    manifest.write_text(manifest.read_text().replace("s000/3,s000", "s000/3,s001"))
    after = import_embeddings(vectors, manifest, settings=settings)
    assert after.read()["subject"][3] == "s001"
    with pytest.raises(RgbdError, match="count twice"):
        evaluate([before, after], settings=settings)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones((32, 120)), "32 vectors of 120 values, and .* 120 rows"),
        (np.ones(120), r"shape \(captures, values\)"),
        (np.full((120, 2), "x"), "must hold real numbers"),
        (np.full((120, 2), {}), "numpy.save"),
    ],
)
def test_vectors_that_do_not_fit_are_refused(outside, settings, array, message):
    _, vectors, manifest = outside
    np.save(vectors, array)
    with pytest.raises(RgbdError, match=message):
        import_embeddings(vectors, manifest, settings=settings)


def test_a_repeated_id_and_a_reserved_channel_are_refused(outside, settings):
    _, vectors, manifest = outside
    with pytest.raises(UsageError, match="channel"):
        import_embeddings(vectors, manifest, "fused", settings=settings)
    manifest.write_text(manifest.read_text().replace("s000/3", "s000/1"))
    with pytest.raises(RgbdError, match="line 5: the id 's000/1' is on line 3 too"):
        import_embeddings(vectors, manifest, settings=settings)


def test_from_vectors_to_the_accuracy_of_pairs_in_one_pipe(outside, listed, shell, tmp_path):
    run = shell(
        "rgbd import-embeddings mine.npy --manifest mine.csv --channel mine"
        " | rgbd evaluate --pairs pairs.csv --json r.json --max-eer 0.3"
    )
    assert run.returncode == 0, run.stderr
    accuracy = json.loads((tmp_path / "r.json").read_text())["results"]["mine"]["accuracy"]
    assert f"mine     {100 * accuracy:.2f}% ±" in run.stdout
