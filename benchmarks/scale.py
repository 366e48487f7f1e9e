"""A large protocol on a Dask cluster of two workers on loopback: its tasks, bytes and memory.

Each subject has ten tiny generated images, and each probe meets its mate and ten impostors.
"""

import argparse
import json
import os
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import psutil
from measuring import BIOBENCH, heading, row, watched

from clusters import cluster

METHOD = """
import biobench

def pixels(image):
    return image[..., 0]

pixels.steps = biobench.Steps(pca=100)
"""
PROTOCOL = """
engine = "gallery-query"
dataset = "folders"
impostors = 10
subjects.first = "s200"
training_subjects.last = "s199"
"""


def generate(folder, subjects):
    random = np.random.default_rng(0)
    for subject in range(subjects):
        (own := folder / f"s{subject}").mkdir(parents=True)
        images = random.integers(50, size=256) + random.integers(200, size=(10, 256))
        for number, image in enumerate(images.astype(np.uint8)):
            (own / f"{number}.pgm").write_bytes(b"P5 16 16 255\n" + image.tobytes())


def stages(cache):
    """For each kind of task, the seconds and the bytes of each."""
    kinds = {"pixels": "prepare", "lengths": "features", "scores": "classify"}
    found = defaultdict(list)
    for path in cache.rglob("*.npz"):
        with np.load(path) as arrays:
            for name in kinds.keys() & set(arrays.files):
                seconds = json.loads(arrays["_report"].item())["seconds"]
                found[kinds[name]].append((seconds, path.stat().st_size))
    return {name: np.array(found[name]) for name in kinds.values()}


def measure(folder, images):
    generate(folder / "images", images // 10)
    (folder / "method.py").write_text(METHOD)
    (folder / "large.toml").write_text(PROTOCOL)
    command = [BIOBENCH, "run", "large.toml", "--data=folders=images", "-smethod.py+dmml", "--json"]
    with cluster(folder, [os.environ] * 2) as dask:
        scheduler, workers = psutil.Process(dask.scheduler.pid), dask.workers
        before = sum(scheduler.cpu_times()[:2])
        seconds, _, own, worker = watched(
            [*command, "--scheduler", dask.address],
            [psutil.Process(each.pid) for each in workers],
            cwd=folder,
            env=os.environ | {"BIOBENCH_CACHE": str(folder / "cache")},
            stderr=subprocess.DEVNULL,
        )
        busy = sum(scheduler.cpu_times()[:2]) - before
    found = stages(folder / "cache")
    tasks = sum(map(len, found.values()))
    cells = [
        f"{len(v):,} × {v[:, 0].mean():.2f} s, {v[:, 1].mean() / 1e6:.1f} MB"
        for v in found.values()
    ]
    load = f"{busy:.1f} s, {1e3 * busy / tasks:.1f} ms a task"
    row(f"{images:,}", f"{seconds:.0f} s", *cells, load, f"{own:.2f} GB", f"{worker:.2f} GB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=int, nargs="*", default=[10**4, 10**5, 10**6])
    stage_names = ["`prepare`", "`extract`, `transform`", "`classify`"]
    heading("Images", "Time", *stage_names, "Scheduler's CPU", "Your process", "Largest worker")
    for count in parser.parse_args().images:
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), count)
