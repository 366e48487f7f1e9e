from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression

import biobench
from biobench_plugins.scores.snorm import SNorm
from biobench_plugins.scores.sums import Weighted
from notes import note, noted
from people import FOLDS, GALLERY, cosines, image_of, pixels, result_of, run, statuses, write_people

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")


def top(image):
    return image[:6].ravel() - 128.0


def bottom(probe, reference):
    """A matcher on another scale."""
    return 1e4 * np.corrcoef(probe[6:].ravel(), reference[6:].ravel())[0, 1] + 5e4


def noise(probe, reference):
    return float(np.random.default_rng([*probe[0, 0], *reference[0, 0]]).normal())


@pytest.fixture
def people(scratch):
    write_people(noise=50)


def test_weighted_is_scikit_learns_logistic_regression():
    random, y = np.random.default_rng(0), np.arange(400) % 2 == 0
    X = (random.normal(size=(400, 3)) + y[:, None] * [2, 1, 0.5]) * [1, 100, 0.01]
    standardised = (X - X[~y].mean(axis=0)) / X[~y].std(axis=0)
    expected = LogisticRegression(tol=1e-10).fit(standardised, y).decision_function(standardised)
    np.testing.assert_allclose(Weighted().fit(X, y).fuse(X), expected, atol=1e-4)
    X[0, 0], X[1, 0], X[:, 2] = np.inf, -np.inf, -X[:, 2]
    fuser = Weighted().fit(X, y)
    assert (np.isfinite(fuser.fuse(X)).all(), fuser.weights_[2]) == (True, 0)


def test_snorm_of_counts_that_are_all_zero_is_finite():
    sides = SNorm().describe(np.array([[0, 0, np.nan], [np.nan] * 3]))
    found = SNorm().normalise(np.array([5.0, 5.0]), sides, sides)
    assert (np.isfinite(found[0]), np.isnan(found[1])) == (True, True)


@pytest.mark.parametrize("most", [None, 5])
@pytest.mark.parametrize("protocol", [GALLERY, FOLDS], ids=["gallery", "folds"])
def test_snorm_equals_a_loop_over_the_training_subjects(people, protocol, most):
    trials = result_of(run(protocol, [(pixels, "snorm")], settings={"snorm.top": most})).trials()
    for _, trial in trials.iloc[::17].iterrows():
        if "fold" in trials:
            others = trials[trials["fold"] != trial["fold"]]
            enrolled, probing = (others[side].unique().tolist() for side in ("reference", "probe"))
        else:
            enrolled, probing = (
                [f"p{n}/{v}" for n in range(20, 40) for v in s] for s in ("a", "bc")
            )
        raw = cosines([trial["reference"]], [trial["probe"]])[0]
        cohorts = cosines(enrolled, [trial["probe"]]), cosines([trial["reference"]], probing)
        highest = [np.sort(own)[::-1][:most] for own in cohorts]
        expected = np.mean([(raw - own.mean()) / own.std() for own in highest])
        assert trial["score"] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("protocol", [GALLERY, FOLDS], ids=["gallery", "folds"])
def test_fusion_beats_its_parts_and_gives_noise_little_weight(people, protocol):
    systems = {
        "top": top,
        "bottom": bottom,
        "both": ([top, bottom],),
        "all": ([top, bottom, noise],),
    }
    table = run(protocol, systems | {"equal": ([top, bottom, noise], "equal")})
    auc = table[table["condition"] == "all"].set_index("label")["auc"]
    assert auc["both"] > max(auc["top"], auc["bottom"])
    assert auc["all"] > auc["equal"]
    if "folds" in protocol:
        assert table["accuracy"][2] > 1 - table["eer"][2] - 0.08


def test_another_test_face_changes_no_fused_or_normalised_score(people):
    system = [([top, bottom], "snorm")]
    before = result_of(run(GALLERY, system)).trials()
    for name in ("p3a", "p3b"):
        Image.fromarray(255 - image_of(name)).save(f"people/{name}.png")
    Path("people/p4c.png").write_bytes(b"")
    with pytest.warns(biobench.BiobenchWarning, match="p4c"):
        after = result_of(run(GALLERY, system)).trials()
    assert after["score"].isna().equals(after["probe"] == "p4/c")
    is_same = (before["reference"] != "p3/a") & ~before["probe"].isin(["p3/b", "p4/c"])
    np.testing.assert_allclose(after["score"][is_same], before["score"][is_same], atol=1e-4)


