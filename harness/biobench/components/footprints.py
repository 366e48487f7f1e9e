"""The files that a user's code is seen to read. What it computed holds while they stay the same."""

import os
import stat
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from biobench.components.sources import (
    STANDARD_LIBRARY,
    file_of,
    is_newer_than_this_process,
    library_of,
    this_process,
    users_modules,
)
from biobench.core.digests import digest, file_sha256

Footprint = dict[str, str]  # the signature of each file, or of each library's folder, by its path

ABSENT = "absent"
_BY_DATE = "dated "  # begins a signature that does not cover the content
_MOST_HASHED_BYTES = 2 << 30
_NOT_FILES = ("/proc/", "/sys/", "/dev/")

_watching: list["Reads"] = []
_thread = threading.local()


def signature(path: str) -> str:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return ABSENT
    if stat.S_ISDIR(status.st_mode):
        return _BY_DATE + digest(sorted(_dated_files(path)))[:16]
    if library_of(path) or status.st_size > _MOST_HASHED_BYTES:
        return f"{_BY_DATE}{status.st_size} {status.st_mtime_ns}"
    return _content(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def is_unchanged(path: str, recorded: str) -> bool:
    found, _, process = recorded.partition("@")
    return found == signature(path) and (not process or process == this_process())


def contents(footprint: Footprint) -> Footprint:
    """The part of it that is the same on every machine."""
    return {
        path: recorded.partition("@")[0]
        for path, recorded in footprint.items()
        if recorded != ABSENT and not recorded.startswith(_BY_DATE)
    }


@cache
def start_watching() -> None:
    """From now on, as Python cannot remove such a hook."""
    sys.addaudithook(_on_event)


class Reads:
    """All that one origin's code has read in this process, as a module may keep it for later."""

    def __init__(self) -> None:
        self.at_import: set[str] = set()
        self.lately: set[str] = set()  # since somebody last emptied it
        self.written: set[str] = set()
        self._seen: Footprint = {}

    @contextmanager
    def watched(self) -> Iterator[None]:
        _watching.append(self)
        try:
            yield
        finally:
            _watching.pop()

    def note(self, path: str) -> None:
        self.lately.add(path)
        self._seen[path] = signature(path)

    def note_library(self, path: str) -> None:
        if path not in self._seen:
            self._seen[path] = signature(path)

    def note_modules(self) -> None:
        """Those that were loaded unseen: before the watch began, or by compiled code."""
        for file in set(users_modules().values()) - self._seen.keys():
            with suppress(OSError):
                is_doubtful = is_newer_than_this_process(Path(file))
                self._seen[file] = signature(file) + f"@{this_process()}" * is_doubtful
        for name, module in list(sys.modules.items()):
            if "." not in name and library_of(file := file_of(module)):
                self.note_library(file)

    def footprint(self) -> Footprint:
        """Without the temporary files that are gone again."""
        return {p: s for p, s in self._seen.items() if s == ABSENT or Path(p).exists()}

    def is_stale(self) -> bool:
        """Whether a file of the user's has changed since it was read."""
        read = contents(self.footprint())
        return any(signature(path) != read[path] for path in read.keys() - self.written)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not _watching or getattr(_thread, "is_noting", False):
        return
    file, _, flags = arguments
    if isinstance(file, str | bytes | os.PathLike):
        _thread.is_noting = True  # a signature opens the file too
        try:
            _on_open(_watching[-1], os.path.abspath(os.fsdecode(file)), flags)  # noqa: PTH100
        finally:
            _thread.is_noting = False


def _on_open(reads: Reads, path: str, flags: int) -> None:
    if library := library_of(path):
        if not library.endswith(("-info", "__pycache__")):
            reads.note_library(library)
    elif path.startswith(STANDARD_LIBRARY + _NOT_FILES):
        return
    elif Path(path).parent.name == "__pycache__":
        if path.endswith(".pyc"):
            _on_bytecode(reads, path)
    else:
        if flags & (os.O_WRONLY | os.O_RDWR):
            reads.written.add(path)
        is_read = not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL)
        if is_read and (os.path.isfile(path) or not os.path.lexists(path)):  # noqa: PTH113
            reads.note(path)


def _on_bytecode(reads: Reads, path: str) -> None:
    """Python overlooks an edit of the same length within a second, so it must compile anew."""
    try:
        source = source_from_cache(path)
        is_outdated = Path(source).stat().st_ctime_ns >= Path(path).stat().st_mtime_ns
    except (OSError, ValueError):
        return
    if is_outdated and sys._getframe(3).f_code.co_name == "get_data":
        raise FileNotFoundError(path)
    reads.note(source)


@lru_cache(maxsize=4096)
def _content(path: str, *_status: int) -> str:
    try:
        return file_sha256(Path(path))
    except OSError:
        return ABSENT


def _dated_files(folder: str) -> Iterator[tuple[str, int, int]]:
    with suppress(OSError):
        for entry in os.scandir(folder):
            if not entry.is_dir(follow_symlinks=False):
                status = entry.stat(follow_symlinks=False)
                yield entry.path, status.st_size, status.st_mtime_ns
            elif entry.name != "__pycache__":
                yield from _dated_files(entry.path)
