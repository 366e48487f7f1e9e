"""Lists of trials as protocols."""

import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import biobench
from biobench import InputError, read_trial_list

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

PAIRS = "a/1.jpg a/2.jpg 1\na/1.jpg b/1.jpg 0\nb/1.jpg b/2.jpg 1\nb/2.jpg a/2.jpg 0\n"
ROWS = [line.split() for line in PAIRS.splitlines()]
LFW = "2\t1\nA\t1\t2\nA\t1\tB\t1\nC\t1\t2\nC\t1\tD\t2\n"


def trials_in(path):
    found = read_trial_list(path)
    return [
        (found.sets[first].id, found.sets[second].id, bool(same), block.fold)
        for block in found.blocks
        for (first, second), same in zip(block.pairs(), block.genuine, strict=True)
    ]


def trials_of(table):
    return biobench.load_result(table["folder"][0]).trials()


@pytest.mark.parametrize(
    "text",
    [
        PAIRS,
        PAIRS + PAIRS.replace("a/", "./a/"),
        "0,1,2\n" + PAIRS.replace(" ", ","),
        "\ufeff# by hand\r\n\r\n" + PAIRS.replace(" ", "  \t").replace("\n", " \r\n\r\n"),
        PAIRS.replace("/", "\\").replace(" ", ","),
        "My pairs, as of this week and the one before\n" + PAIRS.replace(" ", ";") + ";;\n",
        "".join(f"{label} {a} {b}\n" for a, b, label in ROWS),
        PAIRS.replace(" 1\n", " target\n").replace(" 0\n", " nontarget\n"),
        PAIRS.replace(" 1\n", " True\n").replace(" 0\n", " -1\n"),
        "Title\n\nImage 1;Image 2;Same\n" + PAIRS.replace(" ", ";"),
        "Label,Probe,Reference\n" + "".join(f"{label},{b},{a}\n" for a, b, label in ROWS),
        "reference,probe,reference_subject,probe_subject\n"
        + "".join(f"{a},{b},{a[0]},{b[0]}\n" for a, b, _ in ROWS),
        "probe reference genuine\n" + "".join(f"{b} {a} {label}\n" for a, b, label in ROWS),
    ],
)
def test_a_list_as_people_write_it(tmp_path, text):
    (tmp_path / "list").write_text(text, "utf-8", newline="")
    assert trials_in(tmp_path / "list") == [(a, b, label == "1", None) for a, b, label in ROWS]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n", "holds no trials"),
        (LFW.replace("C\t1\tD", "1\tD"), "last lines are not like those above"),
        ("1 2 0\n0 3 1\n", "could be the first field or the last"),
        (PAIRS.replace("b/1.jpg 0", "b/1.jpg 2"), "line 2: '2' is no label"),
        (PAIRS.replace("b/1.jpg 0", "b/1.jpg"), "line 2: 'a/1.jpg' starts a line without three"),
        (PAIRS.replace("a/2.jpg 1", "a/2.jpg n/a"), "line 1: 'n/a' is no label"),
        (PAIRS + "a/2.jpg a/1.jpg 0\n", "line 5: 'a/1.jpg' is in a pair that another line calls"),
        (PAIRS.replace("\n", " 3\n"), "a header with the columns reference, probe, genuine"),
        ("reference,probe,label,split\na,b,1,train\na,c,0,test\n", "keep only the rows to report"),
        ("reference,probe\na,b\n", "needs a column 'genuine'"),
        ("reference,probe,label,match\na,b,1,0\n", "could be label or match"),
        (
            "reference,probe,genuine,fold\na,b,1,1\na,c,0,\n",
            "line 3: 'a' is in a trial without its fold",
        ),
        (
            "first,second,same,subject1,subject2\nx,y,0,P,P\n",
            "a label that the subjects contradict",
        ),
        ("first,second,subject1,subject2\nx,y,P,P\nx,z,Q,R\n", "'x' has another subject"),
        (LFW.replace("A\t1\t2\n", ""), "announces 4 pairs, and has 3"),
        (LFW.replace("B\t1", "B\tone"), "line 3: 'A' starts a line that is not"),
        ("a_1.jpg 1\na_2.jpg 0\n", "another label than the next line"),
        ("a_1.jpg 1\na_2.jpg 1\nb_1.jpg 0\n", "an odd number of lines"),
    ],
)
def test_an_unclear_list_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "list.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_trial_list(tmp_path / "list.txt")


