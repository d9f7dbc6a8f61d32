"""`fuse-scores`, and bob's score files."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from embedded import people, store

from stages.core.table import take
from stages.errors import RgbdError, UsageError
from stages.evaluate import evaluate
from stages.fuse import fuse_scores
from stages.results.bob import FILE_NAME, read_scores, write_scores
from stages.results.table_files import as_text
from stages.scoring.default_fusion import fit_default_fusion
from stages.scoring.fusion import Fusion
from stages.shards.columns import embedding_column, trained_column

NAN = np.nan
HEADER = "probe_template_id,probe_subject_id,bio_ref_template_id,bio_ref_subject_id,score"
ROWS = ["p1,007,t1,007,0.9", "p1,007,t2,7,0.25", "p2,7,t1,007,nan", "p2,7,t2,7,-0.5"]


@pytest.fixture
def scored(settings):
    return lambda table, **options: evaluate(store(table, settings), settings=settings, **options)


@pytest.fixture
def fuse(settings):
    return lambda *arguments, **options: fuse_scores(*arguments, settings=settings, **options)


def fused(evaluation):
    return evaluation.matrices[0].scores()["fused"]


def written(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("fusion", "expected"),
    [
        (Fusion("sum", {"a": 1, "b": 1}), [1.0, 1.0, 0.8, NAN]),
        (Fusion("weighted", {"a": 3, "b": 1}), [0.65, 0.5, 0.4, NAN]),
        (Fusion("accuracy", {"a": 1, "b": 0}), [0.8, 0.5, 0.4, NAN]),
        (Fusion("max", {"a": 1, "b": 1}), [0.8, 0.5, 0.4, NAN]),
        (Fusion("product", {"a": 1, "b": 1}), [0.16, 0.25, 0.16, NAN]),
        (Fusion("max", {"a": 1, "b": 1}, {"b": (0.1, 0.1)}), [1, 0.5, 3, NAN]),
        (Fusion("logistic", {"a": 2, "b": 10}, bias=-1), [2.6, 0, 3, NAN]),
    ],
)
def test_each_rule_with_missing_scores(fusion, expected):
    channels = {"a": np.array([[0.8, 0.5, NAN, NAN]]), "b": np.array([[0.2, NAN, 0.4, NAN]])}
    assert fusion(channels)[0] == pytest.approx(expected, nan_ok=True)


def test_two_bad_scores_make_no_good_product():
    scores = np.array([[-0.9, 0.1]])
    assert Fusion("product", {"a": 1, "b": 1})({"a": scores, "b": scores}).argmax() == 1


def test_a_channel_that_stands_alone_keeps_the_order_of_all_its_scores():
    rng = np.random.default_rng(0)
    depth = rng.normal(size=(50, 11)) + rng.normal(size=(50, 1))
    scores = {"rgb": np.full_like(depth, np.nan), "depth": depth}
    fused = fit_default_fusion(scores)(scores)
    assert np.array_equal(fused.argsort(axis=None), depth.argsort(axis=None))


def test_equation_4_takes_its_accuracies_from_held_out_rows(scored, fuse):
    table = people(10, 5, gallery=3, noise={"rgb": 0.1, "depth": 0.1})
    table[trained_column()] = np.arange(50) % 5 == 0
    table[embedding_column("depth")][1::5] = np.nan  # Half of the rows that are held out.
    table[embedding_column("rgb")][3::5] = np.nan  # Half of the probes, which must not matter.
    before = scored(table)
    after, scores = fuse(before.scores), before.matrices[0].scores()
    assert after.result["weights_from"] == "held-out"
    assert after.result["weights"] == pytest.approx({"rgb": 2 / 3, "depth": 1 / 3})
    assert fused(after)[1::2] == pytest.approx(
        (2 * scores["rgb"] + scores["depth"])[1::2] / 3, abs=1e-6
    )

    cheated = fuse(before.scores, weights_from_probes=True).result
    assert cheated["weights"] == pytest.approx({"rgb": 1 / 3, "depth": 2 / 3})
    assert (cheated["fitted_on_probes"], after.result["fitted_on_probes"]) == (True, False)


@pytest.mark.parametrize("template", ["max", "mean"])
def test_a_held_out_row_is_not_matched_against_itself(scored, fuse, template):
    table = people(40, 3, gallery=2, noise={"rgb": 0.1, "depth": 1e3})
    assert fuse(scored(table, template=template).scores).result["weights"]["depth"] < 0.15


def test_without_held_out_rows_the_weights_are_evaluates(scored, fuse, caplog):
    before = scored(people())
    after = fuse(before.scores)
    assert fused(after) == pytest.approx(fused(before))
    assert after.result["rule"] == after.result["provenance"][-1]["options"]["rule"] == "auto"
    assert "the rule is auto, not accuracy" in caplog.text
    with pytest.raises(UsageError, match="fit_on"):
        fuse(before.scores, "logistic")


@pytest.mark.parametrize("gallery", [1, 3])
@pytest.mark.parametrize(
    "options", [{"rule": "accuracy"}, {"rule": "sum", "normalise": "z"}, {"rule": "product"}]
)
def test_probe_labels_never_change_a_fusion(scored, fuse, options, gallery):
    table = people(gallery=gallery)
    before = fused(fuse(scored(table).scores, **options))
    probes = table["role"] == "probe"
    table["subject"][probes] = np.random.default_rng(0).permutation(table["subject"][probes])
    assert np.array_equal(fused(fuse(scored(table).scores, **options)), before)


@pytest.mark.parametrize("kind", ["z", "minmax"])
def test_a_probe_is_normalised_by_other_probes_scores(scored, fuse, kind):
    matrix = fuse(scored(people()).scores, "sum", channels=["rgb"], normalise=kind).matrices[0]
    scores, own = matrix.scores(), matrix.probes["group"] == 0
    others = scores["rgb"][~own]
    low, span = (others.mean(), others.std()) if kind == "z" else (others.min(), np.ptp(others))
    assert scores["fused"][own] == pytest.approx((scores["rgb"][own] - low) / span, abs=1e-5)


def test_the_logistic_rule_is_fitted_on_other_probes(scored, fuse):
    test, other = (scored(people(40, seed=seed)).scores for seed in (0, 1))
    for options in ({"fit_on": other}, {"cross_fit": True}):
        result = fuse(test, "logistic", **options).result
        eers = {name: metrics["eer"] for name, metrics in result["results"].items()}
        assert eers["fused"] < eers["rgb"] < eers["depth"]
        assert result["fitted_on_probes"] == ("cross_fit" in options)
    with pytest.raises(RgbdError, match="200 of the probes that are scored"):
        fuse(test, "logistic", fit_on=test)


@pytest.mark.parametrize("most", [100, 10**6])
def test_systems_are_matched_by_id_and_gaps_are_filled(scored, fuse, monkeypatch, most):
    monkeypatch.setattr("stages.scoring.score_matrix.MAX_WHOLE", most)
    monkeypatch.setattr("stages.scoring.tally.KEPT_IMPOSTORS", 50)
    table = people()
    whole = scored(table)
    part = scored(take(table, np.random.default_rng(0).permutation(np.arange(6, 120))))
    both = fuse(
        [whole.scores, part.scores], "weighted", channels=["1.rgb", "2.depth"], weights=[3, 1]
    )
    assert list(both.result["results"]) == ["1.rgb", "1.depth", "2.rgb", "2.depth", "fused"]
    scores = whole.matrices[0].scores()
    expected = 0.75 * scores["rgb"] + 0.25 * scores["depth"]
    expected[:5], expected[:, 0] = scores["rgb"][:5], scores["rgb"][:, 0]
    assert fused(both) == pytest.approx(expected, abs=1e-6)
    assert both.result["results"]["2.rgb"]["failed"] == 5


def test_systems_that_disagree_on_who_a_probe_is_are_refused(scored, fuse):
    table = people()
    first = scored(table).scores
    table["subject"][1] = "s005"
    with pytest.raises(RgbdError, match="s000/1 is s000 in one score set, and s005"):
        fuse([first, scored(table).scores], "sum")


@pytest.mark.parametrize(
    "options",
    [
        {"rule": "weighted"},
        {"rule": "max", "weights": [1, 2]},
        {"weights": [1]},
        {"weights": [1, -1]},
        {"weights": [1, 1], "weights_from_probes": True},
        {"rule": "sum", "cross_fit": True},
        {"channels": ["fused"]},
        {"rule": "mean"},
        {"rule": "sum", "normalise": "zscore"},
    ],
)
def test_options_that_make_no_sense_are_refused(scored, fuse, options):
    with pytest.raises(UsageError):
        fuse(scored(people(4, 2)).scores, **options)


def test_scores_survive_bobs_format(scored, settings, tmp_path):
    table = people()
    table["subject"] = np.where(table["subject"] == "s000", '=cmd|"x",é', table["subject"])
    table[embedding_column("rgb")][1] = np.nan
    evaluation = scored(table)
    write_scores(evaluation.matrices, tmp_path)
    file = tmp_path / "rgb" / "scores-dev.csv"
    first = next(csv.DictReader(file.open(encoding="utf-8")))
    assert (first["probe_key"], first["score"]) == ("s000/1", "nan")
    assert first["probe_subject_id"] == first["bio_ref_subject_id"] == '\'=cmd|"x",é'
    again = evaluate(file, settings=settings).result["results"]["score"]
    assert again == evaluation.result["results"]["rgb"]


@pytest.mark.parametrize(
    "lines",
    [
        [HEADER, *ROWS],
        ["\ufeffMy scores", "", HEADER.upper(), *ROWS, ",,,,", ROWS[0]],
        [line.replace(",", ";").replace(".", ",") for line in (HEADER, *ROWS)],
    ],
)
def test_a_score_file_as_people_save_it(tmp_path, lines):
    matrix = read_scores(written(tmp_path / "scores.csv", lines))
    assert matrix.subjects.tolist() == ["007", "7"]
    np.testing.assert_array_equal(matrix.channels["score"], [[0.9, 0.25], [NAN, -0.5]])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("p3,7,t1,007,high", "line 6: score holds 'high'"),
        ("p1,8,t3,8,0.1", "line 6: the probe p1 is 8 here, and 007"),
        ("p1,007,t1,007,0.1", "different scores for the probe p1"),
        ("p3,,t1,007,0.1", "line 6: a row needs"),
    ],
)
def test_a_doubtful_score_file_is_refused(tmp_path, line, message):
    with pytest.raises(RgbdError, match=message):
        read_scores(written(tmp_path / "scores.csv", [HEADER, *ROWS, line]))


def test_pairs_that_a_file_does_not_list_are_not_counted(tmp_path, settings):
    rows = ["p1,a,1,a,0.9", "p2,b,2,b,0.4", "p3,c,1,a,0.5", "p3,c,2,b,0.1", "p4,c,3,c,0.8"]
    file = written(tmp_path / "pairs.csv", [HEADER, *rows])
    assert (
        evaluate(file, settings=settings).result["results"]["score"]["eer"] == (1 / 2 + 1 / 3) / 2
    )


def test_systems_that_list_one_pair_a_probe_can_be_fused(tmp_path, fuse):
    files = []
    for scale in (1, 100):
        rows = [f"p{n},s{n},t{n},s{n + n % 2},{scale * (1 - n % 2 + n / 100)}" for n in range(20)]
        files.append(written(tmp_path / f"{scale}.csv", [HEADER, *rows]))
    assert fuse(files).result["results"]["fused"]["eer"] == 0


def test_systems_of_unlike_scales_are_normalised_and_the_result_says_so(scored, fuse, tmp_path):
    evaluation = scored(people(noise={"rgb": 0.7, "depth": 3}))
    matrix = evaluation.matrices[0]
    loud = replace(matrix, channels={"loud": 100 * matrix.channels["depth"]})
    write_scores([loud], tmp_path)
    systems, options = (
        [evaluation.scores, tmp_path / "loud" / FILE_NAME],
        {"channels": ["1.rgb", "2.score"]},
    )
    usual, raw = (fuse(systems, "sum", normalise=how, **options) for how in (None, "none"))
    assert (usual.result["normalise"], raw.result["normalise"]) == ("z", "none")
    assert usual.main.rank1 > raw.main.rank1 + 0.3
    assert "z-normalised" in as_text(usual.result) and "z-normalised" not in as_text(raw.result)
    assert fuse([evaluation.scores, scored(people()).scores], "sum").result["normalise"] == "none"


def test_scores_where_lower_is_better_get_a_hint(tmp_path, caplog):
    for sign in (1, -1):
        rows = [f"p{p},s{p},t{t},s{t},{sign * (p == t)}" for p in range(4) for t in range(4)]
        read_scores(written(tmp_path / "scores.csv", [HEADER, *rows]))
        assert ("look inverted" in caplog.text) == (sign < 0)


def test_two_spellings_of_an_accent_are_one_subject(tmp_path):
    rows = ["p1,Zoe\u0308,t1,Zo\xeb,0.9", "p1,Zo\xeb,t2,Al,0.1"]
    assert read_scores(written(tmp_path / "scores.csv", [HEADER, *rows])).truth.tolist() == [1]


def test_exported_scores_replace_no_other_file(scored, tmp_path):
    matrices = scored(people(2, 2)).matrices
    for _ in range(2):
        write_scores(matrices, tmp_path)
    theirs = written(tmp_path / "fused" / FILE_NAME, [HEADER, *ROWS])
    with pytest.raises(UsageError, match="not a score file of rgbd"):
        write_scores(matrices, tmp_path)
    assert theirs.read_text().splitlines() == [HEADER, *ROWS]


def test_an_outside_system_is_fused_and_compared_from_the_command_line(shell, settings, tmp_path):
    source = store(people(), settings).manifest
    run = shell(
        f"rgbd evaluate {source} --scores-csv out --json own.json > own.txt"
        " && rgbd fuse-scores own.txt out/depth/scores-dev.csv --rule sum --channels 1.rgb,2.score"
        " --json both.json > both.txt && rgbd compare own.json both.txt --channels depth,2.score"
    )
    assert run.returncode == 0, run.stderr
    assert "no clear difference: p = 1 " in run.stdout
    results = json.loads((tmp_path / "both.json").read_text())["results"]
    assert results["fused"]["rank1"] > results["1.rgb"]["rank1"]
