"""Rows of features, kept in chunks so that no task has to hold them all."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from biobench.core.contracts import Array
from biobench.core.errors import ComponentError
from biobench.core.storage import CacheEntry
from biobench.core.vectors import groups_of

CHUNK_ROWS = 512
_KEPT_BYTES = 192 << 20  # of the chunks that were read last


@dataclass(frozen=True)
class Rows:
    """`lengths` are those of the extractor's own vectors, and NaN for a face that failed."""

    values: Array
    lengths: Array

    @classmethod
    def raw(cls, values: Array) -> Rows:
        is_usable = np.isfinite(values).all(axis=1) & (values.shape[1] > 0)
        lengths = np.sqrt(np.einsum("ij,ij->i", values, values, dtype=float))
        return cls(values, np.where(is_usable, lengths, np.nan))

    @property
    def usable(self) -> Array:
        return ~np.isnan(self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, chosen: slice) -> Rows:
        return Rows(self.values[chosen], self.lengths[chosen])


def stored(blocks: Iterable[Rows]) -> Iterator[tuple[str, Any]]:
    """The arrays of an entry, from consecutive blocks of any length."""
    lengths, width = [], 0
    for number, chunk in enumerate(_chunks(blocks)):
        lengths.append(chunk.lengths)
        width = chunk.values.shape[1]
        yield f"rows/{number}", chunk.values
    yield "lengths", np.concatenate(lengths)
    yield "width", width


class Features:
    """The rows of one or more entries, one after the other."""

    def __init__(self, entries: Sequence[CacheEntry]) -> None:
        heads = [entry.read("lengths", "width") for entry in entries]
        widths = list(dict.fromkeys(int(head["width"]) for head in heads if head["width"]))
        if len(widths) > 1:
            raise ComponentError(f"it returned {widths[0]}, then {widths[1]} dimensions")
        self.lengths = np.concatenate([head["lengths"] for head in heads])
        self.usable = ~np.isnan(self.lengths)
        if not self.usable.any():
            raise ComponentError("it returned NaN or infinity for every face")
        self.width = widths[0]
        self._entries = list(zip(entries, (head["lengths"] for head in heads), strict=True))
        self._kept: dict[int, Array] = {}

    def chunks(self, sections: Sequence[int] = ()) -> Iterator[Rows]:
        """All rows in order. Any features of as many rows come in chunks of the same sizes.

        A chunk starts at each of `sections`, so that earlier rows cannot change its rounding.
        """

        def blocks() -> Iterator[Rows]:
            for entry, lengths in self._entries:
                names = [f"rows/{number}" for number in range(-(-len(lengths) // CHUNK_ROWS))]
                for number, values in enumerate(entry.stream(names)):
                    if not values.shape[1]:  # of a batch without any face
                        values = np.full((len(values), self.width), np.nan, np.float32)
                    yield Rows(values, lengths[number * CHUNK_ROWS :][: len(values)])

        return _chunks(blocks(), sections)

    def __getitem__(self, rows: Array) -> Array:
        """A copy of the rows of a single entry, whose numbers may come in any shape."""
        numbers, places = np.divmod(rows.ravel(), CHUNK_ROWS)
        copy = np.empty((*rows.shape, self.width), np.float32)
        found = copy.reshape(-1, self.width)
        groups = groups_of(numbers)
        wanted = [int(numbers[group[0]]) for group in groups]
        for group, chunk in zip(groups, self._chunks_numbered(wanted), strict=True):
            own, first = places[group], int(group[0])
            if np.ptp(group) == np.ptp(own) == len(group) - 1 and (np.diff(own) == 1).all():
                found[first : first + len(own)] = chunk[own[0] : own[-1] + 1]  # in one copy
            else:
                found[group] = chunk[own]
        return copy

    def expect(self, rows: Array) -> None:
        """Reads their chunks now if all can be kept, as opening a large entry takes long."""
        numbers = np.unique(rows // CHUNK_ROWS).tolist()
        if len(numbers) * CHUNK_ROWS * self.width * 4 < _KEPT_BYTES:
            deque(self._chunks_numbered(numbers), 0)

    def _chunks_numbered(self, numbers: Sequence[int]) -> Iterator[Array]:
        ((entry, _),), kept = self._entries, dict(self._kept)
        read = entry.stream([f"rows/{number}" for number in numbers if number not in kept])
        for number in numbers:
            if number not in kept:
                if len(self._kept) * CHUNK_ROWS * self.width * 4 > _KEPT_BYTES:
                    del self._kept[next(iter(self._kept))]
                self._kept[number] = next(read)
            yield kept[number] if number in kept else self._kept[number]


def _chunks(blocks: Iterable[Rows], sections: Sequence[int] = ()) -> Iterator[Rows]:
    waiting: list[Rows] = []
    row = 0
    for block in blocks:
        while len(block):
            in_section = (start - row for start in sections if start > row)
            room = min([CHUNK_ROWS - sum(map(len, waiting)), *in_section])
            waiting.append(block[:room])
            block, row = block[room:], row + len(waiting[-1])
            if len(waiting[-1]) == room:
                yield _joined(waiting)
                waiting = []
    if waiting:
        yield _joined(waiting)


def _joined(blocks: Sequence[Rows]) -> Rows:
    if len(blocks) == 1:
        return Rows(blocks[0].values.astype(np.float32, copy=False), blocks[0].lengths)
    values = np.concatenate([block.values for block in blocks], dtype=np.float32)
    return Rows(values, np.concatenate([block.lengths for block in blocks]))
