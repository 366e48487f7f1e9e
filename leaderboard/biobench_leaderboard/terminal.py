"""Tables on standard output."""

from collections.abc import Iterable

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from biobench import printable
from biobench_leaderboard import degradations, group_tables, tables
from biobench_leaderboard.boards import Board
from biobench_leaderboard.tables import Table

_FIGURE_WIDTH, _NAME_WIDTH = 11, 28
_SYSTEMS_BY_GROUP = 3


def show_boards(boards: Iterable[Board]) -> None:
    for board in boards:
        console = _console()
        console.print(printable(board.protocol.title), style="bold")
        console.print(printable(board.description))
        show_table(tables.ranking(board), titled=False)
        for table in (
            tables.conditions,
            tables.at_dev_thresholds,
            tables.choices,
            tables.occlusion,
            tables.operating_points,
            tables.thresholds,
        ):
            show_table(table(board))
        for each in degradations.tables_of(board):
            show_table(each)
        for entry in board.entries[:_SYSTEMS_BY_GROUP]:
            show_table(group_tables.groups(entry, is_named=True))
        if len(board.entries) > _SYSTEMS_BY_GROUP and board.entries[0].assessment.groups:
            console.print(
                "The others' errors by group are in `report --format csv`.\n", style="dim"
            )
        show_table(group_tables.disparities(board))


def show_table(table: Table, titled: bool = True) -> None:
    if not table.rows:
        return
    console, headings, cells = _console(), table.headings, table.cells()
    if titled:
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
            heading = printable(headings[index])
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


def _text(cell: tables.Cell, gap: str) -> Text:
    interval = cell.interval if gap == "\n" else f"({cell.interval})"
    return Text.assemble(printable(cell.text), (gap + interval if cell.interval else "", "dim"))


def _console() -> Console:
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 1000  # a file or a pipe gets each row on one line
    return console
