import getpass
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score, roc_curve

import biobench
from biobench.core.parameters import recorded
from biobench.pipeline.probes import FEW
from runs import run, scores

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

COUNTING = """
    from pathlib import Path
    CALLS = []

    class Pixels:
        view = biobench.View((8, 8), "grey")
        def __init__(self, power: float = 1.0, weights: Path | None = None):
            self.power = power
        def extract(self, faces):
            CALLS.append(len(faces))
            return np.array([face.image.ravel() for face in faces]) ** self.power
"""


def test_scores_do_not_depend_on_the_number_of_jobs(fam):
    found = []
    for jobs in (0, 1, 3):
        biobench.clear_cache()
        table = run(
            ["sift+nca", "hog+lmnn+knn", "lbp,tplbp+mdmml"], jobs=jobs, out=f"out{jobs}", seed=4
        )
        found.append(scores(table))
    np.testing.assert_array_equal(found[0], found[1])
    np.testing.assert_array_equal(found[0], found[2])


def test_a_result_holds_its_trials_and_no_private_detail(fam, scratch):
    table = run("hog+dmml", settings={"dmml.k": 3})
    result = biobench.load_result(table["folder"][0])
    assert sorted(path.name for path in result.folder.iterdir()) == [
        "result.json",
        "scores.parquet",
    ]
    trials, text = result.trials(), (result.folder / "result.json").read_text("utf-8")
    aucs = [roc_auc_score(fold["genuine"], fold["score"]) for _, fold in trials.groupby("fold")]
    assert (table["auc"][0], table["auc_std"][0]) == pytest.approx(
        (np.mean(aucs), np.std(aucs, ddof=1))
    )
    assert table["auc_pooled"][0] == pytest.approx(
        roc_auc_score(trials["genuine"], trials["score"])
    )
    assert {
        "dmml.k": 3,
        "hog.pca": 100,
        "svm.feature": "cosine",
    }.items() <= result.record.parameters.items()
    for private in (str(scratch), str(Path.home()), f'"{getpass.getuser()}"'):
        assert private not in text + trials.to_csv()


def test_sweeps_multiply_and_reach_only_their_systems(fam):
    table = run(
        ["hog", "hog+dmml"],
        settings={"dmml.k": (1, 5), "steps.pca": np.array([10, 20]), "hog.sqrt": False},
    )
    found = {(p["hog.pca"], p.get("dmml.k"), p["hog.sqrt"]) for p in table["parameters"]}
    assert found == {(pca, k, False) for pca in (10, 20) for k in (None, 1, 5)}
    assert len(np.unique(scores(table), axis=0)) == len(table) == 6


def test_work_is_shared_and_only_what_changed_is_redone(install, fam, scratch):
    def extracted(systems="pixels", **settings):
        plugin.CALLS.clear()
        run(systems, settings={f"pixels.{name}": value for name, value in settings.items()})
        probes = [count for count in plugin.CALLS if count == FEW]
        assert len(probes) == 3
        return sum(plugin.CALLS) - sum(probes)

    plugin = install(COUNTING, registers="extractor:Pixels")
    assert extracted(["pixels", "pixels+dmml", "pixels,hog+mdmml"]) == 80
    assert extracted() == extracted(pca=5) == 0
    assert extracted(power=2) == 80
    for content in "ab":
        (scratch / "weights.bin").write_text(content)
        assert (extracted(weights="weights.bin"), extracted(weights="weights.bin")) == (80, 0)
    (fam / "001_n.jpg").rename(fam / "001_N.JPG")
    assert extracted() == 0
    Image.open(fam / "002_n.jpg").rotate(5).save(fam / "002_n.jpg")
    assert extracted() > 0
    plugin = install(COUNTING.replace("**", "*"), registers="extractor:Pixels")
    assert extracted() == 80


def test_a_folder_is_recorded_by_its_content(tmp_path):
    for name, content in zip("abc", "xyx", strict=True):
        (tmp_path / name / "final").mkdir(parents=True)
        (tmp_path / name / "final/weights").write_text(content)
    a, b, c = (recorded(tmp_path / name / "final") for name in "abc")
    assert a == c != b
    assert a.startswith("final@")
    assert str(tmp_path) not in recorded(str(tmp_path / "a"))


def test_workers_leave_when_the_run_is_killed(install, fam, scratch):
    source = """
        class Slow:
            view = biobench.View()
            def extract(self, faces):
                import time
                print("working", flush=True)
                time.sleep(300)
    """
    site = Path(install(source, registers="extractor:Slow").__file__).parent
    command = [sys.executable, "-m", "biobench", "run", "fam", "--data=fam=fam", "-sslow+cosine"]
    environment = os.environ | {"PYTHONPATH": str(site)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=environment, text=True) as process:
        assert "working\n" in process.stderr
        process.kill()
        process.communicate(timeout=60)  # returns once no worker holds the pipe


