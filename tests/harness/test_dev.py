import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr, ndtri

import biobench
import biobench_leaderboard
from biobench.protocols.data import Datasets
from biobench.protocols.loading import load_protocol
from biobench.protocols.plan import make_plan
from people import FOLDS, GALLERY, cosines, pixels, result_of, run, statuses, write_people
from simulation import simulated_trials

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")
BOB = Path(__file__).parents[2] / ".venv-bob/bin"
DEV = 'dev_subjects = { first = "p12", last = "p27" }\n'
BARE = 'engine = "gallery-query"\ndataset = "csv"\n'
PASSED = {("passed", "")}


def table(genuine, impostor):
    kinds = [True] * len(genuine) + [False] * len(impostor)
    return pd.DataFrame({"genuine": kinds, "score": np.array([*genuine, *impostor], float)})


def rates(trials, threshold):
    accepted = (trials["score"] >= threshold).groupby(trials["genuine"]).mean()
    return accepted[False], 1 - accepted[True]


def subjects(trials):
    return {int(name[1:]) for side in ("probe", "reference") for name in trials[f"{side}_subject"]}


def test_the_threshold_of_dev_is_not_the_best_one_of_eval():
    dev, tested = table([6, 8], [1, 2]), table([3, 3.5, 9, 9], [1, 1, 1, 2])
    found = biobench.all_figures(tested, dev=dev)["all"]
    assert (found["eer"], found["threshold_at_dev_eer"], found["hter"]) == (0, 4, 0.25)
    assert found["fmr_at_dev_fmr_0.1"] is None


scores = st.lists(st.sampled_from([*range(6), np.inf, -np.inf, np.nan]), min_size=1, max_size=25)


@given(scores, scores, scores, scores)
def test_rates_equal_counting(a, b, c, d):
    dev, tested = table(a, b), table(c, d)
    found, on_dev = (biobench.all_figures(own, dev=dev)["all"] for own in (tested, dev))
    assert on_dev["hter"] == pytest.approx(on_dev["eer"])
    if (threshold := found["threshold_at_dev_eer"]) is not None:
        assert found["hter"] == pytest.approx(np.mean(rates(tested, threshold)))
    if (threshold := found["threshold_at_dev_fmr_0.1"]) is not None:
        assert rates(dev, threshold)[0] <= 0.1
        reached = found["fmr_at_dev_fmr_0.1"], found["fnmr_at_dev_fmr_0.1"]
        assert reached == pytest.approx(rates(tested, threshold))


def test_intervals_cover_the_luck_of_a_small_dev_set():
    random, covered, covered_without = np.random.default_rng(0), [], []
    truth = ndtr(-ndtri(0.1) + 2 * ndtri(0.1))  # the FNMR at an FMR of 10%, with an EER of 10%
    for _ in range(40):
        dev, tested = (
            simulated_trials(random, 12, 0.1, 1, 5),
            simulated_trials(random, 400, 0.1, 1, 1),
        )
        found = biobench.estimate_figures(tested, dev=dev)["all"]["fnmr_at_dev_fmr_0.1"]
        covered.append(found.low <= truth <= found.high)
        covered_without.append(abs(found.value - truth) < 2 * (0.1 * 0.9 / 400) ** 0.5)
    assert np.mean(covered) >= 0.85
    assert np.mean(covered_without) < 0.6


@pytest.mark.parametrize("protocol", [GALLERY, FOLDS], ids=["gallery", "folds"])
def test_dev_subjects_leave_the_other_roles_and_set_the_thresholds(scratch, protocol):
    write_people(noise=20)
    found = run(DEV + protocol, ["hog+wccn"]).set_index("condition", drop=False)
    result = result_of(found)
    trials, dev = result.trials(), result.dev_trials()
    assert subjects(dev) == set(range(12, 28))
    assert subjects(trials) == {*range(12), *(range(28, 40) if "fold" in trials else ())}
    assert statuses() == PASSED
    if "fold" in trials:
        for fold, own in dev.groupby("fold"):
            errors = [np.sum((own["score"] >= t) != own["genuine"]) for t in own["score"]]
            (threshold,) = set(trials["threshold"][trials["fold"] == fold])
            assert np.sum((own["score"] >= threshold) != own["genuine"]) == min(errors)
        tested, of_dev = biobench.export(result.folder, "csv", "out")
        row, names = (
            biobench_leaderboard.evaluate(of_dev, eval=tested).iloc[0],
            ["accuracy", "hter"],
        )
        assert row[names].tolist() == pytest.approx(found.loc["all", names].tolist())
    else:
        assert result.record.protocol.headline == "hter"
        threshold = found["threshold_at_dev_eer"]["all"]
        late = trials[trials["view"] == "c"]
        assert found["hter"]["late"] == pytest.approx(np.mean(rates(late, threshold)))
    dev.assign(score=dev["score"] + 1).to_parquet(result.folder / "dev.parquet")
    assert "FAILED" in dict(statuses())


def test_a_split_column_gives_what_the_keys_give(scratch):
    words = ["Test"] * 12 + ["val"] * 16 + ["TRAIN"] * 12
    write_people()
    by_keys = result_of(run(DEV + GALLERY, "hog+wccn"))
    write_people(Split=words.__getitem__)
    by_column = result_of(run(BARE, "hog+wccn"))
    for own in ("trials", "dev_trials"):
        pd.testing.assert_frame_equal(getattr(by_keys, own)(), getattr(by_column, own)())


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["train", "test"], "subject p0 is in both train and eval"),
        (["test"] * 30 + ["tset"] * 90, "split is 'tset'"),
        (["eval"] * 60 + ["test"] * 60, "eval and test, which both mean eval"),
        (["train"] * 60 + ["dev"] * 60, "no subject is left to test"),
    ],
)
def test_a_split_column_that_cannot_be_followed_is_refused(scratch, words, message):
    write_people()
    listed = pd.read_csv("people/list.csv")
    listed.assign(split=np.resize(words, 120)).to_csv("people/list.csv", index=False)
    with pytest.raises(biobench.InputError, match=message):
        run(BARE)
    listed.assign(split=np.resize(["1", "2"], 120)).to_csv("people/list.csv", index=False)
    with pytest.warns(biobench.BiobenchWarning, match="splits nothing"):
        assert result_of(run(BARE)).dev_trials() is None


