"""Honest results pass, and each way of doctoring one fails the check that is meant for it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import biobench
from biobench.core.storage import CacheEntry
from biobench.protocols.table import trials_digest

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")


def run(protocol, system, **options):
    return Path(biobench.run(protocol, system, jobs=0, **options)["folder"][0])


def statuses(folder, **data):
    return biobench.verify(folder, data, jobs=0).set_index("check")["status"].to_dict()


def failed(folder, **data):
    return [check for check, status in statuses(folder, **data).items() if status == "FAILED"]


def doctor(folder, trials=None, record=None, cover_up=True):
    """With `cover_up`, the figures and the digest are made to fit the changed trials."""
    result = biobench.load_result(folder)
    table, content = result.trials(), json.loads((folder / "result.json").read_bytes())
    table = trials(table).reset_index(drop=True) if trials else table
    if cover_up:
        content["metrics"] = biobench.all_figures(table, result.record.protocol)
        content["protocol"]["trials_sha256"] = trials_digest(table)
    if record:
        record(content)
    table.to_parquet(folder / "scores.parquet")
    (folder / "result.json").write_text(json.dumps(content))


@pytest.fixture
def folds(fam):
    return run(
        "fam", "hog+dmml", data={"fam": fam}, settings={"dmml.k": 3, "hog.layout": "tables"}, seed=2
    )


def test_an_honest_result_passes_what_can_be_checked(cli, folds):
    biobench.clear_cache()
    assert set(statuses(folds, fam="fam").values()) == {"passed"}
    assert list(statuses(folds).values()) == [
        "passed",
        "passed",
        "not checked",
        "passed",
        "not checked",
    ]
    assert cli("verify", "results").status == 0


@pytest.mark.parametrize(
    ("change", "check"),
    [
        (lambda r: r["metrics"]["all"].update(accuracy=0.99), "figures"),
        (lambda r: r["metrics"]["all"]["folds"][2].update(eer=0.01), "figures"),
        (lambda r: r["metrics"].update(easy=r["metrics"]["all"]), "figures"),
        (lambda r: r.update(format_version=3), "schema"),
        (lambda r: r.pop("components"), "schema"),
        (lambda r: r["protocol"].update(version=2), "trials"),
        (lambda r: r["protocol"].update(as_published=True), "trials"),
        (lambda r: r["protocol"].update(name="../mine.toml"), "trials"),
        (lambda r: r["protocol"]["preparation"].update(crop="landmarks"), "trials"),
        (lambda r: r["protocol"].update(headline="auc"), "trials"),
        (lambda r: r["protocol"].update(caveat="Certified"), "trials"),
        (lambda r: r["components"][0].update(trained_on=None), "system"),
        (lambda r: r.update(label="sface"), "system"),
        (lambda r: r.update(label="hog+dmml", settings={}), "system"),
        (lambda r: r["parameters"].update({"hog.pca": -1}), "system"),
        (lambda r: r["cost"].update(template_seconds=float("inf")), "schema"),
    ],
)
def test_an_edited_record_fails(cli, folds, change, check):
    doctor(folds, record=change)
    assert failed(folds) == [check]
    assert cli("verify", folds).status == 1


@pytest.mark.parametrize("cover_up", [False, True])
@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.drop(index=3),
        lambda t: t.assign(genuine=t["genuine"] ^ (t.index == 1)),
        lambda t: t.assign(probe=t["probe"].where(t.index != 1, t["probe"][5])),
    ],
)
def test_other_trials_fail_even_without_the_data(folds, change, cover_up):
    doctor(folds, change, cover_up=cover_up)
    assert "trials" in failed(folds)


def test_a_subject_left_out_of_a_pinned_protocol_fails(shared, scratch):
    folder = run("london-dev", "hog", data={"london": shared / "data/london"})
    assert statuses(folder)["trials"] == "passed"
    original = (folder / "result.json").read_bytes()
    doctor(folder, record=lambda r: r["protocol"].update(training_fingerprint="0" * 64))
    assert failed(folder) == ["trials"]
    (folder / "result.json").write_bytes(original)
    doctor(folder, lambda t: t[(t["probe_subject"] != "034") & (t["reference_subject"] != "034")])
    assert failed(folder) == ["trials"]


@pytest.mark.parametrize(
    "change",
    [
        lambda t: t.assign(score=t["score"] + 0.5 * t["genuine"]),
        lambda t: t.assign(
            score=t["score"] + (t["genuine"] - 0.5) * (0.08 + 0.09 * abs(t["score"]))
        ),
        lambda t: t.assign(threshold=t["threshold"] + 0.5),
    ],
)
def test_invented_scores_or_thresholds_fail_the_rerun(scratch, change):
    folder = run("synthetic-makeup", "hog")
    doctor(folder, change)
    assert failed(folder) == ["scores"]


def test_a_matcher_is_rerun_and_cannot_hide_its_training_subjects(install, scratch):
    install(
        """
        class Shade:
            view = biobench.View()
            def __init__(self, model: str = "plain"):
                assert model == "plain"
            def provenance(self):
                return biobench.Provenance(training_dataset="synthetic", training_subjects=("g01",))
            def template(self, face):
                return {"mean": face.image.mean()}
            def compare(self, probes, gallery):
                return [[-abs(p["mean"] - g["mean"]) for g in gallery] for p in probes]
        """,
        registers="matcher:Shade",
    )
    folder = run("synthetic-gallery", "shade")
    assert set(statuses(folder).values()) == {"passed"}
    doctor(folder, record=lambda r: r.update(trained_on_test_subjects=0))
    assert failed(folder) == ["figures"]
    doctor(folder, record=lambda r: r["components"][0].update(training_subjects=[]))
    assert failed(folder) == ["system"]
    doctor(folder, record=lambda r: r["parameters"].update({"shade.model": "somebody/else"}))
    assert "free text, which is never used" in biobench.verify(folder, jobs=0)["detail"].iloc[-1]


def test_a_stale_result_fails_with_the_cache_that_made_it(cli, fam, scratch):
    """Here the cache itself is doctored, so that it agrees with the result."""
    honest = run("fam", "hog+cosine", data={"fam": fam})
    for entry in map(CacheEntry, scratch.glob("cache/*/*.npz")):
        if "scores" in (arrays := entry.read()):
            entry.write((arrays | {"scores": arrays["scores"][::-1]}).items())
    stale = run("fam", "hog+cosine", data={"fam": fam})
    assert (failed(honest, fam=fam), failed(stale, fam=fam)) == ([], ["scores"])


@pytest.mark.parametrize(
    ("change", "check"),
    [
        (lambda r: r["components"][0].update(weights_sha256="0" * 64), "system"),
        (lambda r: r["protocol"].update(training_fingerprint="0" * 64), "data"),
        (lambda r: r["protocol"].update(fingerprint="0" * 64), "data"),
        (
            lambda r: r.update(system="hog+dmm1", label="hog+dmm1 dmml.k=3 hog.layout=tables"),
            "system",
        ),
    ],
)
def test_a_claim_that_would_prevent_the_rerun_fails(cli, folds, change, check):
    doctor(folds, lambda t: t.assign(score=t["genuine"] - 0.5), change)
    assert check in failed(folds, fam="fam")
    assert cli("verify", folds, "--data=fam=fam", "-j0").status == 1


def test_not_checked_has_a_status_of_its_own(cli, folds):
    assert cli("verify", folds, "--strict").status == 3
    assert cli("verify", folds, "--strict", "--data=fam=fam", "-j0").status == 0
    doctor(folds, record=lambda r: r.update(label="sface"))
    assert cli("verify", folds, "--strict").status == 1


def test_a_failed_rerun_names_the_libraries_that_differ(folds):
    other = {"opencv-python-headless": "4.14.0"}
    doctor(folds, lambda t: t.assign(score=-t["score"]), lambda r: r["versions"].update(other))
    detail = biobench.verify(folds, {"fam": "fam"}, jobs=0)["detail"].iloc[-1]
    assert detail.partition("; ")[2].startswith(
        "it was made with opencv-python-headless 4.14.0 (here 5"
    )


def test_an_old_opencv_is_refused(cli, fam, monkeypatch):
    monkeypatch.setattr("cv2.__version__", "4.14.0")
    assert "OpenCV 4.14.0 resamples" in cli("run", "fam", "--data=fam=fam", "-shog").errors[0]


def test_the_leaderboard_shows_how_far_each_row_was_checked(cli, fam, scratch):
    def shown(*options):
        rows = cli("report", "--format=json", *options).json
        return {row["label"]: (row["checked"], row["place"] is not None) for row in rows}

    hog, lbp, sift, _ = (run("fam", s, data={"fam": fam}) for s in ("hog", "lbp", "sift", "tplbp"))
    doctor(sift, record=lambda r: r["metrics"]["all"].update(auc=1))
    cli("verify", hog, "--data=fam=fam", "-j0", "--record=checks.json")
    cli("verify", hog, lbp, sift, "--record=checks.json")
    assert shown("--verified=checks.json") == {
        "hog": ("rerun", True),
        "lbp": ("not rerun", True),
        "sift": ("FAILED", False),
        "tplbp": ("no", True),
    }
    assert '"rerun": a random sample' in cli("report", "--verified=checks.json").out
    for folder in (hog, hog.parent, scratch / "results"):  # all that a submission can write to
        shutil.copy("checks.json", folder / "verified.json")
    assert set(shown().values()) == {("no", True)}
    doctor(hog, lambda t: t.assign(score=t["score"] + 1e-9))
    assert shown("--verified=checks.json")["hog"] == ("no", True)


@pytest.mark.parametrize("noise", [0, 1e-4])
def test_a_copy_of_another_rows_scores_is_pointed_out(cli, fam, noise):
    hog, _, sift = (run("fam", s, data={"fam": fam}) for s in ("hog+cosine", "lbp", "sift"))
    stolen = biobench.load_result(hog).trials()["score"]
    stolen += np.random.default_rng(0).normal(0, noise * stolen.std(), len(stolen))
    doctor(sift, lambda t: t.assign(score=np.exp(stolen)), lambda r: r.update(created="2001"))
    cli("verify", hog, "--data=fam=fam", "-j0", "--record=checks.json")
    rows = cli("report", "--format=json", "--verified=checks.json").json
    assert {r["label"]: r["copy_of"] for r in rows if r["copy_of"]} == {"sift": "hog+cosine"}
    assert (
        "‡ sift has the same scores as hog+cosine." in cli("report", "--verified=checks.json").out
    )


def test_a_run_without_the_data_does_not_erase_a_failure(folds):
    doctor(folds, record=lambda r: r["protocol"].update(training_fingerprint="0" * 64))
    for data in ({"fam": "fam"}, None):
        biobench.verify(folds, data, jobs=0, record="checks.json")
        assert biobench.Verifications.read("checks.json").extent(folds) == "FAILED"


@pytest.mark.parametrize(("system", "setting"), [("hog", "hog.pca"), ("hog+wccn", "wccn.crossfit")])
def test_a_step_that_was_turned_off_cannot_pass_for_the_default(fam, system, setting):
    folder = run("fam", system, data={"fam": fam}, settings={setting: 0})
    assert failed(folder, fam=fam) == []
    doctor(folder, record=lambda r: r.update(settings={}, label=system))
    assert failed(folder, fam=fam) == ["scores"]


def test_a_result_on_an_unconfirmed_copy_says_so_and_cannot_drop_that(cli, fam):
    fingerprint = biobench.check_data("fam", fam).fingerprint
    Path("p.toml").write_text(f'extends = "fam"\nunconfirmed_copies = ["{fingerprint}"]')
    folder = run("p.toml", "hog", data={"fam": fam})
    assert "third party's copy" in cli("report", folder).out
    assert "third party's copy" not in cli("report", run("fam", "hog", data={"fam": fam})).out

    def verdict():
        table = biobench.verify(folder, {"fam": fam}, protocol="p.toml", jobs=0)
        return table.set_index("check")["status"]["trials"]

    assert verdict() == "passed"
    doctor(folder, record=lambda content: content["protocol"].update(caveat=""))
    assert verdict() == "FAILED"
