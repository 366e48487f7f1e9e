"""The layouts of trial lists that have no header.

Each becomes a table with `reference`, `probe` and `genuine`, and perhaps subjects and `fold`.
"""

import csv
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from biobench.core.errors import InputError
from biobench.exchange.columns import genuine_in, is_genuine, parsed, refuse

_MOST_HEADING_LINES = 10
_SAMPLED_CHARACTERS = 50_000  # from the end, to tell the layout
_SPACES = r"\s+"
_USUAL_FOLDS = 10
_PANDAS_HEADER = ["0", "1", "2"]

Fields = list[str]


def without_header(text: str, path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The table, and remarks on how it was read."""
    last_lines = [line for line in text[-_SAMPLED_CHARACTERS:].splitlines() if line.strip(" \t,;|")]
    if not last_lines:
        raise InputError(f"{path} holds no trials")
    separator = next((s for s in "\t;,|" if _is_any_trial(_fields(last_lines[-1], s))), _SPACES)
    sample = [_fields(line, separator) for line in last_lines]
    if _is_lfw_row(sample[-1]) and any(len(row) == 4 and _is_lfw_row(row) for row in sample):
        fits, width = _is_lfw_row, 4
    elif _is_half_a_pair(sample[-1]):
        fits, width = _is_half_a_pair, 2
    elif _is_labelled_pair(sample[-1]):
        fits, width = _is_labelled_pair, 3
    else:
        raise InputError(
            f"{path}: '{last_lines[-1][:60]}' is no trial. Write two names and a label on each "
            "line, or a header with the columns reference, probe, genuine and perhaps fold"
        )

    heading = _heading(text, separator, fits)
    table = parsed(text, path, width, len(heading), separator).apply(lambda c: c.str.strip())
    table = table[(table != "").any(axis=1)]
    if len(table) < sum(len(_fields(line, separator)) > 2 for line in heading):
        raise InputError(f"{path}: its last lines are not like those above them")
    remarks = [
        f"line {number} of {path.name} is taken for a heading"
        for number, line in enumerate(heading, 1)
        if len(_fields(line, separator)) > 2
    ]
    if width == 4:
        return _lfw_rows(table, heading, path, remarks), remarks
    return (_labelled_pairs if width == 3 else _two_lines_a_pair)(table, path, remarks), remarks


def _fields(line: str, separator: str) -> Fields:
    if separator == _SPACES:
        return line.split()
    cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells if cell.strip()]


def _is_lfw_row(row: Fields) -> bool:
    numbers = row[1:] if len(row) == 3 else row[1::2]
    return len(row) in (3, 4) and all(map(str.isdecimal, numbers)) and not row[0].isdecimal()


def _is_half_a_pair(row: Fields) -> bool:
    return len(row) == 2 and row[1].isdecimal() and "." in row[0]


def _is_labelled_pair(row: Fields) -> bool:
    return len(row) == 3 and (is_genuine(row[0]), is_genuine(row[2])) != (None, None)


def _is_any_trial(row: Fields) -> bool:
    return _is_lfw_row(row) or _is_half_a_pair(row) or _is_labelled_pair(row)


def _heading(text: str, separator: str, fits: Callable[[Fields], bool]) -> list[str]:
    """The lines above the first trial. One that starts with a file's name is a faulty trial."""

    def is_trial(row: Fields) -> bool:
        is_file = any(re.fullmatch(r"\S+\.[A-Za-z]{3,4}", name) for name in row[:1])
        return (fits(row) or is_file) and row != _PANDAS_HEADER

    lines = re.split(r"\r\n|\r|\n", text[:_SAMPLED_CHARACTERS])
    first = next((at for at, line in enumerate(lines) if is_trial(_fields(line, separator))), 0)
    is_short = sum(bool(line.strip()) for line in lines[:first]) <= _MOST_HEADING_LINES
    return lines[:first] if is_short else []


def _labelled_pairs(table: pd.DataFrame, path: Path, remarks: list[str]) -> pd.DataFrame:
    """`a b 1` as InsightFace writes it, `1 a b` as VoxCeleb does, or Kaldi's `a b target`."""
    refuse((table == "").any(axis=1), table[0], path, "starts a line without three fields")
    first, last = (
        table[at].iloc[:5000].map(is_genuine).notna().astype(bool).mean() for at in (0, 2)
    )
    if first == last == 1:
        raise InputError(
            f"{path}: the label could be the first field or the last; add a header such as "
            "reference,probe,genuine"
        )
    names = ["genuine", "reference", "probe"] if first > last else ["reference", "probe", "genuine"]
    table = table.set_axis(names, axis=1)
    table["genuine"] = genuine_in(table, path)
    if _runs(table["genuine"]) == _USUAL_FOLDS and len(table) > 10 * _USUAL_FOLDS:
        remarks.append(
            "it names no folds, so there is no accuracy. If its ten parts are folds, add a column "
            "'fold', or folds = 10 in a TOML file"
        )
    return table


def _lfw_rows(
    rows: pd.DataFrame, heading: list[str], path: Path, remarks: list[str]
) -> pd.DataFrame:
    """`name 1 2` is genuine, and `name 1 other 2` is not. `10 300` above them tells the folds."""
    genuine = (rows[3] == "").astype(bool)
    other, number = rows[2].mask(genuine, rows[0]), rows[3].mask(genuine, rows[2])
    is_whole = rows[1].str.fullmatch(r"\d{1,9}") & number.str.fullmatch(r"\d{1,9}")
    refuse(~is_whole, rows[0], path, "starts a line that is not 'name 1 2' or 'name 1 other 2'")
    table = pd.DataFrame({"reference_subject": rows[0], "probe_subject": other})
    table["reference"] = rows[0] + "_" + rows[1].str.zfill(4)
    table["probe"] = other + "_" + number.str.zfill(4)
    table["genuine"] = genuine_in(table.assign(genuine=genuine.astype(str)), path)

    folds = _runs(genuine)
    for line in heading:
        if counts := re.fullmatch(r"\W*(?:(\d{1,9})\W+)?(\d{1,9})\W*", line):
            folds = int(counts[1] or 1)
            if len(table) != (announced := 2 * folds * int(counts[2])):
                raise InputError(f"{path} announces {announced} pairs, and has {len(table)}")
    if folds > 1 and (heading or folds == _USUAL_FOLDS):
        table["fold"] = np.arange(len(table)) * folds // len(table) + 1
    elif not heading:
        remarks.append("no first line such as '10 300' tells its folds, so there is no accuracy")
    table.attrs["file"] = "{subject}/{name}.jpg"
    return table


def _two_lines_a_pair(rows: pd.DataFrame, path: Path, remarks: list[str]) -> pd.DataFrame:
    """CALFW's and CPLFW's: `name.jpg N` twice, where N is 0 for impostors.

    All genuine pairs come first, and fold k is the k-th tenth of each half.
    """
    refuse(~rows[1].str.fullmatch(r"\d{1,9}"), rows[0], path, "starts a line without its label")
    if len(rows) % 2:
        raise InputError(f"{path} has two lines for each pair, but an odd number of lines")
    first, second = rows[::2], rows[1::2].set_axis(rows.index[::2])
    refuse(first[1] != second[1], first[0], path, "has another label than the next line")
    genuine = (first[1].astype(int) > 0).astype(bool)
    table = pd.DataFrame({"reference": first[0], "probe": second[0], "genuine": genuine})

    subjects = [side[0].str.extract(r"([^/\\]+)_\d+\.\w+$")[0] for side in (first, second)]
    if all(s.notna().all() for s in subjects) and ((subjects[0] == subjects[1]) == genuine).all():
        table["reference_subject"], table["probe_subject"] = subjects
    half = len(table) // 2
    if _runs(genuine) == 1 and half % _USUAL_FOLDS == 0:
        table["fold"] = np.arange(len(table)) % half * _USUAL_FOLDS // half + 1
    else:
        remarks.append(
            "its halves are not genuine and impostor pairs in tenths, so it has no folds"
        )
    return table


def _runs(genuine: pd.Series) -> int:
    """How often n genuine pairs are followed by n impostor pairs; 0 if it is not made so."""
    labels = genuine.to_numpy(bool)
    length = int(np.argmin(labels))
    if not length or len(labels) % (2 * length):
        return 0
    is_regular = (labels == (np.arange(len(labels)) // length % 2 == 0)).all()
    return len(labels) // (2 * length) if is_regular else 0
