"""What components get to see, watched by plugins that take notes."""

import shutil

import numpy as np
import pytest
from PIL import Image

import biobench
from biobench import InputError
from biobench_protocols.datasets.synthetic import generate
from notes import noted
from runs import trials_of

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

SPIES = """
    from notes import note

    class Tag:
        "Reads the subject's number, which the test has painted on each image."
        view, steps = biobench.View(), biobench.Steps(unit=False)
        def extract(self, faces):
            return np.array([face.image[0, 0, :2] for face in faces])

    class Spy:
        def fit(self, X, y, pairs):
            assert X.base is None and not vars(self)
            self.seen = set(X[:, 0])
            note("fits", ("learner", X[:, 0], y))
        def transform(self, X):
            return X

    class Judge:
        def fit(self, X, y):
            assert X[0].base is None
            note("fits", ("classifier", X[0][..., 0].round().ravel(), y))
        def decision_function(self, X):
            note("scored", X[0][:, 0, 0] == X[0][:, 1, 0])
            return -abs(X[0][:, 0, 0] - X[0][:, 1, 0])
"""


@pytest.fixture
def tagged(scratch):
    (scratch / "tagged").mkdir()
    for subject in range(40):
        for side, name in enumerate("nm"):
            Image.new("RGB", (8, 8), (subject, 9 * side, 0)).save(
                scratch / f"tagged/{subject}_{name}.png"
            )
    return scratch / "tagged"


def test_fitted_steps_see_only_the_training_subjects(install, tagged):
    install(SPIES, registers="extractor:Tag learner:Spy classifier:Judge")
    trials = trials_of(biobench.run("fam", "tag+spy+judge", data={"fam": tagged}, jobs=0))
    fits = [(kind, set(subjects)) for kind, subjects, _ in noted("fits")]
    learners, classifiers = (
        [s for k, s in fits if k == kind] for kind in ("learner", "classifier")
    )
    # Each is probed twice, and a learner has two copies.
    assert (len(learners), len(classifiers)) == (2 + 5 * 3, 2 + 5)
    for fold, tested in trials.groupby("fold"):
        training = set(range(40)) - {int(name) for name in tested["probe_subject"]}
        assert len(training) == 32
        half, other_half, whole = learners[3 * fold - 1 :][:3]
        assert whole == half | other_half == classifiers[fold + 1] == training
        assert not half & other_half
    assert all(few <= learners[4] for few in (*learners[:2], *classifiers[:2]))


def test_neither_indices_nor_order_give_identity_away(install, tagged):
    install(SPIES, registers="extractor:Tag learner:Spy classifier:Judge")
    biobench.run("fam", "tag+spy+judge", data={"fam": tagged}, jobs=0)
    _, subjects, indices = noted("fits")[4]
    assert abs(np.corrcoef(subjects, indices)[0, 1]) < 0.5
    assert np.mean(subjects[1:] == subjects[:-1]) < 0.2
    _, _, *scored = noted("scored")  # after the two probes
    assert 0.3 < np.concatenate(scored)[::2].mean() < 0.7


@pytest.mark.parametrize("system", ["hog", "lbp,hog+mdmml+knn", "hog+nca+cosine"])
def test_changing_a_test_face_changes_no_other_score_of_its_fold(fam, system):
    """PCA, scaling, metric, classifier or threshold would all pass such a change on."""
    # Few dimensions, as axes that so few faces leave undetermined would follow rounding errors.
    options = {"data": {"fam": fam}, "settings": {"steps.pca": 12}, "jobs": 0}
    before = trials_of(biobench.run("fam", system, **options))
    Image.open(fam / "007_m.jpg").rotate(90).save(fam / "007_m.jpg")
    after = trials_of(biobench.run("fam", system, **options))
    touched = before["probe"] == "007/makeup"
    own_fold = before["fold"] == before["fold"][touched].iloc[0]
    moved = ~np.isclose(before["score"], after["score"], atol=1e-4)
    assert not moved[own_fold & ~touched].any()
    np.testing.assert_allclose(
        before["threshold"][own_fold], after["threshold"][own_fold], atol=1e-6
    )
    assert moved[touched].all()
    assert moved[~own_fold].mean() > 0.5


