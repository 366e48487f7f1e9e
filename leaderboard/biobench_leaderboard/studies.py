"""What a run with degradations leaves for a paper."""

from collections.abc import Sequence
from pathlib import Path

from biobench import writing
from biobench_leaderboard import papers
from biobench_leaderboard.boards import Board
from biobench_leaderboard.plots import save_plots
from biobench_leaderboard.rows import as_csv


def write_study(boards: Sequence[Board], folder: Path) -> None:
    save_plots(boards, folder)
    texts = {
        "md": papers.markdown(boards) + "\n",
        "tex": papers.latex(boards),
        "csv": as_csv(boards),
    }
    for suffix, text in texts.items():
        with writing(path := folder / f"tables.{suffix}"):
            path.write_text(text, "utf-8")
