"""A real Dask scheduler and workers, on loopback."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from distributed import Client


@dataclass
class Cluster:
    address: str
    scheduler: subprocess.Popen
    workers: list


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


@contextmanager
def cluster(folder, environments, programs=Path(sys.executable).parent, nanny=False, threads=1):
    """One worker for each of the environments."""
    file, started = folder / "scheduler.json", []
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(*arguments, environment=None):
        with (folder / f"dask-{len(started)}.log").open("w") as log:
            command = [programs / "dask", *arguments, *local]
            started.append(subprocess.Popen(command, env=environment, stderr=log, cwd=folder))

    try:
        start("scheduler", "--port", "0", "--scheduler-file", file)
        wait_until(lambda: file.exists() and file.read_text().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for environment in environments:
            options = ["--nthreads", str(threads), "--nanny" if nanny else "--no-nanny"]
            start("worker", address, *options, environment=environment)
        with Client(address, set_as_default=False) as client:
            wait_until(lambda: len(client.nthreads()) == len(environments))
        yield Cluster(address, started[0], started[1:])
    finally:
        for process in reversed(started):
            process.terminate()
            process.wait(60)
