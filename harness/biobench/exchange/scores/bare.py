"""Files that hold the scores of one kind of trial: a column, a row, a matrix or a histogram."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.errors import InputError
from biobench.exchange.columns import numbers, without_comments
from biobench.exchange.scores.cells import (
    SPACES,
    Column,
    chosen,
    columns_in,
    columns_of,
    is_number,
    last_lines,
    separator_of,
    split,
)
from biobench.exchange.scores.roles import DISTANCES, score_by_name
from biobench.exchange.spreadsheets import table_text
from biobench.protocols.table import MAX_TRIALS

Decimal = Literal["point", "comma"]
EVERY_COLUMN = "all"
_NARROW = 8  # columns, beyond which a table of nothing but numbers is a matrix


@dataclass(frozen=True)
class Bare:
    scores: Array
    how: str
    are_distances: bool = False


def read_bare(path: Path, score: str | int | None, decimal: Decimal | None) -> Bare:
    if path.suffix.lower() == ".npy":
        array = read_array(path)
        if array.ndim != 2 or not 1 < array.shape[1] <= _NARROW or len(array) == 1:
            return Bare(array.ravel().astype(float), "every number")
        return _of_columns(columns_of(array, path), path, score)

    text = table_text(path)
    text = re.sub(r"[\[\]]", " ", text) if text.lstrip().startswith("[") else text  # from print()
    separator = _separator(text, path, decimal)
    rows = [split(line, separator) for line in last_lines(text)]
    widths = {len(list(filter(None, row))) for row in rows}
    is_wide = (
        len(rows) == 1 or max(widths, default=0) > 1000 or (len(widths) > 1 and separator == SPACES)
    )
    if is_wide and score in (None, EVERY_COLUMN):
        fields = re.split(
            r"\s+" if separator == SPACES else rf"[\s{separator}]+", without_comments(text)
        )
        cells = pd.Series(list(filter(None, fields)), dtype="string[pyarrow]")
        if cells.iloc[:2000].map(
            lambda cell: is_number(cell) or cell.lower() == "nan"
        ).all() and len(cells):
            return Bare(numbers(cells, path).to_numpy(), "every number")
    return _of_columns(columns_in(text, path, separator), path, score)


def read_array(path: Path) -> Array:
    try:
        array = np.load(path, allow_pickle=False, mmap_mode="r")
    except (OSError, ValueError, EOFError) as error:
        cause = getattr(error, "strerror", None) or "it is no array of numbers"
        raise InputError(f"{path}: {cause}") from None
    if not isinstance(array, np.ndarray) or array.dtype.kind not in "biuf":
        raise InputError(f"{path}: it is no array of numbers")
    if not 0 < array.size <= MAX_TRIALS:
        raise InputError(f"{path} holds {array.size:,} numbers; it needs 1 to {MAX_TRIALS:,}")
    return np.array(array)


def from_histogram(counts: Array, path: Path) -> Array:
    """Entry n counts the scores that equal n, as pyeer allows."""
    if not _are_counts(counts):
        raise InputError(f"{path} is no histogram, as it holds more than whole numbers from 0 on")
    if counts.sum() > MAX_TRIALS:
        raise InputError(f"{path} counts {counts.sum():,.0f} scores; the limit is {MAX_TRIALS:,}")
    return np.repeat(np.arange(len(counts), dtype=float), counts.astype(int))


def looks_like_a_histogram(impostor: Array, genuine: Array) -> bool:
    """Counts run smoothly up and down to nearly nothing, over about the range of the scores."""
    if not (_are_counts(impostor) and _are_counts(genuine) and impostor.any()):
        return False
    is_sorted_list = (np.diff(impostor) <= 0).all() and impostor[0] <= genuine.max()
    spans_the_scores = 5 <= len(impostor) <= 20 * (genuine.max() + 1)
    dies_away = impostor[-1] <= impostor.max() / 20
    # A smooth hill is climbed once and descended once; a list of scores jumps about.
    is_smooth = np.abs(np.diff(impostor)).sum() <= min(4, len(impostor) / 4) * impostor.max()
    return bool(spans_the_scores and dies_away and is_smooth and not is_sorted_list)


def _are_counts(values: Array) -> bool:
    return bool(np.isfinite(values).all() and (values >= 0).all() and not (values % 1).any())


def _separator(text: str, path: Path, decimal: Decimal | None) -> str:
    """`0,31` is a number with a decimal comma, or a line's number or label beside a score."""
    separator, lines = separator_of(text), [line.strip() for line in last_lines(text)]
    if separator != "," or decimal == "point":
        return separator
    pairs = [
        found for line in lines if (found := re.fullmatch(r"([-+−]?\d+),(\d+)([eE].*)?", line))
    ]
    is_one_number = [
        bool(re.fullmatch(r"[^,]*(,[\deE+-]+)?", line)) and "." not in line for line in lines
    ]
    if decimal == "comma":
        return SPACES
    if 2 * len(pairs) <= len(lines) or not all(is_one_number):
        return separator
    before, after = ({found[side] for found in pairs} for side in (1, 2))
    if len(pairs) > 2 and (
        len(before) == len(pairs) or before == {"1"} or after <= {"0"} or after <= {"1"}
    ):
        raise InputError(
            f"{path}: '{pairs[-1][0]}' could be one number with a decimal comma, or a score beside "
            "an index or a label; say which with --decimal comma or --decimal point"
        )
    return SPACES


def _of_columns(columns: list[Column], path: Path, score: str | int | None) -> Bare:
    numeric = [column for column in columns if column.is_numeric]
    if len(numeric) > 1 and numeric[0].is_index:
        numeric = numeric[1:]
    if score == EVERY_COLUMN:
        taken = numeric
    elif score is not None:
        taken = [chosen(columns, "--score", score, path)]
    elif len(columns) > 1 and any(column.name for column in columns):
        taken = [score_by_name(columns, path)]
    else:
        taken = _by_content(columns, numeric, path)
    if len(columns) == 1 and not columns[0].name:
        _refuse_a_stray_zero(columns[0].cells, path)
    scores = np.column_stack([numbers(column.cells, path) for column in taken]).ravel()
    how = str(taken[0]) if len(taken) == 1 else f"all {len(taken)} columns of numbers"
    return Bare(scores, how, bool(DISTANCES.intersection(taken[0].name.split("_"))))


def _by_content(columns: list[Column], numeric: list[Column], path: Path) -> list[Column]:
    has_names = any(not column.is_numeric for column in columns)
    if len(numeric) > _NARROW and not has_names:
        return numeric
    candidates = [column for column in numeric if not column.meanings] or numeric[-1:]
    fractional = [column for column in candidates if column.has_fractions]
    if len(candidates) <= 1 or len(fractional) == 1:
        return fractional or candidates or columns[-1:]
    if len(fractional) == len(numeric) and not has_names:
        return numeric
    names = " or ".join(str(column.place) for column in (fractional or candidates)[:12])
    raise InputError(
        f"{path}: the score could be column {names}; name it with --score, or give "
        f"--score {EVERY_COLUMN} for a matrix"
    )


def _refuse_a_stray_zero(cells: pd.Series, path: Path) -> None:
    if cells.iloc[0] == "0" and len(cells) > 2 and cells.iloc[1:].str.contains("[.,]").all():
        raise InputError(
            f"{path}: its first line, '0', may be a score or the header that pandas writes; "
            "delete it, or write 0.0"
        )
