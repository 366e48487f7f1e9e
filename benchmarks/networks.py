"""Networks on the whole LFW and CFP: whole commands with an empty cache, beside plain scripts."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

from measuring import BIOBENCH, heading, once, row

import biobench
from biobench_plugins.keypoints.lanes import NATIVE_BFLOAT16

HERE = Path(__file__).parent
MODEL_FILE = "import torch_net as _nets\n\nnet = _nets.wrapped(_nets.network())\n"


def ours(job, target, system, *options):
    with tempfile.TemporaryDirectory() as scratch:
        arguments = [BIOBENCH, "run", target, "-s", system, "--out", scratch, *options]
        environment = os.environ | {"BIOBENCH_CACHE": scratch, "PYTHONPATH": str(HERE)}
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        seconds = once(lambda: subprocess.run(arguments, env=environment, check=True, **quiet))[1]
        (stored,) = Path(scratch).glob("*/*/result.json")
        accuracy = json.loads(stored.read_text())["metrics"]["all"]["accuracy"]
    row(job, "biobench", f"{100 * accuracy:.2f}", f"{seconds:.1f} s", "")
    return seconds


def beside(seconds, peer, data):
    command = [sys.executable, HERE / "network_peers.py", peer, data]
    output, taken = once(lambda: subprocess.check_output(command, stderr=subprocess.DEVNULL))
    row("", peer, f"{100 * float(output):.2f}", f"{taken:.1f} s", f"{taken / seconds:.2f}×")


def one_more_epoch(lfw, scratch):
    """Beside only the passes through the network, in the layout and batches that biobench uses."""
    import torch

    import torch_net

    net = torch_net.network()
    given = {"data": {"lfw": lfw}, "out": scratch / "epochs", "progress": False}
    biobench.run("lfw", torch_net.wrapped(torch.nn.AvgPool2d(56)), **given)  # crops the faces
    seconds = once(lambda: biobench.run("lfw", torch_net.wrapped(net), **given))[1]
    row("one more epoch", "biobench", "", f"{seconds:.1f} s", "")
    images = torch.randn(8, 3, 112, 112).contiguous(memory_format=torch.channels_last)
    with torch.no_grad():
        taken = once(lambda: [net(images) for _ in range(2 * 7701 // 8)])[1]
    row("", "the network alone", "", f"{taken:.1f} s", f"{taken / seconds:.2f}×")


def main(lfw, cfp, scratch):
    os.environ["BIOBENCH_CACHE"] = str(scratch / "cache")
    warnings.simplefilter("ignore", biobench.BiobenchWarning)
    heading("Job", "By", "Accuracy (%)", "Time", "Over ours")
    seconds = ours("`lfw`, `mobilefacenet`", "lfw", "mobilefacenet", f"--data=lfw={lfw}")
    beside(seconds, "script", lfw)
    beside(seconds, "bare", lfw)
    if NATIVE_BFLOAT16:
        options = f"--data=lfw={lfw}", "--set=mobilefacenet.precision=bfloat16"
        ours("the same in bfloat16", "lfw", "mobilefacenet", *options)

    (model := scratch / "net.py").write_text(MODEL_FILE)
    beside(
        ours("`lfw`, a `TorchModel`", "lfw", model, f"--data=lfw={lfw}"), "loader_on_photos", lfw
    )
    packed = biobench.export_trials("lfw", scratch, {"lfw": lfw}, format="bin")
    beside(ours("`lfw.bin`, a `TorchModel`", packed, model), "loader_on_a_bin", packed)
    one_more_epoch(lfw, scratch)
    for protocol in ("cfp-ff", "cfp-fp") if cfp else ():
        ours(f"`{protocol}`, `mobilefacenet`", protocol, "mobilefacenet", f"--data=cfp={cfp}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("lfw", type=Path)
    parser.add_argument("cfp", type=Path, nargs="?")
    with tempfile.TemporaryDirectory() as folder:
        main(**vars(parser.parse_args()), scratch=Path(folder))
