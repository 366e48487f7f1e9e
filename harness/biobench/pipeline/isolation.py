"""Runs a function in a process that ends with it, so that all it changes is forgotten."""

import gc
import multiprocessing
import os
import re
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
import psutil
from loky.backend import get_context
from threadpoolctl import threadpool_limits

from biobench.components.sources import users_modules
from biobench.core.errors import ComponentError, MachineError, describe
from biobench.core.storage import DamagedEntry

DIED = "its process died, by a crash or for lack of memory"
_POOLS = re.compile(r"ThreadPoolExecutor-|_handle_workers|concurrent\.futures\.process")
ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "NUMBA_NUM_THREADS",
        "OPENCV_FOR_THREADS_NUM",
    ),
    "1",
)


def isolated[T](function: Callable[[], T]) -> T:
    return Isolated(function).result()


class Isolated[T]:
    """A fork of this process. Where that is unsafe, a new one with a copy of the user's modules."""

    def __init__(self, function: Callable[[], T]) -> None:
        forks = can_fork()
        context: Any = multiprocessing.get_context("fork") if forks else get_context("loky")
        self._reader, writer = context.Pipe(duplex=False)
        if forks:
            call = partial(_call_unshared, function, _in_shared_memory())
        else:
            call = partial(_call_pickled, _by_value(function))
        options = {} if forks else {"env": ONE_THREAD}
        self._process = context.Process(target=_serve, args=(call, writer, os.getpid()), **options)
        with closing(writer), warnings.catch_warnings():
            # Python warns of any thread, also of those that `can_fork` knows to be harmless.
            warnings.filterwarnings("ignore", ".* is multi-threaded", DeprecationWarning)
            self._process.start()

    def result(self) -> T:
        answer: tuple[Any, Any] = None, DIED
        try:
            # A process that it started may hold the pipe open after its death.
            while not self._reader.poll(0.5) and self._process.is_alive():
                pass
            with suppress(EOFError):
                answer = self._reader.recv() if self._reader.poll() else answer
        finally:
            self.kill()
            self._process.join()
            self._reader.close()
        value, error = answer
        if error:
            raise ComponentError(error) if isinstance(error, str) else error
        return value

    def kill(self) -> None:
        if self._process.is_alive():
            _kill_with_descendants(self._process.pid)


def can_fork() -> bool:
    """No thread survives a fork: not those of macOS's libraries, CUDA, JAX or a user's pool."""
    torch = sys.modules.get("torch")
    has_cuda = torch is not None and torch.version.cuda and torch.cuda.device_count()
    has_threads = {"jax", "tensorflow", "cupy"} & sys.modules.keys()
    has_pools = any(_POOLS.search(f"{type(t)} {t.name}") for t in threading.enumerate())
    return sys.platform == "linux" and not (
        has_cuda or has_threads or has_pools or _numba_runs_openmp()
    )


def _numba_runs_openmp() -> bool:
    with suppress(KeyError, ValueError):  # it is not loaded, or has started none
        return sys.modules["numba"].threading_layer() == "omp"
    return False


def settle_in() -> None:
    """Makes a process that loky started an ordinary one, in which a plugin may start others."""
    if multiprocessing.get_start_method(allow_none=True) == "loky":
        multiprocessing.set_start_method(None, force=True)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle


def leave_with(parent: int) -> None:
    with suppress(psutil.Error):
        watched = psutil.Process(parent)
        while watched.is_running() and watched.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    _kill_with_descendants(os.getpid())


def _kill_with_descendants(pid: int) -> None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        for each in (*process.children(recursive=True), process):
            with suppress(psutil.Error):
                each.kill()


def _serve(call: Callable[[], Any], writer: Any, parent: int) -> None:
    gc.freeze()  # or its first collection would copy every page of the parent's objects
    settle_in()
    had_one_thread = os.environ.get("OMP_NUM_THREADS") == "1"
    os.environ |= {k: v for k, v in ONE_THREAD.items() if k != "NUMBA_NUM_THREADS"}
    with suppress(OSError):
        sys.stdin = os.fdopen(0, closefd=False)  # for a debugger
    # The progress bar's thread may have held its lock at the fork.
    sys.stdout = sys.stderr = getattr(sys.stderr, "rich_proxied_file", sys.stderr)
    # OpenMP's pool belongs to the thread that used it, and would wait for threads that are gone.
    # Otherwise the call gets the main thread, which alone may handle signals.
    duties = [partial(leave_with, parent), partial(_answer, call, writer)]
    other, main = duties if had_one_thread else duties[::-1]
    threading.Thread(target=other, daemon=True).start()
    main()
    leave_with(parent)  # until the parent ends it, with all that it started


def _answer(call: Callable[[], Any], writer: Any) -> None:
    try:
        with ExitStack() as stack:
            _use_one_thread(stack)
            answer: tuple[Any, Any] = call(), None
    except (DamagedEntry, MachineError, ComponentError) as error:
        answer = None, error
    except BaseException as error:
        answer = None, describe(error)
    with suppress(OSError, ValueError):
        sys.stderr.flush()
    writer.send(answer)


def _use_one_thread(stack: ExitStack) -> None:
    threadpool_limits(1)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)
    if cv2 := sys.modules.get("cv2"):
        cv2.setNumThreads(0)
    if joblib := sys.modules.get("joblib"):  # its pool of processes is the parent's
        stack.enter_context(joblib.parallel_config(backend="threading"))


def _in_shared_memory() -> list[Any]:
    """The tensors and mapped arrays through which a fork would change its parent after all."""
    lines = Path("/proc/self/maps").read_text(errors="replace").splitlines()
    # Semaphores and SQLite's index are shared too.
    if not any(" rw-s " in line and not re.search(r"/sem\.|-shm$", line) for line in lines):
        return []
    things, tensor = gc.get_objects(), getattr(sys.modules.get("torch"), "Tensor", np.memmap)
    kinds = {kind for kind in set(map(type, things)) if issubclass(kind, (np.memmap, tensor))}
    found = (thing for thing in things if type(thing) in kinds)
    return [t for t in found if isinstance(t, np.memmap) or (not t.is_sparse and t.is_shared())]


def _call_unshared(function: Callable[[], Any], shared: list[Any]) -> Any:
    for thing in shared:
        if isinstance(thing, np.memmap):
            thing.flags.writeable = False
        else:
            thing.data = thing.data.clone()
    return function()


def _by_value(function: Callable[[], Any]) -> bytes:
    registered = cloudpickle.list_registry_pickle_by_value()
    modules = [sys.modules[name] for name in users_modules().keys() - registered]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(function)
    except Exception as error:  # whatever cannot be pickled raises its own kind
        raise ComponentError(
            f"it is fitted in a process of its own, and cannot be copied there ({error}); "
            "put it in a .py file, and name that"
        ) from None
    finally:
        for module in modules:
            with suppress(ValueError):  # one module under two names
                cloudpickle.unregister_pickle_by_value(module)


def _call_pickled(pickled: bytes) -> Any:
    return cloudpickle.loads(pickled)()
