"""The leaderboard's commands as Python calls."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

import biobench
from biobench import InputError, OperatingPoints, difference
from biobench_leaderboard.boards import Board, boards
from biobench_leaderboard.entries import make_entry
from biobench_leaderboard.names import in_order
from biobench_leaderboard.rows import as_table

Folder = str | Path
_USUAL_FOLDERS = (Path("results"), Path("leaderboard/results"))
_USUAL_RECORD = Path("leaderboard/verified.json")
Rates = str | float | Iterable[float] | None


def report(
    *folders: Folder, fmr: Rates = None, prior: float = 0.01, verified: Folder | None = None
) -> pd.DataFrame:
    """The stored results, a row per system and condition, in the leaderboard's order.

    Each figure has its interval in `NAME_low` and `NAME_high`. Rows are comparable only where they
    have the same number in `board`. Degradations and groups are conditions, such as "blur=2" and
    "gender: female". `verified` is the file of `biobench verify --record`.
    """
    return as_table(stored_boards(folders, OperatingPoints.of(fmr, prior), verified))


def site(
    out: Folder,
    *folders: Folder,
    faces_from: Mapping[str, Folder] | None = None,
    verified: Folder | None = None,
) -> Path:
    """Write the static site, and return its front page. With `faces_from`, errors show faces."""
    from biobench_leaderboard.website import write_site

    return write_site(stored_boards(folders, verified=verified), Path(out), faces_from)


def compare(
    first: Folder, second: Folder, *, fmr: Rates = None, prior: float = 0.01
) -> pd.DataFrame:
    """`first` − `second` for each condition and figure, with its 95% interval and p-value."""
    results = [biobench.load_result(folder) for folder in (first, second)]
    one, other = (result.record.protocol for result in results)
    if (one.trials_sha256, one.fingerprint) != (other.trials_sha256, other.fingerprint):
        raise InputError(
            f"the results are not on the same trials and images ({one.name}, data "
            f"{one.fingerprint[:10]}; {other.name}, data {other.fingerprint[:10]})"
        )
    for result in results:
        if result.record.trained_on_test_subjects:
            biobench.warn(f"{result.record.label} was trained on some of the test subjects")
    points = OperatingPoints.of(fmr, prior)
    a, b = (make_entry(result, points).figures for result in results)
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
