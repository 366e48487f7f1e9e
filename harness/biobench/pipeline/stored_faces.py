"""Reads prepared faces from the cache, in the view that a component asks for."""

import operator
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from biobench.core.contracts import Array, Face, View
from biobench.core.errors import writing
from biobench.core.storage import CacheEntry
from biobench.faces.views import derive


def faces_in(batch: CacheEntry, view: View) -> list[Face | None]:
    """None stands for an image that gave no face."""
    pixels, shapes, landmarks = batch.read("pixels", "shapes", "landmarks").values()
    images = np.split(pixels, np.cumsum(shapes.prod(axis=1))[:-1])
    return [
        derive(Face(image.reshape(shape), points), view) if image.size else None
        for image, shape, points in zip(images, shapes, landmarks, strict=True)
    ]


def faces_at(batches: Sequence[CacheEntry], rows: Array, view: View) -> Iterator[tuple[int, Face]]:
    """Those of the rows that have a face, in order. Rows count through all the batches."""
    wanted, start = set(rows.tolist()), 0
    for batch in batches:
        own = range(start, start := start + len(batch["shapes"]))
        if not wanted.isdisjoint(own):
            faces = zip(own, faces_in(batch, view), strict=True)
            yield from ((row, face) for row, face in faces if face and row in wanted)


class TrainingFaces(Sequence[Face]):
    """They lie in a temporary file, and each is read when it is asked for, in any order."""

    def __init__(self, batches: Sequence[CacheEntry], rows: Array, view: View) -> None:
        self.rows: list[int] = []  # those that have a face
        self._places: list[tuple[int, tuple[int, ...], Array]] = []
        folder = batches[0].path.parent
        with writing(folder), tempfile.TemporaryFile(dir=folder) as file:
            for row, face in faces_at(batches, rows, view):
                self.rows.append(row)
                self._places.append((file.tell(), face.image.shape, face.landmarks.copy()))
                file.write(face.image.tobytes())
            file.flush()
            self._pixels = np.asarray(np.memmap(file, mode="r") if self.rows else ())

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        start, shape, landmarks = self._places[operator.index(index)]
        image = self._pixels[start : start + np.prod(shape)].reshape(shape)
        return Face(image.copy(), landmarks.copy())

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process, such as a data loader's, gets them as a list."""
        return list, (), None, iter(self)
