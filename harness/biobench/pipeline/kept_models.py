"""A fit that saves its model, and loads that if it is there, would give every split the first."""

import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import psutil

from biobench.components.footprints import contents, signature
from biobench.core.contracts import Array
from biobench.core.digests import digest
from biobench.core.errors import ComponentError, MachineError
from biobench.core.storage import CacheEntry, DamagedEntry
from biobench.pipeline.guests import Guests

_MOST_SEARCHED, _DEPTH = 20_000, 3  # files and levels below each folder
_CLOCK_TICK = 10**7  # nanoseconds by which a file's time may lag


@dataclass(frozen=True)
class Writes:
    """Of one fit, also by compiled code, which opens files unseen."""

    began: int
    ended: int
    size: int  # in bytes, or 0 where the system does not count them


def with_writes[T](fit: Callable[[], T]) -> tuple[T, Writes]:
    began, before = time.time_ns() - _CLOCK_TICK, _written_bytes()
    answer = fit()
    return answer, Writes(began, time.time_ns(), _written_bytes() - before)


def refuse_a_kept_model(
    guests: Guests,
    first: Writes,
    second: Writes,
    answer: list[Array],
    on_other_rows: Callable[[], list[Array]],
) -> None:
    """If the first fit left a file, and what later ones are given makes no difference."""
    # Without this mark, the next run would take the file for pretrained weights.
    mark, kept = CacheEntry.of(digest("a kept model", answer)), None
    with suppress(DamagedEntry):
        path, content = map(str, mark["file"])
        kept = path if signature(path) == content else None
    left = None if kept else next(_left_by(first, guests, first.size - second.size), None)
    if left and digest(on_other_rows()) == digest(answer):
        kept = left
        with suppress(MachineError):
            mark.write([("file", [left, signature(left)])])
    if kept:
        raise ComponentError(
            f"its fit loads {kept}, which an earlier fit saved, so that one split would get "
            "another's model; delete that file, and keep what is learned in the object"
        )


def _left_by(fit: Writes, guests: Guests, surplus: int) -> Iterator[str]:
    """Those that were seen to be read, and then any nearby of about the size that it wrote more."""

    def is_its(path: str, sizes: range | None = None) -> bool:
        with suppress(OSError):
            status = Path(path).stat()
            is_likely = sizes is None or (
                status.st_size in sizes and status.st_mtime_ns <= fit.ended
            )
            return is_likely and fit.began <= status.st_mtime_ns
        return False

    read = list(contents(guests.footprint()))
    yield from filter(is_its, read)
    folders = [Path.cwd(), *(Path(path).parent for path in read), Path(tempfile.gettempdir())]
    for folder in dict.fromkeys(folders) if surplus > 0 else ():
        nearby = islice(_files(folder, _DEPTH), _MOST_SEARCHED)
        yield from (path for path in nearby if is_its(path, range(surplus // 2, surplus + 1)))


def _files(folder: Path | str, depth: int) -> Iterator[str]:
    with suppress(OSError):
        entries = [each for each in os.scandir(folder) if each.name != "__pycache__"]
        yield from (each.path for each in entries if each.is_file())
        for each in entries if depth else ():
            if each.is_dir(follow_symlinks=False):
                yield from _files(each.path, depth - 1)


def _written_bytes() -> int:
    with suppress(AttributeError, OSError, ValueError, psutil.Error):
        return psutil.Process().io_counters().write_chars
    return 0
