"""IJB-C's layout, filled with CFP's faces, against a literal script of the published procedure."""

import shutil

import cv2
import numpy as np
import onnxruntime
import pandas as pd
import pytest
from skimage.transform import estimate_transform
from sklearn.metrics import roc_curve

import biobench
from biobench_plugins.detectors.yunet import SmallYuNet

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

SUBJECTS = 12


@pytest.fixture(scope="module")
def tree(shared, tmp_path_factory):
    """Each subject has a gallery template and three probe templates, with gaps in their ids."""
    folder, random = tmp_path_factory.mktemp("IJBC"), np.random.default_rng(0)
    for name in ("loose_crop", "meta"):
        (folder / name).mkdir()
    rows = []
    for subject, own in enumerate(sorted((shared / "data/cfp/Data/Images").iterdir())[:SUBJECTS]):
        for path, part in zip(
            sorted(own.glob("*/*.jpg")), [0] * 5 + [1] * 5 + [2, 2, 2, 3], strict=True
        ):
            name = f"{len(rows) + 1}.jpg"
            shutil.copy(path, folder / "loose_crop" / name)
            points = SmallYuNet().detect(cv2.imread(path)[..., ::-1])[0].landmarks
            points[:2], points[3:] = (p[np.argsort(p[:, 0])] for p in (points[:2], points[3:]))
            medium, score = 10 * subject + random.integers(3), random.uniform(0.1, 1)
            rows.append([name, 100 * subject + 7 * part, medium, subject, *points.ravel(), score])
    table = pd.DataFrame(rows).round(3).sample(frac=1, random_state=0)
    table = table.rename(columns={0: "name", 1: "template", 2: "medium", 3: "subject"})

    plain, meta = {"sep": " ", "header": False, "index": False}, folder / "meta"
    table.iloc[:, :3].to_csv(meta / "ijbc_face_tid_mid.txt", **plain)
    table.drop(columns=["template", "medium", "subject"]).to_csv(
        meta / "ijbc_name_5pts_score.txt", **plain
    )
    ids = np.unique(table["template"])
    pairs = [(g, p, int(g // 100 == p // 100)) for g in ids[::4] for p in ids if p % 100]
    pd.DataFrame(pairs).to_csv(meta / "ijbc_template_pair_label.txt", **plain)
    is_probe, is_first = table["template"] % 100 > 0, table["subject"] < 5
    parts = {
        "probe_mixed": is_probe,
        "gallery_G1": ~is_probe & is_first,
        "gallery_G2": ~is_probe & ~is_first,
    }
    for name, chosen in parts.items():
        table.loc[chosen, ["template", "subject", "name"]].to_csv(
            meta / f"ijbc_1N_{name}.csv",
            header=["TEMPLATE_ID", "SUBJECT_ID", "FILENAME"],
            index=False,
        )
    return folder, table, np.array(pairs)


@pytest.fixture(scope="module")
def templates(shared, tree):
    folder, table, _ = tree
    network = onnxruntime.InferenceSession(shared / "models/MobileFaceNet.onnx")
    features = []
    for name, *_, numbers in ((row[0], row[4:].astype(float)) for row in table.to_numpy()):
        warp = estimate_transform(
            "similarity", numbers[:10].reshape(5, 2), np.array(biobench.ARCFACE.points)
        )
        face = cv2.warpAffine(cv2.imread(folder / "loose_crop" / name), warp.params[:2], (112, 112))
        face = (face[..., ::-1] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        inputs = [
            {network.get_inputs()[0].name: np.float32([each.transpose(2, 0, 1)])}
            for each in (face, face[:, ::-1])
        ]
        features.append(sum(network.run(None, each)[0][0] for each in inputs) * numbers[10])
    pooled = {}
    for template, own in table.reset_index().groupby("template"):
        total = sum(
            np.mean([features[at] for at in m.index], axis=0) for _, m in own.groupby("medium")
        )
        pooled[template] = total / np.linalg.norm(total)
    return pooled


def run(name, system, tree, out):
    table = biobench.run(name, system, data={"ijbc": tree[0]}, out=out, fmr=0.05)
    return table.iloc[0], biobench.load_result(table["folder"][0]).trials()


def test_verification(tree, templates, tmp_path):
    figures, trials = run("ijbc", "mobilefacenet", tree, tmp_path)
    pairs = tree[2]
    expected = [templates[first] @ templates[second] for first, second, _ in pairs]
    np.testing.assert_allclose(trials["score"], expected, atol=1e-4)
    far, tar, _ = roc_curve(pairs[:, 2], expected, drop_intermediate=False)
    assert figures["tar_at_fmr_0.05"] == pytest.approx(tar[far <= 0.05].max())
    assert "rank1" not in figures
    assert set(biobench.verify(tmp_path, {"ijbc": tree[0]})["status"]) == {"passed"}


def test_identification_is_the_mean_of_two_galleries(tree, templates, tmp_path):
    figures, _ = run("ijbc-1n", "mobilefacenet", tree, tmp_path)
    probes, rank1, fnir = np.array([t for t in templates if t % 100]), [], []
    for subjects in (np.arange(5), np.arange(5, SUBJECTS)):
        scores = np.array([[templates[p] @ templates[100 * s] for s in subjects] for p in probes])
        is_mated = np.isin(probes // 100, subjects)
        is_first = subjects[scores.argmax(axis=1)] == probes // 100
        strangers = np.sort(scores[~is_mated].max(axis=1))[::-1]
        is_found = is_first & (scores.max(axis=1) > strangers[len(strangers) // 10])
        rank1.append(is_first[is_mated].mean())
        fnir.append(1 - is_found[is_mated].mean())
    assert 0 < np.mean(fnir) < 1
    assert (figures["rank1"], figures["fnir_at_fpir_0.1"]) == pytest.approx(
        (np.mean(rank1), np.mean(fnir))
    )


def test_a_matchers_scores_are_pooled(tree, tmp_path):
    def brightness(probe, reference):
        return -abs(probe.mean() - reference.mean())

    brightness.view = biobench.View((8, 8))
    folder, table, pairs = tree
    _, trials = run("ijbc", brightness, tree, tmp_path)

    def members(template):
        own = table[table["template"] == template]
        for row, frames in zip(
            own.to_numpy(), own.groupby("medium")["name"].transform("size"), strict=True
        ):
            photo = biobench.Face(
                cv2.imread(folder / "loose_crop" / row[0]), row[4:14].reshape(5, 2).astype(float)
            )
            yield biobench.aligned(photo, biobench.ARCFACE).face.image, row[14] / frames

    for at in (0, 1, 2, 40, 300):
        scored = [
            (brightness(a, b), v * w)
            for a, v in members(pairs[at, 0])
            for b, w in members(pairs[at, 1])
        ]
        scores, weights = np.transpose(scored)
        assert trials["score"][at] == pytest.approx(np.average(scores, weights=weights), abs=0.2)
