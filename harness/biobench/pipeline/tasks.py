"""A task is a function whose arrays are cached under the digest of all that it depends on."""

import json
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from biobench.core.digests import digest
from biobench.core.errors import ComponentError, describe
from biobench.core.storage import CacheEntry, DamagedEntry

Arrays = Iterable[tuple[str, Any]]  # by name; a generator holds only one at a time


@dataclass(frozen=True, eq=False)
class Task:
    key: str
    stage: str
    owner: str  # the component to name if it fails
    function: Callable[..., Arrays]
    arguments: tuple[Any, ...]
    needs: tuple["Task", ...]
    is_live: bool  # it has to run in the calling process


def task(
    function: Callable[..., Arrays],
    needs: Sequence[Task],
    *arguments: Any,
    owner: str,
    depends_on: Any,
    is_live: bool = False,
) -> Task:
    """`function(entries of needs, *arguments)`; `depends_on` is the arguments' part of the key."""
    key = digest(function.__name__, [need.key for need in needs], depends_on)
    return Task(key, function.__name__, owner, function, arguments, tuple(needs), is_live)


def with_needs(tasks: Iterable[Task], seen: dict[str, Task] | None = None) -> dict[str, Task]:
    """The tasks and all that they need, each once and after its needs."""
    seen = {} if seen is None else seen
    for each in tasks:
        if each.key not in seen:
            with_needs(each.needs, seen)
            seen[each.key] = each
    return seen


def perform(
    function: Callable[..., Arrays],
    inputs: Sequence[CacheEntry],
    arguments: tuple[Any, ...],
    output: CacheEntry,
) -> str | None:
    """Run one task, in any process. Returns why it failed, if it did."""
    try:
        output.write(_with_report(function, inputs, arguments))
    except ComponentError as error:
        return str(error)
    return None


def _with_report(
    function: Callable[..., Arrays], inputs: Sequence[CacheEntry], arguments: tuple[Any, ...]
) -> Iterator[tuple[str, Any]]:
    start, cost = time.perf_counter(), (0, 0, 0)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            for name, array in function(inputs, *arguments):
                if name == "_cost":
                    cost = array
                else:
                    yield name, array
        except (DamagedEntry, ComponentError):
            raise
        except (Exception, SystemExit) as error:
            raise ComponentError(describe(error)) from error
    notes = dict.fromkeys(" ".join(str(note.message).split()) for note in caught)
    report = {"seconds": time.perf_counter() - start, "cost": cost, "notes": list(notes)}
    yield "_report", json.dumps(report).encode()
