"""The papers' own tables, with a key, and with the way to our nearest results."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from biobench import ReportedTable
from biobench_leaderboard.boards import Board
from biobench_leaderboard.cells import Cell, Table
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.terms import Measure, measure_of


@dataclass(frozen=True)
class Reported:
    source: str
    table: Table
    ours: list[tuple[Board, list[Entry]]]


def reported_tables(reported: Sequence[ReportedTable], boards: Sequence[Board]) -> list[Reported]:
    return [
        Reported(each.source, _as_table(each), list(_nearest(each, boards))) for each in reported
    ]


def _as_table(reported: ReportedTable) -> Table:
    form = "g" if reported.decimals is None else f".{reported.decimals}f"
    rows, footnotes = [], dict[str, str]()
    for name, values in reported.rows.items():
        row = {"Method": Cell(name)}
        for column, value in zip(reported.columns, values, strict=False):
            text = reported.footnotes.get(name, {}).get(column)
            mark = footnotes.setdefault(text, "*" * (len(footnotes) + 1)) if text else ""
            row[column] = Cell(f"{value:{form}}{mark}", value=value)
        rows.append(row)

    words = " ".join([reported.title, reported.note, *reported.columns, *reported.rows])
    used = [
        term for term in reported.key if re.search(rf"(?<![\w+]){re.escape(term)}(?![\w+])", words)
    ]
    notes = [
        f"Reported by {reported.source}; not reproduced here. {reported.note}".strip(),
        *(f"{mark} {text}" for text, mark in footnotes.items()),
        " ".join(f"{term}: {reported.key[term]}." for term in used),
    ]
    measure = measure_of(reported.figure) or Measure()
    measures = dict.fromkeys(reported.columns, measure) if reported.figure else {}
    return Table(reported.title, rows, list(filter(None, notes)), measures)


def _nearest(
    reported: ReportedTable, boards: Sequence[Board]
) -> Iterator[tuple[Board, list[Entry]]]:
    labels = [label for own in reported.ours.values() for label in own]
    for board in (board for board in boards if board.protocol.name in reported.beside):
        entries = {entry.label: entry for entry in board.entries}
        if found := [entries[label] for label in labels if label in entries]:
            yield board, found
