"""Arrays stored under the digest of all that they depend on. The folder is private to its owner."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from biobench.core.contracts import Array
from biobench.core.errors import MachineError, writing
from biobench.core.folders import cache_folder


class DamagedEntry(Exception):
    """The entry whose key is the argument is missing or fails its checksum."""


@dataclass(frozen=True)
class CacheEntry:
    path: Path

    @classmethod
    def of(cls, key: str, folder: Path | None = None) -> CacheEntry:
        return cls((folder or entries_folder()) / f"{key}.npz")

    def read(self, *names: str) -> dict[str, Array]:
        """The named arrays, or else all of them."""
        with self._open() as arrays:
            return {name: arrays[name] for name in names or arrays.files}

    def stream(self, names: Iterable[str]) -> Iterator[Array]:
        """The named arrays, one at a time."""
        with self._open() as arrays:
            for name in names:
                yield arrays[name]

    def read_groups(self, groups: Iterable[str]) -> dict[str, dict[str, Array]]:
        """For each group, the arrays that are named GROUP/NAME."""
        found: dict[str, dict[str, Array]] = {group: {} for group in groups}
        with self._open() as arrays:
            for whole in arrays.files:
                group, _, name = whole.partition("/")
                if group in found:
                    found[group][name] = arrays[whole]
        return found

    def __getitem__(self, name: str) -> Array:
        return self.read(name)[name]

    def touch(self) -> bool:
        """Marks it as used now. Returns whether it is there."""
        try:
            os.utime(self.path)
        except PermissionError:
            return self.path.exists()
        except OSError:
            return False
        return True

    def write(self, arrays: Iterable[tuple[str, Any]]) -> None:
        """Takes one array at a time. The entry appears whole or not at all."""
        import numpy as np

        with writing(self.path.parent):
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            handle, partial = tempfile.mkstemp(".partial", dir=self.path.parent)
        try:
            with os.fdopen(handle, "wb") as file, ZipFile(file, "w") as archive:
                for name, array in arrays:
                    with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, array, allow_pickle=False)
            Path(partial).replace(self.path)
        except OSError as error:
            raise MachineError(
                f"cannot write to the cache in {self.path.parents[1]}: {error.strerror}; make room "
                "or set BIOBENCH_CACHE, and run the same command again"
            ) from error
        finally:
            Path(partial).unlink(missing_ok=True)

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import numpy as np

        try:
            with self.path.open("rb") as file, np.load(file) as arrays:
                yield arrays
        except MemoryError:
            raise
        except Exception as error:  # damage surfaces as almost any error of zipfile or numpy
            raise DamagedEntry(self.path.stem) from error


def entries_folder() -> Path:
    return cache_folder() / "biobench-entries"
