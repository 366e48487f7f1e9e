"""The leaderboard: intervals, places, tables, plots and the site."""

from __future__ import annotations  # or `inspect` fails on what only type checkers import

from collections.abc import Iterable, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import click

import biobench
from biobench_leaderboard import commands

if TYPE_CHECKING:
    from pathlib import Path

    from biobench_leaderboard.api import compare, paper, report, site
    from biobench_leaderboard.score_files import evaluate

__all__ = ["compare", "evaluate", "paper", "report", "site"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    module = "score_files" if name == "evaluate" else "api"
    return getattr(import_module(f"{__name__}.{module}"), name)


@biobench.hookimpl
def biobench_commands() -> Iterable[click.Command]:
    return [commands.report, commands.compare, commands.evaluate]


@biobench.hookimpl
def biobench_show_results(
    results: Sequence[biobench.Result], points: biobench.OperatingPoints
) -> None:
    from biobench_leaderboard.boards import boards
    from biobench_leaderboard.terminal import show_boards

    show_boards(boards(results, points))


@biobench.hookimpl
def biobench_write_study(
    results: Sequence[biobench.Result], points: biobench.OperatingPoints, folder: Path
) -> None:
    from biobench_leaderboard.boards import boards
    from biobench_leaderboard.studies import write_study

    write_study(boards(results, points), folder)
