"""The table of systems by protocols."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

from biobench import standings
from biobench_leaderboard.boards import Board
from biobench_leaderboard.cells import Cell, Table, cell_of
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.marks import marks, trust_notes
from biobench_leaderboard.names import title_of
from biobench_leaderboard.tables import OTHER_COLUMNS
from biobench_leaderboard.terms import Measure, measure_of


def overview(boards: Sequence[Board], columns: Sequence[str] = ()) -> Table:
    """A column for each protocol's headline, or for each of the figures that `columns` names."""
    rows: dict[str, dict[str, Cell]] = defaultdict(dict)
    measures: dict[str, Measure] = {}
    sources: dict[str, Board] = {}
    for board, title in zip(boards, board_titles(boards), strict=True):
        for name in [name for name in columns if name not in OTHER_COLUMNS] or [board.headline]:
            heading = f"{title}: {title_of(name)}"
            if cells := _cells(board, name):
                sources[heading] = board
                measures[heading] = measure_of(title_of(name)) or Measure()
            for entry, cell in cells.items():
                rows[entry.label].setdefault("System", Cell(entry.name, entry=entry))
                rows[entry.label][heading] = cell

    entries = [entry for board in boards for entry in board.entries]
    ordered = [rows[label] for label in _in_order(boards) if label in rows]
    note = (
        "Systems are listed by their best place. Each column's best is bold, and those that are "
        "not significantly worse are underlined. A dash means not run. Intervals are 95%."
    )
    caveats = {b.protocol.caveat: b.protocol.name for b in reversed(boards) if b.protocol.caveat}
    notes = [note, *trust_notes(entries), *(f"{name}: {text}" for text, name in caveats.items())]
    filled = [{h: row.get(h, Cell("–")) for h in ("System", *measures)} for row in ordered]
    return Table("Systems by protocols", filled, notes, measures, sources)


def board_titles(boards: Sequence[Board]) -> list[str]:
    """Two boards of one protocol are told apart by their data."""
    titles = [b.protocol.title + " (a copy)" * (b.protocol.as_published is False) for b in boards]
    counts, seen = Counter(titles), Counter[str]()
    for at, title in enumerate(list(titles)):
        seen[title] += 1
        titles[at] += f" ({seen[title]} of {counts[title]})" * (counts[title] > 1)
    return titles


def _cells(board: Board, name: str) -> dict[Entry, Cell]:
    better = (measure_of(title_of(name)) or Measure()).better
    figures = {e: e.figures["all"][name] for e in board.entries if name in e.figures["all"]}
    ranked = [entry for entry in figures if entry.is_ranked and better]
    found = {entry: entry.standing for entry in ranked}
    if name != board.headline:
        found = dict(zip(ranked, standings([figures[e] for e in ranked], better > 0), strict=True))
    cells = {}
    for entry, figure in figures.items():
        cell, standing = cell_of(name, figure), found.get(entry)
        is_best = bool(standing and standing.place == 1)
        is_tied = bool(standing and standing.tied_with_best)
        text = " ".join([cell.text, *marks(entry)])
        cells[entry] = replace(
            cell, text=text, entry=entry, is_best=is_best, is_tied=is_tied and not is_best
        )
    return cells


def _in_order(boards: Sequence[Board]) -> list[str]:
    """By their best place, then by their second best, and so on."""
    places: dict[str, list[float]] = {e.label: [] for board in boards for e in board.entries}
    for entry in (entry for board in boards for entry in board.entries):
        places[entry.label].append(entry.standing.place if entry.standing else math.inf)
    return sorted(places, key=lambda label: [*sorted(places[label]), math.inf])
