"""A colour and a dash for each system, which it keeps in all plots."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from biobench_leaderboard.entries import Entry

MOST_LINES = 6  # in a plot that is drawn beforehand
# After Okabe and Ito, darkened or lightened to show on white and on black.
COLOURS = ("#1f83c4", "#d55e00", "#009e73", "#cc79a7", "#b58500", "#7f8790", "#8f6fe0")
DASHES = ((), (4, 1.6), (6, 1.5, 1, 1.5), (1, 1.6), (6, 1, 1, 1, 1, 1), (8, 3))
_COUNT = len(COLOURS) * len(DASHES)


def colour_of(style: int) -> str:
    return COLOURS[style % len(COLOURS)]


def dashes_of(style: int) -> tuple[float, ...]:
    """They differ too, for readers who cannot tell the colours apart."""
    return DASHES[sum(divmod(style, len(COLOURS))) % len(DASHES)]


def give_styles(rankings: Sequence[Sequence[Entry]]) -> None:
    """Systems that meet on a board differ in colour if they can, and above all its leaders do."""
    seats: dict[str, list[tuple[int, int, Entry]]] = defaultdict(list)
    for board, entries in enumerate(rankings):
        for position, entry in enumerate(entries):
            seats[entry.label].append((position, board, entry))
    taken, by_leaders = np.zeros((2, len(rankings), len(DASHES), len(COLOURS)))
    for own in sorted(seats.values(), key=lambda own: min(seat[:2] for seat in own)):
        met = taken[[board for _, board, _ in own]].sum(axis=0)
        led = [board for position, board, _ in own if position < MOST_LINES]
        clashes = _COUNT * by_leaders[led].sum(axis=(0, 1)) + len(DASHES) * met + met.sum(axis=0)
        style = int(clashes.argmin())
        for position, board, entry in own:
            entry.style = style
            taken[board].flat[style] += 1
            by_leaders[board].flat[style] += position < MOST_LINES
