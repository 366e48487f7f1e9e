"""Worker processes with one thread each, so that scores do not depend on how many there are."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import BrokenExecutor, Future
from functools import partial
from typing import Any

from loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from biobench.core import devices
from biobench.core.errors import ComponentError
from biobench.pipeline.isolation import ONE_THREAD, Isolated, leave_with, settle_in

_IDLE_SECONDS = 600  # after which a process leaves, as on a cluster its run may have been killed
# Without these, glibc returns every large array to the system, and faults the next one in anew.
_KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}
_NO_TF32 = {"NVIDIA_TF32_OVERRIDE": "0"}  # for every library on CUDA, or float32 would not be
# loky renews a worker that grows by this much. Loading torch alone exceeds its default.
_RENEW_AFTER = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(2 << 30)}


class Pool:
    """Takes up to `capacity` tasks at once. This one runs them where a debugger can see them."""

    capacity = 1
    is_this_process = True

    def __init__(self, threads: int | None = 1) -> None:
        """None leaves the number of threads as it is."""
        self._threads = threads

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        with threadpool_limits(self._threads):
            _fulfil(future, partial(function, *arguments))
        return future

    def gpus(self) -> Pool | None:
        """For the tasks that need one, if there is any. It is closed with this pool."""
        return self if devices.gpu_ids() else None

    def watch(self) -> None:
        """Called every few seconds while tasks run."""

    def close(self) -> None:
        """Stops whatever still runs."""


class Processes(Pool):
    """Each process starts on first use and has one task at a time, so a crash has one culprit."""

    is_this_process = False

    def __init__(self, count: int, environment: Mapping[str, str] | None = None) -> None:
        self.capacity = count
        self._environment = ONE_THREAD | _KEEP_FREED_MEMORY
        self._environment |= _RENEW_AFTER | dict(environment or {})
        self._latest: dict[Any, Future[Any]] = {}  # each executor's last task
        self._lock = threading.Lock()
        self._gpus: Gpus | None = None

    def gpus(self) -> Gpus | None:
        with self._lock:
            if self._gpus is None and (ids := devices.gpu_ids()):
                self._gpus = Gpus(ids, self._environment)
            return self._gpus

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with self._lock:
            for executor in [each for each, task in self._latest.items() if task.done()]:
                try:
                    self._latest[executor] = executor.submit(function, *arguments)
                    return self._latest[executor]
                except BrokenExecutor:
                    executor.shutdown(kill_workers=True)
                    del self._latest[executor]
            executor = ProcessPoolExecutor(
                1,
                timeout=_IDLE_SECONDS,
                initializer=_start_worker,
                initargs=(os.getpid(),),
                env=self._environment,
            )
            self._latest[executor] = executor.submit(function, *arguments)
            return self._latest[executor]

    def close(self) -> None:
        if self._gpus:
            self._gpus.close()
        with self._lock:
            while self._latest:
                self._latest.popitem()[0].shutdown(kill_workers=True)


class Gpus(Pool):
    """A process for each GPU, which sees no other."""

    is_this_process = False

    def __init__(self, ids: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        self.capacity = len(ids)
        shared = _NO_TF32 | dict(environment or {})
        self._running: dict[Processes, list[Future[Any]]] = {
            Processes(1, shared | {"CUDA_VISIBLE_DEVICES": each}): [] for each in ids
        }
        self._lock = threading.Lock()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        with self._lock:
            for futures in self._running.values():
                futures[:] = [future for future in futures if not future.done()]
            freest = min(self._running, key=lambda own: len(self._running[own]))
            self._running[freest].append(future := freest.submit(function, *arguments))
            return future

    def close(self) -> None:
        for processes in self._running:
            processes.close()


class Copies(Pool):
    """Each task gets a copy of the calling process, with its objects as they are."""

    is_this_process = False

    def __init__(self, count: int) -> None:
        self.capacity = count
        self._running: set[Isolated[Any]] = set()

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            copy = Isolated(partial(function, *arguments))
        except ComponentError as error:
            future.set_exception(error)
            return future
        self._running.add(copy)
        future.add_done_callback(lambda _: self._running.discard(copy))
        threading.Thread(target=_fulfil, args=(future, copy.result), daemon=True).start()
        return future

    def close(self) -> None:
        for copy in list(self._running):
            copy.kill()


def _fulfil(future: Future[Any], function: Callable[[], Any]) -> None:
    try:
        future.set_result(function())
    except Exception as error:
        future.set_exception(error)


def _start_worker(parent: int) -> None:
    os.dup2(2, 1)  # a plugin's prints must not mix with the tables
    settle_in()
    threading.Thread(target=leave_with, args=(parent,), daemon=True).start()
