"""Error against severity, paired with the clean run."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from biobench import DegradationRecord
from biobench_leaderboard.boards import Board
from biobench_leaderboard.cells import Cell, Table, cell_of, percent
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.marks import checked_notes, marked, warning_notes
from biobench_leaderboard.names import title_of
from biobench_leaderboard.tables import rise
from biobench_leaderboard.terms import Measure

CLEAN = "clean"


@dataclass(frozen=True)
class Series:
    """One degradation at all its severities."""

    name: str
    unit: str
    severities: list[str]  # from mild to harsh, with CLEAN in its place
    lines: list[tuple[Entry, dict[str, Entry]]]  # each system, and its entry at each severity


def series_of(board: Board) -> list[Series]:
    found: dict[tuple[str, str], list[DegradationRecord]] = defaultdict(list)
    for each in (_of(degraded) for entry in board.entries for degraded in entry.degraded):
        found[each.series, each.source].append(each)
    counts = Counter(name for name, _ in found)
    series = []
    for (name, source), own in sorted(found.items()):
        lines = []
        for entry in board.entries:
            points = {_shown(_of(each)): each for each in entry.degraded if _of(each) in own}
            lines += [(entry, {CLEAN: entry} | points)] if points else []
        shown = f"{name} ({source})" if counts[name] > 1 else name
        series.append(Series(shown, own[0].unit, _in_order(own), lines))
    return series


def tables_of(board: Board) -> Iterator[Table]:
    for series in series_of(board):
        yield _pooled(board, series)
        if board.protocol.conditions:
            yield _by_condition(board, series)


def _pooled(board: Board, series: Series) -> Table:
    rows = []
    for names, entry, is_clean in _rows(series):
        figures, rates = entry.figures["all"], entry.assessment.rates["all"]
        row = names | {"EER": percent(figures["eer"])}
        if not board.protocol.conditions:  # or it would hide which of them suffer
            row["Rise in EER"] = percent(None if is_clean else rise(entry, "all"))
        row |= {"FNMR": percent(rates["fnmr"]), "FMR": percent(rates["fmr"])}
        for name in filter(figures.__contains__, (board.headline, "failure_rate")):
            row[title_of(name)] = cell_of(name, figures[name])
        rows.append(row | ({"Checked": Cell(entry.checked)} if entry.checked else {}))
    target = f"{board.entries[0].assessment.fmr_target:.0%}"
    note = (
        "Of all trials, with 95% intervals. FNMR "
        "and FMR are at the fixed threshold that gives the clean run an FMR of "
        f"{target}{' on the dev trials' * bool(board.protocol.dev_sha256)}."
    )
    if board.headline in ("accuracy", "hter"):
        note += f" {title_of(board.headline)} is at the clean run's thresholds too."
    return Table(f"Under {series.name}", rows, [note, *_warnings(series), *checked_notes(rows)])


def _by_condition(board: Board, series: Series) -> Table:
    rows = [
        names
        | {
            condition: percent(
                entry.figures[condition]["eer"] if is_clean else rise(entry, condition)
            )
            for condition in board.protocol.conditions
        }
        for names, entry, is_clean in _rows(series)
    ]
    note = "The clean EER, and below it its rise in points, with paired 95% intervals."
    measures = dict.fromkeys(board.protocol.conditions, Measure("%", -1))
    return Table(f"Under {series.name}, by condition", rows, [note], measures)


def name_of(clean: Entry, shown: Iterable[Entry]) -> str:
    """Of a system's row or line, which shows these severities."""
    is_newly_warned = not clean.warnings and any(entry.warnings for entry in shown)
    return marked(clean) + " !" * is_newly_warned


def _warnings(series: Series) -> list[str]:
    """Those that the clean run did not have."""
    return warning_notes(
        (
            f"{clean.name} under {_of(entry).condition}",
            [warning for warning in entry.warnings if warning not in clean.warnings],
        )
        for clean, points in series.lines
        for entry in points.values()
        if entry is not clean
    )


def _rows(series: Series) -> Iterator[tuple[dict[str, Cell], Entry, bool]]:
    heading = series.unit or "severity"
    heading = heading[0].upper() + heading[1:] if heading[0].isascii() else heading
    for clean, points in series.lines:
        for severity in sorted(filter(points.__contains__, series.severities), key=CLEAN.__ne__):
            name = name_of(clean, [points[severity]])
            names = {"System": Cell(name, entry=clean), heading: Cell(severity)}
            yield names, points[severity], severity == CLEAN


def _in_order(degradations: list[DegradationRecord]) -> list[str]:
    """Where severities have both signs, as stops do, the clean run lies between them."""
    values = {_shown(each): each.severity for each in degradations}
    if not all(isinstance(value, int | float) for value in values.values()):
        return [CLEAN, *sorted(values)]
    if min(values.values()) < 0:
        return sorted([*values, CLEAN], key=lambda name: values.get(name, 0))
    is_reversed = degradations[0].is_worse_when_lower
    return [CLEAN, *sorted(values, key=values.__getitem__, reverse=is_reversed)]


def _shown(degradation: DegradationRecord) -> str:
    return f'"{CLEAN}"' if degradation.severity == CLEAN else degradation.shown_severity


def _of(entry: Entry) -> DegradationRecord:
    degradation = entry.result.record.protocol.degradation
    assert degradation is not None
    return degradation
