import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from biobench import InputError
from biobench.components.grammar import parse_system
from biobench.components.naming import named

RUN = ("run", "fam", "--data", "fam=fam", "--jobs", "0")


@pytest.mark.parametrize("arguments", [["--help"], ["list"], ["run", "--help"], ["cache", "info"]])
def test_light_commands_import_nothing_heavy(arguments):
    code = f"import sys, biobench.cli as c; assert not c.main({arguments}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1]
    assert not {"torch", "sklearn", "pandas", "cv2", "numpy", "numba"} & set(modules.split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("run", "lfwcorp"), "did you mean 'lfwcrop'?"),
        (("run", "lfwcrop"), "give --data lfwcrop=PATH"),
        (("run", "makeup-paper"), "--data fam=PATH or --data fbd=PATH or"),
        (("run", "fam", "--data", "fam=fan"), "no folder fan for dataset 'fam'; did you mean fam?"),
        (("run", "fam", "--data", "fam"), "NAME=PATH"),
        (("run", "fam", "--data", "lfwcrop-dev=fam"), "did you mean 'lfwcrop'?"),
        (("run", "lfwcrop", "--data", "lfwcrop=fam"), "no images named like Aaron_Peirsol_0001"),
        (("run", "gone.toml"), "gone.toml: No such file"),
        ((*RUN, "-s", "sift+dmmll"), "did you mean 'dmml'?"),
        ((*RUN, "-s", "dmml+sift"), "is learner+extractor; a system is"),
        ((*RUN, "-s", "orb+svm"), "is matcher+classifier"),
        ((*RUN, "-s", "sift+"), "empty name"),
        ((*RUN, "-s", "sift,sift"), "twice"),
        ((*RUN, "--set", "dmml.kk=3"), "did you mean 'dmml.k'?"),
        ((*RUN, "--set", "dmlm.k=3"), "did you mean 'dmml'?"),
        ((*RUN, "--set", "steps.pac=3"), "did you mean 'steps.pca'?"),
        ((*RUN, "--set", "dmml.k=3,0"), "dmml.k=0: input should be greater than or equal to 1"),
        ((*RUN, "--set", "dmml.k=three"), "valid integer"),
        ((*RUN, "--set", "lbp.layout=table"), "'text' or 'tables'"),
        ((*RUN, "--set", "svm.C=nan"), "svm.C=nan"),
        ((*RUN, "--set", "sift.whiten=true", "--set", "sift.pca=0"), "a part of PCA"),
        ((*RUN, "--set", "k=3"), "names no component"),
        ((*RUN, "--set", "dmml.k"), "NAME=VALUE"),
        ((*RUN, "--out", "fam/001_n.jpg"), "cannot write results"),
        ((*RUN, "--seed", "-1"), "seed -1"),
        ((*RUN, "--fmr", "1e-3,5"), "fmr=5: give a fraction"),
        ((*RUN, "--prior", "0"), "prior=0.0: give a fraction"),
        (("run", "gone.txt", "-shog"), "no file"),
        ((*RUN, "-s", "gone.npz"), "no file gone.npz"),
        ((*RUN, "--job", "2"), "--jobs"),
        ((*RUN, "-s", "\x1b[31mred"), r"'\x1b[31mred'"),
        (("list", "extrator"), "did you mean 'extractor'?"),
        (("report",), "no results in"),
        (("report", "gone"), "no folder gone"),
        (("data", "check", "famm"), "did you mean 'fam'?"),
        (("match", "gone.jpg", "fam/001_n.jpg", "-s", "hog"), "gone.jpg: unreadable (No such file"),
        (("match", "a.jpg", "b.jpg", "-s", "hog+dmml"), "has to be fitted"),
    ],
)
def test_bad_input_gets_one_line(cli, fam, arguments, message):
    output = cli(*arguments)
    assert (output.status, output.out, len(output.err.splitlines())) == (2, "", 1)
    assert message in output.errors[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('extends = "fam"\nfold = 3', "did you mean 'folds'?"),
        ('extends = "fam"\nfaces.corp = "none"', "did you mean 'crop'?"),
        ('extends = "fam"\nfolds = 1', "folds: Input should be greater"),
        ('extends = "fam"\nfolds = 30', "needs 60 subjects"),
        ('extends = "fam"\nprobe = "bare"', "choose the same images"),
        ('extends = "fam"\nfaces.crop = "align"', "did you mean 'aligned'?"),
        ('extends = "fam"\nfaces.detector = "yunit"', "did you mean 'yunet'?"),
        ('extends = "london"\ntraining_subjects.frist = "1"', "did you mean 'first'?"),
        ('extends = "london"\nfaces.masks = ["eye"]', "did you mean 'eyes'?"),
        ('extends = "london"\nfaces.masks = [{around = ["nos"]}]', "did you mean 'nose'?"),
        ('extends = "london"\nfaces.masks = [{image = "gone.png"}]', "gone.png is unreadable"),
        ('extends = "fam"\nprobe = "make-up"', "did you mean 'makeup'?"),
        ('extends = "synthetic-gallery"\ngallery = "frnt"', "did you mean 'front'?"),
        ('extends = "p.toml"', "circle"),
        ('extends = "demo"', "is a suite"),
        ('engine = "pairfolds"', "did you mean 'pair-folds'?"),
        ('engine = "pair-folds"', "dataset: Field required"),
        ("engine = ", "Invalid value"),
        ("a = " + "[" * 5000, "p.toml"),
        ('[[runs]]\nsystems = ["hog"]', "names no protocols"),
    ],
)
def test_a_bad_protocol_file_gets_one_line(cli, fam, scratch, content, message):
    (scratch / "p.toml").write_text(content)
    output = cli("run", "p.toml", "--data", "fam=fam")
    assert (output.status, len(output.err.splitlines())) == (2, 1)
    assert message in output.errors[0]


