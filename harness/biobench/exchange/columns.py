"""Large tables of text, read a column at a time. A table's index is each row's line in its file."""

import csv
import io
import re
from pathlib import Path

import pandas as pd

from biobench.core.errors import InputError
from biobench.exchange.tables import Header

NO_SCORE = ("", "nan", "-nan", "na", "n/a", "#n/a", "null", "none", '""')
_GENUINE = "true yes y genuine same target tgt match mated positive client"
_IMPOSTOR = (
    "false no n different impostor imposter imp nontarget nonmatch mismatch nonmated negative"
)
_LABELS: dict[str | float, bool] = {
    **dict.fromkeys([1, *_GENUINE.split()], True),
    **dict.fromkeys([0, -1, *_IMPOSTOR.split()], False),
}


def below_header(text: str, header: Header, path: Path, needed: str = "score") -> pd.DataFrame:
    """A last line that ends before the column `needed` is refused."""
    table = parsed(text, path, len(header.names), header.line, header.separator)
    table = table.apply(lambda column: column.str.strip())
    last = text[-2000:].rstrip(" \r\n").splitlines()[-1]
    if last.count(header.separator) < header.names.index(needed):
        raise InputError(f"{path}: its last line, '{last[:40]}', is cut short")
    return table[(table != "").any(axis=1)].set_axis(header.names, axis=1)


def without_comments(text: str) -> str:
    """Lines that start with # are left blank, so that the others keep their numbers."""
    return re.sub(r"(^|[\r\n])[ \t]*#[^\r\n]*", r"\1", text) if "#" in text else text


def spaced_fields(text: str, path: Path) -> pd.DataFrame:
    """Fields between spaces, as many on each line as on the first."""
    text = without_comments(text)
    first = re.search(r"\S[^\r\n]*", text)
    if not first:
        raise InputError(f"{path} holds no scores")
    table = parsed(text, path, len(first[0].split()), 0, r"\s+")
    table = table[table[0] != ""]
    refuse(
        table.iloc[:, -1] == "", table[0], path, "starts a line with fewer fields than the first"
    )
    return table


def numbers(column: pd.Series, path: Path) -> pd.Series:
    """With a decimal point or comma. A blank, NaN or NA stands for a failed trial."""
    try:
        values = column.astype("float64[pyarrow]").astype(float)
    except ValueError:
        column = column.str.lower().str.replace("−", "-")
    else:
        if values.nunique() and (values == values.round()).any():
            points = column.str.contains(".", regex=False)
            grouped = column[points].str.fullmatch(r"[1-9]\d{0,2}\.\d{3}")
            if grouped.all() and values[~points].max() > values[points].max():
                refuse(grouped, column, path, "has a point that may mark thousands or decimals")
        return values
    commas = column[column.str.contains(",")]
    thousands = commas.str.fullmatch(r"[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")
    has_points = column.str.contains(".", regex=False).any()
    if has_points:
        refuse(~thousands, commas, path, "has a decimal comma, but others have a point")
    elif thousands.all():
        refuse(thousands, commas, path, "has a comma that may mark thousands or decimals")
    blank = column.isin(NO_SCORE)
    values = pd.to_numeric(column.str.replace(",", "" if has_points else "."), errors="coerce")
    refuse(values.isna() & ~blank, column, path, "is not a number")
    return values.astype(float)


def genuine_in(table: pd.DataFrame, path: Path) -> pd.Series:
    """From the column `genuine`, or from the two columns of subjects. They have to agree."""
    by_name = None
    if "reference_subject" in table and "probe_subject" in table:
        by_name = _subjects_agree(table["reference_subject"], table["probe_subject"], path)
    if "genuine" not in table:
        if by_name is None:
            raise InputError(
                f"{path} needs a column 'genuine', or reference_subject and probe_subject"
            )
        return by_name
    by_label = _labels(table["genuine"], path)
    if by_name is not None:
        refuse(
            by_name != by_label, table["genuine"], path, "is a label that the subjects contradict"
        )
    return by_label


def _labels(column: pd.Series, path: Path) -> pd.Series:
    """True for a genuine trial."""
    column = column.astype("category")
    meanings = {label: is_genuine(label) for label in column.cat.categories[:1000]}
    known = [label for label, meaning in meanings.items() if meaning is not None]
    refuse(~column.isin(known), column, path, "is no label")
    negative, zero = ([n for n in known if re.fullmatch(form, n)] for form in ("-1.*", "0.*"))
    if zero:
        refuse(column.isin(negative), column, path, "is a third label, beside 0 and 1")
    return column.isin([label for label in known if meanings[label]])


def is_genuine(label: str) -> bool | None:
    """None if it is no label."""
    try:
        return _LABELS.get(float(label.replace(",", ".")))
    except ValueError:
        return _LABELS.get(re.sub("[-_ ]", "", label.lower()))


def _subjects_agree(first: pd.Series, second: pd.Series, path: Path) -> pd.Series:
    first, second = first.str.normalize("NFC"), second.str.normalize("NFC")
    same = (first == second).astype(bool)
    unclear = ~same & (first.str.lower() == second.str.lower())
    refuse(unclear, first, path, "differs from the other subject only in letter case")
    as_floats = (first == second + ".0") | (second == first + ".0")
    refuse(as_floats, first, path, "is the other subject's number, but is written otherwise")
    return same


def refuse(wrong: pd.Series, values: pd.Series, path: Path, why: str) -> None:
    """Raise an error for the first line that is `wrong`, if there is one."""
    if wrong.any():
        line = int(wrong[wrong].index[0])
        raise InputError(f"{path}, line {line}: '{str(values[line])[:40]}' {why}")


def parsed(text: str, path: Path, width: int, skipped: int, separator: str) -> pd.DataFrame:
    """Up to `width` fields of each line after the first `skipped`, as text."""
    if width > 1000:
        raise InputError(f"{path} has more than 1,000 columns")
    lines = io.StringIO(text, newline=None)
    for _ in range(skipped):
        lines.readline()
    try:
        table = pd.read_csv(
            lines,
            sep=separator,
            names=range(width + 1),  # one to spare, so that a line that is too long shows
            dtype="string[pyarrow]",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
            quoting=csv.QUOTE_NONE if len(separator) > 1 else csv.QUOTE_MINIMAL,
        )
    except ValueError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from None
    if not isinstance(table.index, pd.RangeIndex):
        raise InputError(f"{path}, line {skipped + 1}: more cells than the header has")
    table.index += skipped + 1
    table, spare = table.iloc[:, :-1], table.iloc[:, -1]
    refuse(spare.str.strip() != "", spare, path, "is one field too many")
    return table
