"""Metrics against hand-worked cases, scikit-learn and pyeer."""

import itertools

import numpy as np
import pytest
from embedded import matrix_of
from hypothesis import given
from hypothesis import strategies as st
from pyeer import cmc_stats, eer_stats
from scipy.stats import binomtest
from sklearn.metrics import roc_curve, top_k_accuracy_score

from stages.results.summary import estimators_of, summarise
from stages.scoring import score_matrix as matrices
from stages.scoring import tally as tallying
from stages.scoring.measures import Measures
from stages.scoring.metrics import Roc
from stages.scoring.resampling import sign_flip_test

NAN = np.nan
tied_scores = st.lists(st.integers(-6, 6).map(float), min_size=1, max_size=40)


def measured(scores, truth, **measures):
    matrix = [matrix_of(np.array(scores), np.array(truth))]
    return summarise(matrix, estimators_of(matrix, Measures(**measures), 2))["results"]["score"]


def channel_scores(probes, subjects, seed=0, lead=2.0):
    random = np.random.default_rng(seed)
    scores, truth = random.normal(size=(probes, subjects)), np.arange(probes) % subjects
    scores[np.arange(probes), truth] += lead
    return scores, truth


def test_a_tie_counts_against_the_probe_and_a_failure_is_a_miss():
    scores = [[0.9, 0.1, 0.2], [0.5, 0.5, 0.1], [NAN, NAN, NAN], [NAN, 0.3, 0.2], [0.4, NAN, 0.1]]
    truth = [0, 0, 1, 0, 0]
    ranks = tallying.tally(matrix_of(np.array(scores), np.array(truth)))["score"].probes["rank"]
    assert ranks.tolist() == [1, 2, np.inf, np.inf, 1]
    metrics = measured(scores, truth)
    assert metrics["curves"]["cmc"] == {"rank": [1, 2, 3], "rate": [0.4, 0.6, 0.6]}
    assert (metrics["rank1"], metrics["rank10"]) == (0.4, 0.6)
    assert (metrics["failed"], metrics["fta"]) == (1, 0.2)


def test_a_score_on_the_threshold_is_accepted_and_a_failure_never():
    roc = Roc([0.1, 0.5, NAN, 0.2], [0.5, 0.9, NAN, 0.4])
    assert (roc.far(0.5), roc.frr(0.5)) == (0.25, 0.5)
    assert roc.tar([0, 0.25, 1]).tolist() == [0.25, 0.75, 0.75]
    assert roc.eer() == 0.25


@given(tied_scores, tied_scores, st.sampled_from([0, 0.05, 0.1, 0.25, 0.5, 1]))
def test_rates_agree_with_scikit_learn_on_tied_scores(impostor, genuine, far):
    labels = [0] * len(impostor) + [1] * len(genuine)
    fpr, tpr, thresholds = roc_curve(labels, impostor + genuine, drop_intermediate=False)
    roc = Roc(impostor, genuine)
    assert roc.far(thresholds) == pytest.approx(fpr)
    assert 1 - roc.frr(thresholds) == pytest.approx(tpr)
    assert roc.tar(far) == pytest.approx(tpr[fpr <= far].max())
    closest = np.abs(fpr - (1 - tpr)).round(12)[::-1].argmin()
    assert roc.eer() == pytest.approx((fpr + 1 - tpr)[::-1][closest] / 2)


@pytest.mark.parametrize("decimals", [1, 8])
def test_rates_agree_with_pyeer(decimals):
    scores, truth = channel_scores(400, 20)
    scores = scores.round(decimals)
    own = truth[:, None] == np.arange(20)
    thresholds, fmr, fnmr = eer_stats.calculate_roc(scores[own], scores[~own])
    roc = Roc(scores[~own], scores[own])
    assert roc.far(thresholds) == pytest.approx(fmr)
    assert roc.frr(thresholds) == pytest.approx(fnmr)
    # Of the two thresholds around the crossing, pyeer takes the one with less error in all.
    after = np.flatnonzero(fmr <= fnmr)[0]
    around = (fmr + fnmr)[after - 1 : after + 1] / 2
    for eer in (eer_stats.get_eer_values(fmr, fnmr)[3], measured(scores, truth)["eer"]):
        assert np.abs(eer - around).min() < 1e-12


