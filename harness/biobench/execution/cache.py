"""The cache as a whole, and its bound."""

import math
import os
import platform
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from biobench.core.digests import digest
from biobench.core.errors import InputError
from biobench.core.folders import cache_folder
from biobench.core.storage import entries_folder

_DEFAULT_GB = 20
_LONGEST_RUN_SECONDS = 7 * 24 * 3600
_PATTERNS = ("*.npz", "*.partial")


@dataclass(frozen=True)
class CacheInfo:
    folder: Path
    entries: int
    bytes: int


def cache_info() -> CacheInfo:
    """Tell where the cache is, and how much it holds.

    Returns:
        Its `folder`, the number of its `entries`, and their size in `bytes`.

    Examples:
        >>> biobench.cache_info()
        CacheInfo(folder=..., entries=..., bytes=...)
    """
    sizes = [status.st_size for status in _statuses(_files(entries_folder())).values()]
    return CacheInfo(cache_folder(), len(sizes), sum(sizes))


def clear_cache() -> CacheInfo:
    """Delete the cache's entries, and no other file of its folder.

    Returns:
        What it held, as `cache_info` gives it.

    Examples:
        >>> held = biobench.clear_cache()
        >>> biobench.cache_info().entries
        0
    """
    held = cache_info()
    for path in _files(entries_folder()):
        path.unlink(missing_ok=True)
    return held


class Lease:
    """While a run lasts, no entry that was used since it began is dropped."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._bound = folder, _bound()
        self._path = folder / f"{_machine()}-{os.getpid()}-{uuid.uuid4().hex}.run"
        with suppress(OSError):  # writing an entry says what is wrong
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._path.touch()

    def end(self, trims: bool) -> None:
        """Drops the least recently used entries until the cache is within its bound."""
        with suppress(OSError):
            self._path.unlink()
        entries = _statuses(_files(self._folder)) if trims else {}
        excess = sum(status.st_size for status in entries.values()) - self._bound
        if excess <= 0:
            return
        runs = _statuses(self._folder.glob("*.run"))
        needed_from = min(
            (s.st_mtime for path, s in runs.items() if _lasts(path, s)), default=math.inf
        )
        for path, status in sorted(entries.items(), key=lambda each: each[1].st_mtime):
            if excess > 0 and status.st_mtime < needed_from:
                path.unlink(missing_ok=True)
                excess -= status.st_size


def _lasts(lease: Path, status: os.stat_result) -> bool:
    """A run that was killed leaves its lease behind."""
    machine, process, _ = lease.stem.split("-")
    is_recent = status.st_mtime > time.time() - _LONGEST_RUN_SECONDS
    if is_recent and (machine != _machine() or psutil.pid_exists(int(process))):
        return True
    lease.unlink(missing_ok=True)
    return False


def _machine() -> str:
    return digest(platform.node())[:16]


def _bound() -> float:
    text = os.environ.get("BIOBENCH_CACHE_GB") or str(_DEFAULT_GB)
    with suppress(ValueError):
        if (gigabytes := float(text)) >= 0:
            return gigabytes * 1e9
    raise InputError(f"BIOBENCH_CACHE_GB={text}: give a number of gigabytes, such as 50")


def _statuses(paths: Iterable[Path]) -> dict[Path, os.stat_result]:
    found = {}
    for path in paths:
        with suppress(FileNotFoundError):  # another run has just dropped it
            found[path] = path.stat()
    return found


def _files(folder: Path) -> list[Path]:
    return [path for pattern in _PATTERNS for path in folder.glob(pattern)]
