"""A task is a function whose arrays are cached under the digest of all that it depends on."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from biobench.components.systems import Stage
from biobench.core.digests import digest
from biobench.pipeline.guests import Guests
from biobench.protocols.pieces import Piece

Arrays = Iterable[tuple[str, Any]]  # by name; a generator holds only one at a time


@dataclass(frozen=True, eq=False)
class Task:
    key: str  # covers all that is known before it runs
    owner: str  # the component to name if it fails
    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    needs: tuple[Task, ...]
    guests: Guests
    probe: Task | None  # of its guests; see probes.py

    @property
    def stage(self) -> str:
        return self.function.__name__

    @property
    def is_probe(self) -> bool:
        return bool(self.guests) and self.probe is None

    @property
    def stages(self) -> list[Stage]:
        """Those that it runs."""
        arguments = self.arguments[0].arguments if self.is_probe else self.arguments
        lists = [each for each in arguments if isinstance(each, list)]
        return [each for each in chain(arguments, *lists) if isinstance(each, Stage)]

    @property
    def on_gpu(self) -> bool:
        compares = self.stage == "compare"
        return any(own.on_gpu and not (own.compares_on_cpu and compares) for own in self.stages)

    @property
    def prerequisites(self) -> tuple[Task, ...]:
        return (self.probe, *self.needs) if self.probe else self.needs


@dataclass(frozen=True)
class Scoring:
    task: Task
    piece: Piece  # the trials whose scores it holds
    threshold: float = math.nan  # for them, unless the task gives one


def task(
    function: Callable[..., Arrays],
    needs: Sequence[Task],
    *arguments: Any,
    owner: str,
    depends_on: Any,
    probe: Task | None = None,
) -> Task:
    """`function(entries of needs, *arguments)`; `depends_on` is the arguments' part of the key."""
    key = digest(function.__name__, [need.key for need in needs], depends_on)
    guests = probe.guests if probe else Guests()
    return Task(key, owner, function, arguments, tuple(needs), guests, probe)


def keyed_task(
    function: Callable[..., Arrays],
    needs: Sequence[Task],
    owner: str,
    *given: object,
    probe: Task | None = None,
) -> Task:
    """Keyed by all that it is given."""
    key = [each.key if isinstance(each, Stage) else each for each in given]
    return task(function, needs, *given, owner=owner, depends_on=key, probe=probe)


def with_prerequisites(
    tasks: Iterable[Task], seen: dict[str, Task] | None = None
) -> dict[str, Task]:
    """The tasks and all that they wait for, each once and after those."""
    seen = {} if seen is None else seen
    for each in tasks:
        if each.key not in seen:
            with_prerequisites(each.prerequisites, seen)
            seen[each.key] = each
    return seen
