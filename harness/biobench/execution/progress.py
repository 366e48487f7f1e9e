"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import time
from typing import Self

from rich import progress
from rich.console import Console

from biobench.core.errors import printable

_SECONDS_BETWEEN_LINES = 10


class Progress:
    def __init__(self, title: str, total: int, shown: bool) -> None:
        self._title, self._total, self._done = printable(title), total, 0
        self._console = Console(stderr=True, quiet=not (shown and total), markup=False)
        self._last_line = time.monotonic()
        self._bar = progress.Progress(
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            disable=self._console.quiet or not self._console.is_terminal,
        )
        self._task = self._bar.add_task(self._title, total=total)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def advance(self, doing: str) -> None:
        self._done += 1
        self._bar.update(self._task, advance=1, description=f"{self._title}: {doing:<10}")
        if self._bar.disable and time.monotonic() > self._last_line + _SECONDS_BETWEEN_LINES:
            self._console.print(f"{self._title}: {self._done} of {self._total} tasks")
            self._last_line = time.monotonic()
