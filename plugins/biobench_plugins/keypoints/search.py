"""Mutual nearest neighbours. One pass over the distances serves both directions, and keeps none."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from biobench import Array
from biobench_plugins.keypoints.lanes import (
    WIDTH,
    Vector,
    least,
    less_bits,
    load,
    spread,
    store,
    where_less,
)
from biobench_plugins.keypoints.products import ROWS, Precision, add_products, as_panels, rounded

_FAR = 2**29  # the Hamming distance to padding; twice this fits an int32
_BLOCK = 160 * ROWS  # rows that stay in the cache while all the panels pass


class Packed(NamedTuple):
    """Descriptors laid out for `mutual_neighbours`, which is worth doing once for many searches."""

    length: int
    rows: Array
    panels: Array
    offsets: Array  # what each descriptor adds to its distances; padding is far from everything


class Search(NamedTuple):
    """On some device: how descriptors are laid out once, and how two such sets are matched."""

    pack: Callable[[Array], Any]
    mutual_neighbours: Callable[[Any, Any], Array]


def pack(descriptors: Array, precision: Precision = "float32") -> Packed:
    """uint8 descriptors are strings of bits, compared by Hamming distance; others by L2."""
    length = len(descriptors)
    if descriptors.dtype == np.uint8:
        whole_words = np.pad(descriptors, ((0, 0), (0, -descriptors.shape[1] % 4)))
        rows = columns = np.ascontiguousarray(whole_words).view(np.int32)
        offsets: Array = np.full(length + WIDTH, _FAR, np.int32)
        offsets[:length] = 0
    else:  # |a − b|² / 2 = |a|² / 2 + |b|² / 2 + a·(−b)
        vectors = np.asarray(descriptors, np.float32)
        rows, columns = rounded(vectors, precision), rounded(-vectors, precision)
        offsets = np.full(length + WIDTH, np.inf, np.float32)
        offsets[:length] = np.einsum("ij,ij->i", vectors, vectors) / 2
        if not np.isfinite(offsets[:length]).all():
            raise ValueError("a descriptor is not finite")
    padded = np.zeros((length + ROWS, rows.shape[1]), rows.dtype)
    padded[:length] = rows
    return Packed(length, padded, as_panels(columns), offsets)


def mutual_neighbours(first: Packed, second: Packed) -> Array:
    """An (m, 2) array of the i and j that are each other's nearest; of equals, the first counts."""
    if not first.length or not second.length:
        return np.empty((0, 2), np.int64)
    if (first.rows.dtype, first.rows.shape[1]) != (second.rows.dtype, second.rows.shape[1]):
        raise ValueError("the two sets of descriptors differ in length or type")
    forward, backward = _nearest(first.rows, first.offsets, second.panels, second.offsets)
    mutual = np.flatnonzero(backward[forward] == np.arange(first.length))
    return np.column_stack([mutual, forward[mutual]])


@njit(cache=True, nogil=True)
def _nearest(
    rows: Array, row_offsets: Array, panels: Array, column_offsets: Array
) -> tuple[Array, Array]:
    count, depth = len(rows) - ROWS, rows.shape[1]
    numbers = np.arange(len(rows), dtype=np.int32)
    forward, backward = np.zeros(len(rows), np.int32), np.zeros(len(panels) * WIDTH, np.int32)
    row_least = np.full(len(forward), row_offsets[-1])
    column_least = np.full(len(backward), row_offsets[-1])

    def note(distances: Vector, row: int, column: int, best: Vector, nearest: Vector) -> Vector:
        if less_bits(distances, spread(row_least, row)):  # rare after the first few panels
            row_least[row], lane = least(distances)
            forward[row] = column + lane
        nearest = where_less(distances, best, spread(numbers, row), nearest)
        return where_less(distances, best, distances, best), nearest

    for block in range(0, count, _BLOCK):
        for column in range(0, len(backward), WIDTH):
            best, nearest = load(column_least, column), load(backward, column)
            base = load(column_offsets, column)
            for row in range(block, min(count, block + _BLOCK), ROWS):
                sums = (
                    base + spread(row_offsets, row),
                    base + spread(row_offsets, row + 1),
                    base + spread(row_offsets, row + 2),
                    base + spread(row_offsets, row + 3),
                    base + spread(row_offsets, row + 4),
                    base + spread(row_offsets, row + 5),
                )
                a, b, c, d, e, f = add_products(
                    sums, rows, row * depth, depth, panels, column * depth
                )
                best, nearest = note(a, row, column, best, nearest)
                best, nearest = note(b, row + 1, column, best, nearest)
                best, nearest = note(c, row + 2, column, best, nearest)
                best, nearest = note(d, row + 3, column, best, nearest)
                best, nearest = note(e, row + 4, column, best, nearest)
                best, nearest = note(f, row + 5, column, best, nearest)
            store(column_least, column, best)
            store(backward, column, nearest)
    return forward[:count], backward