@pytest.mark.parametrize("system", ["hog+cosine", "brightness"])
def test_accuracy_uses_the_threshold_of_the_training_folds(install, fam, system):
    install(
        """
        class Brightness:
            view = biobench.View()
            def template(self, face):
                return {"mean": face.image.mean()}
            def compare(self, probes, gallery):
                return [[-abs(p["mean"] - g["mean"]) for g in gallery] for p in probes]
        """,
        registers="matcher:Brightness",
    )
    table = biobench.run(
        "fam", system, settings={"steps.pca": 0} if "+" in system else {}, data={"fam": fam}, jobs=0
    )
    trials = trials_of(table)

    def accuracy(part, threshold):
        return np.mean((part["score"] >= threshold) == part["genuine"])

    own, best = [], []
    for fold, tested in trials.groupby("fold"):
        others, threshold = trials[trials["fold"] != fold], tested["threshold"].iloc[0]
        assert accuracy(others, threshold) == max(accuracy(others, t) for t in others["score"])
        own.append(accuracy(tested, threshold))
        best.append(max(accuracy(tested, t) for t in tested["score"]))
    assert table["accuracy"][0] == pytest.approx(np.mean(own))
    assert np.mean(own) < np.mean(best)


def test_a_matcher_learns_nothing_from_the_order_of_its_gallery(install, fam):
    install(
        """
        class Blind:
            view = biobench.View()
            def template(self, face):
                return {}
            def compare(self, probes, gallery):
                return np.tile(np.arange(len(gallery)), (len(probes), 1))
        """,
        registers="matcher:Blind",
    )
    assert 0.3 < biobench.run("fam", "blind", data={"fam": fam}, jobs=0)["auc"][0] < 0.7


def test_one_image_under_two_names_is_refused(fam):
    folds = trials_of(biobench.run("fam", "hog", data={"fam": fam}, jobs=0))
    first, second = (folds[folds["fold"] == fold]["probe_subject"].iloc[0] for fold in (1, 2))
    (fam / f"{second}_m.jpg").unlink()
    Image.open(fam / f"{first}_m.jpg").save(fam / f"{second}_m.png")
    with pytest.raises(InputError, match="both training and test") as refusal:
        biobench.run("fam", "hog", data={"fam": fam}, jobs=0)
    assert f"{first}_m.jpg" in str(refusal.value)
    assert f"{second}_m.png" in str(refusal.value)


def test_one_subject_in_training_and_test_is_refused(scratch):
    (scratch / "leaky.toml").write_text(
        'extends = "synthetic-gallery"\ntraining_subjects.first = "g09"'
    )
    for start in (
        lambda: biobench.run("leaky.toml", "hog"),
        lambda: biobench.training_set("leaky.toml"),
    ):
        with pytest.raises(InputError, match=r"both training and test: subject g09$"):
            start()


def test_every_system_scores_at_chance_when_identities_are_shuffled(scratch):
    (scratch / "fam").mkdir()
    generate(scratch, pairs=500, galleries=0)
    faces = sorted(scratch.glob("m*.jpg"))  # each person's two in a row
    for subject in range(250):  # each "subject" is two different people
        for name, person in (("n", subject), ("m", subject + 250)):
            shutil.copy(faces[2 * person + (name == "m")], scratch / f"fam/{subject}_{name}.jpg")
    systems = [
        *("lbp", "hog", "sift", "tplbp", "hog+cosine", "hog+dmml+nn", "hog+dmml+knn"),
        *(f"hog+{learner}" for learner in ("nca", "csml", "lmnn", "dmml")),
        *(f"lbp,hog+{method}" for method in ("mdmml", "mse", "mkl")),
    ]
    table = biobench.run("fam", systems, data={"fam": "fam"})
    assert len(table) == len(systems)
    figures = table[["accuracy", "auc"]].to_numpy()
    np.testing.assert_allclose(figures, 0.5, atol=0.08)  # three standard errors
    assert figures.mean() == pytest.approx(0.5, abs=0.04)
