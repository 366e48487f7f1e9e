"""All that decides what a piece of code does: its source, what it imports, and files it names."""

import dis
import io
import os
import pickle
import re
import site
import sys
from collections.abc import Iterable
from copy import deepcopy
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import psutil

from biobench.components.networks import TorchModel
from biobench.core.digests import digest, file_sha256
from biobench.core.errors import InputError, own_packages

_NOT_BEHAVIOUR = ("__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "_abc_impl")
_INSTALLED = [*site.getsitepackages(), site.getusersitepackages()]
_FILE_NAME = r"""[^"'\n\0]{1,300}\.\w{1,12}"""


class Sources:
    """Some packages, with the user's own modules that they import."""

    def __init__(self, packages: Iterable[str], file: Path | None = None) -> None:
        self.texts = {"": {file: file.read_bytes()}} if file else {}
        waiting = set(packages) | self._imports("")
        while waiting:
            package = waiting.pop()
            self.texts[package] = {path: path.read_bytes() for path in _source_files(package)}
            waiting |= self._imports(package)

    def digests(self) -> dict[str, str]:
        return {
            package: digest([(path.name, text) for path, text in files.items()])
            for package, files in self.texts.items()
            if files
        }

    def named_files(self, others: Iterable[str] = ()) -> list[str]:
        """The digests of files whose names stand in quotes in the user's code, such as weights."""
        paths = [Path(name) for name in others]
        for package in sorted(self.texts.keys() - own_packages()):
            for path, text in self.texts[package].items():
                names = re.findall(rf"""["']({_FILE_NAME})["']""", text.decode(errors="replace"))
                paths += [Path(base, name) for name in names for base in ("", path.parent)]
        found = set(map(os.path.abspath, paths))  # Path.is_file would raise on a long name
        return sorted(file_sha256(Path(path)) for path in filter(os.path.isfile, found))

    def _imports(self, package: str) -> set[str]:
        texts = self.texts.get(package, {}).values()
        names = {name for text in texts for name in _imported(text)}
        return set(filter(_is_editable, names - self.texts.keys()))


def code_digest(code: Any, in_this_process: bool = False) -> str:
    """Covers the package that defines `code`, which may also be that package's name.

    Code that has no file, as in a notebook, is covered itself, with all the values that it uses.
    """
    described = _Description(code)
    sources, loaded = described.sources, None
    if in_this_process:
        # A file saved since this process began may not be what it runs, so no other may reuse that.
        began = psutil.Process().create_time()
        if any(path.stat().st_mtime > began for files in sources.texts.values() for path in files):
            loaded = (os.getpid(), began, code if isinstance(code, str) else id(code))
    files = sources.named_files(described.names)
    return digest(described.pickled.getvalue(), described.digests(), files, loaded)


def source_digests(code: Any) -> dict[str, str]:
    """For each package that `code` uses, to compare it with another machine's."""
    return _Description(code).digests()


def module_values(code: Any) -> dict[str, dict[str, Any]]:
    """The plain values in the user's modules that `code` uses, which a session may have set."""
    packages = set(filter(_is_editable, _Description(code).sources.texts)) - own_packages()
    return {
        name: {k: deepcopy(v) for k, v in vars(module).items() if k[0] != "_" and _is_plain(v)}
        for name, module in sorted(sys.modules.items())
        if _top(name) in packages
    }


def _is_plain(value: Any, depth: int = 3) -> bool:
    if type(value) in (list, tuple, dict):
        items = value.values() if isinstance(value, dict) else value
        return depth > 0 and all(_is_plain(item, depth - 1) for item in items)
    return value is None or type(value) in (bool, int, float, str)


def locations(package: str) -> list[Path]:
    try:
        spec = find_spec(package)
    except ValueError:  # __main__ may have no spec
        return []
    if spec is None:
        return []
    single = [spec.origin] if spec.origin and spec.has_location else []
    return [Path(location) for location in spec.submodule_search_locations or single]


class _Description(cloudpickle.Pickler):
    """Pickles without what differs between processes, and notes the packages that it meets."""

    def __init__(self, code: Any) -> None:
        self.pickled = io.BytesIO()
        super().__init__(self.pickled)
        self.names: set[str] = set()  # that may be of files
        self._used: set[str] = set()
        self._imported: set[str] = set()
        try:
            self.dump(code)
        except (pickle.PicklingError, TypeError, RuntimeError) as error:
            raise InputError(
                f"a method cannot be sent to a worker ({error}); make that inside it, on first use"
            ) from None
        self._used.discard("__main__")
        own = {code} if isinstance(code, str) else {_top(code.__module__)} & self._used
        self.sources = Sources(own | set(filter(_is_editable, self._used | self._imported)))

    def digests(self) -> dict[str, str]:
        modules = [sys.modules[name] for name in self._used if name in sys.modules]
        versions = {module.__name__: vars(module).get("__version__") for module in modules}
        return {k: v for k, v in versions.items() if isinstance(v, str)} | self.sources.digests()

    def persistent_id(self, thing: Any) -> None:
        if isinstance(thing, str | Path) and re.fullmatch(_FILE_NAME, str(thing)):
            self.names.add(str(thing))

    def reducer_override(self, thing: Any) -> Any:
        if isinstance(thing, CodeType):
            steps = dis.get_instructions(thing)
            self._imported |= {_top(s.argval) for s in steps if s.opname == "IMPORT_NAME"} - {""}
            parts = thing.co_code, thing.co_consts, thing.co_names, thing.co_varnames
            return object, (), (parts, thing.co_exceptiontable)
        if isinstance(thing, TorchModel):  # compiled modules cannot be pickled
            return object, (), thing.description()
        if _top(type(thing).__module__) == "torch" and hasattr(thing, "detach"):
            # Its own pickle holds an address in memory.
            return object, (), (str(thing.dtype), thing.detach().cpu().double().numpy())
        if isinstance(thing, ModuleType):
            self._used.add(_top(thing.__name__))
        elif isinstance(thing, type | FunctionType):
            self._used.add(_top(thing.__module__))
            if isinstance(thing, type) and (
                thing.__module__ == "__main__" or "<locals>" in thing.__qualname__
            ):
                own = {k: v for k, v in vars(thing).items() if k not in _NOT_BEHAVIOUR}
                return object, (), (thing.__name__, thing.__bases__, own)
        return super().reducer_override(thing)


def _top(module: str | None) -> str:
    return str(module).partition(".")[0]


@cache
def _imported(source: bytes) -> list[str]:
    """The top-level names of all imports, those inside functions too."""
    statements = re.findall(rb"(?m)^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., \t]+))", source)
    names = b",".join(one or several for one, several in statements).decode()
    return re.findall(r"(?:^|,)\s*(\w+)", names)


def _source_files(package: str) -> list[Path]:
    places = locations(package)
    return sorted(
        f for place in places for f in (place.rglob("*.py") if place.is_dir() else [place])
    )


def _is_editable(package: str) -> bool:
    places = [] if package in sys.stdlib_module_names else locations(package)
    return any(not any(place.is_relative_to(root) for root in _INSTALLED) for place in places)
