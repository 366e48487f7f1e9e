"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from rich import progress
from rich.console import Console

from biobench.core.errors import printable, some
from biobench.pipeline.tasks import Task

_SECONDS_BETWEEN_LINES = 10


class Progress:
    """A thread of its own writes it, so that it names a method that never returns."""

    def __init__(self, title: str, shown: bool) -> None:
        self._title, self._total, self._done = printable(title), 0, 0
        self._running: dict[str, tuple[str, float]] = {}  # each task's owner and start
        self._console = Console(stderr=True, quiet=not shown, markup=False, soft_wrap=True)
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            auto_refresh=False,
        )
        self._task = self._bar.add_task(self._title)
        self._has_ended = threading.Event()
        self._writer = threading.Thread(target=self._write, daemon=True)

    def __enter__(self) -> Self:
        self._writer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._has_ended.set()
        self._writer.join()

    def expect(self, more: int) -> None:
        self._total += more

    def started(self, task: Task) -> None:
        self._running[task.key] = printable(task.owner), time.monotonic()

    def ended(self, task: Task) -> None:
        del self._running[task.key]
        self._done += 1

    def _write(self) -> None:
        if self._console.is_terminal and not self._console.quiet:
            self._draw()
        pause, done = _SECONDS_BETWEEN_LINES, 0
        while not self._has_ended.wait(pause):
            doing = f"; running {self._doing()}" if self._running else ""
            self._console.print(f"{self._title}: {self._done} of {self._total} tasks{doing}")
            # A run that stands still overnight should not fill the log.
            pause = 2 * pause if done == self._done else _SECONDS_BETWEEN_LINES
            done = self._done

    def _draw(self) -> None:
        if self._has_ended.wait(0.25):
            return
        with self._bar:
            while not self._has_ended.wait(0.25):
                shown = f"{self._title}: {self._doing():<20}"
                self._bar.update(
                    self._task, description=shown, completed=self._done, total=self._total
                )
                self._bar.refresh()

    def _doing(self) -> str:
        """Those that run, the longest first, with the time of any that takes long."""
        seconds: dict[str, float] = {}
        for owner, began in list(self._running.values()):
            seconds.setdefault(owner, time.monotonic() - began)
        return some(
            f"{owner} for {each:.0f} s" if each >= _SECONDS_BETWEEN_LINES / 2 else owner
            for owner, each in seconds.items()
        )


@contextmanager
def loading(name: str, shown: bool) -> Iterator[None]:
    """Names a user's file or method that takes long to import or to build."""
    console = Console(stderr=True, quiet=not shown, markup=False, soft_wrap=True)
    timer = threading.Timer(
        _SECONDS_BETWEEN_LINES, console.print, [f"still loading {printable(name)}"]
    )
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
