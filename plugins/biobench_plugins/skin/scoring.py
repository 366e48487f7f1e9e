"""How well two maps of descriptors agree under one smooth motion.

Every second cell of the probe meets the reference's cells within a window of shifts. Sums over ever
larger blocks then let each quarter of a block slip by a cell, as in DeepMatching (Revaud et al.
2016). A block counts by how far it stands above the shifts around it, so that skin of the same
kind, or a nose of the same shape, earns little. The blocks' best total under one affine motion,
plus a share of each one's own best, less what they vary by anyway, is the score.
"""

import itertools

import numpy as np
from numba import njit

from biobench import Array
from biobench_plugins.keypoints.lanes import WIDTH, accumulate, full, larger, load, spread, store
from biobench_plugins.keypoints.products import rounded
from biobench_plugins.smoothing import gaussian_rows

DOWN, ACROSS = 24, 32  # the window of shifts, in cells
BLOCK = 16  # cells along a side of the largest blocks
# The landmarks' errors, as 2×2 maps: changes of width and of height, a shear and a turn.
WARPS = np.array(
    [
        (width, shear - turn, turn, height)
        for width, shear, turn, height in itertools.product(
            (-0.12, 0, 0.12), (-0.07, 0, 0.07), (-0.18, -0.09, 0, 0.09, 0.18), (-0.07, 0, 0.07)
        )
    ]
)
_FREE = 0.5  # the weight of each block's own best, for faces whose landmarks are further off
_AROUND = 3  # σ, in cells, of the shifts that a block has to stand above


def as_probe(descriptors: Array) -> Array:
    """Every second cell of (height, width, depth) bfloat16 descriptors."""
    return np.ascontiguousarray(descriptors[::2, ::2])


def as_reference(descriptors: Array) -> Array:
    """With a margin for the shifts, and as (y, pair of dimensions, x, the two of the pair)."""
    padded = np.pad(descriptors.view(np.uint32), ((DOWN // 2,) * 2, (ACROSS // 2,) * 2, (0, 0)))
    return np.ascontiguousarray(padded.transpose(0, 2, 1)).view(np.uint16)


def as_stored(descriptors: Array) -> Array:
    return rounded(descriptors, "bfloat16")


def agreement(probe: Array, reference: Array, affine: bool = True) -> float:
    """For each of the probe's cells that is seen."""
    seen = (probe[..., :2] & 0x7FFF).any(axis=2)
    blocks = _blocks(probe, seen, reference)
    blocks -= gaussian_rows(DOWN, DOWN, _AROUND) @ blocks @ gaussian_rows(ACROSS, ACROSS, _AROUND).T
    peaks = blocks.max(axis=(2, 3))
    used = peaks > 0
    total = float(_FREE * peaks.sum() - blocks.std(axis=(2, 3)).sum())
    if affine and used.any():
        places = np.argwhere(used)[:, ::-1]
        places = BLOCK * (places - peaks[used] @ places / peaks[used].sum())
        shifts = np.rint(WARPS.reshape(-1, 2) @ places.T).astype(np.int64)
        total += _best_total(blocks[used], shifts.reshape(len(WARPS), 2, -1))
    return total / max(int(seen.sum()), 1)


@njit(cache=True, nogil=True)
def _blocks(probe: Array, seen: Array, reference: Array) -> Array:
    """(y, x, DOWN, ACROSS) sums for the largest blocks, each free to slip by a cell itself."""
    side = BLOCK // 2
    out = np.zeros((len(probe) // side, probe.shape[1] // side, DOWN, ACROSS), np.float32)
    small, middle, large = np.empty((3, DOWN, ACROSS), np.float32)
    room = np.full((DOWN + 2, ACROSS + 2), -np.inf, np.float32)
    for top in range(0, len(probe), side):
        for left in range(0, probe.shape[1], side):
            large[:] = 0
            for quarter in range(4):
                middle[:] = 0
                for sixteenth in range(4):
                    y = top + quarter // 2 * 4 + sixteenth // 2 * 2
                    x = left + quarter % 2 * 4 + sixteenth % 2 * 2
                    if seen[y, x] or seen[y + 1, x] or seen[y, x + 1] or seen[y + 1, x + 1]:
                        _correlate(probe, reference, y, x, small)
                        _add_slipping(small, room, middle)
                _add_slipping(middle, room, large)
            _add_slipping(large, room, out[top // side, left // side])
    return out


@njit(forceinline=True)
def _correlate(probe: Array, reference: Array, top: int, left: int, out: Array) -> None:
    """For 2×2 cells of the probe, the sum of their products at each shift."""
    depth, line = probe.shape[2], reference.shape[2]
    row, zero = reference.shape[1] * line, full(0.0)
    for down in range(0, DOWN, 6):
        for lane in range(0, ACROSS, WIDTH):
            a = b = c = d = e = f = zero
            for cell in range(4):
                y, x = top + cell // 2, left + cell % 2
                own, at = (y * probe.shape[1] + x) * depth, (2 * y + down) * row + 4 * x + 2 * lane
                for pair in range(depth // 2):
                    values, start = spread(probe, own + 2 * pair), at + pair * line
                    a = accumulate(a, values, load(reference, start))
                    b = accumulate(b, values, load(reference, start + row))
                    c = accumulate(c, values, load(reference, start + 2 * row))
                    d = accumulate(d, values, load(reference, start + 3 * row))
                    e = accumulate(e, values, load(reference, start + 4 * row))
                    f = accumulate(f, values, load(reference, start + 5 * row))
            for offset, sums in enumerate((a, b, c, d, e, f)):
                store(out, (down + offset) * ACROSS + lane, sums)


@njit(forceinline=True)
def _add_slipping(sums: Array, room: Array, total: Array) -> None:
    """Add, for each shift, the best of the 3×3 around it. `room` has a border of −∞."""
    line = ACROSS + 2
    for down in range(DOWN):
        for lane in range(0, ACROSS, WIDTH):
            store(room, (down + 1) * line + 1 + lane, load(sums, down * ACROSS + lane))
    for lane in range(0, ACROSS, WIDTH):
        above = here = full(-np.inf)
        for down in range(1, DOWN + 2):
            at = down * line + lane
            below = larger(larger(load(room, at), load(room, at + 1)), load(room, at + 2))
            if down > 1:
                place = (down - 2) * ACROSS + lane
                store(total, place, load(total, place) + larger(larger(above, here), below))
            above, here = here, below


@njit(cache=True, nogil=True)
def _best_total(blocks: Array, shifts: Array) -> np.float32:
    """`shifts` is (warp, x or y, block). What a warp moves out of the window counts as 0."""
    reach = np.abs(shifts).max()
    padded = np.zeros((len(blocks), DOWN + 2 * reach, ACROSS + 2 * reach), np.float32)
    padded[:, reach : reach + DOWN, reach : reach + ACROSS] = blocks
    height, line = padded.shape[1:]
    best, found = full(-np.inf), np.empty(WIDTH, np.float32)
    for warp in shifts:
        starts = (np.arange(len(blocks)) * height + reach + warp[1]) * line + reach + warp[0]
        for down in range(0, DOWN, 2):
            for lane in range(0, ACROSS, WIDTH):
                first = second = full(0.0)
                for start in starts:
                    first = first + load(padded, start + down * line + lane)
                    second = second + load(padded, start + (down + 1) * line + lane)
                best = larger(best, larger(first, second))
    store(found, 0, best)
    return found.max()
