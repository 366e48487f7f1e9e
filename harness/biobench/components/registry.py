"""Finds plugins through their entry points. One that fails to load fails alone."""

import importlib.util
import pkgutil
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any, get_args

import pluggy

from biobench.components.footprints import start_watching
from biobench.components.guests import Guest
from biobench.components.scopes import Scope
from biobench.components.sources import module_digest, package_digest, self_contained_digest
from biobench.core import hooks
from biobench.core.errors import ComponentError, InputError, describe, unknown
from biobench.core.hooks import Component, Kind

KINDS: tuple[Kind, ...] = get_args(Kind)
METHOD_KINDS: tuple[Kind, ...] = get_args(hooks.Method)
_NAMESPACES: tuple[tuple[Kind, ...], ...] = (
    ("extractor", "learner", "classifier", "matcher", "system"),
    ("step", "normaliser", "fuser"),  # apart, so that anybody's method may be called pca
    ("detector",),
    ("cropper",),
    ("degradation",),
    ("engine",),
    ("dataset",),
    ("protocol", "suite"),
    ("reported",),
)
_scopes: dict[str, Scope] = {}  # of the installed plugins, by distribution


class LateTarget(ABC):
    """A target that any process can load for itself, although it cannot be imported."""

    @abstractmethod
    def load(self) -> Any: ...

    @abstractmethod
    def scope(self) -> Scope: ...

    @abstractmethod
    def source_digest(self) -> str: ...


@dataclass(frozen=True)
class Registered:
    """A component, and where it comes from."""

    component: Component
    distribution: str
    version: str

    @property
    def own_package(self) -> str | None:
        """For one of biobench's own methods, the package whose source alone decides what it is."""
        target = self.component.target
        is_own = self.distribution == "biobench" and isinstance(target, str)
        return _package_of(target) if is_own else None

    def scope(self) -> Scope:
        """In which a user's component runs."""
        if isinstance(self.component.target, LateTarget):
            return self.component.target.scope()
        return _scope_of(self.distribution)

    def source_digest(self, in_this_process: bool = False) -> str:
        """Covers its own code, package or file. What else a user's code uses is seen as it runs."""
        target = self.component.target
        if isinstance(target, LateTarget):
            return target.source_digest()
        if self.own_package:
            return module_digest(str(target).partition(":")[0], in_this_process)
        if isinstance(target, str):
            return package_digest(_package_of(target))
        return self_contained_digest(target) or ""

    def problem(self) -> str | None:
        """Why loading would fail, as far as that shows without loading."""
        target = self.component.target
        if isinstance(target, Path):
            return None if target.is_file() else f"{target.name} is gone"
        if self.component.kind == "system":
            return None
        try:
            if isinstance(target, str) and not importlib.util.find_spec(target.split(":")[0]):
                return f"no module {target.split(':')[0]}"
        except (Exception, SystemExit) as error:
            return describe(error)
        return None

    def load(self) -> Any:
        try:
            if self.own_package or isinstance(self.component.target, LateTarget):
                return load_target(self.component.target)
            with self.scope().importing():
                return load_target(self.component.target)
        except (Exception, SystemExit) as error:
            raise ComponentError(
                f"'{self.component.name}' of {self.distribution} failed to load: {describe(error)}"
            ) from error

    def call(self, *arguments: Any, **named: Any) -> Any:
        """What its target returns."""
        target = self.load()
        if self.own_package:
            return target(*arguments, **named)
        with self.scope().entered():
            return target(*arguments, **named)

    def build(self, **arguments: Any) -> Any:
        """An instance of its class."""
        built = self.call(**arguments)
        return built if self.own_package else Guest(built, self.scope())


@dataclass(frozen=True)
class Broken:
    name: str
    distribution: str
    error: str


