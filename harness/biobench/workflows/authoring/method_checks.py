"""The checks of a method, each named as `plugin check` shows it."""

from collections.abc import Mapping
from concurrent.futures import BrokenExecutor
from contextlib import closing
from functools import cached_property
from typing import Any

import numpy as np

from biobench.components.configuring import configure
from biobench.components.objects import InSession
from biobench.components.registry import Registered
from biobench.core.contracts import Array
from biobench.core.errors import ConformanceError, describe, some
from biobench.execution.workers import Processes
from biobench.pipeline.isolation import DIED
from biobench.workflows.authoring.exercises import Exercise

_TOLERANCE = 1e-3  # of the output's range, since sums round by the size of their batch


class MethodChecks:
    def __init__(self, entry: Registered, settings: Mapping[str, list[Any]]) -> None:
        self._entry, self._settings = entry, settings

    @cached_property
    def _exercise(self) -> Exercise:
        return _exercise(self._entry, self._settings)

    @cached_property
    def _output(self) -> Array:
        return self._exercise()

    def worker(self) -> None:
        if isinstance(self._entry.component.target, InSession) and self._exercise.stage.is_live:
            return  # it never goes to one
        with closing(Processes(1)) as pool:
            task = pool.submit(_run, self._entry, self._settings)
            error = task.exception()
        if isinstance(error, BrokenExecutor):
            raise ConformanceError(f"{DIED}; look for an exit or a fault in compiled code")
        whole = self._output
        if error or not _close(task.result(), whole):
            raise ConformanceError(
                f"in a worker process it {f'raises {describe(error)}' if error else 'differs'}; "
                "it must not rely on anything that was set up outside its own module"
            )

    def shapes(self) -> None:
        if len(np.unique(self._output)) < 2 and np.isfinite(self._output).all():
            raise ConformanceError(
                "its output is the same for all inputs; it has to depend on them"
            )

    def finite(self) -> None:
        if not np.isfinite(self._output).all():
            raise ConformanceError(
                "it returns NaN or infinity for ordinary input; look for a division by zero"
            )

    def determinism(self) -> None:
        if not np.array_equal(self._output, self._exercise(), equal_nan=True):
            raise ConformanceError(
                "the same input gave another output; take an argument random_state, and seed a "
                "generator of your own with it"
            )

    def batches(self) -> None:
        for items in ([0], [3, 4]):
            self._unmoved(items, "the others in its batch; normalise each by itself, or in fit")

    def order(self) -> None:
        self._unmoved([4, 2, 5, 0, 1, 3], "its place in the batch; keep the order, and no state")

    def inputs(self) -> None:
        if self._output.size and self._exercise.changed:
            calls = some(dict.fromkeys(self._exercise.changed))
            raise ConformanceError(f"{calls} changes its arguments; work on a copy")

    def splits(self) -> None:
        stage = self._exercise.stage
        if not stage.is_fitted or not _close(self._exercise(), self._output):
            return  # nothing is learned, or `determinism` says what is wrong
        output, changed = self._exercise.after_another_fit()
        if not _close(output, self._output):
            where = some(changed) or "a module, a class, a cache or a file"
            raise ConformanceError(
                f"what one fit learns reaches the next, through {where}, so that it would train on "
                "another split's test subjects; copy what it shares before changing it"
            )

    def polarity(self) -> None:
        genuine, impostor = self._exercise.genuine_and_impostor(self._output)
        if not genuine.mean() > impostor.mean():
            raise ConformanceError(
                "genuine pairs do not score above impostors; if it returns a distance, negate it"
            )

    def _unmoved(self, items: list[int], cause: str) -> None:
        expected = self._exercise.expected(self._output, items)
        if not _close(self._exercise(items), expected, self._output):
            raise ConformanceError(f"the output for one input depends on {cause}")


def _exercise(entry: Registered, settings: Mapping[str, list[Any]]) -> Exercise:
    from_the_run = {"random_state": 0, "device": "cpu"}
    return Exercise(configure(entry.component.name, [entry], settings, from_the_run)[0].stages[0])


def _run(entry: Registered, settings: Mapping[str, list[Any]]) -> Array:
    return _exercise(entry, settings)()


def _close(found: Array, expected: Array, whole: Array | None = None) -> bool:
    finite = np.nan_to_num(expected if whole is None else whole, posinf=0, neginf=0)
    margin = _TOLERANCE * np.ptp(finite.astype(float))
    return found.shape == expected.shape and np.allclose(found, expected, 0, margin, equal_nan=True)