def test_cmc_agrees_with_scikit_learn_and_pyeer_on_tied_scores():
    scores, truth = channel_scores(300, 12, lead=1.0)
    scores = scores.round(1)
    ours = measured(scores, truth)["curves"]["cmc"]["rate"]
    # Both break ties by order, so give them the order in which the probe loses.
    losing = scores - 1e-6 * (truth[:, None] == np.arange(12))
    assert ours[:5] == pytest.approx(
        [top_k_accuracy_score(truth, losing, k=k) for k in range(1, 6)]
    )
    lists = {
        n: ([truth[n]], [(column, row[column]) for column in np.argsort(-row)])
        for n, row in enumerate(losing)
    }
    assert ours == pytest.approx(cmc_stats.get_cmc_curve(lists, 12))


def test_open_set_identification_needs_the_right_name_above_the_strangers():
    strangers = [[n / 100, 0.0] for n in range(1, 31)]  # A tenth may pass: those above 0.27.
    mated = [[0.9, 0.1], [0.275, 0.0], [0.27, 0.0], [0.8, 0.9]]
    metrics = measured(mated + strangers, [0] * 4 + [-1] * 30, fpirs=[0.1], open_set=True)
    assert (metrics["dir@0.1"], metrics["rank1"]) == (0.5, 0.75)
    assert measured(mated + strangers, [0] * 4 + [-1] * 30)["rank1"] == 3 / 34


def test_a_far_beyond_the_impostor_pairs_is_reported_as_such():
    metrics = measured(*channel_scores(100, 4), fars=[0.01, 0.009])
    assert metrics["tar@0.01"] is not None
    assert metrics["tar@0.009"] is None
    assert metrics["unsupported"]["tar@0.009"] == "needs 334 impostor pairs, and has 300"


def test_one_subject_has_no_eer():
    metrics = measured([[0.5], [0.7]], [0, 0])
    assert (metrics["rank1"], metrics["eer"]) == (1, None)


def test_intervals_widen_when_errors_cluster_in_people():
    truth = np.arange(400) % 20
    widths = []
    for wrong in (np.arange(400) < 100, truth < 5):
        scores = np.zeros((400, 20))
        scores[np.arange(400), truth] = np.where(wrong, -1, 1)
        widths.append(np.ptp(measured(scores, truth)["intervals"]["rank1"]))
    assert widths[0] == pytest.approx(0.085, abs=0.005)
    assert widths[1] > 0.3


def test_a_perfect_rate_is_not_called_certain():
    low, high = measured(*channel_scores(50, 10, lead=20))["intervals"]["rank1"]
    assert (low, high) == pytest.approx(binomtest(50, 50).proportion_ci(method="wilson"))


def test_intervals_cover_the_rates_of_the_population():
    def draw(seed, subjects):
        random = np.random.default_rng(seed)
        scores, truth = channel_scores(8 * subjects, subjects, seed)
        scores[np.arange(len(truth)), truth] += random.normal(size=subjects)[truth]
        scores += 0.5 * random.normal(size=subjects)
        return measured(scores, truth, fars=[0.05], resamples=200)

    true = draw(0, 700)
    samples = [draw(seed, 40)["intervals"] for seed in range(1, 61)]
    for name in ("eer", "tar@0.05"):
        assert np.mean([one[name][0] <= true[name] <= one[name][1] for one in samples]) >= 0.85
        assert np.mean([np.ptp(one[name]) for one in samples]) < 0.3


def test_a_large_matrix_is_exact_in_ranks_and_at_low_fars(monkeypatch):
    scores, truth = channel_scores(1500, 300)
    scores[::50], scores[:, 7], truth[::9] = NAN, NAN, -1
    whole = measured(scores, truth)
    monkeypatch.setattr(matrices, "MAX_WHOLE", 1000)
    monkeypatch.setattr(matrices, "BLOCK_SCORES", 20_000)
    monkeypatch.setattr(tallying, "KEPT_IMPOSTORS", 20_000)
    thinned = measured(scores, truth)
    for name in ("rank1", "rank10", "tar@0.01", "tar@0.0001", "dir@0.1", "failed"):
        assert thinned[name] == whole[name]
    assert thinned["eer"] == pytest.approx(whole["eer"], abs=0.005)
    assert thinned["intervals"]["eer"] == pytest.approx(whole["intervals"]["eer"], abs=0.01)


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=8))
def test_the_sign_flip_test_counts_every_flip(differences):
    flips = itertools.product(*((-d, d) for d in differences))
    expected = np.mean([abs(sum(flip)) >= abs(sum(differences)) for flip in flips])
    assert sign_flip_test(np.array(differences)) == pytest.approx(expected)


def test_on_single_probes_it_is_mcnemars():
    assert sign_flip_test(np.repeat([1, -1, 0], [15, 5, 9])) == pytest.approx(
        binomtest(5, 20).pvalue
    )
