import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

import biobench
import biobench_leaderboard
from biobench.faces.cutting import Cutter
from biobench.faces.degrading import degraders
from biobench.faces.preparation import Preparation
from biobench.protocols.loading import load
from biobench.workflows.authoring.exercises import portrait
from notes import note, noted
from people import FOLDS, GALLERY, cosines, pixels, result_of, run, statuses, write_people

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")
LISTED = 'engine = "trial-list"\ndataset = "csv"\ntrials = "pairs.txt"\n'
PASSED = {("passed", "")}


@pytest.fixture
def people(scratch):
    write_people(site=lambda person: "AB"[person % 2])
    pairs = [
        f"p{n}a.png p{(n + other) % 9}a.png {int(not other)}" for n in range(9) for other in (1, 2)
    ]
    pairs += [f"p{n}a.png p{n}b.png 1" for n in range(9)]
    Path("pairs.txt").write_text("\n".join(pairs))


@pytest.fixture
def no_plots(monkeypatch):
    monkeypatch.setattr("biobench_leaderboard.studies.save_plots", lambda *_: None)


def applied(text, photo=None):
    return degraders(text)[0].applied(photo or portrait()).astype(float)


def test_each_built_in_does_what_it_says():
    photo = portrait()
    clean = photo.image.astype(float)
    blurred = gaussian_filter(clean, (3, 3, 0), mode="mirror")
    assert abs(applied("blur=3") - blurred).max() < 2
    is_middling = abs(clean - 128) < 60
    assert (applied("noise=10") - clean)[is_middling].std() == pytest.approx(10, rel=0.01)
    doubled = (applied("noise=20") - clean) - 2 * (applied("noise=10") - clean)
    assert abs(doubled[is_middling]).mean() < 1
    grey = biobench.Face(
        np.full((4, 4, 3), 188, np.uint8), photo.landmarks
    )  # half of white's light
    assert [applied(f"exposure={n}", grey).mean() for n in (-1, 0, 1)] == [137, 188, 255]
    quarter = Image.fromarray(photo.image).reduce(4).resize((512, 512), Image.Resampling.BICUBIC)
    between = np.linalg.norm(photo.landmarks[1] - photo.landmarks[0])
    assert abs(applied(f"resolution={between / 4}") - quarter).mean() < 1
    assert (applied("resolution=50") == clean).all()
    assert 0 < abs(applied("jpeg=90") - clean).mean() < abs(applied("jpeg=10") - clean).mean() / 2
    areas = [
        (applied(f"eyes={n} colour=blue") == (120, 170, 215)).all(axis=2).sum() for n in (1, 2)
    ]
    assert areas[1] / areas[0] == pytest.approx(4, rel=0.03)


@pytest.mark.parametrize("crop", ["landmarks", "aligned", "viola-jones", "none"])
@pytest.mark.parametrize("view", [None, biobench.ARCFACE])
def test_the_face_stays_where_it_was_and_masks_are_the_twins(scratch, crop, view):
    Image.fromarray((photo := portrait()).image).save("photo.png")
    landmarks = dict(zip(biobench.LANDMARKS, photo.landmarks.tolist(), strict=True))
    sample = biobench.Sample("a", "a", Path("photo.png"), landmarks=landmarks)
    cutter = Cutter.of(Preparation(crop=crop, masks=["eyes", "mouth"]))
    clean, twin = (cutter.cut(sample, view, is_masked) for is_masked in (False, True))
    same, masked = (
        cutter.cut(sample, view, False, each, clean.located).face
        for each in degraders(["exposure=0", "masks=1"])
    )
    assert abs(same.image.astype(int) - clean.face.image).max() <= 1
    np.testing.assert_array_equal(masked.landmarks, clean.face.landmarks)
    changed = [abs(f.image.astype(int) - same.image).max(axis=2) > 60 for f in (masked, twin.face)]
    assert (changed[0] & changed[1]).sum() > 0.85 * (changed[0] | changed[1]).sum()


def test_the_detector_meets_the_degraded_photo_only_if_the_protocol_says_so(
    shared, scratch, no_plots
):
    protocol = 'extends = "london-dev"\nsubjects.last = "037"\nconditions.a = ["smiling_front"]\n'
    options = {"degrade": "exposure=-10", "data": {"london": shared / "data/london"}}

    def thumbnail(image):
        return image[:64, :64].ravel() + 1.0

    kept, again = (
        run(protocol + line, thumbnail, **options).set_index("condition")["n_failed"]
        for line in ("", "faces.detect_again = true")
    )
    assert (kept["exposure=-10"], again["all"]) == (0, 0)
    assert again["exposure=-10 detected again"] > 0


