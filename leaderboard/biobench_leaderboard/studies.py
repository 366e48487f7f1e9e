"""What a run with degradations leaves for a paper."""

from collections.abc import Sequence
from pathlib import Path

from biobench import writing
from biobench_leaderboard import papers
from biobench_leaderboard.boards import Board
from biobench_leaderboard.contents import Contents
from biobench_leaderboard.plots import save_plots
from biobench_leaderboard.rows import as_csv


def write_study(boards: Sequence[Board], folder: Path) -> None:
    for earlier in ("*-eer_under_*", "*-fnmr_under_*"):  # which the new tables may not have
        for path in (path for path in folder.glob(earlier) if path.suffix in (".pdf", ".svg")):
            path.unlink()
    save_plots(boards, folder)
    texts = {
        "md": papers.markdown(Contents().titled(boards)) + "\n",
        "tex": papers.latex(Contents().titled(boards)),
        "csv": as_csv(boards),
    }
    for suffix, text in texts.items():
        with writing(path := folder / f"tables.{suffix}"):
            path.write_text(text, "utf-8")
