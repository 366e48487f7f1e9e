"""Where the work goes. The GPUs are stand-ins: a package called torch that only counts them."""

import os
import textwrap
from pathlib import Path

import pandas as pd
import pytest

import biobench
from biobench.core import devices
from clusters import cluster
from people import GALLERY, result_of, run, write_people

pytestmark = pytest.mark.filterwarnings("ignore::biobench.BiobenchWarning")

STAND_IN = """
    import os
    from types import SimpleNamespace as Some

    version = Some(cuda=None)
    backends = Some(
        cudnn=Some(conv=Some(fp32_precision="tf32")), cuda=Some(matmul=Some(fp32_precision="none"))
    )
    cuda = Some(
        device_count=lambda: len(os.environ["CUDA_VISIBLE_DEVICES"].split(",")),
        get_device_name=lambda: "Stand-in",
    )
    hooks = Some(register_module_forward_pre_hook=lambda _: open(os.devnull))
    nn = Some(Module=type("Module", (), {}), modules=Some(module=hooks))
"""
NETWORK = """
    import os
    import numpy as np
    import biobench

    def note(what, device):
        tf32 = os.environ.get("NVIDIA_TF32_OVERRIDE")
        with open("calls.csv", "a") as file:
            gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
            print(what, device, os.getpid(), gpus, tf32, sep=";", file=file)

    class Net:
        view = biobench.View(colour="grey")
        compares_on_cpu = True

        def __init__(self, device: str = "cpu"):
            self.device = device

        def template(self, face):
            note("template", self.device)
            return {"x": face.image.ravel() / 255}

        def compare(self, probes, gallery):
            note("compare", self.device)
            return [[-np.abs(p["x"] - g["x"]).sum() for g in gallery] for p in probes]
"""


@pytest.fixture
def two_gpus(scratch):
    """The environment of a machine that has them."""
    write_people(22)
    (scratch / "stand-in/torch").mkdir(parents=True)
    (scratch / "stand-in/torch/__init__.py").write_text(textwrap.dedent(STAND_IN))
    Path("net.py").write_text(textwrap.dedent(NETWORK))
    return {"PYTHONPATH": str(scratch / "stand-in"), "CUDA_VISIBLE_DEVICES": "3,5"}


def check_placement(table):
    names = ["what", "device", "process", "gpus", "tf32"]
    calls = pd.read_csv("calls.csv", sep=";", names=names, dtype=str)
    templates = calls[calls["what"] == "template"]
    assert set(calls["device"]) == {"cuda"}
    assert templates.groupby("gpus")["process"].nunique().to_dict() == {"3": 1, "5": 1}
    assert set(templates["tf32"]) == {"0"}
    assert set(calls["process"][calls["what"] == "compare"]) - set(templates["process"])
    record = result_of(table).record
    assert (record.parameters["net.device"], record.hardware["gpu"]) == ("cuda", "Stand-in")


def test_each_gpu_has_one_worker(two_gpus, monkeypatch):
    monkeypatch.setattr(devices, "gpu_ids", lambda: ["3", "5"])
    monkeypatch.syspath_prepend(two_gpus["PYTHONPATH"])  # which the workers inherit
    check_placement(run(GALLERY, "net.py", device="auto", jobs=3))


def test_a_login_node_without_a_gpu_uses_those_of_the_workers(two_gpus, scratch, monkeypatch):
    monkeypatch.setattr(devices, "gpu_ids", lambda: [])
    environment = os.environ | two_gpus
    with cluster(scratch, [environment], threads=2) as dask:
        check_placement(run(GALLERY, "net.py", device="cuda", scheduler=dask.address))


def test_without_a_gpu_cuda_is_refused_and_auto_is_recorded_as_the_cpu(two_gpus, monkeypatch):
    monkeypatch.setattr(devices, "gpu_ids", lambda: [])
    with pytest.raises(biobench.InputError, match="cuda was asked for"):
        run(GALLERY, "net.py", device="cuda")
    record = result_of(run(GALLERY, "net.py", device="auto")).record
    assert record.parameters["net.device"] == "cpu"
    assert "gpu" not in record.hardware
