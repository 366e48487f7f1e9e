"""A file of embeddings, as an extractor whose work is already done."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from biobench.core.contracts import Array, Provenance
from biobench.core.datasets import DISTRACTOR, Sample
from biobench.core.digests import digest, file_sha256
from biobench.core.errors import InputError, describe, some
from biobench.core.files import existing_file
from biobench.core.hooks import Component
from biobench.core.identifiers import match_ids
from biobench.core.text import read_text

SUFFIXES = (".npz", ".npy", ".parquet")
_LARGE_BYTES = 100_000_000
_ID_COLUMNS = ("ids", "id", "path", "paths", "file", "filename")
_VECTOR_COLUMNS = ("embeddings", "embedding", "features", "feature", "vector")


def embeddings_in(file: Path) -> Component:
    path = existing_file(file)
    stem = re.sub(r"[^a-z0-9_-]+", "", path.stem.lower())[:40].strip("_-")
    name = stem if "embedding" in stem else f"{stem}-embeddings".lstrip("-")
    return Component("extractor", name, TableIn(path), "Embeddings that were computed elsewhere")


@dataclass(frozen=True)
class TableIn:
    """Stands for a class. `ids` lists those of a .npy file; `trained_on` goes into the result."""

    path: Path

    def __call__(self, ids: Path | None = None, trained_on: str | None = None) -> EmbeddingTable:
        return EmbeddingTable(self.path, ids)


class EmbeddingTable:
    def __init__(self, path: Path, ids: Path | None) -> None:
        self.path, self._kind = path, path.suffix.lower()
        self._id_list = ids or (self._list_beside() if self._kind == ".npy" else None)

    def provenance(self) -> Provenance:
        content, *of_ids = (_sha256(path, _changed(path)) for path in self._files())
        return Provenance(digest(content, *of_ids) if of_ids else content)

    def stamp(self, expected: Provenance) -> object:
        """By which another process tells that the files are still these, without hashing them."""
        stamp = [*map(_changed, self._files())]
        if self.provenance() != expected:
            raise InputError(f"{self.path} changed during the run")
        return stamp

    def places(self, samples: Sequence[Sample]) -> Array:
        """Each sample's row in the table, or −1. It is refused if most samples have none."""
        ids = self._ids()
        numbers, names = pd.factorize(np.array(ids, object))
        first_rows = np.full(len(names) + 1, -1)
        first_rows[numbers[::-1]] = np.arange(len(ids))[::-1]
        if len(names) < len(ids):
            vectors = self.vectors()
            for row, first in enumerate(first_rows[numbers].tolist()):
                if row != first and not np.allclose(vectors[first], vectors[row], 1e-3, 1e-4, True):
                    raise InputError(f"{self.path} has two different embeddings of '{ids[row]}'")
        if all(sample.encoded is not None for sample in samples):
            self._refuse_other_positions(ids, samples)
        rows = first_rows[match_ids(names.tolist(), samples)]
        is_distractor = np.array([sample.subject == DISTRACTOR for sample in samples])
        lacking = [samples[at] for at in np.flatnonzero((rows < 0) & ~is_distractor).tolist()]
        if lacking and is_distractor.any():
            taken = [ids[row] for row in np.unique(rows[is_distractor & (rows >= 0)])]
            if (at := max(match_ids(taken, lacking))) >= 0:
                raise InputError(f"the distractor '{taken[at]}' is among the protocol's images")
        for what, chosen in (("samples", ~is_distractor), ("distractors", is_distractor)):
            lacks = chosen & (rows < 0)
            if lacks.sum() > chosen.sum() / 2:
                example = samples[int(np.argmax(lacks))]
                raise InputError(
                    f"{self.path} lacks {lacks.sum():,} of the {chosen.sum():,} {what}. Its ids "
                    f"are like '{ids[0]}'; one that it lacks has the id '{example.id}' and the "
                    f"path {example.path}"
                )
        return rows

    def vectors(self, stamp: object = None) -> Array:
        """A row for each id."""
        with self._reading():
            if self._kind == ".parquet":
                found = self._parquet_vectors()
            elif self._kind == ".npy":
                found = np.load(self.path, mmap_mode="r")
            else:
                found = self._array(_VECTOR_COLUMNS)
        if stamp and stamp != [*map(_changed, self._files())]:
            raise InputError(f"{self.path} changed during the run")
        if found.ndim == 3 and found.shape[1] == 1:  # batches of one, stacked
            found = found[:, 0]
        if found.ndim != 2 or found.dtype.kind not in "biuf" or not found.size:
            raise InputError(
                f"{self.path} holds {found.dtype} {found.shape}, not a row of numbers for each id"
            )
        if len(found) != (count := len(self._ids())):
            raise InputError(f"{self.path} has {len(found):,} embeddings, but {count:,} ids")
        return found

    def _files(self) -> list[Path]:
        return [self.path, *filter(None, [self._id_list])]

    def _refuse_other_positions(self, ids: Sequence[str], samples: Sequence[Sample]) -> None:
        """In a .bin, ids are only positions, so those of another file would fit as well."""
        known = {name for sample in samples for name in (sample.id, *sample.other_ids)}
        if strange := [name for name in ids if name.isdecimal() and name not in known]:
            raise InputError(
                f"{self.path} has the id {strange[0]}, but the .bin file has {len(known):,} "
                "images, counted from 0"
            )

    def _ids(self) -> list[str]:
        with self._reading():
            if self._id_list:
                ids: Any = filter(None, map(str.strip, read_text(self._id_list).splitlines()))
            elif self._kind == ".parquet":
                import pyarrow.parquet

                column = self._chosen(pyarrow.parquet.read_schema(self.path).names, _ID_COLUMNS)
                ids = pyarrow.parquet.read_table(self.path, columns=[column])[0].to_pylist()
            else:
                ids = self._array(_ID_COLUMNS).ravel().tolist()
            listed = [each.decode() if isinstance(each, bytes) else str(each) for each in ids]
        if not listed:
            raise InputError(f"{self._id_list or self.path} holds no ids")
        return listed

    def _array(self, wanted: Sequence[str]) -> Array:
        with np.load(self.path) as arrays:
            return arrays[self._chosen(arrays.files, wanted)]

    def _parquet_vectors(self) -> Array:
        import pyarrow.parquet

        table = pyarrow.parquet.read_table(self.path)
        named, lists, numbered = list[str](), list[str](), defaultdict(list)
        for column in table.schema:
            if hasattr(column.type, "value_field"):
                (named if column.name.lower() in _VECTOR_COLUMNS else lists).append(column.name)
            elif found := re.fullmatch(r"(\D*)\d+", column.name):
                numbered[f"{found[1]}…"].append(column.name)
        choices = named or [*lists, *(name for name, own in numbered.items() if len(own) > 1)]
        if len(choices) != 1:
            raise InputError(
                f"{self.path}: the embeddings could be {' or '.join(choices) or 'no column'}; "
                "save them as a column 'embedding' of lists"
            )
        own = numbered.get(choices[0], choices)
        if not named and len(own) + 1 < table.num_columns:  # they may be a box, or landmarks
            raise InputError(
                f"{self.path} has other columns than the ids and {choices[0]}; drop them, or save "
                "the embeddings as a column 'embedding' of lists"
            )
        if choices[0] in numbered:
            return np.column_stack([table[name].to_numpy() for name in numbered[choices[0]]])
        return np.stack(table[choices[0]].to_numpy())

    def _chosen(self, names: Sequence[str], wanted: Sequence[str]) -> str:
        present = {name.lower(): name for name in names}
        for name in filter(present.__contains__, wanted):
            return present[name]
        raise InputError(f"{self.path} has no '{wanted[0]}'; it has {some(names, 6) or 'nothing'}")

    def _list_beside(self) -> Path:
        stem = self.path.stem
        for name in (f"{stem}.txt", f"{stem}.ids", f"{stem}_ids.txt", "ids.txt"):
            if self.path.with_name(name).is_file():
                return self.path.with_name(name)
        raise InputError(f"{self.path} needs its ids, one on each line of {stem}.txt beside it")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError, MemoryError:
            raise
        except Exception as error:  # damage surfaces as almost any error of zipfile, numpy or arrow
            cause = describe(error)[:200]
            if "pickle" in cause:
                cause = "it needs unpickling, which is not safe; save ids as np.array(ids, str)"
            raise InputError(f"cannot read {self.path}: {cause}") from None


def _changed(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _sha256(path: Path, changed: tuple[int, int, int]) -> str:
    """A small file is hashed each time, as two saves within a tick of the clock look the same."""
    return file_sha256(path) if changed[0] < _LARGE_BYTES else _of_a_large_file(path, changed)


@lru_cache(maxsize=16)
def _of_a_large_file(path: Path, _changed: object) -> str:
    return file_sha256(path)
