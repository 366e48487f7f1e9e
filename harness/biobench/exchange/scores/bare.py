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
_WIDEST_TABLE = 1000
_TWO_WHOLE_NUMBERS = re.compile(r"([-+−]?\d+),(\d+)([eE].*)?")


@dataclass(frozen=True)
class Bare:
    scores: Array
    how: str
    are_distances: bool = False


def read_bare(path: Path, score: str | int | None, decimal: Decimal | None) -> Bare:
    if path.suffix.lower() == ".npy":
        array = read_array(path)
        if array.ndim == 2 and len(array) == 2 and np.isin(array, (-1, 0, 1)).all(axis=1).any():
            array = array.T  # a row of scores and one of labels
        if array.ndim != 2 or not 1 < array.shape[1] <= _NARROW or len(array) == 1:
            return Bare(array.ravel().astype(float), "every number")
        return _of_columns(columns_of(array, path), path, score)

    text = table_text(path)
    text = re.sub(r"[\[\]]", " ", text) if text.lstrip().startswith("[") else text  # from print()
    separator = _separator(text, path, decimal)
    if score in (None, EVERY_COLUMN) and (cells := _loose_numbers(text, separator, score)):
        scores = numbers(pd.Series(cells, dtype="string[pyarrow]"), path)
        return Bare(scores.to_numpy(), "every number")
    return _of_columns(columns_in(text, path, separator), path, score)


def _loose_numbers(text: str, separator: str, score: str | int | None) -> list[str]:
    """All cells of a file that is no table: one row, very long rows, or rows of any lengths."""
    rows = [split(line, separator) for line in last_lines(text)]
    widths = {sum(map(bool, row)) for row in rows}
    is_ragged = len(widths) > 1 and separator == SPACES
    if not (len(rows) == 1 or max(widths, default=0) > _WIDEST_TABLE or is_ragged):
        return []
    between = r"\s+" if separator == SPACES else rf"[\s{separator}]+"
    cells = list(filter(None, re.split(between, without_comments(text))))
    sample = cells[:2000]
    if not sample or not all(is_number(cell) or cell.lower() == "nan" for cell in sample):
        return []
    whole = np.mean([cell.lstrip("-").isdecimal() for cell in sample])
    may_hold_names = whole >= 0.3 and (whole < 1 or is_ragged)
    return [] if may_hold_names and score != EVERY_COLUMN else cells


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
    # Neighbours in a list of scores differ by twice its variance.
    roots = np.sqrt(impostor)
    is_smooth = np.mean(np.diff(roots) ** 2) < 0.6 * roots.var()
    return bool(spans_the_scores and dies_away and is_smooth and not is_sorted_list)


def _are_counts(values: Array) -> bool:
    return bool(np.isfinite(values).all() and (values >= 0).all() and not (values % 1).any())


def _separator(text: str, path: Path, decimal: Decimal | None) -> str:
    """`0,31` is a number with a decimal comma, or a line's number or label beside a score."""
    separator, lines = separator_of(text), [line.strip() for line in last_lines(text)]
    if separator != "," or decimal == "point":
        return separator
    if decimal == "comma":
        return SPACES
    pairs = list(filter(None, map(_TWO_WHOLE_NUMBERS.fullmatch, lines)))
    are_one_number = all(re.fullmatch(r"[^,.]*(,[\deE+-]+)?", line) for line in lines)
    if 2 * len(pairs) <= len(lines) or not are_one_number:
        return separator
    if len(pairs) > 2 and _may_be_two_columns([(found[1], found[2]) for found in pairs]):
        raise InputError(
            f"{path}: '{pairs[-1][0]}' could be one number with a decimal comma, or a score beside "
            "an index or a label; say which with --decimal comma or --decimal point"
        )
    return SPACES


def _may_be_two_columns(pairs: list[tuple[str, str]]) -> bool:
    """Whether what stands before or after the comma could be an index, a label or a subject."""
    before, after = ({pair[side] for pair in pairs} for side in (0, 1))
    is_an_index = len(before) == len(pairs)
    has_a_label = before == {"1"} or after in ({"0"}, {"1"})
    parts = [(int(first.replace("−", "-")), float(f"0.{second}")) for first, second in pairs]
    firsts = [first for first, _ in parts]
    is_by_subject = len(before) > 2 and firsts == sorted(firsts) and parts != sorted(parts)
    return is_an_index or has_a_label or is_by_subject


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
    scores = np.column_stack([numbers(column.cells, path) for column in taken]).ravel()
    how = str(taken[0]) if len(taken) == 1 else f"all {len(taken)} columns of numbers"
    return Bare(scores, how, bool(DISTANCES.intersection(taken[0].name.split("_"))))


def _by_content(columns: list[Column], numeric: list[Column], path: Path) -> list[Column]:
    has_names = any(not column.is_numeric for column in columns)
    if len(numeric) > _NARROW and not has_names:
        starts_with_names = not numeric[0].has_fractions and all(
            c.has_fractions for c in numeric[1:]
        )
        return numeric[1:] if starts_with_names else numeric
    candidates = [column for column in numeric if not column.meanings] or numeric[-1:]
    fractional = [column for column in candidates if column.has_fractions]
    if len(candidates) <= 1 or len(fractional) == 1:
        return fractional or candidates or columns[-1:]
    if len(fractional) == len(numeric) and not has_names and _are_alike(numeric, path):
        return numeric
    names = " or ".join(str(column.place) for column in (fractional or candidates)[:12])
    raise InputError(
        f"{path}: the score could be column {names}; name it with --score, or give "
        f"--score {EVERY_COLUMN} for a matrix"
    )


def _are_alike(columns: list[Column], path: Path) -> bool:
    """The columns of a matrix overlap, unlike a score and its seconds."""
    quartiles = np.array([np.nanquantile(numbers(c.cells, path), (0.25, 0.75)) for c in columns])
    return len(columns[0].cells) < 10 or bool(quartiles[:, 0].max() <= quartiles[:, 1].min())
