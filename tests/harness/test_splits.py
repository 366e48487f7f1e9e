"""Nothing that a fit changes reaches another split, and whatever has `fit` is fitted."""

import importlib
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import biobench
from biobench.pipeline.isolation import isolated
from notes import note, noted
from runs import run, scores, trials_of

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

LEARNER = """
import functools, os
import numpy as np

SHARED = dict(map=np.eye(192))

@functools.cache
def pretrained():
    return dict(map=np.eye(192))

def remembered(model=dict(map=np.eye(192))):
    return model

class Tuned:
    shared = dict(map=np.eye(192))

    def fit(self, X, y, pairs):
        self.model = {}
        genuine = pairs[y[pairs[:, 0]] == y[pairs[:, 1]]]
        gaps = np.linalg.qr((X[genuine[:, 0]] - X[genuine[:, 1]]).T)[0]
        width = X.shape[1]
        self.model["map"][:width, :width] -= gaps @ (gaps.T @ self.model["map"][:width, :width])

    def transform(self, X):
        return X @ self.model["map"][: X.shape[1], : X.shape[1]]
"""
HIDING_PLACES = {
    "pretrained()": "the cache of pretrained()",
    "SHARED": "the module variable SHARED",
    "self.shared": "the class attribute Tuned.shared",
    "remembered()": "a default argument of remembered()",
}
ON_DISK = """
import os
import numpy as np

class Saves:
    def fit(self, X, y):
        self.mean = np.load("model.npy") if os.path.exists("model.npy") else X.mean(axis=0)
        {}
        np.save("model.npy", self.mean)

    def transform(self, X):
        return X - self.mean
"""


def pixels(image):
    return image - 127.5


@pytest.fixture
def noise(scratch, monkeypatch):
    """40 subjects of pure noise, and the scores of a learner that remembers nothing."""
    (scratch / "fam").mkdir()
    images = np.random.default_rng(0).integers(256, size=(80, 8, 8, 3), dtype=np.uint8)
    for number, image in enumerate(images):
        Image.fromarray(image).save(f"fam/{number // 2}_{'nm'[number % 2]}.png")
    Path("honest.py").write_text(LEARNER.format("dict(map=np.eye(192))"))
    table = run((pixels, "honest.py", "cosine"))
    assert table["accuracy"][0] < 0.65
    monkeypatch.syspath_prepend(scratch)
    yield scores(table)
    sys.modules.pop("tuned", None)


@pytest.mark.parametrize(("place", "jobs"), [*zip(HIDING_PLACES, (1, 0, 0, 0), strict=True)])
def test_what_a_file_remembers_reaches_no_other_split(noise, place, jobs):
    Path("tuned.py").write_text(LEARNER.format(place))
    found = scores(run((pixels, "tuned.py", "cosine"), jobs=jobs))
    np.testing.assert_allclose(found, noise, atol=1e-6)


@pytest.mark.parametrize("forks", [True, False])
def test_nor_does_what_a_live_learner_remembers_and_it_stays_as_it_was(noise, monkeypatch, forks):
    if not forks:
        monkeypatch.setattr("biobench.pipeline.isolation.can_fork", lambda: False)
    Path("tuned.py").write_text(LEARNER.format("SHARED").replace("dict(map=np.eye(192))", "{}", 1))
    tuned = importlib.import_module("tuned")
    tuned.SHARED["map"] = np.eye(192)  # which only this session knows
    found = scores(run((pixels, tuned.Tuned(), "cosine"), jobs=2))
    np.testing.assert_allclose(found, noise, atol=1e-6)
    np.testing.assert_array_equal(tuned.SHARED["map"], np.eye(192))


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_plugin_check_names_where_it_remembers(scratch, place):
    Path("tuned.py").write_text(LEARNER.format(place))
    (failed,) = (check for check in biobench.plugin_checks("tuned.py") if check.name == "splits")
    with pytest.raises(biobench.ConformanceError, match="reaches the next") as raised:
        failed()
    assert f"through {HIDING_PLACES[place]}," in str(raised.value)


@pytest.mark.parametrize(
    ("update", "cause"),
    [
        ("", "model.npy, which an earlier fit saved"),
        ("self.mean = (self.mean + X[0]) / 2", "one split could learn from another"),
    ],
)
def test_a_model_that_passes_through_a_file_is_refused_every_time(fam, update, cause):
    Path("saves.py").write_text(ON_DISK.format(update))
    for _ in range(2):
        with pytest.raises(biobench.RunError, match=cause):
            run("hog+saves.py+cosine")


class Centred:
    """Subtracts the mean of its training faces."""

    view = biobench.View((64, 64))

    def fit(self, faces, y):
        note("fits", (len(faces), len(set(y))))
        self.mean = np.mean([face.image.ravel() for face in faces], axis=0)

    def extract(self, faces):
        return np.array([face.image.ravel() - self.mean for face in faces])


class CentredMatcher(Centred):
    def template(self, face):
        return {"x": biobench.unit_length(self.extract([face]))[0]}

    def compare(self, probes, gallery):
        return np.array([p["x"] for p in probes]) @ np.array([g["x"] for g in gallery]).T


def test_an_extractor_or_a_matcher_is_fitted_on_each_splits_training_faces(fam):
    table = run([(Centred, "cosine"), CentredMatcher])
    assert noted("fits").count((64, 32)) == 2 * 5
    image = {path.stem: np.ravel(Image.open(path)) for path in fam.iterdir()}
    for _, fold in trials_of(table).groupby("fold"):
        tested = set(fold["probe_subject"])
        mean = np.mean([each for name, each in image.items() if name[:3] not in tested], axis=0)
        a, b = (
            biobench.unit_length(
                np.array([image[f"{name}_{side}"] - mean for name in fold[column]])
            )
            for column, side in (("reference_subject", "n"), ("probe_subject", "m"))
        )
        np.testing.assert_allclose(fold["score"], (a * b).sum(axis=1), atol=1e-5)
    columns = ["score", "threshold"]
    np.testing.assert_allclose(trials_of(table, 1)[columns], trials_of(table)[columns], atol=1e-5)
    assert "FAILED" not in set(biobench.verify("results", jobs=0)["status"])
    for method in (Centred, CentredMatcher):
        assert set(biobench.check_plugin(method)["status"]) == {"passed"}
    with pytest.raises(biobench.InputError, match="centred in 'centred' has to be fitted"):
        biobench.match(*sorted(fam.iterdir())[:2], Centred, crop="none")


def test_so_is_one_that_compiled_code_saves_and_loads(fam):
    Path("saves.py").write_text(
        "import os, cv2\nclass Saves:\n def fit(self, X, y):\n"
        "  if not os.path.exists('model.tiff'): cv2.imwrite('model.tiff', X[:9])\n"
        "  self.mean = cv2.imread('model.tiff', -1).mean(axis=0)\n"
        " def transform(self, X): return X - self.mean"
    )
    for _ in range(2):
        with pytest.raises(biobench.RunError, match=r"model\.tiff, which an earlier fit saved"):
            run("hog+saves.py+cosine")


def test_pythons_warning_about_threads_stays_out_of_a_fit(recwarn):
    finished = threading.Event()
    threading.Thread(target=finished.wait).start()
    try:
        assert isolated(lambda: 7) == 7
    finally:
        finished.set()
    assert not recwarn.list
