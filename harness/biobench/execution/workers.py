"""Worker processes with one thread each, so that scores do not depend on how many there are."""

import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from typing import Any

import psutil
from loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

DIED = "its process died, by a crash or for lack of memory"

_IDLE_SECONDS = 600  # after which a process leaves, as on a cluster its run may have been killed
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)
# Without these, glibc returns every large array to the system, and faults the next one in anew.
_KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(128 << 20),
}
# loky renews a worker that grows by this much. Loading torch alone exceeds its default.
_RENEW_AFTER = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(2 << 30)}


class Pool:
    """Takes up to `capacity` tasks at once. This one runs them where a debugger can see them."""

    capacity = 1

    def __init__(self, threads: int | None = 1) -> None:
        """None leaves the number of threads as it is."""
        self._threads = threads

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        future: Future[Any] = Future()
        try:
            with threadpool_limits(self._threads):
                future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future

    def watch(self) -> None:
        """Called every few seconds while tasks run."""

    def close(self) -> None:
        """Stops whatever still runs."""


class Processes(Pool):
    """Each process starts on first use and has one task at a time, so a crash has one culprit."""

    def __init__(self, count: int, environment: Mapping[str, str] | None = None) -> None:
        self.capacity = count
        self._environment = dict.fromkeys(_THREAD_VARIABLES, "1") | _KEEP_FREED_MEMORY
        self._environment |= _RENEW_AFTER | dict(environment or {})
        self._latest: dict[Any, Future[Any]] = {}  # each executor's last task
        self._lock = threading.Lock()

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
                initializer=_settle_in,
                initargs=(os.getpid(),),
                env=self._environment,
            )
            self._latest[executor] = executor.submit(function, *arguments)
            return self._latest[executor]

    def close(self) -> None:
        with self._lock:
            while self._latest:
                self._latest.popitem()[0].shutdown(kill_workers=True)


def _settle_in(parent: int) -> None:
    os.dup2(2, 1)  # a plugin's prints must not mix with the tables
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    threading.Thread(target=_leave_with, args=(psutil.Process(parent),), daemon=True).start()


def _leave_with(parent: Any) -> None:
    with suppress(psutil.Error):
        while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)
