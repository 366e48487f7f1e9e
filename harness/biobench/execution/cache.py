"""The cache as a whole."""

from dataclasses import dataclass
from pathlib import Path

from biobench.core.folders import cache_folder
from biobench.core.storage import entries_folder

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
    sizes = [path.stat().st_size for path in _files()]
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
    for path in _files():
        path.unlink(missing_ok=True)
    return held


def _files() -> list[Path]:
    return [path for pattern in _PATTERNS for path in entries_folder().glob(pattern)]
