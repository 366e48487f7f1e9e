"""A table from a text file, or from the sheet of a workbook that holds it."""

import csv
import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from biobench.core.errors import InputError, some
from biobench.core.text import MAX_BYTES, read_text

SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def table_text(path: Path, holds_it: Callable[[str], bool] = bool) -> str:
    """A sheet comes with tabs between its cells."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file():
        return read_text(path)
    sheets = {name: text for name, text in _sheets(path).items() if text.strip()}
    chosen = [name for name, text in sheets.items() if holds_it(text)]
    if len(chosen) > 1:
        raise InputError(
            f"{path} has several sheets that could be meant ({some(chosen)}); keep one"
        )
    if not sheets:
        raise InputError(f"{path} is empty")
    return sheets[(chosen or [*sheets])[0]]


def _sheets(path: Path) -> dict[str, str]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if _unpacked_bytes(path) > MAX_BYTES:
            raise InputError(f"{path} unpacks to more than {MAX_BYTES // 10**6} MB")
        with CalamineWorkbook.from_path(path) as book:
            sheets = (book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names)
            return {each.name: _as_text(each.to_python(skip_empty_area=False)) for each in sheets}
    except (CalamineError, OSError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is not a spreadsheet that can be read ({error})") from None


def _unpacked_bytes(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _as_text(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    # A spreadsheet stores subject 7 as 7.0.
    cells = (
        [int(c) if isinstance(c, float) and c.is_integer() else c for c in row] for row in rows
    )
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(cells)
    return text.getvalue()
