"""`evaluate`, on made-up embeddings."""

import csv
import json
from types import SimpleNamespace

import numpy as np
import pytest
from embedded import people, store
from markdown_it import MarkdownIt

from stages.errors import RgbdError, UsageError
from stages.evaluate import evaluate
from stages.protocols.splits import Split
from stages.results.gates import missed_gates, read_result
from stages.results.score_sets import measure
from stages.results.table_files import FORMATS, TableFile, as_csv, as_latex, as_markdown, as_text
from stages.results.text import terminal_lines
from stages.scoring import score_matrix as matrices
from stages.shards.columns import embedding_column, trained_column

RGB, DEPTH = embedding_column("rgb"), embedding_column("depth")


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


@pytest.fixture
def with_splits(monkeypatch):
    """Makes `evaluate` use these (gallery, probes, fold, part), whatever protocol is named."""

    def use(*tests):
        splits = [
            Split(gallery, gallery, probes, np.full(len(probes), ""), fold, part)
            for gallery, probes, fold, part in tests
        ]
        protocol = SimpleNamespace(name="test", digest="", published=(), splits=lambda *_: splits)
        monkeypatch.setattr("stages.evaluate.load_protocol", lambda name: protocol)

    return use


@pytest.mark.parametrize("template", ["max", "mean"])
@pytest.mark.parametrize("kind", ["cosine", "pearson"])
def test_scores_are_the_correlation_with_the_template(settings, kind, template):
    table = people(5, 5, gallery=3)
    table[RGB] += 1
    table[RGB][1] = 7  # Constant, and so left out.
    evaluation = evaluate(store(table, settings), score=kind, template=template, settings=settings)
    vectors = table[RGB].astype(float).reshape(5, 5, -1)
    vectors[0, 1] = np.nan
    vectors = unit(vectors - vectors.mean(-1, keepdims=True) * (kind == "pearson"))
    probes, gallery = vectors[:, 3:].reshape(10, -1), vectors[:, :3]
    expected = probes @ unit(np.nanmean(gallery, axis=1)).T
    if template == "max":
        expected = np.nanmax(np.einsum("pd,sgd->psg", probes, gallery), axis=2)
    assert evaluation.matrices[0].scores()["rgb"] == pytest.approx(expected, abs=1e-5)
    assert (evaluation.result["score"], evaluation.result["template"]) == (kind, template)


def test_failures_are_misses_and_one_modality_is_enough(settings):
    table = people(10, 3, noise={"rgb": 0.1, "depth": 0.1})
    table[RGB][[0, 4, 7]] = np.nan
    table[DEPTH][[0, 4]] = np.inf
    result = evaluate(store(table, settings), settings=settings).result
    assert (result["gallery"], result["probes"]) == (10, 20)
    found = {name: (m["rank1"], m["failed"]) for name, m in result["results"].items()}
    assert found == {"rgb": (0.8, 2), "depth": (0.85, 1), "fused": (0.85, 1)}
    conditions = result["results"]["rgb"]["conditions"]
    assert (conditions["odd"]["rank1"], conditions["even"]["rank1"]) == (0.7, 0.9)


def test_a_set_in_which_all_failed_has_a_result(settings):
    table = people(3, 2)
    del table[DEPTH]
    table[RGB][:] = np.nan
    source = store(table, settings, channels={"rgb": "", "depth": ""})
    result = evaluate(source, settings=settings).result
    assert {(m["rank1"], m["failed"]) for m in result["results"].values()} == {(0, 3)}
    json.dumps(result, allow_nan=False)


def test_a_probe_that_is_a_copy_of_the_gallery_marks_the_result(settings):
    table = people()
    table["digest"][1] = table["digest"][0]
    result = evaluate(store(table, settings), settings=settings).result
    assert result["copies"] == 1
    assert "OPTIMISTIC" in as_text(result)


def test_a_channel_of_noise_does_not_hurt_the_fusion(settings):
    table = people(40, gallery=2, noise={"rgb": 1.0, "depth": 1e3})
    results = evaluate(store(table, settings), settings=settings).result["results"]
    assert results["fused"]["rank1"] >= results["rgb"]["rank1"] - 0.01 > 0.5


