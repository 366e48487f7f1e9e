"""Finds a dataset's folder and reads it."""

import difflib
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from biobench.components.registry import Registered, registry
from biobench.core.datasets import Dataset, Sample
from biobench.core.digests import digest
from biobench.core.errors import ComponentError, InputError, describe, writing
from biobench.core.folders import data_folder
from biobench.protocols.schema import Protocol

DataPaths = Mapping[str, str | Path]


def parse_data(values: Iterable[str]) -> dict[str, Path]:
    """Turn the values of a command's `--data` options into the `data` that functions take.

    Args:
        values: Each is written NAME=PATH.

    Examples:
        >>> biobench.parse_data(["lfw=data/lfw"])["lfw"].parts
        ('data', 'lfw')
    """
    paths = {}
    for value in values:
        name, _, path = value.partition("=")
        if not path:
            raise InputError(f"--data {value}: write it as NAME=PATH, such as lfwcrop=data/lfwcrop")
        if name in paths:
            raise InputError(f"--data names '{name}' twice")
        paths[name] = Path(path)
    return paths


class Datasets:
    """The datasets of one run, each read once."""

    def __init__(self, given: DataPaths | None) -> None:
        self._paths = {}
        self._read: dict[tuple[str, Path], Dataset] = {}
        for name, location in (given or {}).items():
            path = Path(location).expanduser()
            self._paths[registry().find(name, "dataset").component.name] = path.absolute()
            if not path.exists():
                raise InputError(f"no folder {path} for dataset '{name}'{_nearest(path)}")

    def has(self, protocol: Protocol) -> bool:
        return self.location(protocol) is not None

    def of(self, protocol: Protocol) -> Dataset:
        return self.read(protocol.dataset, _own_folder(protocol))

    def given(self, name: str) -> Path | None:
        """Where the user said that it is."""
        return self._paths.get(name)

    def location(self, protocol: Protocol) -> Path | None:
        return self._location(protocol.dataset, _own_folder(protocol))

    def read(self, name: str, default: Path | None = None) -> Dataset:
        entry = registry().find(name, "dataset")
        name, path = entry.component.name, self._location(name, default)
        if path is None:
            raise InputError(
                f"no '{name}' data: give --data {name}=PATH, or put it in {data_folder() / name}"
            )
        if (name, path) not in self._read:
            try:
                self._read[name, path] = entry.call(path)
            except InputError, ComponentError, MemoryError:
                raise
            except Exception as error:
                raise InputError(f"cannot read '{name}' from {path}: {describe(error)}") from error
            _refuse_repeats(self._read[name, path].samples)
        return self._read[name, path]

    def _location(self, name: str, default: Path | None) -> Path | None:
        entry = registry().find(name, "dataset")
        component = entry.component
        if component.name in self._paths:
            return self._paths[component.name]
        if component.generator:
            return _generated(
                replace(entry, component=replace(component, target=component.generator))
            )
        usual = data_folder() / component.name
        return usual if usual.is_dir() else default


def _own_folder(protocol: Protocol) -> Path | None:
    return getattr(protocol.built_engine(), "folder", None)


def _generated(generator: Registered) -> Path:
    edition = digest(generator.version, generator.source_digest())[:10]
    folder = data_folder() / f"{generator.component.name}-{edition}"
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        partial = Path(tempfile.mkdtemp(prefix=".partial-", dir=folder.parent))
        try:
            with writing(folder):
                generator.call(partial)
            partial.rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another run was first
                raise
        finally:
            shutil.rmtree(partial, ignore_errors=True)
    return folder


def _refuse_repeats(samples: Iterable[Sample]) -> None:
    seen: dict[str, Sample] = {}
    for sample in samples:
        if (other := seen.setdefault(sample.id, sample)) is not sample:
            raise InputError(
                f"both {other.path} and {sample.path} are the image '{sample.id}'; "
                "remove one, or give the folder that holds just one copy"
            )


def _nearest(path: Path) -> str:
    names = [other.name for other in path.parent.glob("*")]
    nearest = difflib.get_close_matches(path.name, names, n=1)
    return f"; did you mean {path.parent / nearest[0]}?" if nearest else ""
