"""The published weights cannot be shipped, so these tests make files of the same layout."""

import sys

import numpy as np
import onnx
import pytest
import torch
from onnx import helper
from PIL import Image
from torch import nn

import biobench
from biobench import Face, InputError, check_plugin
from biobench_plugins.extractors.mobilefacenet import MobileFaceNet
from biobench_plugins.extractors.runtimes import import_openvino, with_openvino
from biobench_plugins.extractors.sface import SFace
from biobench_plugins.extractors.sphereface import SphereFace
from biobench_plugins.matchers.hardnet import HardNet


def faces(height, width, count):
    images = np.random.default_rng(0).integers(0, 256, (count, height, width, 3), np.uint8)
    return images, [Face(image, np.zeros((5, 2))) for image in images]


def assert_conforms(name, weights):
    table = check_plugin(name, {f"{name}.weights": weights})
    assert set(table["status"]) == {"passed"}, table.to_string()


@pytest.mark.slow
def test_hardnet_pp_conforms_with_weights_of_its_layout():
    assert_conforms("hardnet-pp", HardNet().default_weights())


def test_sphereface_equals_the_network_built_of_modules(tmp_path):
    torch.manual_seed(0)
    images, given = faces(112, 96, 2)
    images = np.concatenate([images, images[:, :, ::-1]])
    x = (torch.tensor(images).permute(0, 3, 1, 2).contiguous().float() - 127.5) / 128
    layers = nn.ModuleDict()

    def through(x, name, channels, stride):
        layers[f"conv{name}"] = nn.Conv2d(x.shape[1], channels, 3, stride, 1)
        layers[f"relu{name}"] = nn.PReLU(channels)
        nn.init.kaiming_normal_(layers[f"conv{name}"].weight)
        return layers[f"relu{name}"](layers[f"conv{name}"](x))

    for stage, channels, pairs in ((1, 64, 1), (2, 128, 2), (3, 256, 4), (4, 512, 1)):
        x = through(x, f"{stage}_1", channels, 2)
        for pair in range(1, pairs + 1):
            inner = through(x, f"{stage}_{2 * pair}", channels, 1)
            x = x + through(inner, f"{stage}_{2 * pair + 1}", channels, 1)
    layers["fc5"], layers["fc6"] = nn.Linear(512 * 7 * 6, 512), nn.Linear(512, 10)
    torch.save(layers.state_dict(), tmp_path / "sphere.pth")
    plain, mirrored = layers["fc5"](x.view(4, -1)).detach().split(2)
    for flip, expected in ((False, plain), (True, torch.hstack([plain, mirrored]))):
        found = SphereFace(tmp_path / "sphere.pth", flip=flip).extract(given)
        np.testing.assert_allclose(found, expected, atol=2e-3)
    assert_conforms("sphereface", tmp_path / "sphere.pth")


def test_sphereface_says_what_is_wrong_with_its_weights(tmp_path):
    with pytest.raises(InputError, match=r"unpack model/sphere20a_20171020\.7z"):
        SphereFace().provenance()
    torch.save({"fc5.weight": torch.zeros(2)}, tmp_path / "other.pth")
    with pytest.raises(InputError, match="not a checkpoint of SphereFace-20"):
        SphereFace(tmp_path / "other.pth").provenance()


def test_sface_feeds_its_model_unscaled_rgb(tmp_path):
    nodes = [
        helper.make_node("GlobalAveragePool", ["data"], ["mean"]),
        helper.make_node("Flatten", ["mean"], ["fc1"]),
    ]
    inputs, outputs = (
        [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, shape)]
        for name, shape in (("data", (1, 3, 112, 112)), ("fc1", (1, 3)))
    )
    graph = helper.make_graph(nodes, "mean", inputs, outputs)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 11)]), tmp_path / "m.onnx"
    )
    bgr, given = faces(112, 112, 3)
    found = SFace(tmp_path / "m.onnx").extract(given)
    np.testing.assert_allclose(found, bgr.mean(axis=(1, 2))[:, ::-1], atol=1e-2)
    assert_conforms("sface", tmp_path / "m.onnx")
    (tmp_path / "bad.onnx").write_text("no model")
    with pytest.raises(InputError, match="not an ONNX model"):
        SFace(tmp_path / "bad.onnx").extract(given)


def test_openvino_gives_the_same_vectors_and_bfloat16_is_recorded_or_refused(shared):
    model = shared / "models/MobileFaceNet.onnx"
    image = np.array(Image.open(min(shared.glob("data/lfw/images/*/*.jpg"))))[69:181, 69:181]
    faces = [biobench.Face(image, np.zeros((5, 2)))]
    (expected,) = MobileFaceNet(flip=False).extract(faces)
    pixels = (image / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
    found = with_openvino(model, "f32")(np.float32([pixels.transpose(2, 0, 1)]))[0][0]
    np.testing.assert_allclose(found, expected, atol=1e-3 * expected.std())
    assert "openvino_telemetry" not in sys.modules

    reduced = MobileFaceNet(flip=False, precision="bfloat16")
    assert reduced.provenance().precision == "bfloat16"
    if "BF16" in import_openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        assert 0.99 < np.corrcoef(reduced.extract(faces)[0], expected)[0, 1] < 1 - 1e-8
    else:
        with pytest.raises(biobench.InputError, match="no instructions for bfloat16"):
            reduced.extract(faces)
