"""The components of a .py file. Each process that needs one runs the file for itself."""

import hashlib
import importlib.util
import inspect
import sys
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from biobench.components.footprints import start_watching
from biobench.components.networks import HOW_TO_WRAP
from biobench.components.objects import as_component, kind_of
from biobench.components.registry import LateTarget, load_target
from biobench.components.scopes import Scope
from biobench.components.sources import file_of, is_installed
from biobench.components.torch_modes import is_torch_module
from biobench.core.digests import file_sha256
from biobench.core.errors import ComponentError, InputError, describe, some, warn
from biobench.core.files import existing_file
from biobench.core.hooks import Component
from biobench.core.parameters import is_plain


@dataclass
class _Run:
    """One execution of a file."""

    scope: Scope = field(default_factory=lambda: Scope(is_private=True))
    components: list[Component] | None = None


_runs: dict[tuple[Path, str], _Run] = {}


@dataclass(frozen=True)
class _InFile(LateTarget):
    path: Path
    sha256: str
    index: int
    field: str

    def load(self) -> Any:
        return load_target(getattr(_components(self.path, self.sha256)[self.index], self.field))

    def scope(self) -> Scope:
        return _run_of(self.path, self.sha256).scope

    def source_digest(self) -> str:
        return f"{self.path}@{self.sha256}"


def components_in(file: str | Path) -> list[Component]:
    """Those that its hook returns, or else the methods that it defines."""
    path = existing_file(file)
    sha256 = file_sha256(path)
    try:
        with redirect_stdout(sys.stderr):
            found = _components(path, sha256)
    except (Exception, SystemExit) as error:
        raise ComponentError(f"{file} failed to load: {describe(error)}") from error
    if not found:
        raise InputError(f"{file} defines no method; see docs/plugins.md for what counts as one")
    _compare_with_the_session(path, _run_of(path, sha256).scope)
    components = []
    for index, component in enumerate(found):
        late = [] if component.kind in ("protocol", "suite", "reported", "system") else ["target"]
        late += ["generator"] if component.generator else []
        targets: dict[str, Any] = {name: _InFile(path, sha256, index, name) for name in late}
        components.append(replace(component, **targets))
    return components


def forget_files(only_stale: bool = False) -> None:
    """So that each is run again on its next use, and loads its helpers and weights as they are."""
    for key, run in list(_runs.items()):
        if not only_stale or run.scope.reads.is_stale():
            del _runs[key]


def _run_of(path: Path, sha256: str) -> _Run:
    if (path, sha256) not in _runs:
        _runs[path, sha256] = _Run()
    return _runs[path, sha256]


def _components(path: Path, sha256: str) -> list[Component]:
    run = _run_of(path, sha256)
    if run.components is None:
        start_watching()
        with run.scope.importing():
            run.components = _defined_in(_executed(path, sha256))
    return run.components


def _executed(path: Path, sha256: str) -> ModuleType:
    source = path.read_bytes()
    if hashlib.sha256(source).hexdigest() != sha256:
        raise InputError(
            f"{path} changed after it was loaded; name it in the run, or load it again"
        )
    is_free = "." not in path.stem and path.stem not in sys.modules
    namesake = importlib.util.find_spec(path.stem) if is_free else None
    is_free = is_free and not (namesake and is_installed(str(namesake.origin)))
    # The modules beside it come first, as for a script, unless it would hide a library itself.
    sys.path.insert(0 if is_free else len(sys.path), str(path.parent))
    # Under its own name, a process that it starts can import it.
    name = path.stem if is_free else f"biobench_file_{sha256[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None:
        raise InputError("it is not a .py file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    exec(compile(source, path, "exec"), vars(module))
    _refuse_hidden_helpers(path, module)
    return module


def _refuse_hidden_helpers(path: Path, module: ModuleType) -> None:
    for thing in list(vars(module).values()):
        if inspect.ismodule(thing) or inspect.isclass(thing) or inspect.isfunction(thing):
            name = thing.__name__ if inspect.ismodule(thing) else str(thing.__module__)
            name = name.partition(".")[0]
            imported = file_of(sys.modules.get(name))
            for beside in (path.with_name(f"{name}.py"), path.parent / name / "__init__.py"):
                is_helper = is_installed(imported) and beside != path and beside.is_file()
                if is_helper and not beside.samefile(imported):
                    raise InputError(f"{beside} is hidden by {imported}; rename it")


def _defined_in(module: ModuleType) -> list[Component]:
    if hasattr(module, "biobench_components"):
        return list(module.biobench_components())
    public = {name: thing for name, thing in vars(module).items() if not name.startswith("_")}
    methods = {
        name: thing
        for name, thing in public.items()
        if not (inspect.ismodule(thing) or inspect.isabstract(thing))
        and (getattr(thing, "__module__", None) == module.__name__ or not callable(thing))
        and kind_of(thing)
    }
    if not methods and any(map(is_torch_module, public.values())):
        raise InputError(HOW_TO_WRAP)
    return [as_component(thing, name, is_from_a_file=True) for name, thing in methods.items()]


def _compare_with_the_session(path: Path, scope: Scope) -> None:
    differing = [
        f"{name}.{key}"
        for name, module in scope.modules.items()
        if file_of(module) and file_of(module) == file_of(sys.modules.get(name))
        for key, value in vars(sys.modules[name]).items()
        if key[0] != "_" and is_plain(value) and repr(value) != repr(vars(module).get(key, value))
    ]
    if differing:
        warn(
            f"{path.name} is scored as it is on disk, where {some(differing)} is not what it is "
            "in this session; to score the session's state, pass the method itself"
        )
