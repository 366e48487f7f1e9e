"""What a system costs, timed around its own calls and kept with their cached output."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np

from biobench.results.records import Cost


class Stopwatch:
    def __init__(self, of: Literal["template", "comparison"]) -> None:
        self._of, self.seconds, self.count = of, 0.0, 0

    @contextmanager
    def timing(self, items: int) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds += time.perf_counter() - start
        self.count += items

    def cost(self, template_bytes: float = 0) -> dict[str, tuple[str, float, float, float]]:
        return {"_cost": (self._of, self.seconds, self.count, template_bytes)}


def system_cost(costs: Iterable[tuple[str, Sequence[Any]]]) -> Cost:
    """From each task's owner and cost. Medians keep a worker's warm-up out of it."""
    timed, sizes = defaultdict(list), defaultdict(list)
    for owner, (of, seconds, count, template_bytes) in costs:
        if count:
            timed[of, owner].append(seconds / count)
        if template_bytes:
            sizes[owner].append(template_bytes)
    comparison, template = (
        sum(float(np.median(times)) for (of, _), times in timed.items() if of == wanted)
        for wanted in ("comparison", "template")
    )
    size = sum(float(np.mean(own)) for own in sizes.values())
    return Cost(template_seconds=template, comparison_seconds=comparison, template_bytes=size)
