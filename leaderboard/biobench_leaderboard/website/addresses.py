"""Where each thing is on the site."""

from collections.abc import Sequence

from biobench import slug
from biobench_leaderboard.boards import Board, board_names
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.names import brief
from biobench_leaderboard.overview import board_titles


class Addresses:
    """They stay the same when other results are added, so that a paper can link to them."""

    def __init__(self, boards: Sequence[Board]) -> None:
        self._names = dict(zip(boards, board_names(boards), strict=True))
        self._titles = dict(zip(boards, board_titles(boards), strict=True))
        self._boards = {entry: board for board in boards for entry in board.entries}

    def title_of(self, board: Board) -> str:
        return self._titles[board]

    def of_board(self, board: Board) -> str:
        return f"protocols/{self._names[board]}.html"

    def of_system(self, entry: Entry) -> str:
        label = entry.result.record.label
        return f"systems/{_plain(label)}-{brief(label)}.html"

    def of_result(self, entry: Entry) -> str:
        return f"{self.of_system(entry)}#{self.id_of(entry)}"

    def of_curves(self, entry: Entry) -> str:
        return f"curves/{self.id_of(entry)}.js"

    def id_of(self, entry: Entry) -> str:
        return f"{_plain(self._names[self._boards[entry]])}-{brief(entry.label, 8)}"

    def section(self, title: str) -> str:
        return _plain(title)


def _plain(text: str) -> str:
    return slug(text).replace("+", "-").replace("=", "-")
