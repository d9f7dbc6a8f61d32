"""`compare`, of two runs and of many."""

import json

import numpy as np
import pytest
from embedded import people, store

from stages.core.table import take
from stages.errors import RgbdError, UsageError
from stages.evaluate import evaluate
from stages.results.compare import compare
from stages.results.table_files import as_latex
from stages.results.text import comparison_lines
from stages.shards.columns import embedding_column


@pytest.fixture
def scored(settings):
    return lambda table, **model: evaluate(store(table, settings, **model), settings=settings)


@pytest.fixture
def trained(scored, tmp_path):
    """Writes the result of a made-up training run on the same captures, and gives its path."""

    def run(method, noise, seed):
        table = people(seed=seed, noise={"rgb": noise}) | {"digest": people()["digest"]}
        result = scored(table, training={"method": method, "seed": seed}).result
        (path := tmp_path / f"{method}-seed{seed}.json").write_text(json.dumps(result))
        return path

    return run


def test_compare_pairs_probes_by_id_and_tests_by_subject(scored, settings):
    table = people(10, 9, noise={"rgb": 0.1, "depth": 0.1})
    good = scored(table).scores
    table[embedding_column("rgb")][1:9] = np.nan
    one_person = compare(
        good, scored(take(table, slice(None, None, -1))).scores, channels=["rgb"], settings=settings
    )
    assert (one_person["only_a_right"], one_person["only_b_right"]) == (8, 0)
    assert (one_person["p_value"], one_person["mcnemar_p_value"]) == (1, 2 / 2**8)
    assert one_person["better"] is None
    table[embedding_column("rgb")][1::9] = np.nan
    everyone = compare(scored(table).scores, channels=["rgb", "depth"], settings=settings)
    assert (everyone["p_value"], everyone["better"]) == (2 / 2**10, "b")
    rank1 = everyone["rates"]["rank1"]
    assert 0 < rank1["interval"][0] < rank1["difference"] == pytest.approx(17 / 80)
    with pytest.raises(RgbdError, match="same probes"):
        compare(good, scored(take(table, slice(-1))).scores, settings=settings)


def test_runs_that_differ_in_their_seed_alone_are_one_system(trained, settings):
    runs = [trained(*system, seed) for seed in (1, 2, 3) for system in (("old", 2), ("new", 1))]
    comparison = compare(*runs, runs[0], settings=settings)
    old, new = comparison["systems"]
    assert (old["name"], old["runs"]) == ("old", ["old-seed1", "old-seed2", "old-seed3"])
    each = [json.loads(run.read_text())["results"]["rgb"]["rank1"] for run in runs[1::2]]
    rank1 = new["rates"]["rank1"]
    assert rank1["values"] == each
    assert (rank1["mean"], rank1["deviation"]) == pytest.approx(
        (np.mean(each), np.std(each, ddof=1))
    )
    assert new["against_first"]["better"] == "b"

    table = as_latex(comparison)
    assert rf"new & \textbf{{{100 * rank1['mean']:.2f}\% $\pm$ " in table
    assert r"\textbf" not in next(line for line in table.splitlines() if line.startswith("old &"))
    assert (
        r"\caption{Protocol manifest: 100 probes of 20 subjects; mean $\pm$ deviation of 3 runs.}"
        in table
    )
    assert r"\toprule" in table and r"\hline" not in table


def test_two_results_of_one_seed_are_two_systems(trained, settings, tmp_path):
    before = [trained("mine", 2, seed).rename(tmp_path / f"before{seed}.json") for seed in (1, 2)]
    after = [trained("mine", 1, seed) for seed in (1, 2)]
    systems = compare(*before, *after, settings=settings)["systems"]
    assert [(one["name"], len(one["runs"])) for one in systems] == [("before", 2), ("mine", 2)]


def test_names_decide_the_systems_where_they_are_given(trained, settings):
    runs = [trained("same", 1, seed) for seed in (1, 2, 3)]
    named = compare(*runs, names=["a", "b", "a"], settings=settings)["systems"]
    assert [(one["name"], len(one["runs"])) for one in named] == [("a", 2), ("b", 1)]
    two = compare(*runs[:2], names=["ours", "theirs"], settings=settings)
    assert comparison_lines(two)[0].startswith("A is ours, B is theirs")
    with pytest.raises(UsageError, match="each of the 3 runs"):
        compare(*runs, names=["a"], settings=settings)


def test_a_mark_of_any_run_is_shown_under_the_table(scored, settings):
    table = people()
    clean = scored(table).scores
    table["digest"][1] = table["digest"][0]
    comparison = compare(clean, clean, scored(table).scores, settings=settings)
    assert "OPTIMISTIC: 1 probe is a copy" in as_latex(comparison)


def test_many_runs_from_the_command_line(trained, shell, tmp_path):
    for run in (("old", 2, 1), ("new", 1, 1), ("new", 1, 2)):
        trained(*run)
    line = "rgbd compare old-*.json new-*.json --work work --table t.csv --json c.json"
    run = shell(f"{line} && {line}")
    assert run.returncode == 0, run.stderr
    rows = [row.split(",")[1:4] for row in (tmp_path / "t.csv").read_text().splitlines()]
    assert rows[1:] == [["old-seed1", "rgb", "1"], ["new", "rgb", "2"]]
    assert "rank-1 against old-seed1" in run.stdout
