"""CSV tables as people and spreadsheets save them."""

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from biobench.core.errors import InputError
from biobench.core.names import column_name
from biobench.exchange.spreadsheets import table_text

_HEADER_WITHIN = 50  # rows

Columns = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Row:
    where: str  # file and line, for messages
    cells: dict[str, str]

    def text(self, column: str) -> str:
        if not self.cells.get(column):
            raise InputError(f"{self.where}: '{column}' is empty")
        return self.cells[column]

    def number(self, column: str) -> float:
        text = self.text(column)
        if re.fullmatch(r"[1-9]\d?,\d{3}", text):
            raise InputError(
                f"{self.where}: in {column}={text}, the comma may mark thousands or decimals"
            )
        try:
            # Of a comma and a point, the later one marks the decimals.
            digits = re.sub(r"\s|,(?=\d{3}\.)|\.(?=\d{3},)", "", text)
            value = float(digits.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise InputError(f"{self.where}: {column}={text} is not a number")
        return value


@dataclass(frozen=True)
class Header:
    names: list[str]
    separator: str
    line: int


def find_header(
    text: str, required: Columns, path: Path, separators: str = ",;\t|"
) -> Header | None:
    """The first row that has the `required` columns, each by its name or one of its others."""
    start = "".join(islice(io.StringIO(text[: 1 << 20], newline=None), _HEADER_WITHIN))
    for separator in separators:
        for line, cells in _rows(start, separator, path):
            if names := _header(cells, required, path):
                return Header(names, separator, line)
    return None


def read_table(path: Path, required: Columns) -> Iterator[Row]:
    r"""Read the rows of a CSV file or a spreadsheet, wherever its header is.

    Args:
        path: The file.
        required: From each column that it must have to the other names that the column may have.

    Yields:
        Each row below the header. Its errors name the file and the line.

    Examples:
        >>> from pathlib import Path
        >>> _ = Path("people.csv").write_text("Person;Age\nAda;36\n")
        >>> for row in biobench.read_table(Path("people.csv"), {"subject": ["person"], "age": []}):
        ...     print(row.text("subject"), row.number("age"))
        Ada 36.0
    """
    text = table_text(path, lambda sheet: bool(find_header(sheet, required, path)))
    header = find_header(text, required, path)
    if header is None:
        raise InputError(f"{path} has no header row with the columns {', '.join(required)}")
    for line, cells in _rows(text, header.separator, path):
        where, values = f"{path}, line {line}", [cell.strip() for cell in cells]
        if line > header.line and any(values) and not _header(values, required, path):
            if any(values[len(header.names) :]):
                raise InputError(f"{where}: more cells than the header has")
            padded = values + [""] * len(header.names)
            yield Row(where, dict(zip(header.names, padded, strict=False)))


def spreadsheet_text(text: str) -> str:
    """Make text safe for a CSV cell, so that a spreadsheet will not run it as a formula.

    Args:
        text: The cell's text.

    Examples:
        >>> print(biobench.spreadsheet_text("=1+1"))
        '=1+1
    """
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _rows(text: str, separator: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}") from None


def _header(cells: list[str], required: Columns, path: Path) -> list[str]:
    """The names of the columns, or nothing if this row is no header."""
    names = [column_name(cell) for cell in cells]
    found = {
        column: next((name for name in (column, *others) if name in names), None)
        for column, others in required.items()
    }
    if None in found.values():
        return []
    refuse_repeated(names, path)
    standard = {name: column for column, name in found.items()}
    return [standard.get(name, name) for name in names]


def refuse_repeated(names: list[str], path: Path) -> None:
    for name in filter(None, names):
        if names.count(name) > 1:
            raise InputError(f"{path} has two columns called '{name}'")
