"""What a user's code is seen to read. What it computed holds while all that stays the same."""

import os
import stat
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

import wrapt

from biobench.components.sources import (
    STANDARD_LIBRARY,
    file_of,
    is_installed,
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
_NOT_FILES = ("/proc/", "/sys/")
_VARIABLE = "$"  # marks a variable of the environment, which is kept like a path
_LOOK_UPS = ("get", "getenv", "__contains__", "__call__")  # between a caller and its variable

_watching: list[Reads] = []
_thread = threading.local()


def signature(path: str) -> str:
    if is_variable(path):
        value = os.environ.copy().get(path[1:])
        return ABSENT if value is None else digest(value)
    try:
        status = Path(path).stat()
    except OSError, ValueError:
        return ABSENT
    if stat.S_ISDIR(status.st_mode):
        return _BY_DATE + digest(sorted(_dated_files(path)))[:16]
    if library_of(path) or status.st_size > _MOST_HASHED_BYTES:
        return f"{_BY_DATE}{status.st_size} {status.st_mtime_ns}"
    return _content(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def is_variable(path: str) -> bool:
    return path.startswith(_VARIABLE)


def is_unchanged(path: str, recorded: str) -> bool:
    found, _, process = recorded.partition("@")
    return found == signature(path) and (not process or process == this_process())


def contents(footprint: Footprint) -> Footprint:
    """The part of it that is the same on every machine."""
    return {
        path: recorded.partition("@")[0]
        for path, recorded in footprint.items()
        if recorded != ABSENT and not recorded.startswith(_BY_DATE) and not is_variable(path)
    }


@cache
def start_watching() -> None:
    """From now on, as Python cannot remove such a hook."""
    sys.addaudithook(_on_event)
    # Reading the environment raises no event.
    wrapt.wrap_function_wrapper(type(os.environ), "__getitem__", _on_variable)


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
        if not (is_variable(path) and path in self.written):  # then it reads its own value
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
        return {
            p: s for p, s in self._seen.items() if s == ABSENT or is_variable(p) or Path(p).exists()
        }

    def is_stale(self) -> bool:
        """Whether a file of the user's has changed since it was read."""
        seen = self.footprint()
        read = contents(seen) | {name: seen[name] for name in seen if is_variable(name)}
        return any(signature(path) != read[path] for path in read.keys() - self.written)


def _on_variable(read: Callable[..., Any], _: Any, arguments: tuple[Any, ...], named: Any) -> Any:
    """Only what the user's own code asks for by name. Each worker has its own count of threads."""
    if _watching and not getattr(_thread, "is_noting", False) and isinstance(arguments[0], str):
        callers = (frame.f_code for frame, _ in traceback.walk_stack(sys._getframe(1)))
        code = next(c for c in callers if c.co_name not in _LOOK_UPS)
        is_others = is_installed(code.co_filename) or code.co_filename.startswith("<frozen")
        if not (is_others or "_THREADS" in arguments[0]):
            _watching[-1].note(_VARIABLE + arguments[0])
    return read(*arguments, **named)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "os.putenv" and _watching:
        _watching[-1].written.add(_VARIABLE + os.fsdecode(arguments[0]))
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
    except OSError, ValueError:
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
