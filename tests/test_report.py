"""`report`, opened in a real browser."""

import base64
import re
import shutil

import numpy as np
import pytest
from embedded import people, store
from sklearn.manifold import TSNE, trustworthiness

from stages.errors import ShardError, UsageError
from stages.evaluate import evaluate
from stages.extract import extract
from stages.results.report.page import report
from stages.results.report.tsne import tsne
from stages.scoring.correlation import unit_vectors
from stages.settings import Settings
from stages.shards.columns import embedding_column
from stages.train import train

HOSTILE = ["<script>document.title='run'</script>", '"><img src=x>', r"$\nonsense{$", "{{ 7*7 }}"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Opens a file, and checks that it needs nothing else and that all its pictures show."""

    def open_page(path):
        page, trouble = browser.new_page(viewport={"width": 420, "height": 900}), []
        page.on("request", lambda request: request.url == path.as_uri() or trouble.append(request))
        page.on("console", lambda message: trouble.append(message.text))
        page.goto(path.as_uri())
        assert trouble == []
        assert page.evaluate("[...document.images].every(one => one.naturalWidth > 100)")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        return page

    return open_page


def test_the_report_shows_the_result_and_faces_on_request(stored, tmp_path, visit):
    settings = Settings(work=stored["embeddings"].files[0].parents[2])
    evaluation = evaluate(stored["embeddings"], settings=settings)
    report(evaluation.scores, tmp_path / "r.html", faces=True, settings=settings)
    page = visit(tmp_path / "r.html")
    shown = page.eval_on_selector_all("figure", "all => all.map(one => one.id)")
    assert shown == ["cmc", "roc", "det", "open-set", "histograms", "conditions", "tsne"]
    rank1 = evaluation.result["results"]["fused"]["rank1"]
    assert page.locator("tr.main td").first.inner_text() == f"{100 * rank1:.2f}%"
    assert page.locator("#errors tr.wrong").count() == min(round(48 * (1 - rank1)), 12)
    assert page.locator("#errors img").count() == 3 * 12
    assert page.evaluate("errors.getBoundingClientRect().right <= innerWidth")
    assert (tmp_path / "r.html").stat().st_mode & 0o077 == 0
    assert "texture-1" in page.inner_text("#provenance")


def test_names_stay_text_and_no_face_is_embedded_by_default(settings, shell, tmp_path, visit):
    table = people(4, 5)
    table["subject"] = np.repeat(HOSTILE, 5)
    table["condition"] = np.tile(["", *HOSTILE], 4)
    (tmp_path / "mine.yaml").write_text(
        "gallery: {role: gallery}\nprobes: {role: probe}\n"
        "published: [{method: <i>Theirs</i>, rank1: 0.875, source: A paper}]\n"
    )
    source = store(table, settings).manifest
    run = shell(f"rgbd evaluate {source} --protocol mine.yaml | rgbd report --figures figures")
    assert run.returncode == 0, run.stderr
    assert (tmp_path / "figures" / "det.pdf").read_bytes().startswith(b"%PDF")
    assert "image/png" not in (tmp_path / "report.html").read_text()
    page = visit(tmp_path / "report.html")
    assert page.locator("script, i, #errors img").count() == 0
    assert all(name in page.inner_text("#errors") for name in HOSTILE)
    assert re.search(r"<i>Theirs</i>\s+all\s+87.50%", page.inner_text("#published"))


def test_a_result_of_failures_alone_has_a_report(settings, tmp_path):
    table = people(1, 3, noise={"rgb": 1})
    table[embedding_column("rgb")][:] = np.nan
    scores = evaluate(store(table, settings), settings=settings).scores
    report(scores, tmp_path / "r.html", figures=tmp_path, figure_format="png", settings=settings)
    assert (tmp_path / "cmc.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ShardError, match="`faces` needs the output of align"):
        report(scores, tmp_path / "r.html", faces=True, settings=settings)


def test_a_checkpoints_attention_and_training_are_shown(stored, tmp_path):
    settings = Settings(work=stored["crops"].files[0].parents[2], device="cpu")
    trained = train(stored["crops"], size="small", options={"steps": 2}, settings=settings)
    scores = evaluate(extract(trained, settings=settings), settings=settings).scores
    report(scores, tmp_path / "r.html", settings=settings)
    page = (tmp_path / "r.html").read_text()
    drawn = dict(re.findall(r'<figure id="(\w+)"><img src="[^,]+,([^"]+)"', page))
    assert "training" in drawn
    assert base64.b64decode(drawn["attention"]).count(b"<image") == 2  # The map and its scale.

    chosen = stored["crops"].read()["id"][[7, 0]].tolist()
    shown = {"faces": True, "figures": tmp_path, "settings": settings}
    report(scores, tmp_path / "r.html", attend=chosen, **shown)
    page = (tmp_path / "r.html").read_text()
    figure = base64.b64decode(re.search(r'id="attention"><img src="[^,]+,([^"]+)"', page)[1])
    assert re.findall(r"<!-- (\S+/\S+) -->", figure.decode()) == chosen
    assert figure.count(b"<image") == 2 + 2 * 4  # Colour and depth, bare and under the map.
    assert (tmp_path / "attention.pdf").stat().st_mode & 0o077 == 0
    with pytest.raises(UsageError, match="has the id 'nobody'"):
        report(scores, tmp_path / "r.html", attend=["nobody"], **shown)


@pytest.mark.parametrize("form", ["pdf", "png"])
def test_a_report_and_its_figures_replace_only_their_own_kind(settings, tmp_path, form):
    runs = [
        evaluate(store(people(4, 2, seed=n), settings), settings=settings).scores for n in (0, 1)
    ]
    options = {"figures": tmp_path, "figure_format": form, "settings": settings}
    report(runs, tmp_path / "r.html", **options)
    for name in ("r.html", f"roc.{form}"):
        (tmp_path / name).write_text("mine")
        with pytest.raises(UsageError, match=f"{name} is not a"):
            report(runs, tmp_path / "r.html", **options)
        assert (tmp_path / name).read_text() == "mine"
        (tmp_path / name).unlink()


def test_several_runs_share_one_table_and_one_figure_of_each_curve(settings, tmp_path, visit):
    tables = [people(seed=seed, noise={"rgb": noise}) for noise in (2, 1) for seed in (0, 1)]
    runs = [evaluate(store(table, settings), settings=settings).scores for table in tables]
    report(runs, tmp_path / "r.html", names=["_poor", "_poor", "good", "good"], settings=settings)
    page = visit(tmp_path / "r.html")
    assert page.locator("tr:has(.best) th").all_inner_texts() == ["good"]
    assert "±" in page.locator(".best").first.inner_text()
    for name in ("cmc", "roc"):
        figure = base64.b64decode(page.get_attribute(f"#{name} img", "src").partition(",")[2])
        assert b"<!-- _poor -->" in figure and b"<!-- good -->" in figure


def test_a_list_of_pairs_has_a_report(settings, tmp_path):
    pairs = tmp_path / "pairs.csv"
    pairs.write_text("a,b\ns000/0,s000/1\ns001/0,s001/1\ns000/0,s001/1\ns002/0,s001/1")
    scores = evaluate(store(people(), settings), pairs=pairs, settings=settings).scores
    report(scores, tmp_path / "r.html", settings=settings)
    page = (tmp_path / "r.html").read_text()
    assert re.findall(r'<figure id="(\w+)"', page) == ["roc", "det", "histograms"]
    assert (page.count("one person"), page.count("two people")) == (2, 2)


def test_tsne_keeps_neighbours_as_well_as_scikit_learn_does():
    vectors = unit_vectors(people(10, 12)[embedding_column("depth")], "cosine")
    theirs = TSNE(perplexity=24, init="random", random_state=0, method="exact")
    reference = trustworthiness(vectors, theirs.fit_transform(vectors))
    assert trustworthiness(vectors, tsne(vectors)) > reference - 0.02 > 0.8
