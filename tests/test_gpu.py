"""What runs on a real GPU, against the same on the CPU."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch

import biobench
from biobench_plugins.keypoints.weights import read_weights
from biobench_plugins.training import loop
from biobench_plugins.training.run import train_on
from biobench_plugins.training.settings import Settings
from clusters import cluster
from runs import scores

pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA"),
    pytest.mark.usefixtures("scratch"),
]

GALLERY = "synthetic-gallery"
ONNX_HAS_CUDA = "CUDAExecutionProvider" in onnxruntime.get_available_providers()
NETWORK = """
import biobench
import torch
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Conv2d(3, 64, 8, 4), nn.ReLU(), nn.Conv2d(64, 16, 8, 4), nn.Flatten())
model = biobench.TorchModel(net, size=112, colour="rgb", mean=127.5, std=127.5, flip=True)
"""


def on_both(system, **options):
    """The scores of the CPU, and of the GPU."""
    tables = [biobench.run(GALLERY, system, device=d, jobs=2, **options) for d in ("cpu", "cuda")]
    record = biobench.load_result(tables[1]["folder"][0]).record
    assert record.hardware["gpu"] == torch.cuda.get_device_name()
    return map(scores, tables)


@pytest.fixture
def network_file():
    (path := Path("net.py")).write_text(NETWORK)
    return str(path)


def test_a_torch_model_keeps_all_bits_of_float32(network_file):
    np.testing.assert_allclose(*on_both(network_file), atol=2e-6)


def test_cosines_equal_the_cpus():
    np.testing.assert_allclose(*on_both("hog"), atol=2e-6)


def test_skinmatch_equals_the_cpus():
    np.testing.assert_allclose(*on_both("skinmatch"), atol=0.02)


@pytest.mark.parametrize("system", ["hardnet", "porenet"])
def test_nearly_all_counts_of_inliers_equal_the_cpus(system):
    on_cpu, on_gpu = on_both(system, settings={f"{system}.precision": "float32"})
    assert (on_cpu == on_gpu).mean() > 0.95
    np.testing.assert_allclose(on_gpu, on_cpu, rtol=0.02, atol=3)


@pytest.mark.skipif(not ONNX_HAS_CUDA, reason="needs ONNX Runtime with CUDA")
@pytest.mark.parametrize(("system", "tolerance"), [("mobilefacenet", 1e-4), ("hybrid", 0.02)])
def test_onnx_models_equal_the_cpus(shared, system, tolerance):
    np.testing.assert_allclose(*on_both(system), atol=tolerance)


@pytest.mark.skipif(ONNX_HAS_CUDA, reason="needs ONNX Runtime without CUDA")
@pytest.mark.parametrize("system", ["mobilefacenet", "hybrid"])
def test_onnx_runtime_does_not_fall_back_on_the_cpu(shared, cli, system):
    output = cli("run", GALLERY, "-s", system, "--device", "cuda")
    assert output.status
    assert "install onnxruntime-gpu" in output.err
    assert "Traceback" not in output.err


def test_a_module_on_the_gpu_stays_there(network_file):
    exec(NETWORK, defined := {})
    defined["net"].cuda()
    found = biobench.run(GALLERY, defined["model"], jobs=2)
    assert next(defined["net"].parameters()).is_cuda
    on_cpu = biobench.run(GALLERY, network_file, jobs=2)
    np.testing.assert_allclose(scores(found), scores(on_cpu), atol=2e-6)


def test_an_object_is_fitted_on_the_gpu_after_this_process_has_used_it():
    class Centred:
        def __init__(self, device):
            self.device = device

        def fit(self, X, y):
            self.mean = torch.tensor(X, device=self.device).mean(dim=0)
            return self

        def transform(self, X):
            return (torch.tensor(X, device=self.device) - self.mean).cpu().numpy()

    torch.ones(1, device="cuda")
    tables = [biobench.run(GALLERY, ("hog", Centred(device)), jobs=2) for device in ("cpu", "cuda")]
    np.testing.assert_allclose(*map(scores, tables), atol=1e-5)


def test_a_dask_worker_lends_its_gpu(scratch, network_file):
    with cluster(scratch, [None], threads=2) as dask:
        np.testing.assert_allclose(*on_both(network_file, scheduler=dask.address), atol=2e-6)


def test_a_result_of_the_gpu_verifies_on_the_cpu():
    table = biobench.run(GALLERY, ["porenet", "skinmatch"], device="cuda", jobs=2)
    checks = biobench.verify(table["folder"].unique().tolist(), jobs=2)
    assert set(checks["status"]) == {"passed"}, checks.to_string()


@pytest.mark.parametrize("descriptor", ["porenet", "skinmatch"])
def test_training_resumes_and_ends_near_the_cpus_weights(scratch, monkeypatch, descriptor):
    def interrupt(line):
        if line.startswith("step"):
            raise KeyboardInterrupt

    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)
    people = biobench.training_set(GALLERY, part="test")
    sets = people, biobench.TrainingSet("synthetic", [], [])
    settings = Settings.of(descriptor, steps=4, batch=8, group=2, dropout=0.0, miner="rootsift")
    settings = replace(settings, precision="float32")
    train_on(descriptor, *sets, scratch / "cpu", settings)
    with pytest.raises(KeyboardInterrupt):
        train_on(descriptor, *sets, scratch / "gpu", settings, "cuda", interrupt)
    train_on(descriptor, *sets, scratch / "gpu", settings, "cuda")
    on_cpu, on_gpu = (
        read_weights(scratch / name / f"{descriptor}.safetensors").arrays["features.0.weight"]
        for name in ("cpu", "gpu")
    )
    assert np.linalg.norm(on_gpu - on_cpu) < 0.02 * np.linalg.norm(on_cpu)
