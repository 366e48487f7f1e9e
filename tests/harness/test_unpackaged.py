"""Methods from a local file, a notebook or scikit-learn."""

import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.random_projection import GaussianRandomProjection

import biobench
from biobench_plugins.learners.dmml import DMML
from runs import assert_scored_by, run, scores

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

RUN = ("run", "fam", "--data=fam=fam", "--json")
FILE = """
import biobench
from helper import shrink

def thumbnail(image, step: int = 8):
    return shrink(image, step)

class Pixels:
    view = biobench.View((8, 8), "grey")
    def extract(self, faces):
        return [face.image.ravel() for face in faces]
"""


def test_a_local_file_runs_and_an_edit_counts(cli, fam, scratch):
    (scratch / "my work").mkdir()
    file, helper = scratch / "my work/json.py", scratch / "my work/helper.py"
    file.write_text(FILE)
    helper.write_text("def shrink(image, step): return image[::step, ::step]")

    def aucs():
        systems = ["-s", "my work/json.py+cosine", "-s", "my work/json.py:thumbnail+cosine"]
        rows = cli(*RUN, "-j1", *systems).json
        assert [row["system"] for row in rows] == ["pixels+cosine", "thumbnail+cosine"]
        return [row["metrics"]["auc"] for row in rows]

    first = aucs()
    helper.write_text("def shrink(image, step): return image[::step, ::step] // 100")
    second = aucs()
    file.write_text(FILE.replace("(8, 8)", "(3, 3)"))
    third = aucs()
    assert first[0] == second[0] != third[0]
    assert first[1] != second[1] == third[1]
    assert "thumbnail" in cli("list", "--plugin", file).out
    assert "thumbnail" not in cli("list").out


@pytest.mark.parametrize(
    ("source", "status", "message"),
    [
        ("x = (", 1, "mine.py failed to load: SyntaxError"),
        ("import sys; sys.exit()", 1, "mine.py failed to load: SystemExit"),
        ("def a(image):\n return {}[1]", 1, "KeyError: 1 (mine.py, line 2)"),
        ("x = 1", 2, "defines no method"),
        ("def a(image): ...\ndef b(image): ...", 2, "has a, b; write mine.py:NAME"),
        ("def a(image): return image[image > 99]", 1, "its vectors differ in length"),
        ("import os\nclass A:\n def __init__(self): os._exit(1)\n def extract(): ...", 1, "died"),
    ],
)
def test_a_bad_file_is_named_and_fails_alone(cli, fam, scratch, source, status, message):
    (scratch / "mine.py").write_text(source)
    output = cli(*RUN, "-j1", "-s", "mine.py", "-s", "hog+cosine")
    assert output.status == status
    assert message in output.errors[0]
    assert status == 2 or [row["system"] for row in output.json] == ["hog+cosine"]


@pytest.mark.parametrize("jobs", ["-j0", "-j1"])
def test_each_file_gets_the_helpers_beside_it(cli, fam, scratch, jobs):
    for version, step in ("v1", 4), ("v2", 16):
        (scratch / version).mkdir()
        (scratch / version / "tools.py").write_text(f"STEP = {step}")
        (scratch / version / "m.py").write_text(
            f"def {version}(image):\n import tools\n return image[::tools.STEP, 30]"
        )
    rows = cli(*RUN, jobs, "-sv1/m.py+cosine", "-sv2/m.py+cosine").json
    assert_scored_by(lambda image: image[::4, 30], {"folder": [rows[0]["folder"]]})
    assert_scored_by(lambda image: image[::16, 30], {"folder": [rows[1]["folder"]]})
    assert "tools" not in sys.modules


def test_a_helper_that_a_library_hides_is_refused(cli, fam, scratch):
    (scratch / "m.py").write_text("import click\ndef m(image): ...")
    (scratch / "click.py").touch()
    assert "click.py is hidden by" in cli(*RUN, "-sm.py").errors[0]


CHECKED_ONLY = """
from typing import TYPE_CHECKING
if TYPE_CHECKING:
    from pathlib import Path
    from numpy.typing import NDArray
"""


