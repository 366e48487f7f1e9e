"""A score file as a table of text, and what each of its columns holds."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.errors import InputError, unknown
from biobench.core.names import column_name
from biobench.exchange.columns import NO_SCORE, is_genuine, parsed, refuse, without_comments
from biobench.exchange.tables import refuse_repeated

SPACES = r"\s+"
ATTACKS = ("spoof", "attack")  # labels beside genuine and impostor
_SAMPLED_CHARACTERS, _SAMPLED_CELLS = 100_000, 2000
_MOST_HEADING_LINES = 50
_NUMBER = re.compile(r"[-+−]?((\d[\d.,]*|[.,]\d+)(e[-+−]?\d+)?|inf(inity)?)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Column:
    cells: pd.Series  # by line
    place: int  # from 1
    name: str  # empty without a header

    def __str__(self) -> str:
        return f"column '{self.name}'" if self.name else f"column {self.place}"

    @cached_property
    def _sample(self) -> list[str]:
        places = np.linspace(0, len(self.cells) - 1, min(len(self.cells), _SAMPLED_CELLS))
        return [c for c in self.cells.iloc[places.astype(int)] if c.lower() not in NO_SCORE]

    @cached_property
    def _numbers(self) -> Array:
        texts = pd.Series(self._sample, dtype=str).str.replace("−", "-").str.replace(",", ".")
        return pd.to_numeric(texts, errors="coerce").dropna().to_numpy(float)

    @property
    def is_numeric(self) -> bool:
        """Mostly, so that a stray word is reported by its line."""
        return 2 * sum(map(is_number, self._sample)) > len(self._sample)

    @property
    def has_fractions(self) -> bool:
        return self.is_numeric and bool((self._numbers != np.round(self._numbers)).any())

    @cached_property
    def values(self) -> list[str]:
        """The distinct ones, if they are few; otherwise none."""
        if len(set(self._sample)) > 20:
            return []
        return self.cells.unique().tolist()

    @property
    def meanings(self) -> set[bool]:
        """Which labels it holds; none if it holds anything else."""
        found = {is_genuine(value) for value in self.values if value.lower() not in ATTACKS}
        return set() if None in found else {bool(each) for each in found}

    @property
    def is_index(self) -> bool:
        """Whether it counts the lines, as pandas writes by default."""
        if len(self.cells) < 3 or self.cells.iloc[0] not in ("0", "1"):
            return False
        numbers = pd.to_numeric(self.cells, errors="coerce").to_numpy(float, na_value=np.nan)
        return bool((np.diff(numbers) == 1).all())


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def chosen(columns: list[Column], option: str, value: str | int, path: Path) -> Column:
    """By its name or its place."""
    names = {str(each.place): each for each in columns} | {c.name: c for c in columns if c.name}
    if (name := column_name(str(value))) not in names:
        listed = [each.name or str(each.place) for each in columns]
        raise InputError(f"{path}: {option}: {unknown('column', str(value), listed)}")
    return names[name]


def columns_in(text: str, path: Path, separator: str | None = None) -> list[Column]:
    """Without the title and the empty rows and columns."""
    separator = separator or separator_of(text)
    if separator == SPACES:
        text = without_comments(_with_its_header(text))
    if not (last := [split(line, separator) for line in last_lines(text)]):
        raise InputError(f"{path} holds no scores")
    width = Counter(map(len, last)).most_common(1)[0][0]
    typical = next(cells for cells in reversed(last) if len(cells) == width)
    names, skipped = _heading(text, separator, typical)
    table = parsed(text, path, len(names) or width, skipped, separator)
    if separator != SPACES:
        table = table.apply(lambda column: column.str.strip())
    table = table[(table != "").any(axis=1)]
    if table.empty:
        raise InputError(f"{path} holds no scores")
    if separator == SPACES:
        short = table.iloc[:, -1] == ""
        refuse(short, table[0], path, "starts a line with fewer fields than the others")
    elif len(last[-1]) < width and all(len(cells) == width for cells in last[:-1]):
        raise InputError(f"{path}: its last line, '{last_lines(text)[-1][:40]}', is cut short")
    _refuse_a_stray_header(table, names, path)
    return _columns(table, names, path)


def _with_its_header(text: str) -> str:
    """numpy writes that as a comment. It counts if it calls a column the score."""
    found = re.match(r"#([^\r\n]*\b(score|distance|similarity)s?\b[^\r\n]*)", text, re.IGNORECASE)
    is_as_wide = found and len(found[1].split()) == len((last_lines(text) or [""])[-1].split())
    return text[1:] if found and is_as_wide and not any(map(is_number, found[1].split())) else text


def _refuse_a_stray_header(table: pd.DataFrame, names: list[str], path: Path) -> None:
    first = table.iloc[0].tolist()
    if not names and first in (["0"], ["0", "1"]) and len(table) > 2:
        has_points = table.iloc[1:200].apply(lambda column: column.str.contains("[.,]").all())
        if has_points.any():
            raise InputError(
                f"{path}: its first line may be a trial, or the header that pandas writes; "
                "delete it, or write its score with a point"
            )


def columns_of(array: Array, path: Path) -> list[Column]:
    table = pd.DataFrame(array, index=range(1, len(array) + 1)).astype("string[pyarrow]")
    return _columns(table.fillna(""), [], path)


def last_lines(text: str) -> list[str]:
    start = max(text.rfind(end, 0, max(0, len(text) - _SAMPLED_CHARACTERS)) for end in "\r\n")
    lines = text[start + 1 :].splitlines()
    return [line for line in lines if line.strip(" \t,;|") and not line.lstrip().startswith("# ")]


def separator_of(text: str) -> str:
    lines = last_lines(text)[-200:]

    def in_most(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, line.strip(" "))) for line in lines) > len(lines)

    if separator := next((each for each in ";|" if in_most(re.escape(each))), None):
        return separator
    if in_most("\t"):  # names may hold spaces, and cells be empty; or tabs and spaces are mixed
        widths = [len(line.split()) for line in lines if any(map(is_number, line.split()))]
        is_mixed = len(set(widths)) == 1 and in_most(r"\t | \t|\t\t|(^|\s)[-\d.,]+ +[-\d.,]+(\s|$)")
        return SPACES if is_mixed and len(widths) == len(lines) else "\t"
    has_decimal_commas = in_most(r"\S\s+\S") and not in_most(r"(?<!\d),|,(?!\d)|,.*\.\d")
    return "," if in_most(",") and not has_decimal_commas else SPACES


def split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        return line.split()
    cells = csv.reader([line[:_SAMPLED_CHARACTERS]], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(cells, [])]


def _heading(text: str, separator: str, typical: list[str]) -> tuple[list[str], int]:
    """The names in the header, if there is one, and how many lines come before the first row."""
    lines = re.split(r"\r\n|\r|\n", text[:_SAMPLED_CHARACTERS])[:_MOST_HEADING_LINES]
    names: list[str] = []
    doubtful = None  # a line with numbers: a title, or a faulty first row
    for at, line in enumerate(lines):
        cells = split(line, separator)
        if not any(cells):
            doubtful = None
        elif not names and _counts_columns(cells, typical):
            names = [""] * len(cells)
        elif not any(map(is_number, cells)) and not _is_a_failed_trial(cells, typical):
            found = _names(cells, len(typical), separator)
            # A row of units below the header has fewer.
            if sum(map(bool, found)) >= max(1, sum(map(bool, names))):
                names, doubtful = found, None
        elif names or _is_like(cells, typical):
            return names, at if doubtful is None else doubtful
        elif doubtful is None:
            doubtful = at
    return names, len(lines) if names else 0


def _names(cells: list[str], width: int, separator: str) -> list[str]:
    """None if the line is no header, but a title."""
    if cells[0].startswith('"') and len(cells) == width - 1:  # R leaves out that of the row names
        cells = ["", *cells]
    is_wide_enough = len(cells) == width or (len(cells) > width and separator != SPACES)
    is_header = is_wide_enough and (sum(map(bool, cells)) > 1 or len(cells) <= 2)
    return [column_name(cell) for cell in cells] if is_header else []


def _is_a_failed_trial(cells: list[str], typical: list[str]) -> bool:
    """No score where the typical row has its numbers, and something in another cell."""
    pairs = list(zip(cells, typical, strict=False))
    at_numbers = [own.lower() for own, other in pairs if is_number(other)]
    is_title = sum(map(bool, cells)) == 1 and not any(at_numbers) and len(cells) > 2
    is_labelled = any(is_genuine(own) is not None for own, _ in pairs) or any(at_numbers)
    return bool(at_numbers) and set(at_numbers) <= set(NO_SCORE) and is_labelled and not is_title


def _counts_columns(cells: list[str], typical: list[str]) -> bool:
    """As pandas heads a table without names, or a matrix is headed by numbers."""
    filled = list(filter(None, cells))
    if not all(map(str.isdecimal, filled)) or len(cells) < 2:
        return False
    is_above_fractions = sum("." in cell for cell in typical) >= max(2, len(typical) - 1)
    is_from_zero = filled == [*map(str, range(len(filled)))]
    counts_up = bool((np.diff([int(cell) for cell in filled]) > 0).all())
    return (is_above_fractions and counts_up) or (
        is_from_zero and (len(filled) > 2 or not cells[0])
    )


def _is_like(cells: list[str], typical: list[str]) -> bool:
    """Whether it has as many cells as the typical row, and numbers where that has fractions."""
    pairs = zip(cells, typical, strict=False)
    fractions = [
        own for own, other in pairs if is_number(other) and not other.lstrip("-").isdecimal()
    ]
    has_them = all(is_number(cell) or cell.lower() in NO_SCORE for cell in fractions)
    return has_them and len(cells) == len(typical)


def _columns(table: pd.DataFrame, names: list[str], path: Path) -> list[Column]:
    refuse_repeated(names, path)
    columns = [
        Column(table[at], at + 1, names[at] if names else "") for at in range(table.shape[1])
    ]
    return [column for column in columns if column.name or (column.cells != "").any()]
