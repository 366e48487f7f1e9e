"""Whole commands with an empty cache on a GPU, beside the same on all cores of its machine."""

import argparse
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
from measuring import BIOBENCH, heading, once, row

import biobench
from large import all_pairs
from networks import MODEL_FILE

HERE = Path(__file__).parent
PAIRS = 6000


def skin(system):
    def job(folder, london):
        keys = 'extends = "london"\nsubjects.last = "012"\n'
        (folder / "few.toml").write_text(keys)
        exact = [f"--set={system}.precision=float32"] if system == "porenet" else []
        return ["few.toml", f"--data=london={london}", f"-s{system}", "--degrade=jpeg", *exact]

    return job


def torch_model(folder, _):
    """A `.bin` of LFW's size, whose images are smooth noise."""
    small = np.random.default_rng(0).integers(0, 256, (2 * PAIRS, 14, 14, 3), np.uint8)
    genuine = [number % 600 < 300 for number in range(PAIRS)]
    small[1::2][genuine, :7] = small[::2][genuine, :7]
    images = [cv2.imencode(".jpg", cv2.resize(each, (112, 112)))[1].tobytes() for each in small]
    (folder / "noise.bin").write_bytes(pickle.dumps((images, genuine)))
    (folder / "net.py").write_text(MODEL_FILE)
    return ["noise.bin", "-snet.py"]


JOBS = {
    "porenet": skin("porenet"),
    "skinmatch": skin("skinmatch"),
    "torch_model": torch_model,
    "all_pairs": lambda folder, _: all_pairs(folder)[0],
}


def timed(command, folder, cache):
    environment = os.environ | {"BIOBENCH_CACHE": str(folder / cache)}
    environment["PYTHONPATH"] = os.pathsep.join([str(HERE), *sys.path])
    options = {"cwd": folder, "env": environment, "check": True, "stdout": subprocess.DEVNULL}
    return once(lambda: subprocess.run(command, **options))[1]


def largest_difference(folder):
    """Of a score, in spreads of the impostors' scores. A summary has no scores to compare."""
    on_cpu, on_gpu = (
        {r.record.protocol.title: r for r in biobench.load_results([folder / device])}
        for device in ("cpu", "cuda")
    )
    if next(folder.glob("cpu/*/*/summary.parquet"), None):
        return ""
    largest = 0
    for title, result in on_cpu.items():
        first, second = result.trials(), on_gpu[title].trials()
        spread = first.score[~first.genuine].std()
        largest = max(largest, (first.score - second.score).abs().max() / spread)
    return f"{largest:.1g}"


def measure(name, folder, london):
    command = [BIOBENCH, "run", *JOBS[name](folder, london)]
    on_cpu, on_gpu = (
        timed([*command, f"--device={device}", f"--out={device}"], folder, f"cache-{device}")
        for device in ("cpu", "cuda")
    )
    times = f"{on_cpu:.1f} s", f"{on_gpu:.1f} s", f"{on_cpu / on_gpu:.2f}×"
    row(name, *times, largest_difference(folder))
    if name == "torch_model":
        peer = [sys.executable, HERE / "network_peers.py", "loader_on_a_gpu", "noise.bin"]
        taken = timed(peer, folder, "cache-peer")
        row("a `DataLoader` loop", "", f"{taken:.1f} s", f"{taken / on_gpu:.2f}× ours", "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("london", type=lambda text: Path(text).resolve())
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    arguments = parser.parse_args()
    heading("Job", "CPU", "GPU", "Ratio", "Largest difference")
    for job in arguments.jobs:
        with tempfile.TemporaryDirectory() as scratch:
            measure(job, Path(scratch), arguments.london)
