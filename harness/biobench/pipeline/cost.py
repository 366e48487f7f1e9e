"""What a system costs, timed around its own calls and kept with their cached output."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from biobench.results.records import Cost


class Stopwatch:
    def __init__(self) -> None:
        self.seconds, self.count = 0.0, 0

    @contextmanager
    def timing(self, items: int) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start
        self.count += items

    def cost(self, template_bytes: float = 0) -> dict[str, tuple[float, float, float]]:
        return {"_cost": (self.seconds, self.count, template_bytes)}


def system_cost(tasks: Iterable[tuple[str, str, Sequence[float]]]) -> Cost:
    """From each task's stage, owner and cost. Medians keep a worker's warm-up out of it."""
    timed, sizes = defaultdict(list), []
    for stage, owner, (seconds, count, template_bytes) in tasks:
        if count:
            timed[stage in ("extract", "enrol"), owner].append(seconds / count)
        if template_bytes:
            sizes.append(template_bytes)
    comparison, template = (
        sum(float(np.median(times)) for (kind, _), times in timed.items() if kind == wanted)
        for wanted in (False, True)
    )
    size = float(np.mean(sizes or [0]))
    return Cost(template_seconds=template, comparison_seconds=comparison, template_bytes=size)