def test_augmented_rows_are_never_tested_or_held_out(settings):
    table = people(6, 4)
    table["role"][2::4] = "augmented"
    evaluation = evaluate(store(table, settings), settings=settings)
    assert (evaluation.result["gallery"], evaluation.result["probes"]) == (6, 12)
    assert evaluation.matrices[0].held_out is None


@pytest.mark.parametrize("column", [trained_column(), f"{trained_column()}_validation"])
def test_probes_that_the_model_saw_are_refused(settings, column):
    table = people()
    table[column] = table["id"] == "s003/2"
    with pytest.raises(RgbdError, match="1 of the probes, such as s003/2"):
        evaluate(store(table, settings), settings=settings)


def test_modalities_are_crossed_only_in_a_shared_space(settings):
    table = people()
    table[DEPTH][::6] = table[RGB][1::6]
    crossed = {"probe_modality": "rgb", "gallery_modality": "depth", "settings": settings}
    with pytest.raises(UsageError, match="unrelated spaces"):
        evaluate(store(table, settings), **crossed)
    evaluation = evaluate(store(table, settings, shared_space=True), **crossed)
    assert evaluation.result["main"] == "rgb-to-depth"
    assert list(evaluation.result["results"]) == ["rgb", "depth", "rgb-to-depth"]
    assert np.diag(evaluation.matrices[0].scores()["rgb-to-depth"][::5]) == pytest.approx(1)


def test_a_classifier_scores_by_its_probabilities(settings):
    table = people(3, 2)
    table[embedding_column("classifier")] = np.tile(np.float32([0.7, 0.2, 0.1]), (6, 1))
    classes = {"classifier": {"all": ["s002", "s000", "s001"]}}
    training = {"method": "attention", "preset": "paper", "size": "small"}
    elsewhere = store(table, settings, classes=classes, main="classifier")
    assert "classifier" not in evaluate(elsewhere, settings=settings).result["results"]
    table[trained_column()] = table["role"] == "gallery"
    source = store(table, settings, classes=classes, main="classifier", training=training)
    evaluation = evaluate(source, settings=settings)
    assert evaluation.matrices[0].scores()["classifier"][0] == pytest.approx([0.2, 0.1, 0.7])
    assert evaluation.result["main"] == "classifier"
    assert training.items() <= evaluation.result.items()


def test_each_fold_uses_its_own_checkpoint(settings, with_splits):
    table = people(10, 2, noise={"rgb": 0.1})
    vectors = table.pop(RGB)
    for fold, failures in ((1, 0), (2, 2), (3, 4)):
        table[embedding_column("rgb", fold)] = column = vectors.copy()
        column[1 : 2 * failures : 2] = np.nan
    rows = np.arange(20)
    with_splits(*((rows[::2], rows[1::2], fold, "") for fold in (1, 2, 3)))
    result = evaluate(store(table, settings), settings=settings).result
    assert [fold["results"]["rgb"]["rank1"] for fold in result["folds"]] == [1, 0.8, 0.6]
    metrics = result["results"]["rgb"]
    assert (metrics["rank1"], metrics["deviation"]["rank1"]) == pytest.approx((0.8, 0.2))
    assert (result["probes"], metrics["failed"]) == (10, 2)
    assert "80.00% ± 20.00" in as_text(result)

    with_splits((rows[::2], rows[1::2], 4, ""))
    with pytest.raises(RgbdError, match="trained for fold 4"):
        evaluate(store(table, settings), settings=settings)


def test_parts_weigh_alike_in_their_mean(settings, with_splits):
    table = people(10, 4, noise={"rgb": 0.1})
    table[RGB][1:20:4] = np.nan
    rows = np.arange(40)
    with_splits(
        (rows[::4], rows[1::4], None, "pose"), (rows[::4], rows[rows % 4 > 1], None, "light")
    )
    result = evaluate(store(table, settings), settings=settings).result
    parts = {part["part"]: part["results"]["rgb"]["rank1"] for part in result["parts"]}
    assert parts == {"pose": 0.5, "light": 1}
    assert (result["probes"], result["results"]["rgb"]["rank1"]) == (30, 0.75)