@pytest.mark.parametrize("protocol", [GALLERY, FOLDS, LISTED], ids=["gallery", "folds", "list"])
def test_only_probes_are_degraded_on_every_engine(people, no_plots, protocol):
    def negated(probe, reference):
        return -abs(probe / 255 - reference / 255).mean()

    table = run(protocol, [pixels, negated], degrade={"exposure": [-1, 1]})
    assert {"all", "exposure=-1", "exposure=1"} <= set(table["condition"])
    clean, dark = (result_of(table, name).trials() for name in ("all", "exposure=-1"))
    pd.testing.assert_frame_equal(*(t.filter(regex="ref|probe|gen|fold") for t in (clean, dark)))

    def darkened(image):
        return np.uint8(applied("exposure=-1", biobench.Face(image, np.zeros((5, 2)))))

    names = clean["reference"], clean["probe"]
    np.testing.assert_allclose(clean["score"], cosines(*names), atol=1e-5)
    np.testing.assert_allclose(dark["score"], cosines(*names, degrade=darkened), atol=1e-5)
    first = clean.iloc[0]
    images = (
        np.array(Image.open(f"people/{first[s].replace('/', '')}.png"))
        for s in ("probe", "reference")
    )
    expected = negated(darkened(next(images)), next(images))
    assert result_of(table, "exposure=-1", 1).trials()["score"][0] == pytest.approx(expected)


@pytest.mark.parametrize(
    "protocol", [GALLERY, FOLDS, GALLERY.replace('"a"', '"[ab]"').replace('early = ["b"], ', "")]
)
def test_a_study_gives_the_very_results_of_its_runs_one_by_one(people, no_plots, protocol):
    systems = ["hog+wccn", "hog,lbp+snorm+weighted"]
    together = run(protocol, systems, degrade=["blur=1,2", "noise=9"])
    alone = [run(protocol, systems, degrade=each) for each in ((), "noise=9", "blur=2", "blur=1")]
    assert set(together["folder"]) == set(pd.concat(alone)["folder"])
    assert len(list(Path("results/p").iterdir())) == 2 * 4
    assert statuses(result_of(together, "noise=9", 1).folder) == PASSED


def test_references_are_extracted_once_and_a_learner_is_fitted_once(people, no_plots):
    def counted(image):
        note("faces", 1)
        return pixels(image)

    class Counted:
        def fit(self, X, y):
            note("fits", len(X))

        def transform(self, X):
            return X

    run(GALLERY, [(counted, Counted)], degrade="blur=1,2,3")
    probed = 3 * 4
    assert len(noted("faces")) == 120 + 3 * 40 + probed
    assert noted("fits").count(60) == 1


def test_the_tables_and_curves_pair_each_severity_with_the_clean_run(people, cli):
    Path("p.toml").write_text(GALLERY + "groups.site = []")
    Path("study.toml").write_text(
        'protocols = ["p.toml"]\ndegrade = ["jpeg=10,50"]\n[[runs]]\nsystems = ["Ours=hog"]'
    )
    shown = cli("run", "study.toml", "--data=csv=people", "-j0").out
    folder = Path("results/studies/study")
    assert {"p-eer_under_jpeg.pdf", "p-fnmr_under_jpeg.svg", "p-faces.png"} <= {
        path.name for path in folder.iterdir()
    }
    lines = shown.split("Under jpeg\n")[1].splitlines()[2:5]
    assert [line.replace("!", "").split()[1] for line in lines] == ["clean", "50", "10"]
    assert "p: Under jpeg, by condition" in (folder / "tables.tex").read_text()
    rows = pd.read_csv(folder / "tables.csv").set_index("condition")
    assert rows["board"].nunique() == 1
    folders = rows["folder"]["jpeg=10"], rows["folder"]["all"]
    paired = biobench_leaderboard.compare(*folders).set_index(["condition", "metric"])
    for condition, name in (("all", "jpeg=10"), ("late", "late, jpeg=10")):
        found = rows.loc[name, ["eer_rise", "eer_rise_low"]].tolist()
        assert found == pytest.approx(
            paired.loc[(condition, "eer"), ["difference", "low"]].tolist()
        )
    degraded = biobench.load_result(folders[0]).trials()
    rejected = degraded["score"][degraded["genuine"]] < rows["threshold_at_fmr_0.01"]["all"]
    assert rows["fnmr_at_clean_threshold"]["jpeg=10"] == pytest.approx(rejected.mean())

    record = json.loads((path := Path(folders[0], "result.json")).read_text())
    record["protocol"]["degradation"]["arguments"]["quality"] = 1
    path.write_text(json.dumps(record))
    assert "FAILED" in dict(statuses(folders[0]))
    record["clean_scores_sha256"] = "of other weights"
    path.write_text(json.dumps(record))
    assert biobench_leaderboard.report("results")["board"].nunique() == 2