class Registry:
    def __init__(self) -> None:
        self.entries: list[Registered] = []
        self.broken: list[Broken] = []
        _scopes.clear()
        self.manager = pluggy.PluginManager("biobench")
        self.manager.add_hookspecs(hooks)
        # biobench's own come first, so that a plugin cannot take a built-in's name.
        points = [
            (p.dist.name, p.dist.version, p) for p in entry_points(group="biobench") if p.dist
        ]
        for distribution, version, point in sorted(
            points, key=lambda p: (p[0] != "biobench", p[0])
        ):
            with self._guard(point.name, distribution):
                self._register(_imported(point, distribution), point.name, distribution, version)

    def find(self, name: str, *kinds: Kind, called: str = "") -> Registered:
        candidates = {entry.component.name: entry for entry in self.of(*kinds)}
        if name.casefold() in candidates:
            return candidates[name.casefold()]
        error = unknown(called or " or ".join(kinds), name, candidates)
        if self.broken:
            raise InputError(f"{error} (a plugin failed to load: see `biobench list`)")
        raise error

    def of(self, *kinds: Kind) -> list[Registered]:
        return [entry for entry in self.entries if entry.component.kind in kinds]

    def commands(self) -> list[Any]:
        commands: list[Any] = []
        for implementation in self.manager.hook.biobench_commands.get_hookimpls():
            distribution, name = implementation.plugin_name.split(":", 1)
            with self._guard(name, distribution):
                commands.extend(implementation.function())  # type: ignore[arg-type]
        return commands

    def _register(self, plugin: Any, name: str, distribution: str, version: str) -> None:
        self.manager.register(plugin, f"{distribution}:{name}")
        for implementation in self.manager.hook.biobench_components.get_hookimpls():
            if implementation.plugin is plugin:
                for component in implementation.function():  # type: ignore[attr-defined]
                    with self._guard(component.name, distribution):
                        self.add(Registered(_by_name(component), distribution, version))

    def add(self, entry: Registered) -> None:
        kind, name = entry.component.kind, entry.component.name
        if kind not in KINDS:
            raise unknown("kind", kind, KINDS)
        check_name(name)
        if other := self.holder(entry.component):
            raise InputError(f"the name is taken by {other.distribution}")
        self.entries.append(entry)

    def holder(self, component: Component) -> Registered | None:
        """The entry that has this component's name already."""
        rivals = [kind for kinds in _NAMESPACES if component.kind in kinds for kind in kinds]
        return next((e for e in self.of(*rivals) if e.component.name == component.name), None)

    @contextmanager
    def _guard(self, name: str, distribution: str) -> Iterator[None]:
        try:
            with redirect_stdout(sys.stderr):
                yield
        except (Exception, SystemExit) as error:
            self.broken.append(Broken(name, distribution, describe(error)))


def check_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name) or name == "steps":
        raise InputError("a name has up to 64 of a-z, 0-9, '-' and '_', and is not 'steps'")


@cache
def registry() -> Registry:
    return Registry()


def load_target(target: Any) -> Any:
    if isinstance(target, LateTarget):
        return target.load()
    return pkgutil.resolve_name(target) if isinstance(target, str) else target


def forget_stale_plugins() -> None:
    """One that this process loaded before its files changed is imported anew."""
    for distribution, scope in _scopes.items():
        if scope.is_private or scope.reads.is_stale():
            _scopes[distribution] = Scope(is_private=True)


def _scope_of(distribution: str) -> Scope:
    if distribution not in _scopes:
        _scopes[distribution] = Scope(is_private=False)
    return _scopes[distribution]


def _imported(point: EntryPoint, distribution: str) -> Any:
    if distribution == "biobench":
        return point.load()
    start_watching()
    scope = _scope_of(distribution)
    with scope.importing():
        plugin = point.load()
    scope.reads.note_modules()
    return plugin


def _by_name(component: Component) -> Component:
    """So that a worker imports it inside its scope, and not already when it unpickles it."""
    for field in ("target", "generator"):
        with suppress(AttributeError, ImportError, ValueError):
            target = getattr(component, field)
            name: Any = f"{target.__module__}:{target.__qualname__}"
            if pkgutil.resolve_name(name) is target:
                component = replace(component, **{field: name})
    return component


def _package_of(target: str) -> str:
    return re.split("[.:]", target)[0]