@pytest.mark.parametrize("most", [100, 10**6])
def test_stored_scores_give_the_same_result_again(settings, monkeypatch, most):
    monkeypatch.setattr(matrices, "MAX_WHOLE", most)
    monkeypatch.setattr("stages.scoring.tally.KEPT_IMPOSTORS", 50)
    evaluation = evaluate(store(people(gallery=2), settings), settings=settings)
    assert ("vectors/rgb" in evaluation.scores.read()) == (most == 100)
    again = measure(evaluation.scores, settings).result
    assert json.dumps(again, sort_keys=True) == json.dumps(evaluation.result, sort_keys=True)


@pytest.mark.parametrize(
    ("mark", "said"),
    [
        ({"partial": "3 of 52"}, "a partial result passes no gate: 3 of 52"),
        ({"copies": 2}, "an optimistic result passes no gate: 2 probes are copies"),
        ({"fitted_on_probes": True}, "an optimistic result passes no gate: a fusion was fitted"),
        ({"fitted_on": "other-subjects"}, "a cross-fitted result passes no gate"),
    ],
)
def test_a_marked_result_passes_no_gate(result, mark, said):
    clean = json.loads(result)
    assert missed_gates(clean | mark) == []
    for gate in ({"min_rank1": 0}, {"max_eer": 1}, {"baseline": clean}):
        assert missed_gates(clean, **gate) == []
        (missed,) = missed_gates(clean | mark, **gate)
        assert missed.startswith(said)


def test_runs_are_never_pooled(settings):
    table, other = people(), people(seed=1)
    first = store(table, settings)
    scores = [evaluate(one, settings=settings).scores for one in (first, store(other, settings))]
    with pytest.raises(RgbdError, match="scores of 2 runs"):
        evaluate(scores, settings=settings)
    relabelled = store(table | {"subject": np.roll(table["subject"], 1)}, settings)
    for source in ([first, relabelled], [*first.files, *relabelled.files]):
        with pytest.raises(RgbdError, match=r"two runs|count twice"):
            evaluate(source, settings=settings)
    assert evaluate([first, first], settings=settings).result["probes"] == 100


@pytest.mark.parametrize(
    "option", [{"score": "euclidean"}, {"template": "median"}, {"probe_modality": "RGB"}]
)
def test_a_mistyped_choice_is_refused(settings, option):
    with pytest.raises(UsageError, match=f"`{next(iter(option))}` must be one of"):
        evaluate(store(people(2, 2), settings), settings=settings, **option)


def test_a_video_is_one_probe_unless_frames_are_asked_for(settings):
    table = people(10, 5)
    table["labels/video"] = np.where(table["role"] == "probe", table["subject"], "")
    source = store(table, settings)
    pooled, singly = (evaluate(source, per_frame=one, settings=settings) for one in (False, True))
    assert (pooled.result["probes"], singly.result["probes"]) == (10, 40)
    assert singly.result["provenance"][-1]["options"]["per_frame"]
    assert pooled.main.eer < singly.main.eer


def test_typed_metrics_are_those_of_the_result(settings):
    evaluation = evaluate(store(people(), settings), settings=settings)
    fused = evaluation.result["results"]["fused"]
    assert (evaluation.main.rank1, evaluation.main.tar[0.01]) == (fused["rank1"], fused["tar@0.01"])
    assert evaluation.channels["rgb"].tar[0.0001] is None
    assert evaluation.main.intervals["eer"] == tuple(fused["intervals"]["eer"])