WORDS = ["sift", "HOG", "dmml", "svm", "orb", "fusion", "sklearn.", "PCA", "Pipeline", ".py", ":"]


def test_any_system_name_parses_or_is_refused():
    outcomes = set()

    @settings(max_examples=400)
    @given(st.lists(st.sampled_from([*WORDS, *"+++,, ~\0"]) | st.text(max_size=400), max_size=7))
    def parse(words):
        try:
            entries = parse_system(named("".join(words)), "svm")
        except InputError:
            outcomes.add("refused")
        else:
            kinds = [entry.component.kind for entry in entries]
            outcomes.add("matcher" if kinds == ["matcher"] else (kinds[0], kinds[-1]))

    parse()
    assert outcomes == {"refused", "matcher", ("extractor", "classifier")}


@given(
    st.lists(st.sampled_from(["sift", "hog", "lbp"]), min_size=1, unique=True),
    st.lists(st.sampled_from(["pca", "dmml", "wccn"]), unique=True),
    st.sampled_from([[], ["knn"]]),
    st.sampled_from([str, str.upper, lambda name: f" {name} "]),
)
def test_every_name_of_the_grammar_parses(extractors, between, classifier, spelt):
    text = "+".join([",".join(map(spelt, extractors)), *map(spelt, between + classifier)])
    found = [entry.component.name for entry in parse_system(named(text), "svm")]
    assert found == [*extractors, *between, *(classifier or ["svm"])]


def test_json_is_all_that_is_printed(cli, fam, install):
    install(
        """
        print("loading")
        class Loud:
            view = biobench.View((4, 4), "grey")
            def __init__(self):
                print("building")
            def extract(self, faces):
                print("working")
                return [face.image.ravel() for face in faces]
        """,
        registers="extractor:Loud",
    )
    output = cli(*RUN[:4], "-s", "Loud + cosine", "--json", "-j", "1")
    (row,) = output.json
    assert (row["protocol"], row["condition"], row["system"]) == ("fam", "all", "Loud + cosine")
    assert row["metrics"]["n_genuine"] == 40
    assert "differs from the published set (40 subjects, not 519)" in output.err


def test_broken_plugins_are_listed_and_stop_nothing(cli, fam, install):
    install("raise ImportError('no libfoo')", name="raising")
    install("class Sift: pass", name="clashing", registers="extractor:Sift")
    install("Late = 'gone.module:Late'", name="hollow", registers="extractor:Late")
    errors = {row["from"]: row["error"] for row in cli("list", "--json").json if row["error"]}
    assert errors == {
        "raising": "ImportError: no libfoo (raising.py, line 3)",
        "clashing": "the name is taken by biobench",
        "hollow": "ModuleNotFoundError: No module named 'gone'",
    }
    assert "FAILED: ImportError: no libfoo" in cli("list").out
    output = cli(*RUN, "-s", "late", "-s", "sift")
    assert output.status == 1
    assert "'late' of hollow failed to load" in output.errors[0]
    assert "1  sift " in output.out


def test_every_built_in_loads(cli):
    rows = {row["name"]: row for row in cli("list", "--parameters", "--json").json}
    assert not [row for row in rows.values() if row["error"]]
    assert rows["dmml"]["parameters"] == {"n_components": 30, "k": 5, "crossfit": 2}


def test_data_check_names_each_problem(cli, fam):
    (fam / "001_n.jpg").write_bytes(b"")
    (fam / "002_m.jpg").unlink()
    (fam / "003_m.jpg").write_bytes((fam / "003_n.jpg").read_bytes())
    output = cli("data", "check", "fam", fam, "-j", "0")
    assert output.status == 1
    for expected in ("39 subjects, not 519", "001_n.jpg: empty", "two images: 002", "003_m.jpg"):
        assert expected in output.out
    assert cli("data", "check", "synthetic", "-j", "0").status == 0


def test_a_suite_runs_where_it_has_data_and_repeats_nothing(cli, fam, scratch):
    (scratch / "s.toml").write_text(
        'protocols = ["fam", "fbd"]\n[[runs]]\nsystems = ["hog", "hog+dmml"]\n'
        '[[runs]]\nsystems = ["hog+dmml"]\nset.dmml.k = [3, 5]'
    )
    output = cli("run", "s.toml", *RUN[2:], "--json")
    assert [row["label"] for row in output.json] == ["hog", "hog+dmml", "hog+dmml dmml.k=3"]
    assert "goes without fbd" in output.err
