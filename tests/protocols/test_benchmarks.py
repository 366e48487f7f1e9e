"""The field's benchmarks: their real lists, and MobileFaceNet on the real images at hand."""

import io
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.io import loadmat, savemat
from sklearn.model_selection import KFold

import biobench
from biobench.protocols.data import Datasets
from biobench.protocols.loading import load_protocol
from biobench.protocols.plan import make_plan
from biobench_leaderboard import report

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

IMAGENET = {"colour": "rgb", "mean": "123.675/116.28/103.53", "std": "58.395/57.12/57.375"}


def plan_of(name, folder, with_images=False):
    protocol = load_protocol(name)
    return make_plan(protocol, Datasets({protocol.dataset: folder}).of(protocol), with_images)


def rows_of(plan, columns=("reference", "probe", "genuine")):
    return list(plan.trials[list(columns)].itertuples(index=False, name=None))


def ten_fold_accuracy(scores, genuine):
    """As papers compute it: on a grid of squared distances, in consecutive folds."""
    right = ((2 - 2 * scores)[:, None] < np.arange(0, 4, 0.01)) == genuine[:, None]
    splits = KFold(10).split(scores)
    return np.mean(
        [right[test, right[train].mean(axis=0).argmax()].mean() for train, test in splits]
    )


def test_lfws_embeddings_give_the_reference_figures_without_most_images(shared, cli):
    lfw = shared / "data/lfw"
    options = ["-s", lfw / "mobilefacenet.npz", "--json", "--fmr=0.005", "-j0"]
    (row,) = cli("run", "lfw", f"--data=lfw={lfw}", *options).json
    metrics, result = row["metrics"], biobench.load_result(row["folder"])
    trials = result.trials()
    assert result.record.protocol.as_published
    assert metrics["eer_pooled"] == pytest.approx(22 / 3000)
    assert metrics["accuracy"] == pytest.approx(0.9915, abs=0.001)
    assert ten_fold_accuracy(trials["score"].values, trials["genuine"].values) == pytest.approx(
        0.9915
    )
    accepted = (trials["score"] >= metrics["threshold_at_fmr_0.005"]).groupby(trials["genuine"])
    assert accepted.mean().tolist() == pytest.approx([0.005, metrics["tar_at_fmr_0.005"]])
    assert cli("run", lfw / "pairs.txt", *options).json[0]["metrics"] == metrics


def test_mobilefacenet_and_onnx_on_lfws_photos(shared, cli):
    data = f"--data=lfw={shared / 'data/lfw'}"
    output = cli("run", "lfw", data, "-smobilefacenet", "--json")
    built_in = output.json[0]["metrics"]
    assert (built_in["n_genuine"], built_in["n_failed"]) == (900, 0)
    assert built_in["accuracy"] >= 0.99
    assert "4,200 trials are left out" in output.err
    shown = cli("report").out
    assert ("mobilefacenet †" in shown, shown.count("† Trained on MS-Celeb-1M")) == (True, 1)

    trials = biobench.load_result(output.json[0]["folder"]).trials().iloc[::30]
    trials[["reference", "probe", "genuine"]].to_csv("some.csv", index=False)
    Path("some.toml").write_text('extends = "lfw"\ntrials = "some.csv"')
    settings = IMAGENET | {"model": shared / "models/MobileFaceNet.onnx"}
    onnx = ["-sonnx", *(f"--set=onnx.{name}={value}" for name, value in settings.items())]
    (row,) = cli("run", "some.toml", data, *onnx, "-j0", "--json").json
    found = biobench.load_result(row["folder"]).trials()["score"]
    np.testing.assert_allclose(found, trials["score"], atol=1e-4)


@pytest.mark.slow
def test_the_standard_suite_runs_where_it_has_data(shared, cli):
    output = cli("run", "face-standard", f"--data=cfp={shared / 'data/cfp'}", "--json")
    accuracy = {row["protocol"]: row["metrics"]["accuracy"] for row in output.json}
    assert list(accuracy) == ["cfp-ff", "cfp-fp"]
    assert (accuracy["cfp-ff"] >= 0.99, accuracy["cfp-fp"] >= 0.84) == (True, True), accuracy
    assert "goes without lfw, calfw" in output.err


