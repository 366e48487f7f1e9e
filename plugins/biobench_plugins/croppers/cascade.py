"""A boosted cascade of multi-block local binary patterns (Liao et al. 2007), in OpenCV's format.

It finds what scikit-image's `Cascade` finds. All windows of one size take each test together, and
those that fail a stage are dropped before the next.
"""

import math
from pathlib import Path
from xml.etree import ElementTree

import cv2
import numpy as np
from numba import njit

from biobench import Array

_LENIENCE = np.float32(1e-5)  # of a stage's threshold
_CLOCKWISE = (0, 1, 2, 6, 10, 9, 8, 4)  # each outer block's first corner, among 4×4 corners
_CENTRE = 5


class Cascade:
    def __init__(self, file: Path) -> None:
        tree = ElementTree.parse(file)
        self._side = int(tree.findtext(".//width", ""))
        blocks = np.array([_numbers(each) for each in tree.iterfind(".//features/_/rect")], int)
        nodes = np.array([_numbers(each) for each in tree.iterfind(".//internalNodes")], np.int64)
        leaves = np.array([_numbers(each) for each in tree.iterfind(".//leafValues")], np.float32)
        self._blocks = blocks[nodes[:, 2]].astype(np.float32)  # of each test: x, y, width, height
        is_in_set = np.unpackbits(nodes[:, 3:].astype("<i4").view(np.uint8), 1, bitorder="little")
        self._votes = np.where(is_in_set, leaves[:, :1], leaves[:, 1:])  # by test and pattern
        self._ends = np.cumsum(
            [_numbers(each) for each in tree.iterfind(".//stages/_/maxWeakCount")], dtype=int
        )
        thresholds = [_numbers(each)[0] for each in tree.iterfind(".//stageThreshold")]
        self._thresholds = np.array(thresholds, np.float32) - _LENIENCE

    def windows(self, grey: Array, smallest: int, step: float) -> Array:
        """The left, top and side of each window that passes, from small to large."""
        # In float32, as scikit-image has it: the rounding decides some ties on a plain backdrop.
        integral, found = cv2.integral(grey).astype(np.float32), [np.empty((0, 3), int)]
        line, step = integral.shape[1], float(np.float32(step))
        powers = (math.log(side / self._side, step) for side in (smallest, min(grey.shape)))
        for scale in np.power(step, np.arange(*powers), dtype=np.float32):
            side, stride = int(self._side * scale), int(scale + 0.5)
            rows, columns = (np.arange(0, length - side, stride) for length in grey.shape)
            x, y, width, height = (self._blocks * scale).astype(int).T[..., None, None]
            four = np.arange(4)
            corners = (y + height * four[:, None]) * line + x + width * four
            starts = (rows[:, None] * line + columns).ravel().astype(np.uint32)
            tests = corners.reshape(-1, 16).astype(np.uint32), self._votes
            passed = _passing(integral.ravel(), starts, *tests, self._ends, self._thresholds)
            top, left = np.divmod(passed.astype(int), line)
            found.append(np.column_stack([left, top, np.full_like(top, side)]))
        return np.concatenate(found)


@njit(cache=True)
def clusters(windows: Array, overlap: float, least: int) -> Array:
    """The mean windows of those clusters that have `least` members.

    A window joins the cluster that it shares the most with, if that is more than `overlap` of the
    smaller of the two.
    """
    sums, sizes, count = np.zeros_like(windows), np.zeros(len(windows), np.int64), 0
    for window in windows:
        nearest, most = count, np.float32(overlap)
        for at in range(count):
            left, top, side = (
                sums[at, 0] // sizes[at],
                sums[at, 1] // sizes[at],
                sums[at, 2] // sizes[at],
            )
            across = min(left + side, window[0] + window[2]) - max(left, window[0])
            down = min(top + side, window[1] + window[2]) - max(top, window[1])
            share = np.float32(max(across, 0) * max(down, 0) / min(side, window[2]) ** 2)
            if share > most:
                nearest, most = at, share
        sums[nearest] += window
        sizes[nearest] += 1
        count += nearest == count
    is_kept = sizes >= least
    return sums[is_kept] // sizes[is_kept][:, None]


@njit(cache=True)
def _passing(
    integral: Array, starts: Array, corners: Array, votes: Array, ends: Array, thresholds: Array
) -> Array:
    def block(start: int, test: int, first: int) -> float:
        total = integral[start + corners[test, first + 5]] + integral[start + corners[test, first]]
        total -= integral[start + corners[test, first + 1]]
        return total - integral[start + corners[test, first + 4]]

    count = len(starts)
    for stage, threshold in enumerate(thresholds):
        totals = np.zeros(count, np.float32)
        for test in range(ends[stage - 1] if stage else 0, ends[stage]):
            for at in range(np.uint64(count)):
                start, pattern = starts[at], 0
                centre = block(start, test, _CENTRE)
                for place in range(8):
                    pattern = 2 * pattern + (block(start, test, _CLOCKWISE[place]) >= centre)
                totals[at] += votes[test, np.uint8(pattern)]
        count = 0
        for at, total in enumerate(totals):
            starts[count] = starts[at]
            count += total >= threshold
    return starts[:count]


def _numbers(element: ElementTree.Element) -> list[float]:
    return [*map(float, (element.text or "").split())]
