"""One result's curves and resamples, as a script that the chart loads when a reader picks it."""

import base64
import json

import numpy as np

from biobench import Array
from biobench_leaderboard.boards import Board
from biobench_leaderboard.entries import Entry
from biobench_leaderboard.marks import marked
from biobench_leaderboard.styles import colour_of, dashes_of

MARK = "biobenchResult("  # a page on disk may load a script, but may not fetch JSON
_MOST_RANKS = 50


def script(board: Board, entry: Entry, name: str) -> str:
    curves, figure = entry.curves, entry.figures["all"][board.headline]
    corners = _corners(curves.fmr, curves.fnmr)
    content = {
        "id": name,
        "name": marked(entry),
        "colour": colour_of(entry.style),
        "dashes": dashes_of(entry.style),
        "fmr": _rounded(curves.fmr[corners]),
        "fnmr": _rounded(curves.fnmr[corners]),
        "cmc": _rounded(np.array((curves.cmc or [])[:_MOST_RANKS])),
        "value": figure.value,
        "trials": figure.trials,
        "stretch": figure.stretch if figure.has_interval else None,
        "draws": base64.b64encode(figure.draws.astype("<f4").tobytes()).decode(),
    }
    return f"{MARK}{json.dumps(content, separators=(',', ':'))});\n"


def _corners(x: Array, y: Array) -> Array:
    """The positions of the points where the curve changes its direction."""
    distinct = np.flatnonzero(np.r_[True, (np.diff(x) != 0) | (np.diff(y) != 0)])
    x, y, is_corner = x[distinct], y[distinct], np.ones(len(distinct), bool)
    is_corner[1:-1] = (x[:-2] != x[2:]) & (y[:-2] != y[2:])
    return distinct[is_corner]


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.5g}") for value in values.tolist()]