@pytest.mark.parametrize("kind", ["FF", "FP"])
def test_cfps_lists(shared, kind):
    folder = shared / "data/cfp/Protocol"
    first, second = (np.loadtxt(folder / f"Pair_list_{side}.txt", str)[:, 1] for side in kind)
    expected = [
        (first[a - 1][15:-4], second[b - 1][15:-4], name == "same", fold)
        for fold in range(1, 11)
        for name in ("same", "diff")
        for a, b in np.loadtxt(folder / f"Split/{kind}/{fold:02}/{name}.txt", int, delimiter=",")
    ]
    plan = plan_of(f"cfp-{kind.lower()}", folder.parent)
    assert rows_of(plan, ("reference", "probe", "genuine", "fold")) == expected
    assert (plan.record.as_published, len(plan.splits)) == (True, 10)


@pytest.mark.parametrize("name", ["CALFW", "CPLFW"])
def test_the_lists_of_two_lines_a_pair(shared, tmp_path, name):
    path = Path(shutil.copy(shared / f"data/lists/pairs_{name}.txt", tmp_path))
    lines = [line.split() for line in path.read_text().splitlines()[-12000:]]
    pairs = [
        (a[:-4], b[:-4], n != "0") for (a, n), (b, _) in zip(lines[::2], lines[1::2], strict=True)
    ]
    expected = [
        p for k in range(0, 3000, 300) for p in pairs[k : k + 300] + pairs[k + 3000 : k + 3300]
    ]
    plan = plan_of(name.lower(), tmp_path)
    assert rows_of(plan) == expected
    assert plan.trials["fold"].tolist() == np.repeat(range(1, 11), 600).tolist()
    assert plan.record.as_published


def test_lfws_development_list_has_no_folds(shared):
    plan = plan_of(shared / "data/lists/pairsDevTest.txt", shared / "data/lfw")
    assert rows_of(plan)[0] == ("Abdullah_Gul_0013", "Abdullah_Gul_0014", True)
    assert (len(plan.trials), plan.trials["genuine"].sum(), "fold" in plan.trials) == (
        1000,
        500,
        False,
    )


def test_rfws_groups_each_have_their_own_thresholds(scratch):
    random, ids, vectors = np.random.default_rng(0), [], []
    for group, offset in (("African", 0), ("Indian", 3)):
        rows = []
        for fold in range(10):
            names = [f"m.0{fold}{n}" for n in range(4)]
            rows += [f"{name}\t1\t2" for name in names]
            rows += [f"{name}\t1\t{names[n - 1]}\t2" for n, name in enumerate(names)]
            ids += [f"{group}/{name}/{name}_000{n}.jpg" for name in names for n in (1, 2)]
            vectors += [
                *random.normal(offset, 1, (4, 64)).repeat(2, 0) + random.normal(0, 0.2, (8, 64))
            ]
        Path(f"rfw/txts/{group}").mkdir(parents=True)
        Path(f"rfw/txts/{group}/{group}_pairs.txt").write_text("\n".join(rows))
    np.savez("e.npz", ids=ids, embeddings=vectors)
    table = biobench.run("rfw", "e.npz", data={"rfw": "rfw"}, jobs=0).set_index("condition")
    assert table["n_genuine"].to_dict() == {"African": 40, "Indian": 40, "all": 80}
    assert table["accuracy"].min() > 0.98
    trials = biobench.load_result(table["folder"]["all"]).trials()
    thresholds = trials.groupby("view", observed=True)["threshold"]
    assert thresholds.max()["African"] < 0.8 < thresholds.min()["Indian"]
    assert "FAILED" not in set(biobench.verify("results", {"rfw": "rfw"}, jobs=0)["status"])


