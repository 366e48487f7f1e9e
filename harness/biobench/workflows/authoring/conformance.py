"""Named checks that a component keeps its contract. Each failure says what to fix."""

import sys
from collections.abc import Callable, Mapping
from concurrent.futures import BrokenExecutor
from contextlib import closing, redirect_stdout
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biobench.components.configuring import configure
from biobench.components.grammar import parse_system
from biobench.components.naming import named, titled, using
from biobench.components.objects import InSession
from biobench.components.random_states import random_state_kept
from biobench.components.registry import KINDS, METHOD_KINDS, Registered, registry
from biobench.components.settings import as_sweeps, check_settings
from biobench.core.contracts import Array
from biobench.core.errors import ComponentError, InputError, describe, some
from biobench.core.parameters import parameters_of
from biobench.execution.workers import Processes
from biobench.faces.degrading import degrader_of, degraders
from biobench.faces.geometry import moved
from biobench.pipeline.isolation import DIED
from biobench.protocols.data import DataPaths, Datasets
from biobench.protocols.loading import load
from biobench.protocols.reported import reported_tables
from biobench.protocols.schema import Suite
from biobench.workflows.authoring.exercises import Exercise, portrait

_TOLERANCE = 1e-3  # of the output's range, since sums round by the size of their batch
_METHOD_OF = {"detector": "detect", "cropper": "crop", "degradation": "degrade", "engine": "design"}
_FURTHER_CHECKS = {
    "dataset": ("samples", "determinism"),
    "detector": ("detections",),
    "cropper": ("crops",),
    "degradation": ("photos",),
}


class ConformanceError(AssertionError):
    """A component breaks its contract."""


@dataclass(frozen=True)
class Check:
    """Calling it raises `ConformanceError` if the component fails."""

    component: str
    name: str
    _function: Callable[[], None]

    def __str__(self) -> str:
        return f"{self.component}-{self.name}"

    def __call__(self) -> None:
        try:
            with redirect_stdout(sys.stderr):
                self._function()
        except ConformanceError:
            raise
        except ComponentError as error:
            raise ConformanceError(str(error)) from error
        except (Exception, SystemExit) as error:
            raise ConformanceError(f"it raised {describe(error)}") from error


def plugin_checks(
    component: Any, settings: Mapping[str, Any] | None = None, data: DataPaths | None = None
) -> list[Check]:
    """List the checks of `check_plugin` without running them, so that each can be a test.

    Args:
        component: Its name, a .py file, or the object itself.
        settings: From names like "dmml.k" to the value to check it with.
        data: From the names of datasets to where they are, to check a reader or a protocol.

    Returns:
        Functions without arguments. Each raises `ConformanceError` if the component fails it.

    Examples:
        >>> checks = biobench.plugin_checks("hog")
        >>> [check.name for check in checks]
        ['worker', 'shapes', 'finite', 'determinism', ...]
    """
    with using():
        entries, sweeps = _entries(named(component)), as_sweeps(settings or {})
    check_settings(sweeps, entries)
    checks = []
    for entry in entries:
        kind = entry.component.kind
        if kind in METHOD_KINDS:
            names = ["worker", "shapes", "finite", "determinism", "batches", "order", "inputs"]
            names += ["splits"]
            names += (
                ["polarity"] if kind in ("matcher", "classifier", "normaliser", "fuser") else []
            )
            holder: Any = _OfMethod(entry, sweeps)
        else:
            names = ["loads", *_FURTHER_CHECKS.get(kind, ())]
            holder = _OfDefinition(entry, data)
        checks += [Check(f"{kind} {entry.component.name}", n, getattr(holder, n)) for n in names]
    return checks


@random_state_kept()
def check_plugin(
    component: Any, settings: Mapping[str, Any] | None = None, data: DataPaths | None = None
) -> pd.DataFrame:
    """Check that a component keeps its contract, as `biobench plugin check` does.

    Args:
        component: Its name, a .py file, or the object itself.
        settings: From names like "dmml.k" to the value to check it with.
        data: From the names of datasets to where they are, to check a reader or a protocol.

    Returns:
        A row per check, whose `status` is "passed", "FAILED" or "not checked".

    Examples:
        >>> biobench.check_plugin("synthetic-gallery")[["component", "check", "status"]]
                            component  check  status
        0  protocol synthetic-gallery  loads  passed
    """
    rows, stopped = [], set()
    for check in plugin_checks(component, settings, data):
        status, detail = "not checked" if check.component in stopped else "passed", ""
        try:
            if status == "passed":
                check()
        except ConformanceError as error:
            status, detail = "FAILED", str(error)
            if DIED in detail or check.name in ("shapes", "loads"):  # the rest would fail alike
                stopped.add(check.component)
        rows.append((check.component, check.name, status, detail))
    return pd.DataFrame(rows, columns=["component", "check", "status", "detail"])


