import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score, roc_curve

from biobench import InputError, Scores, cmc

WILD = st.lists(
    st.sampled_from([0.0, 1.0, 2.0, 2.5, 3.0, np.inf, -np.inf, np.nan]), min_size=1, max_size=25
)
TIED = st.lists(st.integers(0, 8).map(float), min_size=1, max_size=30)


def every_operating_point(genuine, impostor):
    """From the strictest threshold down: false matches and false non-matches."""
    thresholds = [np.nan, *sorted({s for s in genuine + impostor if s == s}, reverse=True)]
    return [(sum(s >= t for s in impostor), sum(not s >= t for s in genuine)) for t in thresholds]


@given(WILD, WILD)
def test_rates_equal_counting_at_every_threshold(genuine, impostor):
    scores, n, m = Scores(genuine, impostor), len(genuine), len(impostor)
    points = every_operating_point(genuine, impostor)
    fm, fnm = min(points, key=lambda point: abs(point[0] * n - point[1] * m))
    assert scores.eer() == pytest.approx((fm / m + fnm / n) / 2)
    best = min(fnm for fm, fnm in points if fm * 5 <= m) / n
    assert scores.fnmr_at_fmr(0.2) == (best if m >= 5 else None)
    for prior in (0.01, 0.7):
        costs = [prior * fnm / n + (1 - prior) * fm / m for fm, fnm in points]
        assert scores.min_dcf(prior) == pytest.approx(min(costs) / min(prior, 1 - prior))
    assert scores.errors(scores.threshold_at_eer()) == (fm, fnm)
    if np.inf not in genuine + impostor:
        assert sum(scores.errors(scores.best_threshold())) == min(map(sum, points))


@given(WILD, WILD)
def test_auc_puts_failures_below_all_scores(genuine, impostor):
    ranks = np.nan_to_num(genuine + impostor, nan=-20, neginf=-10, posinf=10)
    labels = [1] * len(genuine) + [0] * len(impostor)
    assert Scores(genuine, impostor).auc() == pytest.approx(roc_auc_score(labels, ranks))


@given(TIED, TIED)
def test_roc_equals_scikit_learns(genuine, impostor):
    labels = [1] * len(genuine) + [0] * len(impostor)
    fpr, tpr, _ = roc_curve(labels, genuine + impostor, drop_intermediate=False)
    fmr, fnmr, _ = Scores(genuine, impostor).roc()
    np.testing.assert_allclose([fmr[::-1], 1 - fnmr[::-1]], [fpr, tpr], atol=1e-12)


def test_ties():
    assert Scores([1, 1, 1, 1], [0, 0, 0, 1]).eer() == 0.125


def test_a_target_needs_enough_impostors():
    assert Scores(range(20), range(20)).fnmr_at_fmr(0.001) is None
    assert Scores([70.5], range(100)).fnmr_at_fmr(0.29) == 0  # 0.29 × 100 is 28.99… in floats


@pytest.mark.parametrize(
    ("genuine", "impostor", "kind"), [([], [1], "genuine"), ([1], [], "impostor")]
)
def test_one_kind_of_trial_is_not_enough(genuine, impostor, kind):
    with pytest.raises(InputError, match=f"no {kind} trials"):
        Scores(genuine, impostor)


def test_rank_counts_ties_and_failures_against_the_genuine_match():
    scores = [[5, 1, 1], [2, 2, np.nan], [0, 0, np.nan]]
    curve = cmc(np.repeat([0, 1, 2], 3), np.eye(3).ravel(), np.ravel(scores))
    np.testing.assert_allclose(curve, [1 / 3, 2 / 3, 2 / 3])


def four_columns(path):
    rows = np.loadtxt(path, str)
    return rows[:, 2], rows[:, 0] == rows[:, 1], rows[:, 3].astype(float)


@pytest.mark.parametrize(
    ("name", "sign", "eer", "auc"),
    [
        ("dev-4col.txt", 1, 0.066987, 0.980404),
        ("scores-cmc-4col.txt", 1, 0.08, 0.976005),
        ("scores-nonorm-dev", -1, 0.16, 0.929547),
    ],
)
def test_figures_of_bobs_files(shared, name, sign, eer, auc):
    _, genuine, values = four_columns(shared / "scores/bob" / name)
    scores = Scores(sign * values[genuine], sign * values[~genuine])
    assert (scores.eer(), scores.auc()) == pytest.approx((eer, auc), abs=1e-6)


def test_cmc_of_bobs_file(shared):
    curve = cmc(*four_columns(shared / "scores/bob/scores-cmc-4col.txt"))
    np.testing.assert_allclose(curve[:5], [0.76, 0.89, 0.96, 0.98, 1.0])


def test_failures_in_bobs_file(shared):
    labels, values = np.loadtxt(shared / "scores/bob/dev-1.txt").T
    scores, scored = Scores(values[labels == 1], values[labels != 1]), ~np.isnan(values)
    assert (scores.eer(), scores.n_failed) == pytest.approx((0.110986, 54), abs=1e-6)
    without = Scores(values[scored & (labels == 1)], values[scored & (labels != 1)])
    assert without.eer() == pytest.approx(0.062355, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "eer", "auc"), [("exp1", 0.080963, 0.965005), ("exp3", 0.117096, 0.908759)]
)
def test_figures_of_pyeers_files(shared, name, eer, auc):
    files = (shared / f"scores/pyeer/{name}_{kind}.txt" for kind in ("true", "false"))
    scores = Scores(*(np.loadtxt(path, usecols=-1) for path in files))
    assert (scores.eer(), scores.auc()) == pytest.approx((eer, auc), abs=1e-6)
