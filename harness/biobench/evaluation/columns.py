"""A table of trials as plain arrays, and its parts with their weights."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.evaluation.weights import Weights

Columns = dict[str, Array]
Values = dict[str, Array | None]  # None for a target that is out of reach


def columns_of(trials: pd.DataFrame) -> Columns:
    names = ("score", "genuine", "fold", "threshold", "gallery", "count")
    return {name: trials[name].to_numpy() for name in names if name in trials}


def parts(columns: Columns, weights: Weights, by: str) -> Iterator[tuple[Columns, Weights]]:
    """One for each value of a column, or the whole if there is no such column."""
    if by not in columns:
        yield columns, weights
        return
    for value in np.sort(pd.unique(columns[by])):
        yield part(columns, weights, columns[by] == value)


def part(columns: Columns, weights: Weights, chosen: Array) -> tuple[Columns, Weights]:
    return {name: column[chosen] for name, column in columns.items()}, weights[chosen]
