"""Writes a result's scores for bob.measure, pyeer or a spreadsheet."""

import csv
import re
from pathlib import Path
from typing import Any, Literal, get_args
from urllib.parse import quote

import pandas as pd

from biobench.core.errors import InputError, unknown, writing
from biobench.evaluation.subjects import has_subjects
from biobench.exchange.tables import spreadsheet_text
from biobench.results.storing import load_result

Format = Literal["bob", "pyeer", "csv"]


def export(result: str | Path, format: Format, out: str | Path = ".") -> list[Path]:
    """Write a result's scores for another tool to read. Failed trials are NaN.

    Args:
        result: The result's folder.
        format: "bob" for bob.measure, "pyeer" for pyeer, or "csv" for every column.
        out: The folder to write into. A file that holds something else is never overwritten.

    Returns:
        The files. Dev trials get their own, with "-dev" in the name.

    Examples:
        >>> table = biobench.run("synthetic-gallery", "hog", jobs=0)
        >>> [file.name for file in biobench.export(table.folder[0], "pyeer", out="scores")]
        ['hog-...-genuine.txt', 'hog-...-impostor.txt']
    """
    if format not in get_args(Format):
        raise unknown("format", format, get_args(Format))
    loaded = load_result(result)
    name, files = loaded.folder.resolve().name, dict[Path, bytes]()
    for own, trials in ((name, loaded.trials()), (f"{name}-dev", loaded.dev_trials())):
        if trials is not None:
            files |= {Path(out, own + end): text for end, text in _texts(trials, format).items()}
    for path, content in files.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists and holds something else; give another --out")
    Path(out).mkdir(parents=True, exist_ok=True)
    for path, content in files.items():
        with writing(path):
            try:
                path.write_bytes(content)
            except OSError:
                path.unlink(missing_ok=True)  # half a file of scores would still be read
                raise
    return list(files)


def _texts(trials: pd.DataFrame, format: Format) -> dict[str, bytes]:
    """By the ending of each file's name."""
    if not has_subjects(trials):
        trials = trials.drop(columns=["reference_subject", "probe_subject"])
    for column in trials.select_dtypes(exclude=["number", "bool"]):
        escape = spreadsheet_text if format == "csv" else _one_field
        trials[column] = trials[column].astype("category").map(escape)
    tables = {
        "csv": {".csv": trials},
        "bob": {  # bob.measure reads the first, and bob.bio the second
            "-2col.txt": trials[["score"]].assign(label=2 * trials["genuine"] - 1).iloc[:, ::-1],
            "-4col.txt": trials.filter(["reference_subject", "probe_subject", "probe", "score"]),
        },
        "pyeer": {
            "-genuine.txt": trials.loc[trials["genuine"], ["score"]],
            "-impostor.txt": trials.loc[~trials["genuine"], ["score"]],
        },
    }[format]
    if "probe_subject" not in trials:
        tables.pop("-4col.txt", None)
    spaced = {"sep": " ", "header": False, "quoting": csv.QUOTE_NONE}
    options: dict[str, Any] = {} if format == "csv" else spaced
    return {
        end: t.to_csv(index=False, na_rep="nan", **options).encode() for end, t in tables.items()
    }


def _one_field(name: str) -> str:
    """bob splits at spaces, and reads # as a comment."""
    return re.sub(r'[\s#%"]', lambda found: quote(found[0]), name)
