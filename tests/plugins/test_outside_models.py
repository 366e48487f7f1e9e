"""The `onnx` extractor and the DINOv2 example, on small models that the tests make."""

from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from onnx import helper, numpy_helper

import biobench
from biobench_plugins.extractors.onnx import Onnx

WEIGHTS = np.random.default_rng(0).normal(size=(3 * 12 * 10, 16)).astype(np.float32)


def linear_model(path, shape, **saving):
    nodes = [
        helper.make_node("Flatten", ["x"], ["f"]),
        helper.make_node("MatMul", ["f", "w"], ["y"]),
    ]
    x, y = (helper.make_tensor_value_info(n, 1, s) for n, s in (("x", shape), ("y", ["n", 16])))
    graph = helper.make_graph(nodes, "g", [x], [y], [numpy_helper.from_array(WEIGHTS, "w")])
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=opsets), path, **saving)
    return path


@pytest.mark.parametrize("shape", [["n", 3, 12, 10], [1, 12, 10, 3], [4, 3, 12, 10]])
@pytest.mark.parametrize("flip", [False, True])
def test_the_model_gets_the_pixels_as_described(tmp_path, shape, flip):
    extractor = Onnx(linear_model(tmp_path / "m.onnx", shape), "bgr", "1/2/3.5", "128", flip=flip)
    assert (extractor.view.size, extractor.view.colour) == ((10, 12), "bgr")
    images = np.random.default_rng(1).integers(0, 256, (3, 12, 10, 3), np.uint8)
    pixels = (images - (1, 2, 3.5)) / 128
    pixels = pixels + pixels[:, :, ::-1] if flip else pixels  # the model is linear
    expected = (pixels if shape[3] == 3 else pixels.transpose(0, 3, 1, 2)).reshape(3, -1) @ WEIGHTS
    found = extractor.extract([biobench.Face(image, np.zeros((5, 2))) for image in images])
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_it_runs_without_code_and_names_what_is_wrong(cli, fam, scratch):
    def run(**changes):
        given = {
            "model": "m.onnx",
            "colour": "rgb",
            "mean": 127.5,
            "std": 128,
            "align": False,
        } | changes
        settings = [f"--set=onnx.{name}={value}" for name, value in given.items() if value != ""]
        return cli("run", "fam", "--data=fam=fam", "-j0", "-sonnx+cosine", "--json", *settings)

    linear_model(scratch / "m.onnx", ["n", 3, 12, 10])
    linear_model(scratch / "any.onnx", ["n", 3, "h", "w"])
    assert run().json[0]["metrics"] == run(model="any.onnx", size="10x12").json[0]["metrics"]
    for changes, message in [
        ({"colour": ""}, "needs a value: --set onnx.colour"),
        ({"colour": "grey"}, "takes 3 channels"),
        ({"size": 112}, "takes 10x12"),
        ({"model": "any.onnx"}, "takes any size"),
        ({"model": "fam/001_n.jpg"}, "not an ONNX model"),
        ({"mean": "1/2"}, "onnx.mean=1/2"),
        ({"std": 0}, "std cannot be 0"),
    ]:
        assert message in run(**changes).errors[0]
    settings = {"onnx": {"model": "m.onnx", "colour": "rgb", "mean": 0, "std": 255}}
    assert set(biobench.check_plugin("onnx", settings)["status"]) == {"passed"}


@pytest.mark.parametrize("name", ["m.onnx.data", "w" * 130])
def test_weights_beside_the_model_count_as_its_weights(tmp_path, name):
    saving = {"save_as_external_data": True, "location": name}
    extractor = Onnx(linear_model(tmp_path / "m.onnx", [1, 3, 12, 10], **saving), "rgb", "0", "1")
    before = extractor.provenance()
    with (tmp_path / name).open("r+b") as file:
        file.write(b"1234")
    assert extractor.provenance() != before


@pytest.mark.slow
def test_the_dinov2_example_keeps_the_contract(install, scratch, monkeypatch):
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    tiny = Dinov2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, image_size=28)
    Dinov2Model(tiny).save_pretrained(scratch / "model")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "examples/dinov2")
    install("from biobench_dinov2 import biobench_components")
    table = biobench.check_plugin("dinov2", {"dinov2.folder": scratch / "model"})
    assert set(table["status"]) == {"passed"}, table.to_string()
