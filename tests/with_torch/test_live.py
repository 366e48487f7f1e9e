"""An object that is passed from Python is scored as it is at the call, and left as it was."""

import importlib
import random
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.base import BaseEstimator
from torch import nn

import biobench
from runs import assert_scored_by, run

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

MODULE = """
import functools, types
import numpy as np, torch

net = torch.nn.Linear(192, 16, bias=False)
shift = np.zeros(16)
config = types.SimpleNamespace(row=9)
STEP = 1

@functools.cache
def scale():
    return np.ones(16)

def embed(image):
    output = net(torch.tensor(image[config.row].ravel() - 128.0).float())
    return (output.detach().numpy() * scale() + shift)[::STEP]
"""
LAZY = """
import functools

@functools.cache
def _net():
    import torch
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(192, 8), torch.nn.Dropout(), torch.nn.BatchNorm1d(8))

def embed(image):
    import torch
    return _net()(torch.tensor(image[9].reshape(1, -1) / 255).float())
"""


@pytest.fixture
def module(scratch, monkeypatch):
    Path("live.py").write_text(MODULE)
    monkeypatch.syspath_prepend(scratch)
    yield importlib.import_module("live")
    del sys.modules["live"]


def test_every_kind_of_state_counts(fam, module):
    changes = [
        lambda: None,
        lambda: module.net.weight.data[2:].zero_(),
        lambda: module.shift.fill(30),
        lambda: setattr(module.config, "row", 20),
        lambda: module.scale()[:1].fill(9),
        lambda: setattr(module, "STEP", 3),
    ]
    for number, change in enumerate(changes):
        change()
        assert_scored_by(module.embed, run((module.embed, "cosine"), jobs=int(number == 1)))


def test_a_file_is_what_is_on_disk_and_says_so_where_the_session_differs(fam, module):
    Path("m.py").write_text("import live\ndef m(image): return image[:: live.STEP, 9]")
    module.STEP = 8
    with pytest.warns(biobench.BiobenchWarning, match="on disk, where live.STEP is not what"):
        assert_scored_by(lambda image: image[:, 9], run("m.py+cosine"))
    assert sys.modules["live"] is module


def test_an_object_need_not_be_copied(fam):
    class Locked:
        view, lock = biobench.View(), None

        def extract(self, faces):
            with self.lock:
                return [face.image[9].ravel() for face in faces]

    (locked := Locked()).lock = threading.Lock()
    assert_scored_by(lambda image: image[9], run((locked, "cosine"), jobs=1))


class Net(nn.Module):
    view = biobench.View()

    def __init__(self):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(192, 8), nn.BatchNorm1d(8), nn.Dropout())

    def forward(self, images):
        rows = torch.tensor(np.array(images)[:, 9].reshape(-1, 192) / 255).float()
        return self.layers(nn.functional.dropout(rows, training=self.training))


class Extracting(Net):
    def extract(self, faces):
        return self.forward([face.image for face in faces])


@pytest.mark.parametrize("form", ["itself", "closure", "hidden", "hidden, by its method"])
def test_a_module_in_training_mode_is_evaluated_and_left_so(fam, form):
    net = Extracting()
    net.layers[2].eval()
    hidden, before = {"in": [net]}, {k: v.clone() for k, v in net.state_dict().items()}
    method = {
        "itself": net,
        "closure": lambda image: net.forward([image]),
        "hidden": lambda image: hidden["in"][0]([image]),
        "hidden, by its method": lambda image: hidden["in"][0].forward([image]),
    }[form]
    table = run((method, "cosine"))
    assert [each.training for each in net.modules()] == [True, True, True, True, False]
    assert all(torch.equal(before[name], value) for name, value in net.state_dict().items())
    assert_scored_by(lambda image: net.eval()([image]).detach(), table)


def test_so_is_one_of_a_file_that_imports_torch_on_its_first_call(fam):
    Path("lazy.py").write_text(LAZY)
    table = run("lazy.py+cosine", jobs=1)
    exec(LAZY, own := {})
    own["_net"]().eval()
    assert_scored_by(lambda image: own["embed"](image).detach(), table)


def test_epochs_repeat_no_work_on_the_images_and_keep_the_random_state(fam, monkeypatch):
    def draws():
        return random.random(), np.random.random(), torch.rand(1).item()  # noqa: NPY002

    def seed():
        random.seed(1), np.random.seed(1), torch.manual_seed(1)  # noqa: NPY002

    def embed(image):
        draws()
        return image[epoch]

    seed()
    expected = draws()
    for epoch in range(3):
        seed()
        table = run({f"epoch {epoch}": (embed, "cosine")})
        assert (draws(), table["label"][0]) == (expected, f"epoch {epoch}")
        assert_scored_by(embed, table)
        monkeypatch.setattr("biobench.faces.cutting.read_image", None)
    assert len(biobench.load_results(["results"])) == 3


def test_an_estimator_keeps_what_is_neither_a_parameter_nor_learned(fam):
    class Masking(BaseEstimator):
        def __init__(self):
            self.mask = np.ones(192)

        def fit(self, X, y):
            assert not hasattr(self, "mean_")

        def transform(self, X):
            return X * self.mask

    masking = Masking()
    masking.mask[9:], masking.mean_ = 0, 1
    table = run((lambda image: image[9], masking, "cosine"), settings={"masking.crossfit": 0})
    assert_scored_by(lambda image: image[9].ravel()[:9], table)


def test_a_fit_changes_no_weights_in_shared_memory(fam):
    net = nn.Linear(1, 1).share_memory()

    class Tuning:
        def fit(self, X, y):
            net.weight.data += 1

        def transform(self, X):
            assert net.weight.item() == pytest.approx(before + 1)
            return X

    before = net.weight.item()
    run(("hog", Tuning, "cosine"), settings={"tuning.crossfit": 0})
    assert net.weight.item() == before
