"""Whole commands on very many trials of random embeddings, each beside its peer or its limit."""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from measuring import BIOBENCH, heading, row, watched

import templates
from clusters import cluster
from scale import generate as generate_images

WIDTH = 512
PEERS = [sys.executable, Path(__file__).with_name("large_peers.py")]


def embeddings(folder, subjects, distractors=0):
    """A manifest of images that do not exist, with these subjects, and their embeddings."""
    random = np.random.default_rng(0)
    ids = [f"{number}.jpg" for number in range(len(subjects) + distractors)]
    vectors = random.standard_normal((len(ids), WIDTH), np.float32)
    centres = random.standard_normal((subjects.max() + 1, WIDTH), np.float32)
    vectors[: len(subjects)] += centres[subjects] / 2
    np.savez(folder / "random.npz", ids=ids, embeddings=vectors)
    pd.DataFrame({"subject": subjects, "path": ids[: len(subjects)]}).to_csv(
        folder / "list.csv", index=False
    )
    (folder / "distractors.txt").write_text("\n".join(ids[len(subjects) :]))


def all_pairs(folder, count=44_722):
    embeddings(folder, np.arange(count) // 10)
    (folder / "large.toml").write_text('engine = "all-pairs"\ndataset = "csv"')
    return ["large.toml", "--data=csv=list.csv", "-srandom.npz"], ["pair_products"]


def more_pairs(folder):
    return all_pairs(folder, 141_422)


def distractors(folder):
    embeddings(folder, np.arange(11_000) // 11, 10**6)
    keys = 'engine = "gallery-query"\ndataset = "csv"\ndistractors = "distractors.txt"'
    (folder / "large.toml").write_text(keys)
    peers = ["search_products", "faiss_search"]
    return ["large.toml", "--data=csv=list.csv", "-srandom.npz"], peers


def ijbc(folder):
    templates.generate(folder)
    return ["ijbc", "--data=ijbc=.", "-srandom.npz"], ["ijb_script"]


def ijbc_searches(folder):
    templates.generate(folder)
    return ["ijbc-1n", "--data=ijbc=.", "-srandom.npz"], []


def photos(folder):
    generate_images(folder / "images", 3000)
    (folder / "large.toml").write_text('engine = "gallery-query"\ndataset = "folders"')
    return ["large.toml", "--data=folders=images", "-shog"], []


JOBS = {
    job.__name__: job for job in (ijbc, ijbc_searches, all_pairs, distractors, photos, more_pairs)
}


def measure(name, folder):
    arguments, peers = JOBS[name](folder)
    environment = os.environ | {"BIOBENCH_CACHE": str(folder / "cache")}
    on_dask = name == "more_pairs"
    with cluster(folder, [os.environ] * 2) if on_dask else nullcontext() as dask:
        seconds, memory, *_ = watched(
            [BIOBENCH, "run", *arguments, *(["--scheduler", dask.address] if dask else [])],
            [psutil.Process(worker.pid) for worker in dask.workers] if dask else [],
            cwd=folder,
            env=environment,
            stderr=subprocess.DEVNULL,
        )
    (result,) = folder.glob("results/*/*/summary.parquet")
    cells = f"{seconds:.1f} s", f"{memory:.2f} GB", f"{result.stat().st_size / 1e6:.1f} MB"
    beside = []
    for peer in peers:
        taken = float(subprocess.check_output([*PEERS, peer], cwd=folder).split()[-1])
        beside.append(f"{peer}: {taken:.1f} s, {taken / seconds:.2f}×")
    row(name, *cells, "; ".join(beside))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(JOBS), help=", ".join(JOBS))
    heading("Job", "Time", "Memory of all processes", "Result", "Peers, and their time over ours")
    for job in parser.parse_args().jobs:
        with tempfile.TemporaryDirectory() as scratch:
            measure(job, Path(scratch))
