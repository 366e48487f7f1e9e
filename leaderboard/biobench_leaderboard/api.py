"""The leaderboard's commands as Python calls."""

import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal

import pandas as pd

import biobench
from biobench import InputError, OperatingPoints, difference
from biobench_leaderboard import papers
from biobench_leaderboard.boards import Board, boards
from biobench_leaderboard.contents import Contents
from biobench_leaderboard.entries import make_entry
from biobench_leaderboard.names import in_order
from biobench_leaderboard.rows import as_table
from biobench_leaderboard.selection import Systems, as_list, selected

Folder = str | Path
Names = str | Iterable[str]
_USUAL_FOLDERS = (Path("results"), Path("leaderboard/results"))
_USUAL_RECORD = Path("leaderboard/verified.json")
Rates = str | float | Iterable[float] | None


def report(
    *folders: Folder,
    systems: Systems = (),
    protocols: Names = (),
    fmr: Rates = None,
    prior: float = 0.01,
    verified: Folder | None = None,
) -> pd.DataFrame:
    """The stored results, a row per system and condition, in the leaderboard's order.

    Each figure has its interval in `NAME_low` and `NAME_high`. Rows are comparable only where they
    have the same number in `board`. Degradations and groups are conditions, such as "blur=2" and
    "gender: female".

    Args:
        *folders: Where the results are; by default `results` and `leaderboard/results`.
        systems: Only these, by their names, in which * matches any text. A dict leads from the
            names to show to such patterns.
        protocols: Only these, in this order.
        fmr: False match rates at which to give figures; by default the powers of ten.
        prior: The share of genuine trials that minDCF assumes.
        verified: The file that `biobench verify --record` wrote.

    Examples:
        >>> _ = biobench.run("synthetic-gallery", "hog", jobs=0, progress=False)
        >>> table = biobench_leaderboard.report("results", systems="hog")
        >>> table[["condition", "place"]].to_numpy().tolist()
        [['smiling', 1], ['turned', 1], ['all', 1]]
    """
    boards = stored_boards(folders, OperatingPoints.of(fmr, prior), verified)
    return as_table(selected(boards, systems, protocols))


def paper(
    *folders: Folder,
    format: Literal["latex", "markdown"] = "latex",
    systems: Systems = (),
    protocols: Names = (),
    columns: Names = (),
    tables: Names = (),
    fmr: Rates = None,
    prior: float = 0.01,
    verified: Folder | None = None,
) -> str:
    """The stored results as tables for a paper, with the best in bold.

    Args:
        *folders: Where the results are; by default `results` and `leaderboard/results`.
        format: "latex" or "markdown".
        systems: Only these, by their names, in which * matches any text. A dict leads from the
            names to show to such patterns.
        protocols: Only these, in this order.
        columns: The figures of the overview and the rankings, such as "tar_at_fmr_0.001".
        tables: Only these, such as "overview", which is the table of systems by protocols.
        fmr: False match rates at which to give figures; by default the powers of ten.
        prior: The share of genuine trials that minDCF assumes.
        verified: The file that `biobench verify --record` wrote.

    Examples:
        >>> _ = biobench.run("synthetic-gallery", "hog", jobs=0, progress=False)
        >>> options = {"systems": {"Ours": "hog"}, "columns": "eer", "tables": "overview"}
        >>> "Ours & " in biobench_leaderboard.paper("results", **options)
        True
    """
    if format not in ("latex", "markdown"):
        raise biobench.unknown("format", format, ("latex", "markdown"))
    boards, contents = chosen(folders, systems, protocols, columns, tables, fmr, prior, verified)
    return getattr(papers, format)(contents.titled(boards))


def site(
    out: Folder,
    *folders: Folder,
    faces_from: Mapping[str, Folder] | None = None,
    verified: Folder | None = None,
    manual: str | None = None,
) -> Path:
    """Write the leaderboard as a static site, and return its front page.

    Args:
        out: The folder for the site.
        *folders: Where the results are; by default `results` and `leaderboard/results`.
        faces_from: From the names of datasets to where they are. With it, errors show their faces.
        verified: The file that `biobench verify --record` wrote.
        manual: The address of the manual; by default `out`/manual, if it is there.

    Examples:
        >>> biobench_leaderboard.site("site", "results").name  # doctest: +SKIP
        'index.html'
    """
    from biobench_leaderboard.website import write_site

    return write_site(stored_boards(folders, verified=verified), Path(out), faces_from, manual)


