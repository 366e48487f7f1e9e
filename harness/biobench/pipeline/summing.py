"""Adds scattered rows to their sums, which numpy does a hundred times as slowly."""

from numba import njit

from biobench.core.contracts import Array


@njit(cache=True)
def add_rows(sums: Array, owners: Array, values: Array, rows: Array, weights: Array) -> None:
    """A weight of NaN, as of a face that failed, adds nothing."""
    for owner, row, weight in zip(owners, rows, weights):  # noqa: B905, as numba has no strict
        if weight == weight:
            total, own = sums[owner], values[row]
            for at in range(len(total)):
                total[at] += weight * own[at]