def test_a_terminal_gets_one_table_with_intervals_and_what_identify_decides(result):
    result = json.loads(result)
    result["decisions"] = {"far": 0.01, "members": 8, "named": 6, "strangers": 8, "accepted": 0}
    _, table, notes = "\n".join(terminal_lines(result)).split("\n\n")
    header, rank1 = (line.split() for line in table.splitlines()[:2])
    fused = result["results"]["fused"]
    low, high = (100 * end for end in fused["intervals"]["rank1"])
    assert header == ["rgb", "depth", "fused"]
    assert rank1[-2:] == [f"{100 * fused['rank1']:.2f}%", f"({low:.1f}-{high:.1f})"]
    decided, _, synthetic = notes.splitlines()
    assert "named 6 of 8 (75.00%), strangers accepted 0 of 8" in decided
    assert synthetic.startswith("SYNTHETIC")


def test_control_characters_reach_no_table(settings):
    table = people(6, 4)
    table["condition"] = np.array(["", "a\x1b[2J", "b\nfused 100%", "c\u202e"] * 6)
    result = evaluate(store(table, settings), settings=settings).result
    for text in (*(render(result) for render in FORMATS.values()), *terminal_lines(result)):
        assert text.replace("\n", "").isprintable() and "\nfused 100" not in text
    assert r"b\nfused" in as_text(result)


def test_names_stay_text_in_every_table(settings):
    names = ["=1+1", "<b>a|b</b> [x](y) *z*", r"\input{x} 5% & $_"]
    table = people(6, 4)
    table["condition"] = np.array(["", *names] * 6)
    result = evaluate(store(table, settings), settings=settings).result
    rows = list(csv.DictReader(as_csv(result).splitlines()))
    assert {row["condition"] for row in rows} == {"", "'=1+1", *names[1:]}
    assert float(rows[0]["rank1"]) == result["results"]["rgb"]["rank1"]
    page = MarkdownIt().enable("table").render(as_markdown(result))
    assert ">&lt;b&gt;a|b&lt;/b&gt; [x](y) *z*</td>" in page
    assert r"\textbackslash{}input\{x\} 5\% \& \$\_ & 6 &" in as_latex(result)


def test_gates_and_tables_from_the_command_line(shell, settings, tmp_path):
    source = store(people(), settings).manifest
    run = shell(f"rgbd evaluate {source} --min-rank1 1 --far 5% --json r.json --table t.md")
    assert run.returncode == 3
    assert "below --min-rank1 1" in run.stderr
    assert "tar@0.05" in json.loads((tmp_path / "r.json").read_text())["results"]["fused"]
    assert "| fused |" in (tmp_path / "t.md").read_text()


@pytest.mark.parametrize("suffix", [".csv", ".md", ".tex", ".txt"])
def test_a_table_replaces_only_an_earlier_table(settings, tmp_path, suffix):
    file, result = (
        tmp_path / f"table{suffix}",
        evaluate(store(people(), settings), settings=settings).result,
    )
    for _ in range(2):
        TableFile(file).write(result)
    file.write_text("protocol notes: mine")
    with pytest.raises(UsageError, match="not a table of results"):
        TableFile(file)
    with pytest.raises(UsageError, match="must end in"):
        TableFile(tmp_path / "table.xls")


@pytest.mark.parametrize("text", ["", "[1]", '{"results": {}}', '{"results": {"rgb": {}}}'])
def test_a_baseline_that_could_never_be_missed_is_refused(tmp_path, text):
    (tmp_path / "old.json").write_text(text)
    with pytest.raises(RgbdError, match="not a result"):
        read_result(tmp_path / "old.json")


def test_a_regression_fails_and_keeps_the_baseline(shell, settings, tmp_path):
    good = store(people(), settings).manifest
    worse = store(people(noise={"rgb": 1.0, "depth": 2.0}), settings).manifest
    assert shell(f"rgbd evaluate {worse} --json old.json").returncode == 0
    assert shell(f"rgbd evaluate {good} --baseline old.json --json old.json").returncode == 0
    kept = (tmp_path / "old.json").read_text()
    run = shell(f"rgbd evaluate {worse} --baseline old.json --json old.json")
    assert run.returncode == 3
    assert "depth rank1 went from" in run.stderr
    assert (tmp_path / "old.json").read_text() == kept
