"""Embeddings and scores that were computed elsewhere."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cosine

import biobench
from biobench import InputError, Sample, match_ids
from notes import note, noted

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

VIEWS = ("g/1", "g/2", "g/3", "later")
IDS = [f"p{subject}/{view}" for subject in range(20) for view in VIEWS]
_random = np.random.default_rng(0)
VECTORS = _random.normal(size=(20, 16)).repeat(4, 0) + _random.normal(size=(80, 16))


@pytest.fixture
def run(scratch):
    """On a manifest whose images do not exist."""
    rows = [f"{name.split('/')[0]},photos/{name}.jpg,{name.split('/', 1)[1]}" for name in IDS]
    Path("list.csv").write_text("\n".join(["subject,path,view", *rows]))

    def run(system, keys="", **options):
        Path("p.toml").write_text(f'engine = "gallery-query"\ndataset = "csv"\n{keys}')
        table = biobench.run("p.toml", system, data={"csv": "list.csv"}, jobs=0, **options)
        return biobench.load_result(table["folder"][0])

    return run


def saved(name, ids=IDS, vectors=VECTORS):
    if name.endswith(".npz"):
        np.savez(name, ids=ids, embeddings=vectors)
    elif name.endswith(".npy"):
        np.save(name, vectors)
        Path(name).with_suffix(".txt").write_text("\r\n".join(ids))
    elif name == "wide.parquet":
        pd.DataFrame(vectors).add_prefix("e").assign(id=ids).to_parquet(name)
    else:
        pd.DataFrame({"id": ids, "embedding": list(vectors)}).to_parquet(name)
    return name


@pytest.mark.parametrize(
    ("name", "spelling"),
    [
        ("e.npz", "{}"),
        ("epoch=3.npz", "photos/{}.jpg"),
        ("e.npy", "photos/{}"),
        ("e.parquet", "/scratch/somebody/aligned/{}.PNG"),
        ("wide.parquet", "D:\\faces\\{}.jpg"),
    ],
)
def test_scores_are_the_cosines_whatever_the_file_and_the_ids(run, name, spelling):
    order = np.random.default_rng(0).permutation(80)
    trials = run(saved(name, [spelling.format(IDS[at]) for at in order], VECTORS[order])).trials()
    of = dict(zip(IDS, VECTORS, strict=True))
    expected = [1 - cosine(of[a], of[b]) for a, b in trials[["reference", "probe"]].to_numpy()]
    np.testing.assert_allclose(trials["score"], expected, atol=1e-6)


@given(st.sets(st.lists(st.sampled_from("ab1"), min_size=3, max_size=3).map("/".join), min_size=2))
def test_a_sample_without_a_name_never_gets_anothers(paths):
    lacking, *names = sorted(paths)
    samples = [Sample(f"#{n}", "", Path(f"/data/{p}.jpg")) for n, p in enumerate([lacking, *names])]
    assert match_ids(names, samples) == [-1, *range(len(names))]


def test_a_missing_id_is_a_counted_failure(run):
    result = run(saved("e.npz", IDS[:-1], VECTORS[:-1]))
    trials = result.trials()
    assert set(trials["probe"][trials["score"].isna()]) == {"p19/later"}
    assert result.record.metrics["all"].n_failed == 20
    assert "lacks 1 samples, which count as failed: p19/later" in result.record.notes[0]


@pytest.mark.parametrize(
    ("ids", "keys", "message"),
    [
        ([f"x{n}" for n in range(80)], "", r"lacks 80 of the 80 .* like 'x0'; .* the id 'p\d+/"),
        ([*IDS[:-1], IDS[0]], "", "two different embeddings of 'p0/g/1'"),
        (IDS[:-1], "", "has 80 embeddings, but 79 ids"),
        (["later.jpg", *(f"x{n}" for n in range(79))], "", "'later.jpg' could be the sample"),
        (np.array(IDS, object), "", "needs unpickling"),
        (IDS, 'faces.masks = ["eyes"]', "masks its probes"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(run, ids, keys, message):
    with pytest.raises((InputError, biobench.RunError), match=message):
        run(saved("e.npz", ids), keys)


def test_a_replaced_file_counts(run):
    first = run(saved("e.npz")).trials()["score"]
    assert not np.allclose(run(saved("e.npz", vectors=VECTORS[::-1])).trials()["score"], first)


@pytest.mark.parametrize("lacking", [0, 1])
def test_a_gallery_of_several_images_is_their_sum(run, lacking):
    trials = run(saved("e.npz", IDS[lacking:], VECTORS[lacking:]), 'gallery = "g/*"').trials()
    vectors = np.vstack([0 * VECTORS[:lacking], VECTORS[lacking:]]).reshape(20, 4, 16)
    expected = [1 - cosine(g[:3].sum(axis=0), p[3]) for p in vectors for g in vectors]
    np.testing.assert_allclose(trials["score"], expected, atol=1e-6)
    assert len(run("e.npz", 'gallery = "g/*"\nenrol = "first"').trials()) == 3 * len(trials)


def test_with_sets_a_fitted_stage_gets_every_training_image_and_no_other(run):
    class Watched:
        def fit(self, X, y):
            note("fits", (X, y))

        def transform(self, X):
            return X

    keys = 'gallery = "g/*"\nsubjects.last = "p9"\ntraining_subjects.first = "p10"'
    settings = {"e-embeddings.unit": False, "watched.crossfit": 0}
    result = run((saved("e.npz"), Watched, "svm"), keys, settings=settings)
    *probes, (X, y) = noted("fits")
    assert all({*map(bytes, few)} <= {*map(bytes, X)} for few, _ in probes)
    rows = [np.argmin(abs(VECTORS - row).sum(axis=1)) for row in X]
    assert sorted(rows) == list(range(40, 80))
    assert len(set(zip(y, np.array(rows) // 4, strict=True))) == 10
    assert result.record.metrics["all"].auc > 0.9


@pytest.mark.parametrize("layout", ["csv", "kaldi"])
def test_import_takes_real_ids_in_either_order(run, layout):
    trials = run(saved("e.npz")).trials()
    table = (
        trials[["probe", "reference", "score"]]
        .astype({"probe": str})
        .sample(frac=1, random_state=0)
    )
    table["probe"] = "photos/" + table["probe"] + ".jpg"
    table.to_csv("s.txt", index=False, **({} if layout == "csv" else {"sep": " ", "header": False}))
    result = biobench.import_scores("p.toml", "s.txt", "Acme", data={"csv": "list.csv"})
    np.testing.assert_allclose(result.trials()["score"], trials["score"])
    table[1:].to_csv("s.txt", index=False)
    with pytest.raises(InputError, match="lacks 1 of the 1,200 trials, such as 'p"):
        biobench.import_scores("p.toml", "s.txt", "Acme", data={"csv": "list.csv"})


def test_zeros_stand_for_no_face(run):
    vectors = np.vstack([VECTORS[:-1], np.zeros(16)])
    assert run(saved("e.npz", vectors=vectors)).record.metrics["all"].n_failed == 20


def test_a_box_beside_the_embeddings_is_never_scored(run):
    expected = run(saved("e.npz")).trials()["score"]
    box = dict.fromkeys(["x1", "y1", "x2", "y2"], np.arange(80) * 99.0)
    pd.DataFrame({"id": IDS, "embedding": list(VECTORS), **box}).to_parquet("e.parquet")
    np.testing.assert_array_equal(run("e.parquet").trials()["score"], expected)
    pd.DataFrame(VECTORS).add_prefix("e").assign(id=IDS, **box).to_parquet("e.parquet")
    with pytest.raises(biobench.RunError, match="could be e… or x… or y…"):
        run("e.parquet")
    for other in ({"x1": 1.0, "x2": 2.0}, {"box": [[1.0, 2.0]] * 80}):
        pd.DataFrame({"id": IDS, "emb": map(str, VECTORS), **other}).to_parquet("e.parquet")
        with pytest.raises(biobench.RunError, match="has other columns than the ids"):
            run("e.parquet")


def test_another_folders_ids_are_not_taken_for_these(run):
    with pytest.raises(InputError, match="lacks 80 of the 80"):
        run(saved("e.npz", [f"masked/{name}.jpg" for name in IDS]))
    with pytest.warns(biobench.BiobenchWarning, match="'/old/p.* is taken to be"):
        run(saved("e.npz", [f"/old/{name}.jpg" for name in IDS]))


def test_embeddings_declare_their_training_data_and_verify(run, cli):
    settings = {"e-embeddings.trained_on": "MS1MV3"}
    result = run(saved("e.npz"), 'shares_people_with = ["MS1M"]', settings=settings)
    assert result.record.overlapping_training == ["MS1MV3"]
    options = "--protocol=p.toml", "--data=csv=list.csv", "--plugin=e.npz", "-j0", "--json"
    assert {row["status"] for row in cli("verify", "results", *options).json} == {"passed"}


def test_a_bins_positions_are_its_own(cli, scratch):
    for name in ("lfw", "agedb_30"):
        images = [f"{name}{n % 78}".encode() for n in range(80)]  # the last pair repeats the first
        Path(f"{name}.bin").write_bytes(pickle.dumps((images, [True, False] * 19 + [False, True])))
    np.savez("e.npz", ids=range(80), embeddings=VECTORS[np.arange(80) % 78])
    np.savez("late.npz", ids=range(1, 81), embeddings=VECTORS)
    both = "--data=lfw=.", "--data=agedb=."
    assert "a file of its own" in cli("run", "face-standard", *both, "-se.npz").errors[0]
    assert "has the id 80, but" in cli("run", "lfw.bin", "-slate.npz").errors[0]

    (row,) = cli("run", "lfw.bin", "-se.npz", "-j0", "--json").json
    scores = biobench.load_result(row["folder"]).trials()["score"]
    Path("s.txt").write_text(
        "".join(f"{2 * n} {2 * n + 1} {1 + s}\n" for n, s in enumerate(scores))
    )
    imported = biobench.import_scores("lfw.bin", "s.txt", "Acme")
    np.testing.assert_allclose(imported.trials()["score"], 1 + scores)
