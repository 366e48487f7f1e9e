"""Cuts a matcher's trials into tiles, a task each."""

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
    """A task has one batch of probes, and no more references than a batch has."""
    members, batches = plan.members, plan.images.batches
    starts = np.array([batch.rows.start for batch in batches])
    batch_of = np.repeat(np.arange(len(batches)), [len(batch.rows) for batch in batches])
    most = max(len(batch.rows) for batch in batches if batch.is_tested)

    def tiles(pairs: Array) -> Iterator[Array]:
        for of_batch in groups_of(batch_of[pairs[:, 1]]):
            ranks = np.unique(pairs[of_batch, 0], return_inverse=True)[1]
            count = ranks.max() // most + 1
            yield from (of_batch[tile] for tile in groups_of(ranks * count // (ranks.max() + 1)))

    def comparing(pairs: Array) -> Task:
        rows, local = np.unique(pairs, return_inverse=True)
        needed, inputs = np.unique(batch_of[rows], return_inverse=True)
        places = np.column_stack([inputs, rows - starts[batch_of[rows]]])
        needs = [enrolled[batch] for batch in needed]
        given = matcher, places, local.reshape(-1, 2)
        return keyed_task(score_tasks.compare, needs, matcher.name, *given, probe=enrolled[0].probe)

    def pooling(sets: Array) -> Task:
        positions, owners = members.paired(sets)
        pairs, parts = members.rows[positions], list(tiles(members.rows[positions]))
        order = np.concatenate(parts)
        given = owners[order], shares[positions[order]].prod(axis=1)
        needs = [comparing(pairs[part]) for part in parts]
        return keyed_task(score_tasks.pool_scores, needs, matcher.name, *given)

    shares, pools = members.shares(np.ones(len(members.rows), bool)), not members.are_the_rows
    first_rows = members.rows[np.cumsum(members.sizes) - members.sizes]
    sets = trials.block.pairs()
    for tile in tiles(first_rows[sets]):
        piece = Piece(Block.listing(sets[tile]), trials.firsts[tile], np.zeros(1, int))
        yield Scoring(pooling(sets[tile]) if pools else comparing(sets[tile]), piece)
