"""Which tables there are, by the names that `report --tables` takes."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from biobench import InputError, unknown
from biobench_leaderboard import degradations, group_tables, tables
from biobench_leaderboard.boards import Board
from biobench_leaderboard.cells import Table
from biobench_leaderboard.overview import board_titles, overview

_OF_A_BOARD: dict[str, Callable[[Board], Iterable[Table]]] = {
    "conditions": lambda board: [tables.conditions(board)],
    "dev": lambda board: [tables.at_dev_thresholds(board)],
    "choices": lambda board: [tables.choices(board)],
    "occlusion": lambda board: [tables.occlusion(board)],
    "degradations": degradations.tables_of,
    "points": lambda board: [tables.operating_points(board)],
    "thresholds": lambda board: [tables.thresholds(board)],
    "groups": lambda board: (group_tables.groups(entry, True) for entry in board.entries),
    "disparity": lambda board: [group_tables.disparities(board)],
    "cost": lambda board: [tables.cost(board)],
}
NAMES = ("overview", "ranking", *_OF_A_BOARD)


@dataclass(frozen=True)
class Contents:
    names: Sequence[str] = ()  # by default all that are usual
    columns: Sequence[str] = ()  # of the overview and the rankings

    def check(self, boards: Sequence[Board]) -> None:
        for name in set(self.names).difference(NAMES):
            raise unknown("table", name, NAMES)
        known = {name for b in boards for entry in b.entries for name in entry.figures["all"]}
        for name in set(self.columns).difference(known, tables.OTHER_COLUMNS):
            if re.fullmatch(r"(fnmr|tar|threshold)_at_fmr_[\d.]+", name):
                raise InputError(f"these results have too few impostor trials for {name}")
            raise unknown("column", name, [*known, *tables.OTHER_COLUMNS])
        if self.names and "ranking" not in self.names:
            if self.columns and "overview" not in self.names:
                raise InputError("columns can be chosen only for `overview` and `ranking`")
            for name in set(self.columns).intersection(tables.OTHER_COLUMNS):
                raise InputError(f"only the table `ranking` has the column '{name}'")
        for name in (name for name in self.names if name in _OF_A_BOARD):
            if not any(table.rows for board in boards for table in _OF_A_BOARD[name](board)):
                raise InputError(f"these results have nothing for the table '{name}'")

    def of_all(self, boards: Sequence[Board]) -> list[Table]:
        is_wanted = "overview" in self.names or (not self.names and len(boards) > 1)
        return [overview(boards, self.columns)] if is_wanted else []

    def of_one(self, board: Board, unusual: Sequence[str] = ("cost",)) -> Iterator[Table]:
        for name in self.names or [name for name in NAMES if name not in unusual]:
            if name == "ranking":
                yield tables.ranking(board, self.columns)
            elif name in _OF_A_BOARD:
                yield from _OF_A_BOARD[name](board)

    def titled(self, boards: Sequence[Board]) -> Iterator[Table]:
        """All of them for one document, each with its protocol in its title."""
        yield from self.of_all(boards)
        for board, title in zip(boards, board_titles(boards), strict=True):
            title = title.replace("(a copy)", "(not the published set)")
            for table in self.of_one(board, unusual=("cost", "points")):
                yield replace(table, title=f"{title}: {table.title}")
