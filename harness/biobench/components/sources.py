"""Where code comes from: biobench, the installed libraries, or the user."""

import io
import os
import pickle
import re
import site
import sys
import sysconfig
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import psutil

from biobench.core.digests import digest
from biobench.core.errors import own_packages


def _folders(*paths: str) -> tuple[str, ...]:
    return tuple(f"{path}{os.sep}" for path in paths)


_LIBRARIES = _folders(*site.getsitepackages(), site.getusersitepackages())
STANDARD_LIBRARY = _folders(sysconfig.get_path("stdlib"), f"{sys.base_exec_prefix}{os.sep}DLLs")
# Their objects keep all their state in themselves, and their versions are in every key.
_SELF_CONTAINED = {"builtins", "collections", "copyreg", "numpy", "scipy", "sklearn"}
_OWN_IMPORT = re.compile(r"^ *from (biobench[\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_not_the_users: set[str] = set()  # modules that need no second look; torch alone has a thousand


def package_digest(package: str, in_this_process: bool = False) -> str:
    """Covers all its source files."""
    spec = find_spec(package)
    if spec is None:
        raise ModuleNotFoundError(f"No module named '{package}'")
    folders = map(Path, spec.submodule_search_locations or ())
    files = sorted(file for folder in folders for file in folder.rglob("*.py"))
    files = files or [Path(spec.origin or "")]
    # A file saved since this process began may not be what it runs, so no other may reuse that.
    is_doubtful = in_this_process and any(map(is_newer_than_this_process, files))
    return digest([(f.name, f.read_bytes()) for f in files], is_doubtful and this_process())


def module_digest(module: str, in_this_process: bool = False) -> str:
    """Covers one of biobench's own modules and all of its own that it imports, but no other."""
    sources: dict[str, bytes] = {}
    waiting, is_doubtful = [module], False
    while waiting:
        if (name := waiting.pop()) not in sources and (file := _own_file(name)):
            sources[name] = file.read_bytes()
            is_doubtful |= in_this_process and is_newer_than_this_process(file)
            waiting += _imports_in(sources[name])
    return digest(sources, is_doubtful and this_process())


@lru_cache(maxsize=1024)
def _imports_in(source: bytes) -> list[str]:
    """Each name may be a module itself. Those of `biobench` lead to where they are defined."""
    found = []
    for module, listed in _OWN_IMPORT.findall(source.decode()):
        names = re.findall(r"\w+", listed)
        if module == "biobench":
            found += [_public_names()[name] for name in names if name in _public_names()]
        else:
            found += [module, *(f"{module}.{name}" for name in names if name.islower())]
    return found


@cache
def _public_names() -> dict[str, str]:
    stub = Path(__file__).parents[1].joinpath("__init__.pyi").read_text()
    return {
        name: f"biobench{module}" for module, name in re.findall(r"from (\S+) import (\w+)", stub)
    }


@cache
def _own_file(module: str) -> Path | None:
    package, *rest = module.split(".")
    spec = find_spec(package)
    path = Path(spec.origin).parent.joinpath(*rest) if spec and spec.origin else Path()
    return next((f for f in (path / "__init__.py", path.with_suffix(".py")) if f.is_file()), None)


def is_newer_than_this_process(path: Path) -> bool:
    return path.stat().st_mtime > psutil.Process().create_time()


def this_process() -> str:
    return f"{os.getpid()}-{psutil.Process().create_time()}"


def self_contained_digest(thing: Any) -> str | None:
    """Of an object that is made of nothing but values, scikit-learn and biobench's own methods.

    A copy of such an object is as good as itself. Any other gives None.
    """
    pickled = io.BytesIO()
    pickler = _SelfContained(pickled)
    try:
        pickler.dump(thing)
    except Exception:  # whatever cannot be pickled raises its own kind
        return None
    return digest(pickled.getvalue(), [package_digest(name) for name in sorted(pickler.own)])


@cache
def library_of(path: str) -> str | None:
    """The installed package, as a folder or a single file, that holds this file."""
    for root in _LIBRARIES:
        if path.startswith(root):
            return root + path.removeprefix(root).partition(os.sep)[0]
    return None


def is_installed(path: str) -> bool:
    return path.startswith(_LIBRARIES + STANDARD_LIBRARY)


def file_of(module: Any) -> str:
    """Empty if it has none. This never makes a lazy module load."""
    if not issubclass(type(module), ModuleType):
        return ""
    file = object.__getattribute__(module, "__dict__").get("__file__")
    return file if isinstance(file, str) and os.path.isabs(file) else ""  # noqa: PTH117, for speed


def users_modules() -> dict[str, str]:
    """The file of each loaded module that is not biobench's, a library's or the main script."""
    found = {}
    for name in sys.modules.keys() - _not_the_users:
        file = file_of(sys.modules.get(name))
        is_ours = name.partition(".")[0] in {*own_packages(), "__main__", "__mp_main__"}
        if is_ours or is_installed(file):
            _not_the_users.add(name)
        elif file:
            found[name] = file
    return found


class _SelfContained(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.own: set[str] = set()

    def reducer_override(self, thing: Any) -> Any:
        defined = thing if isinstance(thing, type | FunctionType) else type(thing)
        package = str(defined.__module__).partition(".")[0]
        if package in own_packages():
            self.own.add(package)
        elif package not in _SELF_CONTAINED:
            raise pickle.PicklingError(package)
        return NotImplemented