def compare(
    first: Folder, second: Folder, *, fmr: Rates = None, prior: float = 0.01
) -> pd.DataFrame:
    """`first` − `second` for each condition and figure, with its 95% interval and p-value.

    Args:
        first: The folder of a result.
        second: That of another on the same trials.
        fmr: False match rates at which to give figures; by default the powers of ten.
        prior: The share of genuine trials that minDCF assumes.

    Examples:
        >>> table = biobench.run("synthetic-gallery", ["hog", "lbp"], jobs=0, progress=False)
        >>> found = biobench_leaderboard.compare(*table["folder"].unique())
        >>> found.columns.tolist()
        ['condition', 'metric', 'first', 'second', 'difference', 'low', 'high', 'p_value']
    """
    results = [biobench.load_result(folder) for folder in (first, second)]
    one, other = (result.record.protocol for result in results)
    if (one.trials_key, one.fingerprint) != (other.trials_key, other.fingerprint):
        raise InputError(
            f"the results are not on the same trials and images ({one.name}, data "
            f"{one.fingerprint[:10]}; {other.name}, data {other.fingerprint[:10]})"
        )
    points = OperatingPoints.of(fmr, prior)
    entries = [make_entry(result, points) for result in results]
    for entry in entries:
        record = entry.result.record
        if record.trained_on_test_subjects:
            biobench.warn(f"{record.label} was trained on some of the test subjects")
        if record.swept:
            biobench.warn(f"{record.label} is from a sweep, whose best looks better than it is")
        for note in dict.fromkeys([*record.notes, *entry.warnings]):
            biobench.warn(f"{record.label}: {note}")
    a, b = (entry.figures for entry in entries)
    rows = [
        (
            condition,
            name,
            own[name].value,
            theirs.value,
            *vars(difference(own[name], theirs)).values(),
        )
        for condition, own in a.items()
        for name in in_order(own)
        if not name.startswith("threshold")  # each system has its own scale
        and (theirs := b.get(condition, {}).get(name))
    ]
    columns = ["condition", "metric", "first", "second", "difference", "low", "high", "p_value"]
    table = pd.DataFrame(rows, columns=columns)
    table.attrs["prior"] = points.prior
    return table


def chosen(
    folders: Sequence[Folder],
    systems: Systems,
    protocols: Names,
    columns: Names,
    tables: Names,
    fmr: Rates,
    prior: float,
    verified: Folder | None,
) -> tuple[list[Board], Contents]:
    """A column that names an operating point asks for that point."""
    figures, names = (
        [name.strip().lower() for text in as_list(own) for name in text.split(",")]
        for own in (columns, tables)
    )
    named: list[Any] = [rate for name in figures for rate in re.findall(r"_fmr_([\d.e-]+)", name)]
    points = OperatingPoints.of(fmr, prior)
    points = OperatingPoints.of([*points.fmr, *named], prior) if named else points
    figures = [re.sub(r"(?<=_fmr_)[\d.e-]+", lambda r: f"{Decimal(r[0]):f}", n) for n in figures]
    boards = selected(stored_boards(folders, points, verified), systems, protocols)
    (contents := Contents(names, figures)).check(boards)
    return boards, contents


def stored_boards(
    folders: Sequence[Folder], points: OperatingPoints | None = None, verified: Folder | None = None
) -> list[Board]:
    results = biobench.load_results(folders or [f for f in _USUAL_FOLDERS if f.is_dir()])
    if verified is None and _USUAL_RECORD.is_file():
        verified = _USUAL_RECORD
    found = boards(results, points, biobench.Verifications.read(verified) if verified else None)
    if not found:
        where = " or ".join(map(str, folders or _USUAL_FOLDERS))
        raise InputError(f"no results in {where}; `biobench run demo` makes some")
    return found
