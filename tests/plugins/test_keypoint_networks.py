"""The networks against eager torch, and the files that they load."""

import os

import numpy as np
import pytest
import safetensors.torch
import torch

import biobench
from biobench_plugins.classifiers.cosine import products_on
from biobench_plugins.keypoints import detect_pores, gms_inliers
from biobench_plugins.keypoints.architecture import ARCHITECTURES
from biobench_plugins.keypoints.inference import FastNetwork
from biobench_plugins.keypoints.learned import describe_with
from biobench_plugins.keypoints.network import TorchNetwork
from biobench_plugins.keypoints.torch_search import torch_search
from biobench_plugins.keypoints.weights import read_weights, write_weights
from biobench_plugins.matchers import hardnet_pp
from biobench_plugins.matchers.hardnet import HardNet
from biobench_plugins.matchers.porenet import PoreNet
from oracles import pore_peers
from oracles.skin import face, skin

BGR, GREY = (face(skin(0), colour).image for colour in ("bgr", "grey"))
KEYPOINTS = np.array([[9 * i, 189 - 11 * i, pore_peers.SIGMAS[1 + i % 8]] for i in range(17)], "f4")


def random_network(channels):
    torch.manual_seed(0)
    network = pore_peers.eager_network(channels)
    for name, values in network.state_dict().items():
        if name.endswith("running_mean"):
            values.normal_(0, 0.05)
        elif name.endswith("running_var"):
            values.uniform_(0.1, 0.3)
    return network


@pytest.mark.parametrize("architecture", ARCHITECTURES.values(), ids=str)
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-4), ("bfloat16", 0.03)])
def test_both_forms_of_the_network_equal_eager_torch(architecture, precision, tolerance):
    eager, image = random_network(architecture.channels), BGR if architecture.colour else GREY
    expected = pore_peers.describe(
        eager, image, KEYPOINTS, architecture.size, architecture.coordinates
    )
    assert np.linalg.norm(expected[1:] - expected[0], axis=1).min() > 3 * tolerance
    state = {name: values.numpy() for name, values in eager.state_dict().items()}
    for network in (
        FastNetwork(state, architecture, precision),
        TorchNetwork(state, architecture, precision, "cpu"),
    ):
        found = describe_with(network, architecture, image, KEYPOINTS)
        assert np.linalg.norm(found - expected, axis=1).max() < tolerance


def test_a_descriptor_does_not_depend_on_the_other_keypoints():
    matcher = PoreNet()
    np.testing.assert_array_equal(
        matcher.describe(BGR, KEYPOINTS)[8:11], matcher.describe(BGR, KEYPOINTS[8:11])
    )


def test_patches_of_another_size_are_refused():
    network = FastNetwork(HardNet().loaded.arrays, HardNet().architecture, "float32")
    with pytest.raises(ValueError, match="shape"):
        network(np.zeros((1, 42, 42, 1), np.float32))


def test_a_flat_patch_has_a_finite_descriptor():
    assert np.isfinite(PoreNet().describe(np.zeros_like(BGR), KEYPOINTS)).all()


@pytest.mark.parametrize("prefix", ["", "module."])
def test_the_authors_porenet_loads_with_its_own_coordinates(tmp_path, prefix):
    eager, path = random_network(5), tmp_path / "PoreNet.pth"
    torch.save(eager.state_dict(prefix=prefix), path, _use_new_zipfile_serialization=False)
    matcher = PoreNet(weights=path, precision="float32")
    expected = pore_peers.describe(eager, BGR, KEYPOINTS, 42, "released")
    np.testing.assert_allclose(matcher.describe(BGR, KEYPOINTS), expected, atol=1e-4)
    assert matcher.provenance() == biobench.Provenance(biobench.file_sha256(path), "float32")


def test_hardnet_pp_loads_from_the_models_folder_or_a_safetensors_copy(tmp_path, monkeypatch):
    monkeypatch.setenv("BIOBENCH_MODELS", str(tmp_path))
    assert not hardnet_pp.HardNetPlusPlus.is_at_hand()
    eager, copy = random_network(1), tmp_path / "HardNetPP.safetensors"
    state = {name: values for name, values in eager.state_dict().items() if "num_" not in name}
    torch.save({"epoch": 10, "state_dict": state}, tmp_path / hardnet_pp.FILE)
    safetensors.torch.save_file(state, copy)
    assert hardnet_pp.HardNetPlusPlus.is_at_hand()
    expected = pore_peers.describe(eager, GREY, detect_pores(GREY)[:20], 32)
    for weights in (None, copy):
        matcher = hardnet_pp.HardNetPlusPlus(weights=weights, precision="float32")
        found = matcher.template(face(skin(0), "grey"))["descriptors"]
        np.testing.assert_allclose(found[:20], expected, atol=1e-4)


@pytest.mark.parametrize("is_zipped", [True, False])
def test_a_checkpoint_with_pickled_code_is_refused_and_not_run(tmp_path, is_zipped):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    saved = {"state_dict": random_network(1).state_dict(), "extra": MakesAFolder()}
    torch.save(saved, tmp_path / "w.pth", _use_new_zipfile_serialization=is_zipped)
    with pytest.raises(biobench.InputError, match="refused"):
        HardNet(weights=tmp_path / "w.pth").provenance()
    assert not (tmp_path / "ran").exists()


