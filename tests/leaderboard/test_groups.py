import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import biobench
from biobench.evaluation.estimates import resampled
from biobench.evaluation.groups import Group, disparity, error_rates
from people import FOLDS, write_people
from simulation import simulated_trials


def test_every_format_has_the_groups_as_counted(cli):
    write_people(count=120, site=lambda person: ["north", "south", "", "north"][person % 4])
    Path("p.toml").write_text(FOLDS + "groups.site = []")
    (row,) = cli(
        "run", "p.toml", "--data=csv=people", "-shog", "--set=hog.pca=0", "-j0", "--json"
    ).json
    trials = biobench.load_result(row["folder"]).trials()
    site = [
        trials[f"{side}_subject"].map(lambda s: int(s[1:]) % 4) for side in ("probe", "reference")
    ]
    is_wrong = (trials["score"] >= row["metrics"]["threshold_at_fmr_0.01"]) != trials["genuine"]
    is_right = (trials["score"] >= trials["threshold"]) == trials["genuine"]
    members = {"overall": range(4), "north": (0, 3), "south": (1,), "unknown": (2,)}
    tables = [
        pd.DataFrame(row["groups"]),
        pd.DataFrame(cli("report", "--format=json").json),
        pd.read_csv(io.StringIO(cli("report", "--format=csv").out)),
    ]
    for table in (each.dropna(subset="group").set_index("group") for each in tables):
        assert table.index.tolist() == list(members)
        for name, own in members.items():
            chosen = site[0].isin(own) & site[1].isin(own)
            rates = is_wrong[chosen].groupby(trials["genuine"]).mean()
            found = table.loc[name, ["subjects", "fmr", "fnmr", "accuracy"]].tolist()
            assert found == pytest.approx([30 * len(own), *rates, is_right[chosen].mean()])
        ratio = table["fmr"][["north", "south"]].max() / table["fmr"]["overall"]
        assert table["worst_fmr_ratio"]["overall"] == pytest.approx(ratio)
    for options in ([], ["--format=latex"], ["--format=markdown"]):
        shown = cli("report", *options).out
        assert all(
            text in shown for text in ("site: overall", "site: unknown", "worst group's FMR")
        )


def test_equal_groups_are_rarely_called_unequal_and_a_worse_one_is():
    random = np.random.default_rng(0)

    def ratio(lift):
        trials = simulated_trials(random, 60, 0.1, probes=1, impostors=59)
        group = trials["probe_subject"] % 4
        within = [(group == n) & (trials["reference_subject"] % 4 == n) for n in range(4)]
        trials["score"] += lift * within[0]
        weights, threshold = resampled(trials), trials["score"][~trials["genuine"]].quantile(0.95)
        named = {"overall": group >= 0} | {str(n): own for n, own in enumerate(within)}
        return disparity(
            [
                Group(
                    "",
                    name,
                    15,
                    15,
                    210,
                    dict(error_rates(trials, weights, own.to_numpy(), threshold)),
                )
                for name, own in named.items()
            ]
        )

    equal = [ratio(0) for _ in range(40)]
    assert np.mean([each.value for each in equal]) > 1.3  # by chance alone
    assert np.mean([each.low <= 1 <= each.high for each in equal]) >= 0.9
    assert (found := ratio(2.5)).low > 1
    assert found.worst == "0"


def test_a_single_group_is_not_called_the_worst():
    trials = simulated_trials(np.random.default_rng(0), 20, 0.1)
    rates = dict(error_rates(trials, resampled(trials), np.ones(len(trials), bool), 0))
    groups = [Group("", name, 20, 20, 380, rates) for name in ("overall", "a", "b")]
    assert disparity(groups).value == 1
    assert disparity(groups[:2]) is None