@given(st.sampled_from([PAIRS, LFW]), st.integers(0, 70), st.integers(0, 9), st.binary(max_size=4))
def test_damage_to_one_line_leaves_the_others_as_they_are(
    tmp_path_factory, text, at, length, noise
):
    path = tmp_path_factory.mktemp("mangled") / "list.txt"
    path.write_text(text)
    clean = trials_in(path)
    path.write_bytes(text.encode()[:at] + noise + text.encode()[at + length :])
    try:
        found = trials_in(path)
    except InputError as error:
        assert path.read_bytes() != text.encode()
        assert "list.txt" in str(error)
    else:
        assert len({t[:3] for t in clean} & {t[:3] for t in found}) >= len(clean) - 3


def plain_images(count):
    return [np.random.default_rng(n).bytes(40) for n in range(count)]


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("as_arrays", [False, True])
def test_a_bin_as_any_python_pickles_it(tmp_path, protocol, as_arrays):
    images, labels = plain_images(30) + plain_images(10), [True, False] * 10
    content = images, labels
    if as_arrays:
        stored = np.array(labels) if protocol % 2 else list(np.array(labels))
        content = [np.frombuffer(image, np.uint8)[:, None].copy() for image in images], stored
    (tmp_path / "a.bin").write_bytes(pickle.dumps(content, protocol))
    expected = [(str(2 * n % 30), str((2 * n + 1) % 30), labels[n], n // 2 + 1) for n in range(20)]
    assert trials_in(tmp_path / "a.bin") == expected
    assert [each.samples[0].encoded for each in read_trial_list(tmp_path / "a.bin").sets] == images[
        :30
    ]


def test_python_2s_strings_are_images(tmp_path):
    (tmp_path / "a.bin").write_bytes(b"\x80\x02](U\x02\xff\xd8U\x02\xff\xd9e]\x88a\x86.")
    found = read_trial_list(tmp_path / "a.bin")
    assert [each.samples[0].encoded for each in found.sets] == [b"\xff\xd8", b"\xff\xd9"]


class Intruder:
    def __reduce__(self):
        return os.mkdir, ("entered",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (pickle.dumps(([Intruder(), b"b"], [True])), "mkdir, and only bytes and arrays"),
        (pickle.dumps((np.array([Intruder(), b"b"]), [True])), "is refused"),
        (pickle.dumps(([b"a", b"b"], [True]))[:-9], "is damaged"),
        (pickle.dumps({"a": 1, "b": 2}), "not InsightFace's"),
        (pickle.dumps(([b"a", b"b", b"c"], [True])), "3 images for 1 pairs"),
        (pickle.dumps(([b"a", b"b"], [2])), "not all true or false"),
    ],
)
def test_any_other_pickle_is_refused_and_never_run(scratch, content, message):
    Path("a.bin").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_trial_list(Path("a.bin"))
    assert not Path("entered").exists()


def test_a_real_bin_holds_what_plain_pickle_finds(shared, cli):
    path = shared / "data/lists/small_lfw.bin"
    images, labels = pickle.loads(path.read_bytes())
    found = read_trial_list(path)
    (block,) = found.blocks
    assert [found.sets[at].samples[0].encoded for at in block.pairs().ravel()] == [
        *map(bytes, images)
    ]
    assert block.genuine.tolist() == labels
    assert "it has no impostor trials" in cli("run", path, "-shog").errors[0]


@pytest.fixture
def listed(fam):
    """40 genuine and 40 impostor pairs, in four folds that share no subject."""
    rows = [(n, m, n // 10 + 1) for n in range(40) for m in (n, n // 10 * 10 + (n + 1) % 10)]
    return pd.DataFrame(
        [(f"{n:03}_n.jpg", f"{m:03}_m.jpg", int(n == m), fold, n, m) for n, m, fold in rows],
        columns=["reference", "probe", "genuine", "fold", "reference_subject", "probe_subject"],
    )


def test_a_bare_list_runs_and_scores_as_match_does(cli, listed):
    listed.iloc[:, :3].to_csv("fam/pairs.txt", sep=" ", header=False, index=False)
    output = cli("run", "fam/pairs.txt", "-shog", "-j0")
    assert "as the subjects are unknown" in output.out
    (result,) = biobench.load_results(["results"])
    assert (result.record.protocol.name, result.record.components[-1].name) == (
        "pairs.txt",
        "cosine",
    )
    assert not {"accuracy", "rank1"} & result.record.metrics["all"].model_dump().keys()
    for trial in result.trials()[:3].itertuples():
        found = biobench.match(f"fam/{trial.reference}", f"fam/{trial.probe}", "hog", crop="none")
        assert trial.score == pytest.approx(found.score, abs=1e-6)
    statuses = biobench.verify("results", protocol="fam/pairs.txt", jobs=0)["status"]
    assert set(statuses) == {"passed"}

    shutil.move("fam/pairs.txt", "pairs.txt")
    moved = biobench.run("pairs.txt", "hog", data={"files": "fam"}, jobs=0)
    assert Path(moved["folder"][0]) == result.folder
    (Path("empty")).mkdir()
    assert (
        "80 of its 80 files are missing"
        in cli("run", "pairs.txt", "-shog", "--data=files=empty").err
    )


def test_learners_need_folds_that_are_known_to_share_nobody(listed):
    def run(table, system):
        table.to_csv("fam/pairs.csv", index=False)
        return biobench.run("fam/pairs.csv", system, jobs=0)

    assert run(listed, "hog+dmml")["accuracy"][0] > 0.6
    sharing = listed.assign(fold=np.arange(80) // 2 % 4)
    for table, why in (
        (sharing, "has folds that share subjects"),
        (listed.iloc[:, :4], "names no subjects"),
        (listed.drop(columns="fold"), "has no folds"),
    ):
        with pytest.raises(InputError, match=f"dmml in .* has to be fitted, but pairs.csv {why}"):
            run(table, "hog+dmml")

    trials = trials_of(run(sharing, "hog"))
    for fold, own in trials.groupby("fold"):
        others = trials[trials["fold"] != fold]
        right = [np.mean((others["score"] >= t) == others["genuine"]) for t in others["score"]]
        assert np.mean((others["score"] >= own["threshold"].iloc[0]) == others["genuine"]) == max(
            right
        )


def test_a_missing_file_fails_and_a_missing_fold_is_left_out(cli, listed):
    listed.to_csv("fam/pairs.csv", index=False)
    for path in [*Path("fam").glob("03?_?.jpg"), Path("fam/003_m.jpg")]:
        path.unlink()
    Path("fam/004_m.jpg").rename("fam/004_M.PNG")
    output = cli("run", "fam/pairs.csv", "-shog", "-j0", "--json")
    metrics = output.json[0]["metrics"]
    assert (metrics["n_genuine"], metrics["n_failed"]) == (30, 2)
    assert "none of their images is there: folds 4" in output.err


def test_a_toml_file_adds_folds_and_masks_to_a_list(listed):
    listed.iloc[:, :3].to_csv("fam/pairs.csv", index=False)
    keys = 'engine = "trial-list"\ndataset = "files"\ntrials = "fam/pairs.csv"\nfolds = 4\n'
    Path("p.toml").write_text(keys + 'faces.masks = ["eyes"]')

    def darker(probe, reference):
        return np.mean(probe == 0) - np.mean(reference == 0)

    trials = trials_of(biobench.run("p.toml", darker, jobs=0))
    assert trials["fold"].tolist() == listed["fold"].tolist()
    assert trials["score"].min() > 0.1


@pytest.mark.parametrize("form", ["list", "bin"])
def test_an_exported_protocol_gives_the_same_scores(cli, scratch, form):
    def aligned_pixels(image):
        return image[::4, ::4]

    aligned_pixels.view = biobench.ARCFACE if form == "bin" else biobench.View((32, 32))
    name = "synthetic-gallery-occluded"
    expected = trials_of(biobench.run(name, aligned_pixels, jobs=0))
    exported = cli("export", name, "--format", form, "-j0").out.strip()
    found = trials_of(biobench.run(exported, aligned_pixels, jobs=0))
    np.testing.assert_allclose(found["score"], expected["score"], atol=1e-6)
    assert found["genuine"].tolist() == expected["genuine"].tolist()
    assert "is taken" in cli("export", name, "--format", form).errors[0]
    if form == "bin":
        images, labels = pickle.loads(Path(exported).read_bytes())
        Path("first.png").write_bytes(images[0])
        assert (len(images), sum(labels), Image.open("first.png").size) == (600, 30, (112, 112))
    else:
        assert found["probe_subject"].tolist() == expected["probe_subject"].tolist()
        assert [t[2] for t in trials_in(Path("list/pairs.txt"))] == expected["genuine"].tolist()


def test_a_folder_that_is_not_there_is_not_replaced_by_another(cli, listed):
    table = listed.iloc[:, :3].assign(
        **{side: "masked/" + listed[side] for side in ("reference", "probe")}
    )
    table.to_csv("pairs.csv", index=False)
    assert "80 of its 80 files are missing" in cli("run", "pairs.csv", "-shog").errors[0]


def test_reversed_labels_are_pointed_out(cli, listed):
    listed.iloc[:, :2].assign(genuine=1 - listed["genuine"]).to_csv("fam/pairs.csv", index=False)
    np.savez(
        "e.npz",
        ids=[*listed["reference"][::2], *listed["probe"][::2]],
        embeddings=np.tile(np.eye(40), (2, 1)),
    )
    assert (
        "are the labels or the scores reversed?"
        in cli("run", "fam/pairs.csv", "-se.npz", "-j0").err
    )