def _entries(name: str) -> list[Registered]:
    if name.casefold().startswith("sklearn."):
        return parse_system(f"hog+{name}", "cosine")[1:2]
    for broken in registry().broken:
        if name in (broken.name, broken.distribution):
            raise ComponentError(f"'{name}' of {broken.distribution} failed: {broken.error}")
    found = [e for e in registry().entries if name.casefold() in (e.component.name, e.distribution)]
    if not found and Path(name, "pyproject.toml").is_file():
        raise InputError(f"install it first, with pip install -e {Path(name).absolute()}")
    return found or [registry().find(name, *KINDS, called="component")]


class _OfMethod:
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


class _OfDefinition:
    def __init__(self, entry: Registered, data: DataPaths | None) -> None:
        self._entry, self._data = entry, data

    def loads(self) -> None:
        component = self._entry.component
        if component.kind == "dataset":
            self._read()
        elif component.kind in _METHOD_OF:
            target = self._entry.load()
            parameters_of(target)
            if not hasattr(target, _METHOD_OF[component.kind]):
                raise ConformanceError(f"it has no {_METHOD_OF[component.kind]}()")
        elif component.kind == "system":
            parse_system(component.target, "cosine")
        elif component.kind == "reported":
            reported_tables(component.target)
        elif isinstance(loaded := load(component.target), Suite):
            degraders(loaded.degrade)
            for runs in loaded.runs:
                entries = [
                    e for system in runs.systems for e in parse_system(titled(system)[1], "svm")
                ]
                check_settings(as_sweeps(runs.set) | as_sweeps(runs.choose), entries)
                for protocol in runs.protocols or loaded.protocols:
                    load(protocol, component.target.parent)
        else:
            registry().find(loaded.dataset, "dataset")
            for system in loaded.baselines:
                parse_system(titled(system)[1], loaded.classifier)

    def samples(self) -> None:
        samples = self._read().samples
        for sample in samples:
            if not all(isinstance(text, str) for text in (sample.id, sample.subject, sample.view)):
                raise ConformanceError(f"in sample {sample.id}, id, subject and view must be text")
            if not sample.path.is_file():
                raise ConformanceError(f"no file {sample.path}; start paths from the folder given")
        if len({sample.subject for sample in samples}) < 2:
            raise ConformanceError("it finds fewer than two subjects")

    def detections(self) -> None:
        for found in self._entry.build().detect(portrait().image):
            if (np.shape(found.box), np.shape(found.landmarks)) != ((4,), (5, 2)):
                raise ConformanceError("a detection is a box of 4 numbers and (5, 2) landmarks")

    def crops(self) -> None:
        photo = portrait()
        crop = self._entry.build().crop(photo)
        if crop.face.image.dtype != np.uint8 or crop.face.image.shape[2:] != (3,):
            raise ConformanceError("a crop is uint8 pixels of shape (height, width, 3)")
        if not np.allclose(moved(photo.landmarks, crop.affine), crop.face.landmarks, atol=0.5):
            raise ConformanceError(
                "its affine map does not take the photo's landmarks to the crop's"
            )

    def photos(self) -> None:
        usual = getattr(self._entry.load(), "severities", ())
        if not len(usual):
            raise ConformanceError("give it `severities` to try, as in severities = (1, 2, 4)")
        photo, name = portrait(), next(iter(parameters_of(self._entry.load())))
        each = [degrader_of(self._entry, {name: severity}) for severity in usual]
        first, second = ([degrader.applied(photo) for degrader in each] for _ in range(2))
        if not np.array_equal(first, second):
            raise ConformanceError("the same photo came out in two ways; draw only from `random`")
        if all(np.array_equal(photo.image, image) for image in first):
            raise ConformanceError("it leaves the photo as it is, at each of its severities")

    def determinism(self) -> None:
        if self._read() != self._read():
            raise ConformanceError("two readings differ; sort what the file system lists")

    def _read(self) -> Any:
        try:
            return Datasets(self._data).read(self._entry.component.name)
        except InputError as error:
            raise ConformanceError(str(error)) from error


def _exercise(entry: Registered, settings: Mapping[str, list[Any]]) -> Exercise:
    from_the_run = {"random_state": 0, "device": "cpu"}
    return Exercise(configure(entry.component.name, [entry], settings, from_the_run)[0].stages[0])


def _run(entry: Registered, settings: Mapping[str, list[Any]]) -> Array:
    return _exercise(entry, settings)()


def _close(found: Array, expected: Array, whole: Array | None = None) -> bool:
    finite = np.nan_to_num(expected if whole is None else whole, posinf=0, neginf=0)
    margin = _TOLERANCE * np.ptp(finite.astype(float))
    return found.shape == expected.shape and np.allclose(found, expected, 0, margin, equal_nan=True)
