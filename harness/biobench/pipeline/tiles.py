"""Cuts a matcher's trials into tiles, and gives each task one or several."""

from collections.abc import Iterator, Sequence

import numpy as np

from biobench.components.systems import Stage
from biobench.core.contracts import Array
from biobench.core.datasets import Block
from biobench.core.vectors import groups_of
from biobench.pipeline import score_tasks
from biobench.pipeline.tasks import Scoring, Task, keyed_task
from biobench.protocols.pieces import Piece
from biobench.protocols.plan import Plan

# With this many comparisons a task takes so long that one scheduler can feed a thousand workers.
_LONG_TASK, _ENOUGH_TASKS = 1 << 14, 1000


def comparisons(plan: Plan) -> int:
    """How many pairs of images a matcher has to score."""
    count = 0
    for block in plan.blocks:
        references, probes = plan.members.sizes[block.references], plan.members.sizes[block.probes]
        if block.once:
            count += int((np.cumsum(references) - references) @ probes)
        else:
            count += int(references.sum() * probes.sum() if block.crossed else references @ probes)
    return count


def matching(
    plan: Plan, matcher: Stage, enrolled: Sequence[Task], trials: Piece
) -> Iterator[Scoring]:
    """A tile has one batch of probes, and no more references than a batch has."""
    members, batches = plan.members, plan.images.batches
    starts = np.array([batch.rows.start for batch in batches])
    batch_of = np.repeat(np.arange(len(batches)), [len(batch.rows) for batch in batches])
    most = max(len(batch.rows) for batch in batches if batch.is_tested)

    def tiles(pairs: Array) -> Iterator[Array]:
        for of_batch in groups_of(batch_of[pairs[:, 1]]):
            ranks = np.unique(pairs[of_batch, 0], return_inverse=True)[1]
            count = ranks.max() // most + 1
            yield from (of_batch[tile] for tile in groups_of(ranks * count // (ranks.max() + 1)))

    def shares(pairs: Array) -> Iterator[tuple[Array, Array]]:
        """The positions of a task's pairs, and where each tile but its first starts."""
        waiting: list[Array] = []
        sizes = [0]
        for tile in tiles(pairs):
            waiting.append(tile)
            sizes.append(sizes[-1] + len(tile))
            if sizes[-1] >= least:
                yield np.concatenate(waiting), np.array(sizes[1:-1], int)
                waiting, sizes = [], [0]
        if waiting:
            yield np.concatenate(waiting), np.array(sizes[1:-1], int)

    def comparing(pairs: Array, cuts: Array) -> Task:
        rows, local = np.unique(pairs, return_inverse=True)
        needed, inputs = np.unique(batch_of[rows], return_inverse=True)
        places = np.column_stack([inputs, rows - starts[batch_of[rows]]])
        needs = [enrolled[batch] for batch in needed]
        given = matcher, places, local.reshape(-1, 2), cuts
        return keyed_task(score_tasks.compare, needs, matcher.name, *given, probe=enrolled[0].probe)

    def pooling(sets: Array) -> Task:
        positions, owners = members.paired(sets)
        pairs, parts = members.rows[positions], list(shares(members.rows[positions]))
        order = np.concatenate([part for part, _ in parts])
        given = owners[order], weights[positions[order]].prod(axis=1)
        needs = [comparing(pairs[part], cuts) for part, cuts in parts]
        return keyed_task(score_tasks.pool_scores, needs, matcher.name, *given)

    weights, pools = members.shares(np.ones(len(members.rows), bool)), not members.are_the_rows
    first_rows = members.rows[np.cumsum(members.sizes) - members.sizes]
    sets = trials.block.pairs()
    least = min(len(sets) // _ENOUGH_TASKS, _LONG_TASK)
    for share, cuts in shares(first_rows[sets]):
        piece = Piece(Block.listing(sets[share]), trials.firsts[share], np.zeros(1, int))
        yield Scoring(pooling(sets[share]) if pools else comparing(sets[share], cuts), piece)
