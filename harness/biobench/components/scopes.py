"""A user's code runs in a scope, which watches what it reads and may give it modules of its own."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from biobench.components.footprints import Footprint, Reads
from biobench.components.sources import file_of, users_modules

_open: list[Scope] = []  # the last one's modules are in place


class Scope:
    """A private one imports the user's modules anew, and has its own `sys.path` and folder.

    So it gets what is on disk now, whatever the session or another file has imported.
    """

    def __init__(self, is_private: bool) -> None:
        self.is_private = is_private
        self.reads = Reads()
        self.modules: dict[str, Any] = {}
        self._path, self._folder = sys.path[:], Path.cwd()

    @contextmanager
    def entered(self) -> Iterator[None]:
        with self.opened(), self.reads.watched():
            yield

    @contextmanager
    def importing(self) -> Iterator[None]:
        before, self.reads.lately = self.reads.lately, set()
        with self.entered():
            yield
        self.reads.at_import |= self.reads.lately
        self.reads.lately |= before

    def footprint(self) -> Footprint:
        with self.opened():
            self.reads.note_modules()
        return self.reads.footprint()

    @contextmanager
    def opened(self) -> Iterator[None]:
        """Puts its modules in place, after which entering it costs nothing."""
        if not self.is_private or _open[-1:] == [self]:
            yield
            return
        _open.append(self)
        outer_modules, outer_path, outer_folder = _take_modules(), sys.path[:], Path.cwd()
        os.chdir(self._folder)
        sys.modules.update(self.modules)
        sys.path[:] = self._path
        if not self.modules:
            importlib.invalidate_caches()
        try:
            yield
        finally:
            _open.pop()
            self.modules, self._path = _take_modules(), sys.path[:]
            sys.modules.update(outer_modules)
            sys.path[:] = outer_path
            self._folder = Path.cwd()
            os.chdir(outer_folder)


def _take_modules() -> dict[str, Any]:
    """Takes the user's modules out of `sys.modules`. Compiled ones cannot be imported twice."""
    files = users_modules()
    packages = {_package(name) for name in files}
    packages -= {_package(name) for name, file in files.items() if not file.endswith(".py")}
    packages -= {name for name in packages - files.keys() if file_of(sys.modules.get(name))}
    prefixes = tuple(f"{name}." for name in packages)
    names = [name for name in list(sys.modules) if name in packages or name.startswith(prefixes)]
    return {name: sys.modules.pop(name) for name in names}


def _package(module: str) -> str:
    return module.partition(".")[0]