def test_agedbs_protocol_for_matlab(tmp_path):
    splits = np.empty((10, 1), object)
    for fold in range(10):
        pairs = np.empty((2, 4), object)
        for at in np.ndindex(2, 4):
            pairs[at] = {"name": f"{fold}{at[0]}{at[1]}_Name_35_f", "age": 35}
        splits[fold, 0] = {"pairs": pairs, "labels": np.array([[1, 1, -1, -1]])}
    savemat(path := tmp_path / "04_FINAL_protocol_30_years.mat", {"splits": splits})
    # The indices are those by which FaceX-Zoo reads the owners' file.
    expected = [
        (*(split[0][0][0][0][side][n][0][0][0][0] for side in (0, 1)), split[0][0][0][1][0][n] == 1)
        for split in loadmat(path)["splits"]
        for n in range(4)
    ]
    assert rows_of(plan_of("agedb-30", tmp_path)) == expected


def test_a_benchmark_may_come_as_a_bin(cli, scratch):
    images = []
    for pixels in np.random.default_rng(0).integers(0, 256, (30, 112, 112, 3), np.uint8):
        Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
        images.append(file.getvalue())
    pairs = [images[n] for first in range(0, 30, 3) for n in (first, first, first + 1, first + 2)]
    for name in ("cfp_fp", "agedb_30", "African_test"):
        Path(f"{name}.bin").write_bytes(pickle.dumps((pairs, [True, False] * 10)))
    data = ["--data=cfp=cfp_fp.bin", "--data=agedb=.", "--data=rfw=."]
    output = cli("run", "face-standard", *data, "-shog", "-j0", "--json")
    found = {row["protocol"]: row["metrics"]["accuracy"] for row in output.json}
    assert found == {"cfp-fp": 1, "agedb-30": 1, "rfw": 1}
    assert "without cfp-ff: it needs cfp_ff.bin" in output.err
    assert "it needs lfw.bin" in cli("run", "lfw", "--data=lfw=cfp_fp.bin", "-shog").errors[0]


def test_ijbas_real_split(shared, scratch):
    folder = shared / "data/lists/ijba"
    table = pd.read_csv(folder / "verify_metadata_1.csv")
    files = table.drop_duplicates("FILE")
    random = np.random.default_rng(0)
    vectors = random.normal(size=(30_000, 8))[files["SUBJECT_ID"]] + random.normal(
        size=(len(files), 8)
    )
    np.savez("e.npz", ids=files["FILE"].to_numpy(str), embeddings=vectors)
    trials = biobench.load_result(
        biobench.run("ijba", "e.npz", data={"ijba": folder}, jobs=0)["folder"][0]
    ).trials()

    each = pd.DataFrame(vectors, files["FILE"]).loc[table["FILE"]].reset_index(drop=True)
    pooled = each.groupby([table["TEMPLATE_ID"], table["MEDIA_ID"]]).mean().groupby(level=0).sum()
    pooled = pooled.div(np.linalg.norm(pooled, axis=1), axis=0)
    first, second = np.loadtxt(folder / "verify_comparisons_1.csv", int, delimiter=",").T
    expected = (pooled.loc[first].to_numpy() * pooled.loc[second].to_numpy()).sum(axis=1)
    np.testing.assert_allclose(trials["score"], expected, atol=1e-5)
    assert (len(trials), trials["genuine"].sum()) == (11_787, 1_803)


def test_a_bin_whose_tenths_lack_a_kind_has_the_usual_accuracy(scratch):
    random, genuine = np.random.default_rng(0), np.arange(1800) // 300 % 2 == 0
    Path("a.bin").write_bytes(pickle.dumps(([b"%d" % n for n in range(3600)], genuine.tolist())))
    vectors = random.normal(size=(1800, 2, 32)) + genuine[:, None, None] * random.normal(
        size=(1800, 1, 32)
    )
    np.savez("e.npz", ids=range(3600), embeddings=vectors.reshape(3600, 32))
    (row,) = biobench.run("a.bin", "e.npz", jobs=0).to_dict("records")
    scores = biobench.load_result(row["folder"]).trials()["score"].to_numpy()
    assert row["accuracy"] == pytest.approx(ten_fold_accuracy(scores, genuine), abs=0.005)
    assert row["eer"] == biobench.Scores(scores[genuine], scores[~genuine]).eer()
    assert report()["accuracy_low"][0] < row["accuracy"] < report()["accuracy_high"][0]
