"""Grid-based motion statistics (Bian et al., CVPR 2017), without scale or rotation search."""

import math

import numpy as np
from numba import njit

from biobench import Array

_GRID = 20


def gms_inliers(
    points: Array,
    size: Array | tuple[int, int],
    other_points: Array,
    other_size: Array | tuple[int, int],
    threshold: float = 6.0,
) -> Array:
    """Which matches, `points[i]` to `other_points[i]`, move together with their neighbours.

    Points are x and y; sizes are (width, height). Points outside their image are no inliers.
    """
    return _inliers(_on_grid(points, size), _on_grid(other_points, other_size), float(threshold))


def _on_grid(points: Array, size: Array | tuple[int, int]) -> Array:
    # In float32, so that a point on the edge of a cell falls to the same side as in OpenCV.
    return np.asarray(points, np.float32) / np.asarray(size, np.float32) * np.float32(_GRID)


@njit(cache=True)
def _cells(points: Array, shift_x: float, shift_y: float) -> Array:
    cells = np.full(len(points), -1)
    for index in range(len(points)):
        x, y = points[index, 0] + shift_x, points[index, 1] + shift_y
        if shift_x <= x < _GRID and shift_y <= y < _GRID:
            cells[index] = int(y) * _GRID + int(x)
    return cells


@njit(cache=True)
def _inliers(points: Array, other_points: Array, threshold: float) -> Array:
    inliers = np.zeros(len(points), np.bool_)
    targets = _cells(other_points, 0.0, 0.0)
    votes = np.zeros((_GRID**2, _GRID**2), np.int32)
    for shift_x, shift_y in ((0.0, 0.0), (0.5, 0.0), (0.0, 0.5), (0.5, 0.5)):
        sources = _cells(points, shift_x, shift_y)
        inside = np.flatnonzero((sources >= 0) & (targets >= 0))
        totals = np.zeros(_GRID**2, np.int32)
        favourite = np.full(_GRID**2, -1)
        for index in inside:
            source, target = sources[index], targets[index]
            totals[source] += 1
            votes[source, target] += 1
            best = favourite[source]
            if best < 0 or (votes[source, target], best) > (votes[source, best], target):
                favourite[source] = target  # of equals, the first cell
        for source in range(_GRID**2):
            if totals[source] and not _supported(
                votes, totals, source, favourite[source], threshold
            ):
                favourite[source] = -1
        for index in inside:
            inliers[index] |= favourite[sources[index]] == targets[index]
            votes[sources[index], targets[index]] = 0
    return inliers


@njit(cache=True)
def _supported(votes: Array, totals: Array, source: int, target: int, threshold: float) -> bool:
    """Whether enough matches join the 3×3 cells around `source` to those around `target`."""
    support = total = cells = 0
    for down in range(-1, 2):
        for across in range(-1, 2):
            if _has_neighbour(source, across, down) and _has_neighbour(target, across, down):
                step = down * _GRID + across
                support += votes[source + step, target + step]
                total += totals[source + step]
                cells += 1
    return support >= threshold * math.sqrt(total / cells)


@njit(cache=True)
def _has_neighbour(cell: int, across: int, down: int) -> bool:
    return 0 <= cell % _GRID + across < _GRID and 0 <= cell // _GRID + down < _GRID
