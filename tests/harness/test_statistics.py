import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest
from sklearn.metrics import roc_curve

import biobench
from biobench import Estimate, difference, standings
from biobench.evaluation.resampling import subject_draws
from simulation import simulated_trials


def figures(trials):
    return biobench.estimate_figures(trials)["all"]


def folded(right):
    """Two folds of pairs, with a threshold of 0 that decides rightly where `right` says."""
    subject, genuine = np.arange(len(right)) // 2, np.arange(len(right)) % 2 == 0
    other = np.where(genuine, subject, (subject + 2) % (len(right) // 2))
    columns = {"probe_subject": subject, "reference_subject": other, "fold": subject % 2}
    score = np.where(genuine == right, 1.0, -1.0)
    return pd.DataFrame(columns | {"genuine": genuine, "score": score, "threshold": 0.0})


@given(st.integers(0, 10**6), st.sampled_from([0, 0.15]), st.sampled_from([0, 6]))
def test_a_resample_equals_repeating_the_trials(seed, failing, decimals):
    random = np.random.default_rng(seed)
    trials = simulated_trials(random, 9, 0.2, impostors=8)
    trials["score"] = trials["score"].round(decimals).mask(random.random(len(trials)) < failing)
    found, plain = figures(trials), biobench.all_figures(trials)["all"]
    assert {"eer", "auc", "rank1", "fnmr_at_fmr_0.01", "fnir_at_fpir_0.1"} <= found.keys()
    for name in found:
        assert found[name].value == pytest.approx(plain[name]), name
    w = subject_draws(np.zeros(9, int).tobytes())[:, 1 + seed % 1000].astype(int)
    weights = w[trials["probe_subject"]] * np.where(
        trials["genuine"], 1, w[trials["reference_subject"]]
    )
    repeated = biobench.all_figures(trials.drop(columns="probe").loc[trials.index.repeat(weights)])
    for name in ("eer", "auc", "min_dcf", "fnmr_at_fmr_0.1", "threshold_at_fmr_0.1"):
        assert found[name].draws[seed % 1000] == pytest.approx(repeated["all"][name], abs=1e-6)


def test_figures_with_folds_equal_the_stored_ones():
    trials = folded(np.random.default_rng(0).random(200) < 0.8)
    found, plain = figures(trials), biobench.all_figures(trials)["all"]
    for name in ("accuracy", "auc", "eer"):
        assert found[name].low < found[name].value == pytest.approx(plain[name])


@pytest.mark.parametrize("errors", [0, 1, 5])
def test_an_interval_is_at_least_wilsons(errors):
    found, wilson = (
        Estimate.of(np.full(1001, errors / 30), 30, 30),
        binomtest(errors, 30).proportion_ci(method="wilson"),
    )
    assert (found.low, found.high) == pytest.approx(wilson, abs=1e-6)


@pytest.mark.parametrize("eer", [0.02, 0.3])
def test_intervals_cover_the_truth(eer):
    random = np.random.default_rng(0)
    found = [
        figures(simulated_trials(random, 30, eer).drop(columns="probe"))["eer"] for _ in range(200)
    ]
    assert np.mean([each.low <= eer <= each.high for each in found]) >= 0.92
    assert np.mean([each.high - each.low for each in found]) < 7 * np.std(
        [each.value for each in found]
    )


@pytest.mark.parametrize(
    ("changed", "expected"), [(0, [1, 1]), (1, [1, 1]), (4, [1, 1]), (30, [1, 2])]
)
def test_a_few_trials_do_not_separate_two_systems(changed, expected):
    right = np.arange(200) % 7 > 0
    worse = right.copy()
    worse[np.flatnonzero(right)[:changed]] = False
    pair = [figures(folded(each))["accuracy"] for each in (right, worse)]
    for own in (standings(pair, True), standings(pair[::-1], False)):
        assert [each.low for each in own] == expected
        assert [each.place for each in own] == [1, 1 + bool(changed)]
        assert own[1].tied_with_best == (own[0].high == 2) == (expected == [1, 1])
    found = difference(*pair)
    assert found.low < found.value == pytest.approx(changed / 200)
    assert (found.p_value < 0.05) == (found.low > 0) == (expected == [1, 2])


def test_ranges_hold_the_true_places_and_a_better_system_stands_alone():
    random, rates, held = np.random.default_rng(0), 0.75 - 0.004 * np.arange(10), []
    for _ in range(40):
        close = [figures(folded(random.random(300) < rate))["accuracy"] for rate in rates]
        held.append([s.low <= true <= s.high for true, s in enumerate(standings(close, True), 1)])
    assert np.mean(held, axis=0).min() >= 0.925
    best, *others = standings(
        [figures(folded(random.random(300) < 0.99))["accuracy"], *close], True
    )
    assert (best.low, best.high, any(each.tied_with_best for each in others)) == (1, 1, False)


def test_without_subjects_those_that_genuine_trials_link_are_resampled():
    named = simulated_trials(np.random.default_rng(0), 9, 0.2, impostors=4)
    nameless = named.assign(reference="r" + named["reference_subject"].astype(str))
    nameless["probe"] = "s" + named["probe"].astype(str)
    nameless[["probe_subject", "reference_subject"]] = ""
    np.testing.assert_array_equal(figures(nameless)["eer"].draws, figures(named)["eer"].draws)


def test_a_large_resample_equals_scikit_learn_with_weights():
    trials = simulated_trials(np.random.default_rng(0), 9, 0.2, probes=4000, impostors=8)
    found, genuine = figures(trials.drop(columns="probe")), trials["genuine"]
    w = subject_draws(np.zeros(9, int).tobytes())[:, 8].astype(float)
    weights = w[trials["probe_subject"]] * np.where(genuine, 1, w[trials["reference_subject"]])
    fmr, tar, _ = roc_curve(
        genuine, trials["score"], sample_weight=weights, drop_intermediate=False
    )
    expected = {
        "auc": np.trapezoid(tar, fmr),
        "tar_at_fmr_0.0001": tar[fmr <= 1e-4].max(),
        "min_dcf": (0.01 * (1 - tar) + 0.99 * fmr).min() / 0.01,
    }
    assert {name: found[name].draws[7] for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("subjects", "eer"), [(5, 0.02), (5, 0.1), (10, 0.02)])
def test_intervals_cover_the_truth_with_few_subjects_of_many_probes(subjects, eer):
    random = np.random.default_rng(0)
    trials = (simulated_trials(random, subjects, eer, 20, subjects - 1) for _ in range(100))
    found = [figures(each.drop(columns="probe"))["eer"] for each in trials]
    assert np.mean([each.low <= eer <= each.high for each in found]) >= 0.95


@pytest.mark.parametrize("subjects", [2, 4])
def test_too_few_subjects_give_no_interval_and_no_test(cli, subjects):
    Path("few.toml").write_text(
        f'extends = "synthetic-gallery"\nsubjects.last = "g0{subjects - 1}"'
    )
    shown = cli("run", "few.toml", "-shog", "-slbp", "-j0").out
    assert "With fewer than 5 subjects, no interval" in shown
    assert "nan" not in shown
    rows = cli("report", "--format=json").json
    found = {(row["eer_low"], row["auc_high"], row["place_low"], row["place_high"]) for row in rows}
    assert found == {(None, None, 1, 2)}
    folders = {row["folder"] for row in rows}
    assert {row["p_value"] for row in cli("compare", *folders, "--json").json} == {None}
    assert "nan" not in cli("compare", *folders).out
    cli("report", "--html=site")
    assert not re.search(
        r"\bnan\b",
        re.sub(
            r"data:[^\"]*", "", "".join(p.read_text("utf-8") for p in Path("site").rglob("*.html"))
        ),
    )