@pytest.mark.parametrize(
    "damage", [lambda b: b[: len(b) // 2], lambda b: b[:300] + b"!!!!" + b[304:], lambda b: b""]
)
def test_damaged_cache_entries_are_computed_again(fam, scratch, damage):
    expected = scores(run("hog+dmml+knn"))
    biobench.clear_cache()
    run("hog+dmml")
    for path in (scratch / "cache").rglob("*.npz"):
        path.write_bytes(damage(path.read_bytes()))
    np.testing.assert_array_equal(scores(run("hog+dmml+knn", out="again")), expected)


def test_the_cache_is_private_and_clears_only_itself(fam, scratch):
    run("hog")
    (scratch / "cache/thesis.npz").touch()
    entries = list((scratch / "cache").glob("*/*"))
    assert all(
        stat.S_IMODE(path.stat().st_mode) & 0o077 == 0 for path in (entries[0].parent, *entries)
    )
    assert biobench.clear_cache().entries == len(entries)
    assert biobench.cache_info().bytes == 0
    assert (scratch / "cache/thesis.npz").exists()


def test_a_new_run_never_destroys_a_result(fam):
    first = Path(run("hog")["folder"][0])
    assert Path(run("hog")["folder"][0]) == first
    (first / "result.json").write_text("edited")
    folders = {run("hog")["folder"][0], run("hog", seed=1)["folder"][0], str(first)}
    assert len(folders) == len(list(first.parent.iterdir())) == 3
    assert (first / "result.json").read_text() == "edited"


def test_a_corrupt_image_is_named_and_its_trials_fail(fam):
    (fam / "003_m.jpg").write_bytes((fam / "003_m.jpg").read_bytes()[:900])
    with pytest.warns(biobench.BiobenchWarning, match=r"003_m.jpg: unreadable"):
        table = run(["hog+dmml", "lbp,hog+mdmml+knn"])
    trials = biobench.load_result(table["folder"][0]).trials()
    assert trials["probe"][trials["score"].isna()].tolist() == ["003/makeup"] * 2
    assert table["n_failed"].tolist() == [2, 2]
    assert table["n_genuine"].tolist() == [40, 40]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("raise KeyError('lost')", "KeyError: 'lost'"),
        ("raise SystemExit(3)", "SystemExit"),
        ("import os; os._exit(9)", "process died"),
        ("return np.ones(3)", r"returned float64 \(3,\), not numbers \(4, d\)"),
        ("return np.full((len(faces), 4), np.nan)", "NaN"),
        ("return [['a']] * len(faces)", "not numbers"),
    ],
)
def test_a_failing_system_does_not_stop_the_others(install, fam, body, cause):
    source = f"class Bad:\n view = biobench.View()\n def extract(self, faces):\n  {body}"
    install(source, registers="extractor:Bad")
    with pytest.raises(biobench.RunError, match=f"bad failed on fam: bad: .*{cause}") as raised:
        run(["bad", "hog+cosine"], jobs=int("os." in body))
    assert raised.value.table["system"].tolist() == ["hog+cosine"]


def test_workers_have_one_thread_each(install, fam):
    install(
        """
        class Threads:
            view, steps = biobench.View(), biobench.Steps(unit=False)
            def extract(self, faces):
                import cv2, numba, scipy.linalg, threadpoolctl, torch
                counts = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
                counts += [cv2.getNumThreads(), numba.get_num_threads(), torch.get_num_threads()]
                assert set(counts) == {1}, counts
                return np.array([face.image[0, 0] for face in faces])
        """,
        registers="extractor:Threads",
    )
    assert len(run("threads+cosine", jobs=1)) == 1


def test_any_scikit_learn_transformer_is_a_learner(install, fam):
    source = "from sklearn.discriminant_analysis import LinearDiscriminantAnalysis as LDA"
    install(source, registers="learner:LDA")
    assert run("hog+lda", settings={"hog.pca": 10, "lda.n_components": "8"})["auc"][0] > 0.6


def test_results_of_a_newer_format_are_named_and_passed_over(fam):
    newer, kept = map(Path, run(["hog", "lbp"])["folder"])
    content = json.loads((newer / "result.json").read_bytes())
    (newer / "result.json").write_text(json.dumps(content | {"format_version": 99}))
    with pytest.warns(biobench.BiobenchWarning, match=f"{newer.name}: a newer biobench"):
        assert [result.folder for result in biobench.load_results(["results"])] == [kept]


@pytest.mark.slow
def test_the_papers_order_holds_on_real_faces(shared, scratch):
    systems = ["sift", "sift+dmml", "lbp,hog,sift,tplbp+mdmml"]
    table = biobench.run("lfwcrop", systems, data={"lfwcrop": shared / "data/lfwcrop"})
    plain, dmml, mdmml = table["accuracy"]
    assert 0.63 < plain < 0.69
    assert dmml >= 0.70
    assert mdmml >= 0.75
    assert biobench.load_result(table["folder"][0]).record.protocol.as_published


def test_the_steps_are_ordinary_stages(fam):
    implied = scores(run("hog+dmml", settings={"hog.pca": 20}))
    bare = {"hog.sqrt": False, "hog.unit": False, "hog.pca": 0, "pca.n_components": 20}
    np.testing.assert_array_equal(
        scores(run("hog+sqrt+unit+pca+unit+dmml", settings=bare)), implied
    )
    assert run("lbp,hog+mdmml+wccn+cosine")["auc"][0] > 0.6


def test_operating_points_add_figures_but_no_result(cli, fam):
    plain, more = (
        run({"Ours": "hog"}, **given) for given in ({}, {"fmr": [0.25, 1e-6], "prior": 0.5})
    )
    assert plain[["label", "folder"]].equals(more[["label", "folder"]])
    assert (plain["label"][0], more["fnmr_at_fmr_0.000001"][0]) == ("Ours", None)
    trials = biobench.load_result(more["folder"][0]).trials()
    fmr, tar, _ = roc_curve(trials["genuine"], trials["score"], drop_intermediate=False)
    assert more["tar_at_fmr_0.25"][0] == pytest.approx(tar[fmr <= 0.25].max())
    assert more["min_dcf"][0] == pytest.approx((1 - tar + fmr).min())
    row = cli("report", "--fmr=0.25", "--format=json").json[0]
    name = "threshold_at_fmr_0.25"
    assert row[f"{name}_low"] < row[name] == pytest.approx(more[name][0])
    assert "25% FMR" in cli("report", "--fmr=0.25").out
