"""The components of a .py file. Each process that needs one runs the file for itself."""

import importlib.util
import inspect
import os
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from biobench.components.networks import HOW_TO_WRAP, is_torch_module
from biobench.components.objects import as_component, kind_of
from biobench.components.registry import LateTarget, load_target
from biobench.components.sources import Sources, locations
from biobench.core.digests import digest
from biobench.core.errors import ComponentError, InputError, describe
from biobench.core.hooks import Component

_RUN_BEFORE: set[Path] = set()


@dataclass(frozen=True)
class _InFile(LateTarget):
    path: Path
    edition: tuple[str, str]
    index: int
    field: str

    def load(self) -> Any:
        return load_target(getattr(_run(self.path, self.edition)[self.index], self.field))


def components_in(file: str | Path) -> list[Component]:
    """Those that its hook returns, or else the methods that it defines."""
    path = Path(os.path.expanduser(file)).absolute()  # noqa: PTH111, as pathlib raises on odd names
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"no file {file}")
    sources = _sources(path)
    _refuse_clashes(path, sources)
    edition = digest(sources.digests()), digest(sources.named_files())
    try:
        with redirect_stdout(sys.stderr):
            found = _run(path, edition)
    except (Exception, SystemExit) as error:
        raise ComponentError(f"{file} failed to load: {describe(error)}") from error
    if not found:
        raise InputError(f"{file} defines no method; see docs/plugins.md for what counts as one")
    components = []
    for index, component in enumerate(found):
        late = [] if component.kind in ("protocol", "suite", "reported", "system") else ["target"]
        late += ["generator"] if component.generator else []
        targets: dict[str, Any] = {field: _InFile(path, edition, index, field) for field in late}
        components.append(replace(component, **targets))
    return components


def _sources(path: Path) -> Sources:
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # for the modules beside it
    importlib.invalidate_caches()
    return Sources([], path)


def _refuse_clashes(path: Path, sources: Sources) -> None:
    for package in filter(None, sources.texts):
        for own in (path.with_name(f"{package}.py"), path.with_name(package) / "__init__.py"):
            if own.is_file() and own.resolve() not in map(Path.resolve, sources.texts[package]):
                raise InputError(
                    f"{own} is hidden by {locations(package)[0]}, as one process can have only one "
                    f"'{package}'; rename one of them, or run them apart"
                )


@cache
def _run(path: Path, edition: tuple[str, str]) -> list[Component]:
    """`edition` has the digests of its code, and of the files that this names."""
    sources = _sources(path)
    if digest(sources.digests()) != edition[0]:
        raise InputError(f"{path} or a module that it imports changed during the run")
    if path in _RUN_BEFORE:  # it may have been edited in one of the modules beside it
        beside = {p for p in sources.texts if p and locations(p)[0].parent == path.parent}
        for name in [name for name in sys.modules if name.partition(".")[0] in beside]:
            del sys.modules[name]
    _RUN_BEFORE.add(path)
    # Not under its own name, which may be that of a library, or of an earlier edition.
    spec = importlib.util.spec_from_file_location(f"biobench_file_{digest(edition)[:12]}", path)
    if spec is None:
        raise InputError("it is not a .py file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    exec(compile(sources.texts[""][path], path, "exec"), vars(module))
    if hasattr(module, "biobench_components"):
        return list(module.biobench_components())
    public = {name: thing for name, thing in vars(module).items() if not name.startswith("_")}
    methods = {
        name: thing
        for name, thing in public.items()
        if not (inspect.ismodule(thing) or inspect.isabstract(thing))
        and (getattr(thing, "__module__", None) == spec.name or not callable(thing))
        and kind_of(thing)
    }
    if not methods and any(map(is_torch_module, public.values())):
        raise InputError(HOW_TO_WRAP)
    return [as_component(thing, name) for name, thing in methods.items()]
