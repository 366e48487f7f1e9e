"""Runs tasks on Dask distributed. Arrays still pass through the cache, which all machines share.

A Dask worker hands each task to a fresh process of this run. It then has one thread, today's code
and nothing else to take down with it, as on a single machine.
"""

import asyncio
import multiprocessing
import os
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from pathlib import Path
from typing import Any

import cloudpickle
from distributed import Client, WorkerPlugin, get_worker

from biobench.components.contenders import Contender
from biobench.core import devices
from biobench.core.errors import InputError, MachineError, describe, some
from biobench.core.folders import models_folder
from biobench.core.storage import CacheEntry
from biobench.execution.requirements import Requirements
from biobench.execution.workers import Pool, Processes
from biobench.pipeline.isolation import DIED
from biobench.protocols.plan import Plan

_FIRST_WORKER_SECONDS = 30
_NO_WORKER_SECONDS = 600  # for which a run waits when all its workers have gone


class Cluster(Pool):
    is_this_process = False

    def __init__(self, address: str) -> None:
        where = "scheduler_file" if address.endswith(".json") else "address"
        if where == "scheduler_file" and not Path(address).is_file():
            raise InputError(f"no scheduler file {address}")
        try:
            self._client = Client(**{where: address}, timeout=10, set_as_default=False)
        except (OSError, ValueError, KeyError) as error:
            raise InputError(f"no Dask scheduler at {address} ({describe(error)})") from None
        self._address, self._name = address, f"biobench-{uuid.uuid4().hex}"
        # A task whose process died is tried again, as its worker may just have been stopped.
        self._executor = self._client.get_executor(pure=False, retries=2)
        self._last_seen = time.monotonic()
        self._gpus: _WorkersGpus | None = None

    def admit(self, work: Sequence[tuple[Plan, Sequence[Contender]]]) -> None:
        """Refuse to start unless every worker can do this work. Later ones check themselves."""
        self._await_a_worker()
        CacheEntry.of(self._name).write([])
        requirements = cloudpickle.dumps(
            (Requirements.of(work, CacheEntry.of(self._name)).unmet, ())
        )
        answers = self._client.run(exec, "import biobench.execution.cluster", on_error="return")
        lacks = {at: f"cannot load biobench ({describe(e)})" for at, e in answers.items() if e}
        if not lacks:
            self._client.register_plugin(_Agent(requirements), self._name)
            lacks = self._client.run(_inspect, self._name)
        if unfit := [f"worker {address} {lack}" for address, lack in lacks.items() if lack]:
            raise InputError(some(unfit, 2))
        self.watch()

    def gpus(self) -> Pool | None:
        """Those of the workers that are there now. This machine needs none."""
        self._await_a_worker()
        found = self._client.run(_gpu_ids, on_error="ignore")
        counts = {address: len(ids) for address, ids in found.items() if ids}
        executor = self._client.get_executor(pure=False, retries=2, workers=list(counts))
        self._gpus = _WorkersGpus(executor, self._name, counts) if counts else None
        return self._gpus

    def _await_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"the scheduler at {self._address} has no workers") from None

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return self._executor.submit(_task, self._name, cloudpickle.dumps((function, arguments)))

    def watch(self) -> None:
        try:
            workers = self._client.nthreads()
        except Exception as error:  # a closed client raises many kinds
            raise MachineError(f"lost the Dask scheduler at {self._address}") from error
        if self._gpus and not workers.keys() & self._gpus.counts.keys():
            raise MachineError("all workers with a GPU have gone; start them, and run this again")
        threads = sum(workers.values())
        self.capacity = max(1, 2 * threads)  # so that no worker waits for its next task
        if threads:
            self._last_seen = time.monotonic()
        elif time.monotonic() > self._last_seen + _NO_WORKER_SECONDS:
            raise MachineError(f"the scheduler at {self._address} has no workers left")

    def close(self) -> None:
        CacheEntry.of(self._name).path.unlink(missing_ok=True)
        with suppress(Exception):  # it was never registered, or the scheduler is gone
            self._executor.shutdown(wait=False)
            self._client.unregister_worker_plugin(self._name)
        self._client.close()


class _WorkersGpus(Pool):
    is_this_process = False

    def __init__(self, executor: Any, name: str, counts: dict[str, int]) -> None:
        self._executor, self._name, self.counts = executor, name, counts  # by worker
        self.capacity = 2 * sum(counts.values())

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        payload = cloudpickle.dumps((function, arguments))
        return self._executor.submit(_task, self._name, payload, on_gpu=True)


class _Agent(WorkerPlugin):
    """One run's processes on one Dask worker."""

    def __init__(self, requirements: bytes) -> None:
        self._requirements, self._folder = requirements, Path.cwd()
        self._environment = {"BIOBENCH_MODELS": str(models_folder())}
        self._lacks: str | None = None

    def setup(self, worker: Any) -> None:
        multiprocessing.current_process().daemon = False  # a daemon may start no process
        self._processes = Processes(worker.state.nthreads, self._environment)
        self._lock = threading.Lock()
        self._free_gpus: threading.Semaphore | None = None

    def teardown(self, worker: Any) -> None:
        self._processes.close()

    def lacks(self) -> str:
        with self._lock:
            if self._lacks is None:
                try:
                    self._lacks = some(self.call(self._requirements))
                except BrokenExecutor:
                    return f"cannot load the plugins: {DIED}"
            return self._lacks

    def call(self, payload: bytes) -> Any:
        return self._processes.submit(_call, payload, self._folder).result()

    def call_on_a_gpu(self, payload: bytes) -> Any:
        gpus = self._processes.gpus()
        assert gpus is not None
        with self._lock:
            self._free_gpus = self._free_gpus or threading.Semaphore(gpus.capacity)
        with self._free_gpus:
            return gpus.submit(_call, payload, self._folder).result()


async def _gpu_ids() -> list[str]:
    return await asyncio.to_thread(devices.gpu_ids)  # as torch takes seconds to load


async def _inspect(name: str, dask_worker: Any) -> str:
    return await asyncio.to_thread(dask_worker.plugins[name].lacks)


def _task(name: str, payload: bytes, on_gpu: bool = False) -> Any:
    worker = get_worker()
    if lacks := worker.plugins[name].lacks():
        raise MachineError(f"worker {worker.address} {lacks}")
    try:
        agent = worker.plugins[name]
        return agent.call_on_a_gpu(payload) if on_gpu else agent.call(payload)
    except BrokenExecutor:
        time.sleep(1)  # if this worker is going too, the next try should meet another
        raise


def _call(payload: bytes, folder: Path) -> Any:
    with suppress(OSError):
        os.chdir(folder)  # for settings that are relative paths
    function, arguments = cloudpickle.loads(payload)
    return function(*arguments)
