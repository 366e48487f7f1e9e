"""Tables on standard output."""

from collections.abc import Iterable, Sequence

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from biobench import printable
from biobench_leaderboard.boards import Board
from biobench_leaderboard.cells import Cell, Table, explained
from biobench_leaderboard.contents import Contents
from biobench_leaderboard.terms import Glossary

_FIGURE_WIDTH, _NAME_WIDTH = 11, 28
_SYSTEMS_BY_GROUP = 3


def show_boards(boards: Sequence[Board], contents: Contents | None = None) -> None:
    contents, glossary = contents or Contents(), Glossary()
    for board in boards if set(contents.names) != {"overview"} else ():
        console, own = _console(), list(contents.of_one(board))
        console.print(printable(board.protocol.title), style="bold")
        console.print(printable(board.description))
        by_group = [table for table in own if table.rows and table.headings[0] == "Group"]
        if not contents.names and len(by_group) > _SYSTEMS_BY_GROUP:
            by_group[_SYSTEMS_BY_GROUP - 1].notes.append(
                "`report --tables groups` has all systems."
            )
            own = [t for t in own if not any(t is other for other in by_group[_SYSTEMS_BY_GROUP:])]
        show_tables(own, glossary)
    show_tables(contents.of_all(boards), glossary)


def show_tables(tables: Iterable[Table], glossary: Glossary | None = None) -> None:
    for table in explained(tables, glossary or Glossary()):
        _show(table)


def _show(table: Table) -> None:
    console, headings, cells = _console(), table.headings, table.cells()
    console.print(printable(table.title), style="italic")
    # The columns with names are repeated where the figures need more than one block.
    fixed = 1 + next(index for index, name in enumerate(headings) if not table.is_numeric(name))
    while fixed < len(headings) - 1 and not table.is_numeric(headings[fixed]):
        fixed += 1
    across = max(1, (console.width - _NAME_WIDTH) // _FIGURE_WIDTH)
    for start in range(fixed, len(headings), across):
        columns = [*range(fixed), *range(start, min(start + across, len(headings)))]
        block = rich.table.Table(
            box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True
        )
        for index in columns:
            heading = printable(table.shown(headings[index]))
            title = Text(heading.replace("_", " ") if console.is_terminal else heading)
            block.add_column(
                title,
                justify="right" if table.is_numeric(headings[index]) else "left",
                overflow="fold",
            )
        gap = "\n" if console.is_terminal and console.width < 20 * len(columns) else " "
        for row in cells:
            block.add_row(*(_text(row[index], gap) for index in columns))
        console.print(block)
    for note in table.notes:
        console.print(printable(note), style="dim")
    console.print()


def _text(cell: Cell, gap: str) -> Text:
    interval = cell.interval if gap == "\n" else f"({cell.interval})"
    style = "bold" if cell.is_best else "underline" if cell.is_tied else ""
    return Text.assemble(
        (printable(cell.text), style), (gap + interval if cell.interval else "", "dim")
    )


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # a file or a pipe gets each row on one line
    return console