def test_a_dev_list_also_for_a_closed_system(scratch):
    write_people()
    for name, people in (("dev", range(20)), ("eval", range(20, 40))):
        lines = [f"p{n}a.png p{m}b.png {int(n == m)}" for n in people for m in people]
        Path(f"{name}.txt").write_text("\n".join(lines))
    protocol = 'engine = "trial-list"\ndataset = "csv"\ntrials = "eval.txt"\ndev_trials = "{}"'
    result = result_of(run(protocol.format("dev.txt")))
    dev = result.dev_trials()
    np.testing.assert_allclose(dev["score"], cosines(dev["reference"], dev["probe"]), atol=1e-5)
    assert (subjects(dev), len(dev)) == (set(range(20)), 400)

    both = pd.concat([dev, result.trials()])[["reference", "probe", "score"]]
    both.to_csv("closed.csv", index=False)
    imported = biobench.import_scores("p.toml", "closed.csv", "Acme", data={"csv": "people"})
    assert imported.record.metrics["all"].hter == result.record.metrics["all"].hter
    assert len(pd.read_csv(biobench.export_trials("p.toml", "blind", {"csv": "people"}, 0))) == 800
    tested, of_dev = biobench.export(result.folder, "csv", "out")
    row = biobench_leaderboard.evaluate(of_dev, eval=tested).iloc[0]
    assert row["hter"] == result.record.metrics["all"].hter
    with pytest.raises(biobench.InputError, match="400 dev trials are tested too"):
        run(protocol.format("eval.txt"))


@pytest.mark.skipif(not BOB.is_dir(), reason="needs `make .venv-bob/installed`")
def test_eval_gives_bobs_hter_on_its_own_scores(shared, cli):
    lines = (shared / "scores/bob/dev-1.txt").read_text().splitlines()
    lines = [line for line in lines if "nan" not in line.lower()]  # which bob drops
    for name, own in (("dev", lines[::2]), ("eval", lines[1::2])):
        Path(name).write_text("\n".join(own))
        flipped = [f"{label} {-float(score)}" for label, score in map(str.split, own)]
        Path(f"{name}-distances").write_text("\n".join(flipped))
    script = (
        "import bob.measure.load; m = bob.measure; t = m.eer_threshold(*m.load.split('dev'));"
        "print(t, *m.farfrr(*m.load.split('eval'), t))"
    )
    threshold, fmr, fnmr = map(
        float, subprocess.check_output([BOB / "python", "-c", script]).split()
    )
    (row,) = cli("eval", "dev", "--eval", "eval", "--json").json
    found = row["threshold_at_dev_eer"], row["fmr_at_dev_eer"], row["fnmr_at_dev_eer"], row["hter"]
    assert found == pytest.approx((threshold, fmr, fnmr, (fmr + fnmr) / 2))
    (other,) = cli("eval", "dev-distances", "--eval=eval-distances", "--distance", "--json").json
    assert (other["hter"], -other["threshold_at_dev_eer"]) == (row["hter"], found[0])
    assert f"{100 * row['hter']:.2f}" in cli("eval", "dev", "--eval", "eval").out
    assert "the same scores" in cli("eval", "dev", "--eval", "dev").errors[0]
    assert "--eval-trials" in cli("eval", "dev", "--eval=eval", "--trials=dev").errors[0]


def test_a_dev_list_is_known_by_its_images_and_not_by_their_names(scratch):
    lines = [f"p{n}a.png p{m}b.png {int(n == m)}" for n in range(8) for m in range(8)]
    for seed, name in enumerate(("dev", "test")):
        write_people(count=8, seed=seed)
        Path("people/pairs.txt").write_text("\n".join(lines))
        shutil.copytree("people", name)
    protocol = (
        'engine = "trial-list"\ndataset = "files"\ntrials = "test/pairs.txt"\ndev_trials = "{}"'
    )
    dev = result_of(run(protocol.format("dev/pairs.txt"), data={})).dev_trials()
    alone = biobench.run("dev/pairs.txt", pixels, jobs=0)
    np.testing.assert_allclose(dev["score"], result_of(alone).trials()["score"], atol=1e-6)
    for path in Path("people").glob("*.png"):
        path.rename(path.with_name(f"copy-{path.name}"))
    Path("people/pairs.txt").write_text(
        "\n".join("copy-" + n.replace(" ", " copy-", 1) for n in lines)
    )
    with pytest.raises(biobench.InputError, match="64 dev trials are tested too"):
        run(protocol.format("people/pairs.txt"), data={})


def test_the_subjects_of_a_dev_list_do_not_train(scratch):
    write_people()
    lines = [f"p{n}a.png p{m}b.png {int(n == m)}" for n in range(30, 40) for m in range(30, 40)]
    Path("dev.txt").write_text("\n".join(lines))
    Path("p.toml").write_text('dev_trials = "dev.txt"\n' + GALLERY)
    protocol = load_protocol("p.toml")
    plan = make_plan(protocol, Datasets({"csv": "people"}).of(protocol))
    trained = {plan.sets[at].subject for at in plan.splits[0].training.rows}
    assert trained == {f"p{n}" for n in range(20, 30)}