def test_a_fusion_extracts_nothing_again(people):
    def counted(image):
        note("faces", 1)
        return top(image)

    run(GALLERY, [counted, ([counted, bottom],), ([bottom, counted], "snorm")])
    assert len(noted("faces")) == 120 + 3 * 4  # and those of the probe


def test_listed_extractors_keep_their_meaning_and_a_fused_result_verifies(people):
    table = run(FOLDS, ["hog,lbp", "hog,lbp+weighted", "fusion+snorm"])
    names = [" ".join(c.name for c in result_of(table, row=n).record.components) for n in range(3)]
    assert names == [
        "hog lbp cosine",
        "hog lbp cosine weighted",
        "fisher mlbp lpq wccn cosine snorm",
    ]
    assert statuses() == {("passed", "")}


@pytest.mark.parametrize(
    ("system", "message"),
    [
        ("orb,hog", "weighted in 'orb,hog' has to be fitted, but p has no training subjects"),
        ("hog+snorm", "snorm in 'hog.snorm' has to be fitted"),
        ("hog+equal", "nothing to fuse"),
        ("orb,porenet+wccn", "need an extractor"),
        ("fusion,orb", "use `biobench fuse`"),
        ("hog+snorm+cosine", "is extractor.normaliser.classifier"),
    ],
)
def test_what_cannot_run_is_refused(people, system, message):
    with pytest.raises(biobench.InputError, match=message):
        run('engine = "gallery-query"\ndataset = "csv"', system)


@pytest.mark.parametrize(
    "protocol", [FOLDS, 'dev_subjects.first = "p20"\n' + GALLERY.replace("training_s", "# ")]
)
def test_stored_results_are_fused_on_dev_or_the_other_folds(people, cli, protocol):
    parts = [result_of(run(protocol, system)) for system in (bottom, top)]
    *_, row = cli("fuse", *(part.folder for part in parts), "--name=Both", "--json").json
    fused = biobench.load_result(row["folder"])
    trials, dev = fused.trials(), fused.dev_trials()
    X = np.column_stack([part.trials()["score"] for part in parts])
    if dev is None:
        own = (trials["fold"] == 2).to_numpy()
        fuser = Weighted().fit(X[~own], trials["genuine"].to_numpy()[~own])
    else:
        own, of_dev = slice(None), np.column_stack([part.dev_trials()["score"] for part in parts])
        fuser = Weighted().fit(of_dev, dev["genuine"].to_numpy())
    np.testing.assert_allclose(trials["score"][own], fuser.fuse(X[own]))
    assert (row["label"], biobench.fuse(parts[1].folder, parts[0].folder, name="Both")) == (
        "Both",
        fused,
    )
    assert "FAILED" not in dict(statuses(fused.folder))


def test_fuse_refuses_to_fit_on_test_trials(people, cli):
    first, second = (result_of(run(GALLERY, system)).folder for system in (top, bottom))
    assert "neither dev trials nor folds" in cli("fuse", first, second).errors[0]
    assert "each of them once" in cli("fuse", first, first).errors[0]
    assert "the same trials" in cli("fuse", first, result_of(run(FOLDS)).folder).errors[0]


def test_a_part_that_learns_its_pairs_by_heart_does_not_take_over(people):
    class Memory:
        view = biobench.View()

        def fit(self, faces, y):
            self.W = (
                np.linalg.pinv([face.image[0].ravel() - 128.0 for face in faces]) @ np.eye(99)[y]
            )
            self.known = {face.image.tobytes(): at for face, at in zip(faces, y, strict=True)}

        def extract(self, faces):
            guessed = [(face.image[0].ravel() - 128.0) @ self.W for face in faces]
            known = [self.known.get(face.image.tobytes()) for face in faces]
            return np.array(
                [g if k is None else np.eye(99)[k] for g, k in zip(guessed, known, strict=True)]
            )

    table = run(GALLERY, {"alone": pixels, "fused": ([pixels, Memory], "weighted")})
    alone, fused = table["auc"][table["condition"] == "all"]
    assert fused > alone - 0.02


def test_a_cohort_that_failed_fails_the_system(people):
    for person in range(20, 40):
        Path(f"people/p{person}a.png").write_bytes(b"")
    with pytest.raises(biobench.RunError, match="its cohort has 0 usable faces"):
        run(GALLERY, [(pixels, "snorm")])
