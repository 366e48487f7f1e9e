"""Small operations on arrays."""

from typing import Any

import numpy as np

from biobench.core.contracts import Array


def unit_length(rows: Array) -> Array:
    """Scale vectors to length 1. A vector of zeros stays as it is.

    Args:
        rows: An array with the vectors along its last axis.

    Examples:
        >>> import numpy as np
        >>> biobench.unit_length(np.array([[3, 4], [0, 0]])).tolist()
        [[0.6, 0.8], [0.0, 0.0]]
    """
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]
    return rows / np.where(lengths == 0, 1, lengths)


def stable_order(numbers: Array) -> Array:
    """As a stable `argsort`. Sorting whole numbers with their positions is many times as fast."""
    bits = len(numbers).bit_length()
    is_whole = numbers.dtype.kind in "iu" and len(numbers) and numbers.min() >= 0
    if not is_whole or (width := int(numbers.max()).bit_length()) + bits > 63:
        return np.argsort(numbers, kind="stable")
    if width <= 8:  # numpy sorts bytes by counting them
        return np.argsort(numbers.astype(np.uint8), kind="stable")
    packed = numbers.astype(np.int64)
    packed <<= bits
    packed |= np.arange(len(numbers))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def distinct(numbers: Array) -> tuple[Array, Array]:
    """As `np.unique` with the inverse, but without sorting. The numbers are positions in a list."""
    occurs = np.bincount(numbers) > 0
    return np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[numbers]


def groups_of(labels: Array) -> list[Array]:
    """The positions of each label."""
    order = stable_order(labels)
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []


def spans(starts: Array, lengths: Array) -> Array:
    """The ranges from each start, of each length, one after the other."""
    ends = np.cumsum(lengths)
    return np.arange(lengths.sum()) + np.repeat(starts - (ends - lengths), lengths)


def as_array(output: Any) -> Array:
    """Also of a sparse matrix, or of a tensor on any device."""
    if hasattr(output, "detach"):
        output = output.detach().cpu()
        return np.asarray(output.float() if "bfloat16" in str(output.dtype) else output)
    return np.asarray(output.toarray() if hasattr(output, "toarray") else output)
