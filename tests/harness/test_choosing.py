import json
from pathlib import Path

import numpy as np
import pytest

import biobench
import biobench_leaderboard
from notes import note, noted
from people import FOLDS, GALLERY, cosines, image_of, result_of, run, statuses, write_people

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")
DEV = 'dev_subjects.first = "p28"\n'


def row(image, at=0):
    """Each line of an image is as good as any other."""
    return image[at].ravel() - 128.0


def eer_of(trials, at):
    scores = cosines(trials["reference"], trials["probe"], lambda image: row(image, at))
    found = biobench.Scores(scores[trials["genuine"]], scores[~trials["genuine"]])
    return found.eer(), -found.auc()


def test_on_noise_the_best_of_a_sweep_is_above_chance_and_the_chosen_one_is_not(scratch):
    best, chosen, values = [], [], {"row.at": range(12)}
    for seed in range(6):
        write_people(count=60, noise=10_000, seed=seed)
        best.append(run(FOLDS, row, settings=values)["auc"].max())
        chosen.append(run(FOLDS, row, choose=values)["auc"].item())
    error = (1 / 12 * (1 / 60 + 1 / 60) / 6) ** 0.5  # of the mean of six AUCs by chance
    assert np.mean(best) > 0.5 + 3 * error
    assert abs(np.mean(chosen) - 0.5) < 2 * error


@pytest.mark.parametrize("protocol", [FOLDS, DEV + FOLDS, DEV + GALLERY])
def test_each_split_takes_the_best_on_its_dev_trials(scratch, protocol):
    write_people()
    table = run(protocol, row, choose={"row.at": [3, 5, 8]})
    result = result_of(table)
    trials, dev = (
        result.trials().assign(**{} if "fold" in protocol else {"fold": 0}),
        result.dev_trials(),
    )
    assert result.record.label == "row row.at=choose(3,5,8)"
    chosen = table["chosen"].iloc[-1]["row.at"]
    assert chosen == result.record.parameters["row.at"]
    for (fold, own), value in zip(trials.groupby("fold"), chosen, strict=True):
        others = trials[trials["fold"] != fold] if dev is None else dev
        assert value == min([3, 5, 8], key=lambda at: eer_of(others, at))
        expected = cosines(own["reference"], own["probe"], lambda image, at=value: row(image, at))
        np.testing.assert_allclose(own["score"], expected, atol=1e-5)
        if "threshold" in own:
            scores = cosines(others["reference"], others["probe"], lambda i, at=value: row(i, at))
            best = biobench.Scores(scores[others["genuine"]], scores[~others["genuine"]])
            assert own["threshold"].iloc[0] == pytest.approx(best.best_threshold(), abs=1e-5)


def test_inner_folds_hold_out_whole_training_subjects_and_see_no_test_face(scratch):
    class Memory:
        """Knows its training subjects perfectly, and everybody else worse the more it remembers."""

        def __init__(self, share: float = 0.0):
            self.share = share

        def fit(self, X, y):
            note("fits", X)
            self.known = {each.tobytes(): subject for each, subject in zip(X, y, strict=True)}

        def transform(self, X):
            known = np.eye(50)[[self.known.get(each.tobytes(), -1) for each in X]]
            return np.hstack([X * (1 - self.share), known * self.share])

    def raw(image):
        return image.ravel() - 128.0

    write_people()
    options = {
        "choose": {"memory.share": [1, 0]},
        "settings": {"raw.unit": False, "memory.crossfit": 0},
    }
    assert result_of(run(GALLERY, [(raw, Memory)], **options)).record.chosen == {
        "memory.share": [0]
    }
    tested = {np.float32(raw(image_of(f"p{n}{v}"))).tobytes() for n in range(20) for v in "abc"}
    fits = noted("fits")
    assert not tested & {each.tobytes() for X in fits for each in X}
    assert [len(X) for X in fits].count(60) == 1


def test_a_choice_verifies_and_a_false_one_does_not(scratch):
    write_people(noise=22)
    result = result_of(run(GALLERY, "hog+dmml", choose={"steps.pca": [2, 40], "dmml.k": [1, 2]}))
    assert statuses() == {("passed", "")}
    record = json.loads((path := result.folder / "result.json").read_text())
    other = [42 - record["chosen"]["steps.pca"][0]]
    record["chosen"]["steps.pca"] = other
    path.write_text(json.dumps(record))
    assert ("FAILED", "its parameters are not the values that it says it chose") in statuses()
    record["parameters"]["hog.pca"] = other
    path.write_text(json.dumps(record))
    assert ("FAILED", "the rerun split chooses other settings") in statuses()


def test_rows_of_a_sweep_are_marked_and_never_lead(scratch, cli):
    def worse(image):
        return image[0, :2].ravel() - 128.0

    def places():
        table = biobench_leaderboard.report("results").set_index("label")
        return table["place"].dropna().index.tolist(), table["swept"].sum(), table.index[0]

    write_people(noise=20)
    run(FOLDS, [row, worse], settings={"row.at": [0, 1, 2]})
    assert places() == (["worse"], 3, "worse")
    assert "row row.at=1 §" in cli("report").out
    run(FOLDS, row, settings={"row.at": 1})  # once more, by itself
    assert places() == (["worse"], 3, "worse")
    run(FOLDS, row)  # its default owes nothing to the sweep
    assert places() == (["row", "worse"], 2, "row")
    other = run(FOLDS, worse)["folder"][0]
    for at in (4, 5):
        own = run(FOLDS, row, settings={"row.at": at}, out="by-hand")["folder"][0]
        biobench.fuse(own, other, out="by-hand")
    assert biobench_leaderboard.report("by-hand")["swept"].tolist() == [True] * 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--choose=hog.sqrt=true,false"], "nobody to choose on"),
        (["--choose=hog.sqrt=true"], "two values or more"),
        (["--choose=hog.sqrt=true,1"], "two values or more"),
        (["--choose=steps.sqrt=true,false", "--set=hog.sqrt=true"], "no --set that overrides it"),
        (["--choose=hog.sqrt=true,false", "--set=hog.sqrt=true"], "both set and chosen"),
        (["--choose=hog.sqr=true,false"], "did you mean 'hog.sqrt'"),
        (["--choose=hog.sqrt"], "--choose hog.sqrt: write it as"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(cli, options, message):
    write_people(count=4)
    Path("p.toml").write_text('engine = "gallery-query"\ndataset = "csv"')
    output = cli("run", "p.toml", "--data=csv=people", "-shog", *options)
    assert (output.status, len(output.err.splitlines())) == (2, 1)
    assert message in output.err
    assert not Path("results").exists()