def test_only_the_severity_that_gave_a_warning_is_marked(people, cli):
    Path("p.toml").write_text(GALLERY)
    cli("run", "p.toml", "--data=csv=people", "-slbp", "--set=lbp.pca=5", "--degrade=blur=1", "-j0")
    stored = biobench.load_results(["results"])
    (path,) = (each.folder / "result.json" for each in stored if each.record.protocol.degradation)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"notes": ["too soft"]}))
    assert "!" not in cli("report", "--tables=ranking,overview").out
    shown = cli("report", "--tables=degradations").out
    clean, blurred = shown.split("Under blur\n")[1].splitlines()[2:4]
    assert ("!" in clean, "!" in blurred) == (False, True)
    assert "under blur=1 – too soft" in shown


def test_an_edited_degradation_is_scored_as_it_is_now(people, no_plots):
    source = (
        "class Shift:\n def __init__(self, by: int): self.by = by\n"
        " def degrade(self, photo, random): return photo.image {} self.by"
    )
    for sign, expected in (("+", lambda image: image + 3), ("-", lambda image: image - 3)):
        Path("shift.py").write_text(source.format(sign))
        with biobench.using("shift.py"):
            trials = result_of(run(GALLERY, degrade="shift=3"), "shift=3").trials()
        found = cosines(trials["reference"], trials["probe"], degrade=expected)
        np.testing.assert_allclose(trials["score"], found, atol=1e-5)
    Path("shift.py").write_text(source.format("[::2] *"))
    with biobench.using("shift.py"), pytest.raises(biobench.InputError, match="shift: it returned"):
        run(GALLERY, degrade="shift=3")


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("blurr=1", "did you mean 'blur'"),
        ("blur=-1", "blur=-1: input should be greater than 0"),
        ("blur=nan", "finite"),
        ("jpeg=101", "less than or equal to 100"),
        ("jpeg=0.5", "integer"),
        ("blur=", "write it like blur=1,2,4"),
        ("blur=1,jpeg=20", "each degradation by itself"),
        ("blur=1 noise=2", "with another --degrade"),
        ("masks=1 colour=pink", "'black', 'white'"),
        ("masks=1 color=white", "did you mean 'colour'"),
        ("blur=" + ",".join(str(n / 9) for n in range(1, 300)), "at most 200"),
    ],
    ids=range(11),
)
def test_bad_input_gets_one_line_before_any_work(cli, given, message):
    output = cli("run", "synthetic-gallery", "-shog", "--degrade", given)
    assert (output.status, len(output.err.splitlines())) == (2, 1)
    assert message in output.err
    assert not Path("results").exists()


def test_embeddings_cannot_be_degraded(people):
    np.savez("e.npz", ids=["p0/a", "p0/b"], embeddings=np.eye(2))
    with pytest.raises(biobench.InputError, match="computed on clean images"):
        run(GALLERY, "e.npz", degrade="blur=1")


def test_the_suite_has_every_built_in():
    installed = biobench.components("degradation")["name"]
    assert {each.name for each in degraders(load("robustness").degrade)} == set(installed)


@pytest.mark.parametrize("protocol", [FOLDS, 'dev_subjects.first = "p25"\n' + FOLDS])
def test_every_threshold_is_the_clean_runs(people, no_plots, protocol):
    table = run(protocol + "groups.site = []", "hog", degrade="noise=80", settings={"hog.pca": 0})
    clean, noisy = (result_of(table, name) for name in ("all", "noise=80"))
    assert noisy.trials()["threshold"].equals(clean.trials()["threshold"])
    if "dev" in protocol:
        pd.testing.assert_frame_equal(noisy.dev_trials(), clean.dev_trials())
    rows = biobench_leaderboard.report("results").set_index("condition")
    assert rows["fnmr"]["site: overall, noise=80"] == rows["fnmr_at_clean_threshold"]["noise=80"]
    assert statuses() == PASSED
    with pytest.raises(biobench.InputError, match="fitted on degraded trials"):
        other = result_of(run(protocol + "groups.site = []", degrade="noise=80"), "noise=80")
        biobench.fuse(noisy.folder, other.folder)


def test_a_suite_names_files_from_its_own_folder(people, cli):
    Path("paper").mkdir()
    Path("paper/mine.py").write_text("def mine(image): return image.ravel() - 128.0")
    Path("paper/p.toml").write_text(GALLERY)
    Path("paper/s.toml").write_text('protocols = ["p.toml"]\n[[runs]]\nsystems = ["Ours=mine.py"]')
    assert (
        cli("run", "paper/s.toml", "--data=csv=people", "-j0", "--json").json[0]["label"] == "Ours"
    )
