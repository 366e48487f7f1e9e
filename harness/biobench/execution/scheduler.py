"""Runs each task that the cache lacks, once, as soon as its needs are met."""

import heapq
import time
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import loky

from biobench.core.devices import Device, chosen_device
from biobench.core.errors import ComponentError, InputError, MachineError, describe
from biobench.core.storage import CacheEntry, DamagedEntry, entries_folder
from biobench.execution.ledger import Ledger
from biobench.execution.progress import Progress
from biobench.execution.workers import Copies, Pool, Processes
from biobench.pipeline.isolation import DIED
from biobench.pipeline.jobs import perform
from biobench.pipeline.tasks import Task, with_prerequisites

_MOST_REPAIRS = 3  # of one entry
_WATCH_SECONDS = 2
_STALLED_SECONDS = 10  # after which a user's method no longer keeps the others waiting


@dataclass(frozen=True)
class Goal[T]:
    """`then` reads the tasks' entries, as soon as all of them have ended."""

    tasks: Sequence[Task]
    then: Callable[[], T]


class Scheduler:
    """`folder` holds the entries in place of the cache."""

    def __init__(
        self, jobs: int | None, progress: bool, pool: Pool | None = None, folder: Path | None = None
    ) -> None:
        if jobs is not None and jobs < 0:
            raise InputError(f"jobs={jobs}: it cannot be negative")
        count = loky.cpu_count() if jobs is None else max(jobs, 1)
        self.local = Pool() if jobs == 0 else Processes(count)
        self._pool = pool or self.local
        self._here, self._copies = Pool(threads=None if jobs is None else count), Copies(count)
        self._gpus: Pool | None = None
        self.shows_progress = progress
        self.ledger = Ledger(folder or entries_folder(), jobs == 0)
        self.failures: dict[str, str] = {}  # by key; a task fails with any that it needs

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for each in (self.local, self._pool, self._copies, self.ledger):
            each.close()

    def entry(self, task: Task) -> CacheEntry:
        return self.ledger.entry(task)

    def failure_among(self, tasks: Iterable[Task]) -> str | None:
        return next(filter(None, (self.failures.get(task.key) for task in tasks)), None)

    def pool_for(self, task: Task) -> Pool:
        if task.guests.are_live:
            return self._copies if task.guests.are_fitted else self._here
        return self._gpus if self._gpus and task.on_gpu else self._pool

    def use(self, device: Device) -> str:
        """Returns "cuda" or "cpu", by what the machines that will do the work have."""
        self._gpus = None if device == "cpu" else self._pool.gpus()
        return chosen_device(device, self._gpus is not None)

    def watch(self) -> None:
        self._pool.watch()

    def run[T](self, tasks: Iterable[Task], title: str, then: Callable[[], T]) -> T:
        return self.reach([Goal(list(tasks), then)], title)[0]

    def reach[T](self, goals: Sequence[Goal[T]], title: str) -> list[T]:
        """What each goal's `then` returned. Damaged entries are computed again."""
        reached: dict[int, T] = {}
        repairs: Counter[str] = Counter()
        while len(reached) < len(goals):
            left = {n: goal.tasks for n, goal in enumerate(goals) if n not in reached}
            with Progress(title, self.shows_progress) as progress, warnings.catch_warnings():
                # loky renews a worker that has grown, and warns although nothing is lost.
                warnings.filterwarnings("ignore", "A worker .* while some jobs")
                current = _Round(self, left, progress)
                try:
                    for number in current:
                        reached[number] = goals[number].then()
                except DamagedEntry as damaged:
                    wait(current.running)  # or the next round would start them again
                    path = CacheEntry.of(damaged.args[0], self.ledger.folder).path
                    repairs[path.stem] += 1
                    if repairs[path.stem] > _MOST_REPAIRS:
                        cause = f"the cache does not keep what is written to {path}"
                        raise InputError(cause) from None
                    path.unlink(missing_ok=True)
        return [reached[number] for number in range(len(goals))]


