"""Runs each task that the cache lacks, once, as soon as its needs are met."""

import heapq
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from pathlib import Path
from typing import Any, Self, TypeVar

import loky

from biobench.core.errors import InputError, MachineError
from biobench.core.storage import CacheEntry, DamagedEntry, entries_folder
from biobench.execution.progress import Progress
from biobench.execution.workers import DIED, Pool, Processes
from biobench.pipeline.tasks import Task, perform, with_needs

T = TypeVar("T")
_MOST_REPAIRS = 3  # of one entry
_WATCH_SECONDS = 5


class Scheduler:
    """`folder` holds the entries in place of the cache."""

    def __init__(
        self, jobs: int | None, progress: bool, pool: Pool | None = None, folder: Path | None = None
    ) -> None:
        if jobs is not None and jobs < 0:
            raise InputError(f"jobs={jobs}: it cannot be negative")
        self.local = Pool() if jobs == 0 else Processes(jobs or loky.cpu_count())
        self._pool = pool or self.local
        self._here = Pool(threads=None if jobs is None else max(jobs, 1))  # for live objects
        self._progress, self._folder = progress, folder or entries_folder()
        self.failures: dict[str, str] = {}  # by key; a task fails with any that it needs

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.local.close()
        self._pool.close()

    def entry(self, task: Task) -> CacheEntry:
        return CacheEntry.of(task.key, self._folder)

    def run(self, tasks: Iterable[Task], title: str, then: Callable[[], T]) -> T:
        """Run the tasks, and call `then` to read them. Damaged entries are computed again."""
        graph = with_needs(tasks)
        repairs: dict[str, int] = defaultdict(int)
        while True:
            try:
                with warnings.catch_warnings():
                    # loky renews a worker that has grown, and warns although nothing is lost.
                    warnings.filterwarnings("ignore", "A worker .* while some jobs")
                    self._complete(graph, title)
                return then()
            except DamagedEntry as damaged:
                key = damaged.args[0]
                repairs[key] += 1
                path = CacheEntry.of(key, self._folder).path
                if repairs[key] > _MOST_REPAIRS:
                    raise InputError(f"the cache does not keep what is written to {path}") from None
                path.unlink(missing_ok=True)

    def _complete(self, graph: dict[str, Task], title: str) -> None:
        todo = [task for task in graph.values() if not self.entry(task).path.exists()]
        missing = {task.key for task in todo}
        unmet = [{need.key for need in task.needs} & missing for task in todo]
        followers = defaultdict(list)
        for index, keys in enumerate(unmet):
            for key in keys:
                followers[key].append(index)
        ready = [index for index, keys in enumerate(unmet) if not keys]
        watched = time.monotonic()
        running: dict[Future[Any], Task] = {}

        def finish(task: Task, failure: str | None) -> None:
            if failure:
                self.failures[task.key] = failure
            progress.advance(task.owner)
            for index in followers[task.key]:
                unmet[index].discard(task.key)
                if not unmet[index]:
                    heapq.heappush(ready, index)

        with Progress(title, len(todo), self._progress) as progress:
            while ready or running:
                while ready and len(running) < self._pool.capacity:
                    task = todo[heapq.heappop(ready)]
                    failed = [
                        self.failures[t.key] for t in (task, *task.needs) if t.key in self.failures
                    ]
                    if failed:
                        finish(task, failed[0])
                        continue
                    given = task.function, [*map(self.entry, task.needs)], task.arguments
                    pool = self._here if task.is_live else self._pool
                    running[pool.submit(perform, *given, self.entry(task))] = task
                for future in wait(running, _WATCH_SECONDS, FIRST_COMPLETED).done:
                    task = running.pop(future)
                    try:
                        finish(task, _failure(future, task))
                    except DamagedEntry:
                        wait(running)  # or the next round would start them again
                        raise
                if time.monotonic() > watched + _WATCH_SECONDS:
                    self._pool.watch()
                    watched = time.monotonic()


def _failure(future: Future[Any], task: Task) -> str | None:
    try:
        failure = future.result()
    except BrokenExecutor:
        failure = DIED
    except CancelledError:
        raise MachineError("lost the Dask scheduler; start it, and run this again") from None
    except (DamagedEntry, OSError):
        raise
    except Exception as error:
        failure = f"{type(error).__name__}: {error}"
    return f"{task.owner}: {failure}" if failure else None
