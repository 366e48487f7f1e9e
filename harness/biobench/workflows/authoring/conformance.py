"""Named checks that a component keeps its contract. Each failure says what to fix."""

import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from biobench.components.grammar import parse_system
from biobench.components.naming import named, using
from biobench.components.random_states import random_state_kept
from biobench.components.registry import KINDS, METHOD_KINDS, Registered, registry
from biobench.components.settings import as_sweeps, check_settings
from biobench.core.errors import ComponentError, ConformanceError, InputError, describe
from biobench.pipeline.isolation import DIED
from biobench.protocols.data import DataPaths
from biobench.workflows.authoring.definition_checks import DefinitionChecks
from biobench.workflows.authoring.method_checks import MethodChecks

_FURTHER_CHECKS = {
    "dataset": ("samples", "determinism"),
    "detector": ("detections",),
    "cropper": ("crops",),
    "degradation": ("photos",),
}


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
            holder: Any = MethodChecks(entry, sweeps)
        else:
            names = ["loads", *_FURTHER_CHECKS.get(kind, ())]
            holder = DefinitionChecks(entry, data)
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