class _Round:
    """One pass over the goals' tasks. It yields each goal's number when all of its have ended."""

    def __init__(
        self, scheduler: Scheduler, goals: dict[int, Sequence[Task]], progress: Progress
    ) -> None:
        self._scheduler, self._ledger, self._progress = scheduler, scheduler.ledger, progress
        self._tasks = list(with_prerequisites(t for own in goals.values() for t in own).values())
        # Tasks wait by their position, and goals by their number, which is made negative.
        awaited = {at: task.prerequisites for at, task in enumerate(self._tasks)}
        awaited |= {~number: tuple(own) for number, own in goals.items()}
        self._unmet = {at: {task.key for task in own} for at, own in awaited.items()}
        self._followers = defaultdict(list)
        for at, keys in self._unmet.items():
            for key in keys:
                self._followers[key].append(at)
        self._met = [at for at, keys in self._unmet.items() if not keys]
        self._ready: dict[Pool, list[tuple[bool, int]]] = defaultdict(list)
        self.running: dict[Future[Any], tuple[Task, Pool, float]] = {}

    def __iter__(self) -> Iterator[int]:
        self._progress.expect(len(self._tasks))
        watched = time.monotonic()
        while self._met or self.running or any(self._ready.values()):
            reached = self._place_what_is_met()
            self._start(in_this_process=False)
            yield from reached
            self._start(in_this_process=True)
            for future in wait(self.running, _WATCH_SECONDS, FIRST_COMPLETED).done:
                task = self.running.pop(future)[0]
                self._end(task, _failure(future, task))
                self._progress.ended(task)
            if time.monotonic() > watched + _WATCH_SECONDS:
                self._scheduler.watch()
                watched = time.monotonic()

    def _place_what_is_met(self) -> list[int]:
        reached = []
        while self._met:
            if (at := self._met.pop()) < 0:
                reached.append(~at)
                continue
            task = self._tasks[at]
            failure = self._earlier_failure(task)
            if failure or self._ledger.place(task):
                self._end(task, failure)
                self._progress.expect(-1)
            else:
                # Ours come first, as only a user's method may never return.
                ready = self._ready[self._scheduler.pool_for(task)]
                heapq.heappush(ready, (bool(task.guests), at))
        return sorted(reached)

    def _earlier_failure(self, task: Task) -> str | None:
        failures = self._scheduler.failures
        return next(
            (failures[t.key] for t in (task, *task.prerequisites) if t.key in failures), None
        )

    def _end(self, task: Task, failure: str | None) -> None:
        if failure := failure or self._ledger.settle(task):
            self._scheduler.failures[task.key] = failure
        for at in self._followers[task.key]:
            self._unmet[at].discard(task.key)
            if not self._unmet[at]:
                self._met.append(at)

    def _start(self, in_this_process: bool) -> None:
        for pool, ready in self._ready.items():
            while pool.is_this_process == in_this_process and (task := self._next(pool, ready)):
                self._progress.started(task)
                future = pool.submit(perform, self._ledger.job(task))
                self.running[future] = task, pool, time.monotonic()

    def _next(self, pool: Pool, ready: list[tuple[bool, int]]) -> Task | None:
        """A task in this process holds up all scheduling, so it waits until the others are done."""
        rivals = [
            (task, began)
            for task, own, began in self.running.values()
            if own is pool or pool.is_this_process
        ]
        if ready and len(rivals) < pool.capacity:
            return self._tasks[heapq.heappop(ready)[1]]
        long_ago = time.monotonic() - _STALLED_SECONDS
        if all(task.guests and began < long_ago for task, began in rivals):
            stalled = {task.owner for task, _ in rivals}
            if others := [each for each in ready if self._tasks[each[1]].owner not in stalled]:
                ready.remove(min(others))
                heapq.heapify(ready)
                return self._tasks[min(others)[1]]
        return None


def _failure(future: Future[Any], task: Task) -> str | None:
    try:
        failure = future.result()
    except BrokenExecutor:
        failure = DIED
    except CancelledError:
        raise MachineError("lost the Dask scheduler; start it, and run this again") from None
    except DamagedEntry, OSError:
        raise
    except ComponentError as error:
        failure = str(error)
    except Exception as error:
        failure = describe(error)
    return f"{task.owner}: {failure}" if failure else None
