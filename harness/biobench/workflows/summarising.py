"""From a system's tasks on a large protocol to its summary."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from biobench.core.contracts import Array
from biobench.core.datasets import DISTRACTOR, Block
from biobench.execution.scheduler import Goal, Scheduler
from biobench.pipeline.scorers import Scorer, streams
from biobench.pipeline.summary_tasks import merged
from biobench.pipeline.tasks import Scoring, Task
from biobench.protocols.census import Labels, as_summary, block_rows, genuine_first, used_sets
from biobench.protocols.plan import Plan
from biobench.results.storing import Scored
from biobench.workflows.scoring import gathered


def summarised(scheduler: Scheduler, plan: Plan, scorer: Scorer) -> Goal[Scored]:
    assert plan.labels is not None
    training, dev_blocks = plan.splits[0].training, plan.blocks[plan.reported :]
    galleries = defaultdict(list)
    for block in plan.blocks[: plan.reported]:
        galleries[block.gallery].append(block)

    tasks: list[Task] = []
    readers: dict[int | None, Callable[[], pd.DataFrame]] = {}
    for gallery, blocks in galleries.items():
        if streams(scorer.system):
            tasks += (sketches := scorer.sketches(blocks, training))
            readers[gallery] = partial(_of_sketches, scheduler, plan.labels, sketches)
        else:
            blocks = [block.listed() if block.once else block for block in blocks]
            scorings = [scorer.scorings([_unlabelled(b)], [0], training) for b in blocks]
            tasks += [scoring.task for own in scorings for scoring in own]
            readers[gallery] = partial(_of_scores, scheduler, plan, blocks, scorings)
    of_dev = scorer.scorings(dev_blocks, range(len(dev_blocks)), training) if dev_blocks else []

    def read() -> Scored:
        rows = pd.concat(
            own() if gallery is None else own().assign(gallery=np.int16(gallery))
            for gallery, own in readers.items()
        )
        summary = _completed(plan, rows)
        if plan.dev_trials is None:
            return Scored(summary)
        scores = gathered(scheduler, replace(plan, blocks=dev_blocks), of_dev)[0]
        return Scored(summary, plan.dev_trials.assign(score=scores))

    return Goal([*tasks, *(scoring.task for scoring in of_dev)], read)


def _completed(plan: Plan, rows: pd.DataFrame) -> pd.DataFrame:
    from biobench.evaluation.summaries.totals import with_totals  # numba is slow to load

    rows = genuine_first(pd.concat([rows, *_roll_call(plan, rows)]))
    conditions = {"all": np.ones(len(plan.sets), bool)}
    for name, views in plan.record.conditions.items():
        conditions[name] = pd.Index([each.view for each in plan.sets]).isin(views)
    sets, blocks = rows[["reference", "probe"]].to_numpy(), plan.blocks[: plan.reported]
    return with_totals(as_summary(plan.sets, rows), sets, blocks, conditions)


def _unlabelled(block: Block) -> Block:
    return Block(block.references, block.probes, block.crossed)


def _of_sketches(scheduler: Scheduler, labels: Labels, sketches: Sequence[Task]) -> pd.DataFrame:
    return merged(labels, [*map(scheduler.entry, sketches)]).rows()


def _of_scores(
    scheduler: Scheduler, plan: Plan, blocks: Sequence[Block], scorings: Sequence[Sequence[Scoring]]
) -> pd.DataFrame:
    from biobench.evaluation.summaries.sketch import Sketch  # numba is slow to load

    assert plan.labels is not None
    probes = used_sets([block.probes for block in blocks])
    sketch = Sketch(plan.labels, probes[: None if plan.record.has_ranks else 0])
    for block, own in zip(blocks, scorings, strict=True):
        for scoring in own:
            genuine = None if block.genuine is None else block.genuine[scoring.piece.trials]
            tile = replace(scoring.piece.block, genuine=genuine)
            sketch.add(tile, scheduler.entry(scoring.task)["scores"])
    return sketch.rows()


def _roll_call(plan: Plan, rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """A row that counts for nothing, for each set that has no other on its side.

    All systems then name the same subjects, and so meet the same resamples.
    """
    for block in plan.blocks[: plan.reported]:
        own = rows if block.gallery is None else rows[rows["gallery"] == block.gallery]
        references, probes = (
            _absent(side, own[name].to_numpy())
            for name, side in (("reference", block.references), ("probe", block.probes))
        )
        is_a_subject = [plan.sets[at].subject != DISTRACTOR for at in references.tolist()]
        references = references[np.array(is_a_subject, bool)]
        pairs = (
            np.append(references, block.references[:1].repeat(len(probes))),
            np.append(block.probes[-1:].repeat(len(references)), probes),
        )
        yield block_rows(block, *pairs, score=np.nan, genuine=False, count=0)


def _absent(side: Array, present: Array) -> Array:
    return np.setdiff1d(used_sets([side]), used_sets([present]), assume_unique=True)
