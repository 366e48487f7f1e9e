"""Plugins as people write them."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import biobench
from runs import assert_scored_by, run, scores

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

PARALLEL = """
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
import biobench, numpy as np

def _row(image):
    return image[9].ravel()

class Parallel:
    view = biobench.View()

    def extract(self, faces):
        images = [face.image for face in faces]
        {}
"""
POOLS = {
    "DataLoader": "import torch; loader = torch.utils.data.DataLoader(images, None, num_workers=1, "
    "collate_fn=_row); return np.array([*loader])",
    "Pool": "with multiprocessing.Pool(1) as pool: return pool.map(_row, images)",
    "spawn": "with ProcessPoolExecutor(1, multiprocessing.get_context('spawn')) as pool: "
    "return [*pool.map(_row, images)]",
    "joblib": "import joblib; return joblib.Parallel(2)(map(joblib.delayed(_row), images))",
}


@pytest.mark.parametrize("pool", POOLS)
def test_it_may_start_processes(fam, pool):
    Path("parallel.py").write_text(PARALLEL.format(POOLS[pool]))
    assert_scored_by(lambda image: image[9], run("parallel.py+cosine", jobs=1))


def test_a_fit_may_start_processes_too(fam):
    class Averaged:
        def fit(self, X, y):
            import torch

            loader = torch.utils.data.DataLoader(X, len(X), num_workers=1)
            self.mean = next(iter(loader)).mean(0).numpy()

        def transform(self, X):
            return X - self.mean

    assert run(("hog", Averaged, "cosine"), settings={"averaged.crossfit": 0})["auc"][0] > 0.6


@pytest.mark.parametrize("jobs", [0, 1])
def test_it_may_extend_the_path(fam, scratch, jobs):
    (scratch / "vendor/zoo").mkdir(parents=True)
    (scratch / "vendor/zoo/__init__.py").touch()
    Path("m.py").write_text(
        "import sys, pathlib\nsys.path.insert(0, str(pathlib.Path(__file__).parent / 'vendor'))\n"
        "import zoo\ndef m(image):\n from zoo.rows import ROW\n return image[ROW]"
    )
    for row in (10, 20):
        (scratch / "vendor/zoo/rows.py").write_text(f"ROW = {row}")
        assert_scored_by(lambda image: image[row], run("m.py+cosine", jobs=jobs))  # noqa: B023


def test_a_subclass_of_scikit_learn_runs_on_rows_or_on_pairs(fam):
    def rows(X):
        a, b = X[0].transpose(1, 0, 2)
        return np.column_stack([abs(a - b), (a * b).sum(axis=1)])

    class OnRows(LogisticRegression):
        def decision_function(self, X):
            return X @ self.coef_[0] + self.intercept_

    class OnPairs(LogisticRegression):
        def fit(self, X, y):
            return super().fit(rows(X), y)

        def decision_function(self, X):
            return super().decision_function(rows(X))

    Path("mine.py").write_text(
        "from sklearn.linear_model import LogisticRegression\nclass Mine(LogisticRegression): pass"
    )
    systems = ["hog+sklearn.LogisticRegression", "hog+mine.py", ("hog", OnRows), ("hog", OnPairs())]
    expected, *found = scores(run(systems))
    np.testing.assert_allclose(found, [expected] * 3, atol=1e-5)


class Apart:
    def decision_function(self, X):
        return abs(X[0][:, 0] - X[0][:, 1]).sum(axis=1)


def distance(probe, reference):
    return abs(probe / 255 - reference / 255).mean()


def offset_distance(probe, reference):
    return distance(probe, reference) + probe.mean() / 1e3


@pytest.mark.parametrize("system", [distance, ("hog", Apart)])
def test_distances_are_refused(fam, system):
    with pytest.raises(biobench.RunError, match="are distances, as a face scores lowest against"):
        run([system])
    assert not biobench.load_results(["results"])


def test_so_are_scores_that_only_the_trials_show_to_be_reversed(scratch):
    with pytest.raises(
        biobench.RunError, match=r"are distances, as impostors score higher \(AUC 0"
    ):
        biobench.run("synthetic-makeup", offset_distance, jobs=0)


def test_it_may_change_its_folder_and_its_helpers_come_first(fam, scratch, monkeypatch):
    monkeypatch.syspath_prepend(scratch)
    (scratch / "repo").mkdir()
    for folder, row in ("repo", 10), (".", 20):
        Path(folder, "config.py").write_text(f"ROW = {row}")
    Path("repo/step.txt").write_text("2")
    Path("repo/m.py").write_text(
        "import os\nos.chdir(os.path.dirname(__file__))\nfrom config import ROW\n"
        "def m(image):\n with open('step.txt') as file: return image[ROW, :: int(file.read())]"
    )
    assert_scored_by(lambda image: image[10, ::2], run("repo/m.py+cosine"))
    assert Path.cwd() == scratch
    assert (scratch / "results").is_dir()


def test_a_fit_may_handle_signals_and_use_a_pool_that_has_run(fam):
    Path("my-pool.py").write_text(
        "import signal\nfrom concurrent.futures import ThreadPoolExecutor\n"
        "POOL = ThreadPoolExecutor(1)\nPOOL.submit(int).result()\n"
        "class Pooled:\n def fit(self, X, y):\n  signal.signal(signal.SIGALRM, signal.SIG_DFL)\n"
        "  self.mean = POOL.submit(X.mean, 0).result(20)\n"
        " def transform(self, X): return X - self.mean"
    )
    Path("two.toml").write_text('extends = "fam"\nfolds = 2')
    table = biobench.run("two.toml", "hog+my-pool.py+cosine", data={"fam": fam}, jobs=1)
    assert table["auc"][0] > 0.6
