"""`plugin new` and `plugin check`."""

import subprocess
import sys
import tomllib

import numpy as np
import pytest

from biobench.components.registry import KINDS
from biobench.workflows.authoring.scaffold import first_run

EXTRACTOR = """
class Mine:
    view = biobench.View((8, 8), "grey")
    def extract(self, faces):
        X = np.array([face.image.ravel() for face in faces], float)
        {}
"""
MATCHER = """
class Mine:
    view = biobench.View((8, 8), "grey")
    def template(self, face):
        return {{"x": face.image.ravel() / 255}}
    def compare(self, probes, gallery):
        D = np.array([[abs(p["x"] - g["x"]).sum() for g in gallery] for p in probes])
        {}
"""
LEARNER = "class Mine:\n def fit(self, X, y):\n  {}\n def transform(self, X):\n  {}"
CLASSIFIER = "class Mine:\n def decision_function(self, X):\n  return {}"


@pytest.mark.parametrize(
    ("source", "check", "advice"),
    [
        (EXTRACTOR.format("return X[0]"), "shapes", "not numbers (6, d)"),
        (EXTRACTOR.format("return X * 0"), "shapes", "the same for all"),
        (EXTRACTOR.format("raise KeyError('x')"), "shapes", "KeyError"),
        (EXTRACTOR.format("return X * np.inf"), "finite", "division by zero"),
        (EXTRACTOR.format("return X + np.random.rand()"), "determinism", "random_state"),
        (EXTRACTOR.format("return X - X.mean(axis=0)"), "batches", "others in its batch"),
        (EXTRACTOR.format("return X[np.argsort(X[:, 30])]"), "order", "keep the order"),
        (EXTRACTOR.format("faces[0].image[:] = 0; return X"), "inputs", "extract changes"),
        (EXTRACTOR.format("import os; os._exit(3)"), "worker", "process died"),
        (EXTRACTOR.format("import sys; return X * ('pytest' in sys.modules)"), "worker", "differs"),
        (MATCHER.format("return D"), "polarity", "negate it"),
        (MATCHER.format("return -D.T"), "shapes", "not numbers (6, 7)"),
        (MATCHER.format("return D.mean(axis=1, keepdims=True) - D"), "batches", "others"),
        (MATCHER.format("gallery[0]['x'] += 1; return -D"), "inputs", "compare changes"),
        (LEARNER.format("X -= 1", "return X"), "inputs", "fit changes"),
        (LEARNER.format("pass", "return X / X.std(axis=0).max()"), "batches", "in fit"),
        (CLASSIFIER.format("abs(X[0][:, 0] - X[0][:, 1]).sum(1)"), "polarity", "negate"),
    ],
)
def test_each_fault_fails_its_check_with_advice(cli, scratch, source, check, advice):
    (scratch / "mine.py").write_text(f"import biobench\nimport numpy as np\n{source}")
    output = cli("plugin", "check", "mine.py", "--json")
    (row,) = (row for row in output.json if row["check"] == check)
    assert (output.status, row["status"]) == (1, "FAILED")
    assert advice in row["detail"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_plugin_of_any_kind_passes_its_checks_and_runs(
    cli, scratch, install, monkeypatch, kind
):
    monkeypatch.setenv("BIOBENCH_CACHE", str(scratch.parent / "cache-of-all-kinds"))
    name = f"my-{kind}"
    assert first_run(name, kind) in cli("plugin", "new", name, "--kind", kind).out
    project = tomllib.loads((scratch / name / "pyproject.toml").read_text())["project"]
    monkeypatch.syspath_prepend(scratch / name)
    install(f"from {project['entry-points']['biobench'][name]} import biobench_components")
    assert name in cli("list", kind).out
    assert cli("plugin", "check", name).status == 0
    rows = cli(*first_run(name, kind).split(" &&")[0].split()[1:], "-j0", "--json").json
    assert np.mean([row["metrics"]["auc"] for row in rows]) > 0.6
    if kind == "reported":
        cli("report", "--html", "site-folder")
        assert "Guessing" in (scratch / "site-folder/reported.html").read_text()
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=E9,F", name]
    subprocess.run(ruff, check=True)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("sift", "taken by biobench"),
        ("My Method", "a-z, 0-9"),
        ("../up", "a-z, 0-9"),
        ("plugins", "cannot be called"),
        ("thesis", "exists already"),
    ],
)
def test_a_name_that_cannot_work_is_refused(cli, scratch, name, message):
    (scratch / "thesis").mkdir()
    (scratch / "thesis/README.md").write_text("mine")
    assert message in cli("plugin", "new", name, "--kind", "extractor").errors[0]
    assert [path.read_text() for path in scratch.rglob("*.*")] == ["mine"]