@pytest.mark.parametrize(
    "source",
    [
        "def embed(image: NDArray, step: int = 8) -> NDArray: return image[::step, ::step]",
        "import biobench\n"
        "class Embed:\n"
        " view = biobench.View()\n"
        " def fit(self, faces: list, y: NDArray): return self\n"
        " def extract(self, faces) -> NDArray: return [f.image[::8, ::8].ravel() for f in faces]",
    ],
)
def test_annotations_may_name_what_only_a_type_checker_imports(fam, scratch, source):
    (scratch / "typed.py").write_text(CHECKED_ONLY + source)
    assert_scored_by(lambda image: image[::8, ::8], run("typed.py+cosine"))


def test_a_parameter_of_unknown_type_is_refused_by_name(cli, fam, scratch):
    source = "def embed(image, weights: Path | None = None): return image"
    (scratch / "typed.py").write_text(CHECKED_ONLY + source)
    (error,) = cli(*RUN, "-styped.py").errors
    assert "parameter weights" in error
    assert "TYPE_CHECKING" in error


def test_a_submission_cannot_make_verify_run_a_file(cli, fam, scratch):
    record = Path(run("hog+cosine")["folder"][0], "result.json")
    record.write_text(record.read_text().replace("hog+cosine", "mine.py").replace("hog", "mine"))
    (scratch / "mine.py").write_text("open('ran', 'w')")
    assert "is not installed here" in cli("verify", "results", "--data=fam=fam", "-j0").out
    assert not (scratch / "ran").exists()


def test_functions_of_one_image_and_of_two_agree_with_numpy(fam):
    def corner(image):
        return image[20:24, 20:24]

    def closeness(probe, reference, side=4):
        a, b = (image[20 : 20 + side, 20 : 20 + side].ravel() / 1.0 for image in (probe, reference))
        return a @ b / np.linalg.norm(a) / np.linalg.norm(b)

    found = scores(run([(corner, "cosine"), closeness], jobs=1))
    np.testing.assert_allclose(found[0], found[1], atol=1e-6)
    assert not np.allclose(scores(run(closeness, settings={"closeness.side": 9})), found[1])


def test_estimators_as_objects_and_by_name(fam):
    few = {"hog.pca": 20}
    by_object = run([("hog", DMML(8, k=3)), ("hog", LinearDiscriminantAnalysis())], settings=few)
    by_name = run(
        ["hog+dmml", "hog+sklearn.discriminant_analysis.LinearDiscriminantAnalysis"],
        settings=few | {"dmml.k": 3, "dmml.n_components": 8},
    )
    np.testing.assert_array_equal(scores(by_object), scores(by_name))
    assert by_object["system"][0] == "hog+dmml-2"
    swept = {"gaussianrandomprojection.n_components": ["2", "30"]}
    assert run("hog+sklearn.GaussianRandomProjection", settings=swept)["auc"].nunique() == 2
    assert run(["hog+sklearn.LogisticRegression", "hog+sklearn.SVC"])["auc"].min() > 0.55
    shares = {"baggingclassifier.max_features": ["1", "1.0"]}
    assert len(run("hog+sklearn.BaggingClassifier", settings=shares)) == 2
    with pytest.raises(biobench.InputError, match="did you mean 'kernelpca'"):
        run("hog+sklearn.KernalPCA")


def test_nested_estimators_get_the_runs_seed(fam):
    system = "hog", make_pipeline(GaussianRandomProjection(9)), RandomForestClassifier(5)
    found = []
    for seed in (1, 1, 2):
        biobench.clear_cache()
        found.append(scores(run(system, seed=seed)).tolist())
    assert found[0] == found[1] != found[2]


def test_an_estimator_forgets_what_it_was_fitted_on(fam):
    class Remembering(PCA):
        def fit(self, X, y=None):
            assert not hasattr(self, "components_")
            return super().fit(X)

    assert len(run(("hog", Remembering(2).fit(np.eye(5))))) == 1
