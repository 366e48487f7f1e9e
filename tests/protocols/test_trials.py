"""The built-in protocols on generated trees in the real layouts, and on the real data."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

import biobench
from biobench import Dataset, InputError, Sample
from biobench.components.grammar import parse_system
from biobench.components.registry import registry
from biobench.components.settings import as_sweeps, check_settings
from biobench.protocols.data import Datasets
from biobench.protocols.loading import load, load_protocol
from biobench.protocols.plan import make_plan

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")


def plan_of(name, folder):
    protocol = load_protocol(name)
    return make_plan(protocol, Datasets({protocol.dataset: folder}).read(protocol.dataset))


def touch(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def subjects(plan, rows):
    return {plan.sets[row].subject for row in np.ravel(rows)}


@given(
    st.sets(st.text("abAB07 é", min_size=1, max_size=4), min_size=10, max_size=40),
    st.integers(2, 5),
)
def test_folds_are_disjoint_and_use_each_image_once_per_kind(names, folds):
    samples = [Sample(f"{n}/{v}", n, Path("gone"), v) for n in names for v in ("bare", "makeup")]
    protocol = load_protocol("fam").model_copy(
        update={"engine_keys": {"reference": "bare", "probe": "makeup", "folds": folds}}
    )
    trials = make_plan(protocol, Dataset(samples)).trials
    assert trials.equals(make_plan(protocol, Dataset(samples[::-1])).trials)
    for kind in (trials[trials["genuine"]], trials[~trials["genuine"]]):
        assert sorted(kind["reference_subject"]) == sorted(kind["probe_subject"]) == sorted(names)
    for _, fold in trials.groupby("fold"):
        assert set(fold["reference_subject"]) == set(fold["probe_subject"])
    assert np.ptp(trials.groupby("fold").size()) <= 2


def test_fam_in_two_folders_with_litter_gives_the_same_trials(fam, scratch):
    expected = plan_of("fam", fam).record
    for path in list(fam.iterdir()):
        folder = fam / ("Make up" if "_m" in path.name else "sans/café")
        folder.mkdir(parents=True, exist_ok=True)
        path.rename(folder / path.name.upper())
    touch(fam, ["__MACOSX/001_n.jpg", "Make up/._001_m.jpg", "Thumbs.db", "001_n.txt"])
    (fam / "sans/loop").symlink_to(fam)
    assert plan_of("fam", fam).record == expected
    touch(fam, ["copy/001_n.png"])
    with pytest.raises(InputError, match=r"both .*001_n.png and .*001_N.JPG are the image"):
        plan_of("fam", fam)


@pytest.mark.parametrize(
    ("name", "tested", "trained"),
    [
        ("lfwcrop", 1680, 1344),
        ("lfwcrop-dev", 560, 448),
        ("london", 102, 0),
        ("london-heldout", 30, 72),
        ("london-heldout-occluded", 30, 72),
        ("london-dev", 24, 48),
    ],
)
def test_the_open_data_is_as_pinned(shared, name, tested, trained):
    plan = plan_of(name, shared / "data" / name.split("-")[0])
    assert plan.protocol.published.fingerprint
    assert plan.record.as_published
    assert plan.trials["probe_subject"].nunique() == tested
    assert (len(subjects(plan, plan.splits[0].training.rows)) if plan.trains else 0) == trained


def test_full_downloads_give_the_same_trials(shared, tmp_path):
    more = {
        "lfwcrop": ["Aaron_Eckhart_0001.ppm", "Aaron_Peirsol_0003.ppm", "lists/01_test_same.txt"],
        "london": ["neutral_left_profile/001_01.jpg", "smiling_left_3quarter/001_07.jpg"],
    }
    for name, files in more.items():
        touch(tmp_path / name, files)
        (tmp_path / name / "rest").symlink_to(shared / "data" / name)
        assert plan_of(name, tmp_path / name).differences == []


def test_a_copy_without_all_training_subjects_is_set_apart(shared, tmp_path):
    for path in (shared / "data/london").glob("*/0*.jpg"):
        (tmp_path / path.name).symlink_to(path)
    partial, whole = (plan_of("london-dev", f) for f in (tmp_path, shared / "data/london"))
    assert "training subjects, not 48" in partial.differences[0]
    assert partial.record.identity != whole.record.identity


def test_extending_a_range_keeps_its_other_end(tmp_path):
    (tmp_path / "p.toml").write_text('extends = "london-dev"\nsubjects.last = "060"')
    chosen = load(tmp_path / "p.toml").built_engine().subjects
    assert [name in chosen for name in ("033", "034", "060", "061")] == [False, True, True, False]


def test_london_has_its_attributes(shared):
    samples = Datasets({"london": shared / "data/london"}).read("london").samples
    of = {sample.subject: sample.attributes for sample in samples}
    assert of["001"] == {"age": "24", "gender": "female", "ethnicity": "white"}
    assert sum("age" not in attributes for attributes in of.values()) == 2


def test_lfw_has_the_trials_of_view_2(shared, tmp_path):
    text = (shared / "data/lfw/pairs.txt").read_text()
    rows = [line.split() for line in text.splitlines()[1:]]
    pairs = [[(r[0], r[1]), (r[0] if len(r) == 3 else r[2], r[-1])] for r in rows]
    touch(tmp_path, {f"lfw/{name}/{name}_{int(n):04}.jpg" for pair in pairs for name, n in pair})
    (tmp_path / "pairs.txt").write_text(text, newline="\r\n")
    plan = plan_of("lfw", tmp_path / "lfw")
    assert plan.record.as_published
    assert plan.trials.groupby(["fold", "genuine"]).size().tolist() == [300] * 20
    assert plan.trials.iloc[300][["reference", "probe"]].tolist() == [
        "Abdel_Madi_Shabneh_0001",
        "Dean_Barker_0001",
    ]
    (tmp_path / "lfw/Abel_Pacheco/Abel_Pacheco_0004.jpg").unlink()
    assert "for lack of Abel_Pacheco_0004" in plan_of("lfw", tmp_path).differences[-1]


def test_lfw_runs_on_uncropped_photos(shared, scratch):
    lines = ["3 2"]
    for fold in range(3):
        lines += [
            f"P{fold}_a 1 2",
            f"P{fold}_b 1 2",
            f"P{fold}_a 1 P{fold}_b 2",
            f"P{fold}_b 1 P{fold}_a 2",
        ]
        for index, name in enumerate(["a_0001", "a_0002", "b_0001", "b_0002"]):
            photo = data.astronaut()[:250, 100:350][:, :: 1 if index < 2 else -1]
            Image.fromarray(photo).rotate(fold + index / 4).save(f"P{fold}_{name}.jpg")
    Path("pairs.txt").write_text("\n".join(lines))
    assert biobench.run("lfw", "hog+cosine", data={"lfw": "."}, jobs=0)["auc"][0] > 0.8
    Path("pairs.txt").write_text("\n".join(lines).replace("P2_b 1 P2_a", "P2_b 1 P0_a"))
    with pytest.raises(InputError, match="folds that share subjects, such as P0_a"):
        biobench.run("lfw", "hog+svm", data={"lfw": "."})
    Path("p.toml").write_text('engine = "pair-folds"\ndataset = "lfw"\npairs = "listed"')
    with pytest.raises(InputError, match="both training and test: subject P0_a"):
        biobench.run("p.toml", "hog", data={"lfw": "."})


def test_bosphorus_with_its_gaps_and_repeats(tmp_path):
    poses = ["YR_R10_0", "YR_R20_0", "YR_R30_0", "YR_R45_0", "YR_L45_0", "YR_R90_0", "IGN_INV_0"]
    for subject in (f"bs{index:03}" for index in range(105)):
        neutral = ["N_N_2", "N_N_10"] if subject == "bs001" else ["N_N_0", "N_N_1"]
        emotions = ["E_HAPPY_0", "E_HAPPY_1", "E_ANGER_0"] if subject < "bs010" else []
        touch(tmp_path, [f"{subject}/{subject}_{name}.png" for name in neutral + poses + emotions])
    plan = plan_of("bosphorus", tmp_path)
    assert "(9 conditions, not 13)" in plan.differences[0]
    assert "no probes for E-Su, E-Fe, E-Sa, E-Di" in plan.differences
    assert sorted(set(plan.trials["reference"]))[:2] == ["bs000_N_N_0", "bs001_N_N_2"]
    assert len(plan.trials) == 105 * (105 * 5 + 30)
    assert plan.record.conditions["E-All"] == ["E_ANGER", "E_HAPPY"]
    assert "E-Fe" not in plan.record.conditions
    heldout = plan_of("bosphorus-heldout-occluded", tmp_path)
    assert max(subjects(heldout, heldout.blocks[0].pairs())) == "bs029"
    assert len(subjects(heldout, heldout.splits[0].training.rows)) == 75


def test_multipie_keeps_those_who_came_to_every_session(shared, tmp_path):
    always = (shared / "data/multipie/subjects_in_all_four_sessions.txt").read_text().split()
    always = [subject.zfill(3) for subject in always if subject.isdecimal()]
    touch(tmp_path, ["session01/multiview/001/01/05_1/001_01_01_051_07.png"])
    with pytest.raises(InputError, match="only Multi-PIE's low-resolution"):
        plan_of("multipie", tmp_path)
    for session, recordings in enumerate((2, 3, 3, 3), start=1):
        for subject in [*always, f"90{session}"]:
            names = [f"{subject}_0{recording + 1}.JPG" for recording in range(recordings)]
            touch(tmp_path / f"session0{session}/highres/{subject}", names)
    plan = plan_of("multipie", tmp_path)
    assert plan.record.as_published
    assert len(plan.trials) == 129 * 129 * 10
    assert plan.record.conditions["T-S0"] == ["session01_02"]


@pytest.mark.parametrize("name", [entry.component.name for entry in registry().of("suite")])
def test_suites_name_only_what_exists(name):
    suite = load(name)
    for runs in suite.runs:
        for protocol in map(load_protocol, runs.protocols or suite.protocols):
            systems = [parse_system(system, protocol.classifier) for system in runs.systems]
            check_settings(as_sweeps(runs.set), [entry for system in systems for entry in system])
            assert all(parse_system(system, protocol.classifier) for system in protocol.baselines)


@pytest.mark.slow
def test_the_makeup_suite_runs_whole(fam):
    table = biobench.run("makeup-paper", data={"fam": fam}, settings={"steps.pca": 20})
    assert len(table) == table["folder"].nunique() == 59
    assert table["auc"].median() > 0.6  # chance is 0.5
