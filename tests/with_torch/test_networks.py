"""Torch modules as extractors."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn

import biobench
from biobench import InputError, TorchModel

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

INPUT = {"size": 64, "colour": "bgr", "mean": (100, 110, 120), "std": 60, "align": False}
FILE = """
import biobench, torch

with open("loads", "a") as file:
    file.write("x")

def layer(width):
    torch.manual_seed(0)
    return torch.nn.Conv2d(3, width, 16, 16)

model = biobench.TorchModel(layer(4), size=64, colour="rgb", mean=128, std=64, align=False)
"""


def network():
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(3, 4, 8, 8), nn.BatchNorm2d(4), nn.Dropout(), nn.Flatten())


def trials_of(system, **options):
    table = biobench.run("fam", (system, "cosine"), data={"fam": "fam"}, **options)
    return biobench.load_result(table["folder"][0]).trials()


def directly(net, trials, flip):
    def embed(subjects, suffix):
        pixels = np.array([Image.open(f"fam/{name}_{suffix}.jpg") for name in subjects])
        x = (
            torch.tensor((pixels[..., ::-1] - np.array(INPUT["mean"])) / 60)
            .permute(0, 3, 1, 2)
            .float()
        )
        return net(x) + net(x.flip(3)) if flip else net(x)

    with torch.no_grad():
        sides = embed(trials["reference_subject"], "n"), embed(trials["probe_subject"], "m")
        return nn.functional.cosine_similarity(*sides)


@pytest.mark.parametrize("flip", [False, True])
def test_it_is_scored_as_it_is_now_and_left_as_it_was(fam, flip):
    net = network()
    net[1].eval()  # frozen, while the rest trains
    model, state = TorchModel(net, **INPUT, flip=flip, batch_size=7), torch.get_rng_state()
    for _ in range(2):
        trials = trials_of(model, jobs=1)
        assert [each.training for each in net] == [True, False, True, True]
        assert torch.equal(torch.get_rng_state(), state)
        net[2].eval()
        np.testing.assert_allclose(trials["score"], directly(net, trials, flip), atol=1e-5)
        net[2].train()
        net[0].weight.data[2:] = 0


def test_one_from_a_file_is_loaded_once_in_each_process(cli, fam, monkeypatch):
    monkeypatch.setattr("biobench.protocols.layout._BATCH_IMAGES", 8)
    Path("net.py").write_text(FILE)
    options = ["-j1", "--json", "--set=model.flip=false,true"]
    rows = cli("run", "fam", "--data=fam=fam", "-s", "Our net=net.py+cosine", *options).json
    assert [row["label"] for row in rows] == ["Our net", "Our net model.flip=True"]
    assert rows[0]["metrics"]["auc"] != rows[1]["metrics"]["auc"]
    assert Path("loads").read_text() == "xx"
    assert cli("verify", "results", "--plugin=net.py", "--data=fam=fam", "-j0").status == 0
    assert cli("plugin", "check", "net.py").status == 0


def test_a_bare_module_is_shown_the_call(cli, fam):
    for bare in (network(), nn.Flatten):
        with pytest.raises(InputError, match=r"biobench.TorchModel\(net, size="):
            biobench.run("fam", bare, data={"fam": fam})
    Path("net.py").write_text("import torch\nnet = torch.nn.Flatten()")
    assert "biobench.TorchModel(net, size=" in cli("run", "fam", "--data=fam=fam", "-snet.py").err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"mean": 0.5, "std": 0.5}, "multiply both by 255"),
        ({"mean": (0.485, 0.456, 0.406), "std": 1}, "multiply both by 255"),
        ({"std": (1, 2)}, "each of three channels"),
        ({"colour": "RGBA"}, "did you mean 'rgb'"),
    ],
)
def test_a_description_that_cannot_be_right_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        TorchModel(network(), **INPUT | change)


def test_the_vectors_may_be_one_of_several_outputs():
    class Several(nn.Module):
        def forward(self, x):
            return {"norm": x.norm(), "vectors": x.mean((2, 3))}

    faces = [biobench.Face(np.full((64, 64, 3), 160, np.uint8), np.zeros((5, 2)))] * 2
    found = TorchModel(Several(), **INPUT, output="vectors").extract(faces)
    np.testing.assert_allclose(found, [[1, 5 / 6, 2 / 3]] * 2, atol=1e-5)
    with pytest.raises(InputError, match="with the keys norm, vectors"):
        TorchModel(Several(), **INPUT).extract(faces)


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
def test_exported_modules_run_and_are_told_apart(fam):
    net, shapes = network().eval(), [{0: torch.export.Dim.AUTO}]
    for _ in range(2):
        program = torch.export.export(net, (torch.ones(2, 3, 64, 64),), dynamic_shapes=shapes)
        trials = trials_of(TorchModel(program.module(), **INPUT), jobs=0)
        np.testing.assert_allclose(trials["score"], directly(net, trials, False), atol=1e-5)
        net[0].weight.data[2:] = 0


def test_weights_that_differ_between_workers_are_refused(cli, fam):
    Path("net.py").write_text(FILE.replace("torch.manual_seed(0)", "torch.seed()"))
    output = cli("run", "fam", "--data=fam=fam", "-snet.py+cosine", "-j1")
    assert "its weights differ each time it is loaded" in output.errors[0]


class ByView(torch.nn.Conv2d):
    def forward(self, images):
        return super().forward(images).view(len(images), -1)


def test_the_layout_and_a_reduced_precision_give_the_modules_own_vectors():
    images = np.random.default_rng(0).integers(256, size=(11, 8, 8, 3), dtype=np.uint8)
    faces = [biobench.Face(image, np.zeros((5, 2))) for image in images]
    given = {"size": 8, "colour": "rgb", "mean": 127.5, "std": 127.5}
    torch.manual_seed(0)
    for net in (torch.nn.Conv2d(3, 4, 3), ByView(3, 4, 3)):
        inputs = (torch.tensor(images).permute(0, 3, 1, 2).contiguous() - 127.5) / 127.5
        expected = net(inputs).flatten(1).detach().numpy()
        found = biobench.TorchModel(net, **given).extract(faces)
        np.testing.assert_allclose(found, expected, atol=1e-5)
        reduced = biobench.TorchModel(net, **given, precision="bfloat16")
        assert 1e-4 < abs(reduced.extract(faces) - expected).max() < 0.03
        assert reduced.provenance().precision == "bfloat16"


def test_tf32_is_off_while_a_module_runs_and_as_it_was_afterwards():
    def setting():
        return torch.backends.cudnn.conv.fp32_precision

    net, seen = torch.nn.Flatten(), set()
    net.register_forward_hook(lambda *_: seen.add(setting()))
    face = biobench.Face(np.zeros((8, 8, 3), np.uint8), np.zeros((5, 2)))
    biobench.TorchModel(net, size=8, colour="rgb", mean=0, std=1).extract([face])
    assert (seen, setting()) == ({"ieee"}, "tf32")