def test_an_old_checkpoint_gives_what_torch_saved_and_no_part_of_it_is_read(tmp_path):
    whole, path = torch.arange(24.0).reshape(2, 3, 4), tmp_path / "w.pth"
    state = {"whole": whole, "turned": whole.permute(2, 0, 1), "part": whole[1, :, 1::2]}
    state |= {"half": whole.half(), "count": torch.tensor(7), "own": torch.nn.Parameter(-whole)}
    torch.save({"epoch": 3, "state_dict": state}, path, _use_new_zipfile_serialization=False)
    expected = {name: tensor.detach().float().numpy() for name, tensor in state.items()}
    np.testing.assert_equal(dict(read_weights(path).arrays), expected)
    content = path.read_bytes()
    for length in range(0, len(content), 13):
        path.write_bytes(content[:length])
        with pytest.raises(biobench.InputError, match="refused"):
            read_weights(path)


def with_nan(path):
    state = random_network(5).state_dict()
    state["features.6.weight"][0] = torch.nan
    torch.save(state, path)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("w.pth", lambda path: path.write_text("<html>"), "refused"),
        ("w.pth", lambda path: torch.save([1, 2], path), "no named tensors"),
        ("w.pth", lambda path: torch.save(random_network(1).state_dict(), path), "features.0"),
        ("w.pth", with_nan, "not finite"),
        ("w.safetensors", lambda path: path.write_bytes(b""), "not a readable"),
        ("w.safetensors", lambda path: write_weights(path, {}, {}), "missing"),
        (
            "w.safetensors",
            lambda path: write_weights(path, {}, {"architecture": {"size": 5}}),
            "32",
        ),
    ],
)
def test_bad_weights_give_one_clear_line(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(biobench.InputError, match=message) as caught:
        PoreNet(weights=tmp_path / name).provenance()
    assert "\n" not in str(caught.value)


def test_a_file_replaced_under_the_same_name_is_read_again(tmp_path):
    path, state = tmp_path / "w.safetensors", dict(HardNet().loaded.arrays)
    write_weights(path, state, {})
    before = HardNet(weights=path).describe(GREY, KEYPOINTS)
    write_weights(path, state | {"features.0.weight": -state["features.0.weight"]}, {})
    assert not np.allclose(HardNet(weights=path).describe(GREY, KEYPOINTS), before, atol=0.01)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_cuda_is_refused_where_there_is_none_and_auto_falls_back():
    with pytest.raises(biobench.InputError, match="cuda"):
        PoreNet(device="cuda").describe(BGR, KEYPOINTS)
    assert PoreNet(device="auto").provenance() == PoreNet().provenance()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_gives_the_cpus_descriptors():
    on_cpu, on_cuda = (PoreNet(device=device, precision="float32") for device in ("cpu", "cuda"))
    np.testing.assert_allclose(
        on_cuda.describe(BGR, KEYPOINTS), on_cpu.describe(BGR, KEYPOINTS), atol=5e-3
    )


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_gpus_search_and_cosines_equal_the_cpus(precision):
    """Without a GPU, torch's CPU stands in for it."""
    device, random = biobench.resolve_device("auto"), np.random.default_rng(0)
    first, second = (biobench.unit_length(random.normal(size=(n, 128))) for n in (300, 250))
    second[100:120] = second[:20]  # of equals, the first counts
    sides = [np.float32(first), np.float32(second)]
    ours, theirs = torch_search(precision, device), PoreNet(precision=precision).search
    found, expected = (own.mutual_neighbours(*map(own.pack, sides)) for own in (ours, theirs))
    assert len(expected) > 50
    assert np.array_equal(found, expected)
    assert not len(ours.mutual_neighbours(ours.pack(np.empty((0, 0))), ours.pack(sides[0])))
    np.testing.assert_allclose(products_on(device, *sides), first @ second.T, atol=1e-6)


def test_gms_takes_the_probe_first_with_the_authors_weights(tmp_path):
    torch.save(random_network(5).state_dict(), theirs := tmp_path / "PoreNet.pth")
    random = np.random.default_rng(0)
    points, size = random.uniform(0, 300, (900, 2)).astype(np.float32), np.array([300, 300])
    descriptors = biobench.unit_length(random.normal(size=(900, 128))).astype(np.float32)
    moved = (0.7 * points + random.normal(40, 9, points.shape)).astype(np.float32)
    probe, reference = (
        {"points": each, "descriptors": descriptors, "size": size} for each in (points, moved)
    )
    demos, ours = (
        gms_inliers(a, size, b, size).sum() for a, b in ((points, moved), (moved, points))
    )
    assert demos != ours
    for given, expected in (
        ({}, ours),
        ({"gms_first": "probe"}, demos),
        ({"weights": theirs}, demos),
        ({"weights": theirs, "gms_first": "reference"}, ours),
    ):
        assert PoreNet(**given).compare([probe], [reference]).item() == expected
