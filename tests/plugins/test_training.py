"""Mining against a known motion, the loss and FPR95 against their definitions, and whole runs."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from sklearn.decomposition import PCA
from sklearn.metrics import roc_curve

import biobench
from biobench_plugins.keypoints.architecture import PORENET
from biobench_plugins.keypoints.detector import to_grey
from biobench_plugins.matchers import hardnet_pp
from biobench_plugins.matchers.hardnet import HardNet
from biobench_plugins.matchers.porenet import PoreNet
from biobench_plugins.matchers.psift import PoreSift, pore_sift
from biobench_plugins.training import loop
from biobench_plugins.training.basis import fit_basis
from biobench_plugins.training.batches import Batches, related
from biobench_plugins.training.command import train
from biobench_plugins.training.evaluation import fpr95, pair_distances
from biobench_plugins.training.loss import hardest_in_batch_loss
from biobench_plugins.training.mining import (
    TRACK,
    bgr_images,
    describe_by_root_sift,
    join_tracks,
    mine_subject,
)
from biobench_plugins.training.run import train_descriptor, train_on
from biobench_plugins.training.settings import Settings
from oracles import pore_peers
from oracles.skin import face, skin, turn, turned

SHORT = Settings(steps=4, batch=8, group=2, miner="rootsift", precision="float32")


def subjects(*seeds):
    faces = [
        {str(view): face(turned(skin(seed, 130, 150), view)) for view in (0, 1)} for seed in seeds
    ]
    return biobench.TrainingSet("skin", [str(seed) for seed in seeds], faces)


TRAINING, TEST = subjects(0, 1), subjects(2)


@pytest.fixture(scope="module")
def tracks():
    views = [bgr_images(list(own.values())) for own in TRAINING.faces]
    return join_tracks(views, [mine_subject(images, describe_by_root_sift) for images in views])


def test_mined_tracks_follow_the_true_motion(tracks):
    assert np.bincount(tracks.rows["subject"]).min() > 100
    assert (tracks.rows["images"] == 2 * tracks.rows["subject"][:, None] + [0, 1]).all()
    starts, ends = tracks.rows["keypoints"][..., :2].transpose(1, 0, 2)
    errors = np.linalg.norm(starts @ turn(1)[:, :2].T + turn(1)[:, 2] - ends, axis=1)
    assert np.median(errors) < 1 and np.quantile(errors, 0.98) < 4
    assert 0.2 < tracks.rows["matched"].mean() < 1


@pytest.mark.parametrize("other", [skin(1), np.zeros((190, 150, 3), np.uint8), skin(0, 4, 4)])
def test_views_with_nothing_in_common_give_no_tracks(other):
    assert not len(mine_subject([skin(0), other], describe_by_root_sift))


def test_only_tracks_that_may_overlap_are_barred_as_negatives():
    rows = np.zeros(5, TRACK)
    rows["keypoints"][1, 0, 0], rows["keypoints"][2:4, 0, 0] = 10, 100
    rows["images"][3:, 0], rows["subject"][4] = (1, 4), 1
    assert related(rows, rows)[0].tolist() == [True, True, False, True, False]


@pytest.mark.parametrize("changes", [{"synthetic": 0}, {"synthetic": 1}, {"turns": True}])
def test_a_batch_pairs_each_anchor_with_the_same_skin(tracks, changes):
    batches = Batches(tracks, PORENET, Settings(batch=32, **changes))
    inputs = batches[3].inputs
    np.testing.assert_array_equal(inputs, batches[3].inputs)
    assert not np.array_equal(inputs, batches[4].inputs)
    anchors, positives = inputs[:, 13:29, 13:29, 1].reshape(2, 32, -1)
    likeness = np.corrcoef(anchors, positives)[:32, 32:]
    assert likeness.diagonal().mean() > 0.2 + likeness[~batches[3].related].mean()


def test_the_loss_equals_its_definition():
    torch.manual_seed(0)
    anchors, positives = torch.nn.functional.normalize(torch.randn(2, 9, 4), dim=2)
    barred = torch.arange(9)[:, None] // 2 == torch.arange(9) // 2
    distances, expected = torch.cdist(anchors, positives), 0
    for i in range(9):
        hardest = min(min(distances[i, j], distances[j, i]) for j in range(9) if j // 2 != i // 2)
        expected += max(0, 1 + distances[i, i] - hardest) / 9
    assert hardest_in_batch_loss(anchors, positives, barred).item() == pytest.approx(
        float(expected)
    )
    assert hardest_in_batch_loss(anchors, positives, torch.ones(9, 9, dtype=bool)) == 0


@pytest.mark.parametrize("count", [20, 101, 1000])
def test_fpr95_equals_scikit_learns_curve(count):
    matching, other = np.random.default_rng(count).normal([[0], [2]], size=(2, count)).round(1)
    labels = np.arange(2 * count) < count
    false, true, _ = roc_curve(labels, -np.r_[matching, other], drop_intermediate=False)
    assert fpr95(matching, other) == pytest.approx(false[np.argmax(true >= 0.95)])


def test_a_good_descriptor_is_nearer_to_the_match_than_to_the_hardest_other(tracks):
    matching, hardest = pair_distances(PoreSift(), tracks)
    assert (matching < hardest).mean() > 0.8


def test_the_basis_equals_scikit_learns(tracks):
    own = [tracks.rows["keypoints"][tracks.rows["images"] == index] for index in range(4)]
    described = map(pore_sift, map(to_grey, tracks.images), own, strict=True)
    expected, basis = PCA(5, svd_solver="full").fit(np.vstack(list(described))), fit_basis(tracks)
    np.testing.assert_allclose(basis["mean"], expected.mean_, atol=1e-5)
    np.testing.assert_allclose(
        abs(basis["axes"][:5] @ expected.components_.T), np.eye(5), atol=0.01
    )


@pytest.mark.parametrize("changes", [{}, {"optimiser": "sgd", "rate": 1.0}])
@pytest.mark.slow
def test_training_lowers_the_loss(tmp_path, monkeypatch, changes):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 10)
    lines, settings = [], replace(SHORT, steps=30, batch=16, **changes)
    train_on("hardnet", TRAINING, TEST, tmp_path, settings, say=lines.append)
    losses = [float(line.split()[-1]) for line in lines if "loss" in line]
    assert losses[-1] < losses[0] - 0.05


@pytest.mark.parametrize("changes", [{"dropout": 0.3}, {"optimiser": "sgd"}])
def test_an_interrupted_run_resumes_to_the_same_bytes(tmp_path, monkeypatch, changes):
    def interrupt(line):
        if line.startswith("step"):
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)
    settings, whole, broken, lines = replace(SHORT, **changes), tmp_path / "a", tmp_path / "b", []
    train_on("porenet", TRAINING, TEST, whole, settings)
    with pytest.raises(KeyboardInterrupt):
        train_on("porenet", TRAINING, TEST, broken, settings, say=interrupt)
    assert not (broken / "porenet.safetensors").exists()
    train_on("porenet", TRAINING, TEST, broken, settings, say=lines.append)
    assert lines[0] == "resuming after step 2"
    first, second = (PoreNet(weights=out / "porenet.safetensors") for out in (whole, broken))
    assert first.provenance() == second.provenance()
    assert first.provenance().training_subjects == ("0", "1") and first.architecture == PORENET


def test_another_runs_output_is_never_overwritten(tmp_path):
    train_on("hardnet", TRAINING, TEST, tmp_path, SHORT)
    before = (tmp_path / "hardnet.safetensors").read_bytes()
    with pytest.raises(biobench.InputError, match="differs in seed"):
        train_on("hardnet", TRAINING, TEST, tmp_path, replace(SHORT, seed=1))
    with pytest.raises(biobench.InputError, match="differs in pixels"):
        train_on("hardnet", replace(TRAINING, faces=TRAINING.faces[::-1]), TEST, tmp_path, SHORT)
    (tmp_path / "hardnet.run.json").unlink()
    with pytest.raises(biobench.InputError, match="another hardnet"):
        train_on("hardnet", TRAINING, TEST, tmp_path, SHORT)
    assert (tmp_path / "hardnet.safetensors").read_bytes() == before


def test_hardnet_pp_mines_when_it_is_in_the_models_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("BIOBENCH_MODELS", str(tmp_path))
    network = pore_peers.eager_network(1)
    network.load_state_dict({k: torch.tensor(v) for k, v in HardNet().loaded.arrays.items()})
    torch.save({"state_dict": network.state_dict()}, tmp_path / hardnet_pp.FILE)
    assert train_on("ppcasift", TRAINING, TEST, tmp_path, Settings())["tracks"] > 200
    assert json.loads((tmp_path / "ppcasift.run.json").read_text())["miner"] == "hardnet-pp"


def test_bad_input_is_refused(tmp_path):
    with pytest.raises(biobench.InputError, match="two subjects"):
        train_on("hardnet", TEST, TEST, tmp_path, SHORT)
    with pytest.raises(biobench.InputError, match="did you mean 'porenet'"):
        train_on("pornet", TRAINING, TEST, tmp_path, SHORT)
    with pytest.raises(biobench.InputError, match="--protocol"):
        train_descriptor("porenet", out=tmp_path)
    with pytest.raises(biobench.InputError, match="batch"):
        Settings(batch=1)


def test_the_command_trains_weights_that_a_matcher_loads(tmp_path, monkeypatch):
    asked = []

    def training_set(protocol, data, part):
        asked.append((protocol, data, part))
        return TRAINING if part == "train" else TEST

    monkeypatch.setattr(biobench, "training_set", training_set)
    options = f"--data london={tmp_path} --out {tmp_path} --steps 2 --batch 8 --json".split()
    done = CliRunner().invoke(train, ["hardnet-colour-xy", *options], catch_exceptions=False)
    report = json.loads(done.stdout)
    assert asked[0] == ("london-heldout", {"london": tmp_path}, "train")
    assert report["test_pairs"] > 0 and 0 <= report["fpr95"] <= 1
    assert HardNet(weights=report["weights"]).view.colour == "bgr"
