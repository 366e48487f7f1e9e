"""The tasks that score one system. Systems share whichever of them have the same key."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from biobench.components.systems import Stage, System
from biobench.core.contracts import Array
from biobench.core.datasets import Block
from biobench.core.errors import InputError
from biobench.core.vectors import groups_of
from biobench.pipeline import face_tasks, feature_tasks, score_tasks
from biobench.pipeline.tasks import Arrays, Task, task
from biobench.protocols.pieces import Piece, pieces
from biobench.protocols.plan import Plan
from biobench.protocols.table import MAX_TRIALS
from biobench.protocols.training import Training

MOST_TRIALS = 1 << 21  # in one task of a classifier

# For each extractor or matcher by name, the tasks that it starts from: prepared faces, a batch
# each, or the rows of a table of embeddings.
Sources = Mapping[str, Sequence[Task]]


@dataclass(frozen=True)
class Scoring:
    task: Task
    piece: Piece  # the trials whose scores it holds


def fit_to(plan: Plan, system: System) -> System:
    """The system as it can run on this plan, with the stages that would do nothing left out."""
    if plan.protocol.faces.masks and any(stage.is_table for stage in system.stages):
        raise InputError(
            f"{plan.protocol.name} masks its probes, but the embeddings in '{system.name}' were "
            "computed without that; run the network itself, or score the images that "
            "`biobench export --format trials` writes"
        )
    if system.of("matcher") and _comparisons(plan) > MAX_TRIALS:
        raise InputError(
            f"'{system.name}' would have to compare {_comparisons(plan):,} pairs of images on "
            f"{plan.protocol.name}, and the limit is {MAX_TRIALS:,}"
        )
    if not plan.splits:
        return system.untrained(f"{plan.protocol.name} {plan.untrainable}")
    needs_a_threshold = plan.record.has_folds or system.stages[-1].is_fitted
    return system if needs_a_threshold else system.without("crossfit")


def scoring_tasks(plan: Plan, system: System, sources: Sources) -> list[Scoring]:
    if matchers := system.of("matcher"):
        return list(_matching(plan, matchers[0], templates(matchers[0], sources)))

    extracted = {
        stage.name: sources[stage.name]
        if stage.is_table
        else _on_faces(face_tasks.extract, stage, sources)
        for stage in system.of("extractor")
    }
    classifier, scorings = system.stages[-1], []
    # With nothing to fit, the splits differ only in their thresholds, which follow from the scores.
    everything = [(None, range(len(plan.blocks)))]
    for training, blocks in plan.splits if system.is_fitted else everything:
        on_images = training.on_images(plan.members) if training else None
        views = _transformed(system, extracted, on_images)
        if not plan.members.are_the_rows:
            views = [_task(feature_tasks.pool, [view], view.owner, plan.members) for view in views]
        for piece in pieces(plan.blocks, blocks, MOST_TRIALS):
            given = classifier, training, piece.block
            scorings.append(
                Scoring(_task(score_tasks.classify, views, classifier.name, *given), piece)
            )
    return scorings


def templates(matcher: Stage, sources: Sources) -> list[Task]:
    return _on_faces(face_tasks.enrol, matcher, sources)


def _task(
    function: Callable[..., Arrays], needs: Sequence[Task], owner: str, *given: object
) -> Task:
    """Keyed by all that it is given."""
    key = [each.key if isinstance(each, Stage) else each for each in given]
    return task(function, needs, *given, owner=owner, depends_on=key)


def _on_faces(function: Callable[..., Arrays], stage: Stage, sources: Sources) -> list[Task]:
    return [
        task(
            function, [faces], stage, owner=stage.name, depends_on=stage.key, is_live=stage.is_live
        )
        for faces in sources[stage.name]
    ]


@dataclass
class _Branch:
    """Features on their way: where they were last stored, and the stages to apply from there.

    One task takes a fitted stage with the unfitted ones around it, so only its output is stored.
    """

    name: str
    inputs: list[Sequence[Task]]  # for each extractor
    stages: list[Stage] = field(default_factory=list)

    def as_task(self, training: Training | None) -> Task:
        needs = [need for own in self.inputs for need in own]
        counts = [len(own) for own in self.inputs]
        training = training if any(stage.is_fitted for stage in self.stages) else None
        key = counts, [(stage.key, stage.steps) for stage in self.stages], training
        owner = ", ".join(stage.name for stage in self.stages if not stage.branch) or self.name
        given = counts, self.stages, training
        return task(feature_tasks.transform, needs, *given, owner=owner, depends_on=key)


def _transformed(
    system: System, extracted: Mapping[str, Sequence[Task]], training: Training | None
) -> list[Task]:
    """The features that reach the classifier: an entry per extractor, or one for several."""
    branches = [_Branch(name, [tasks]) for name, tasks in extracted.items()]
    for stage in system.of("step", "learner"):
        if stage.is_multiview:
            branches = [_Branch(stage.name, [[branch.as_task(training)] for branch in branches])]
        for branch in branches:
            if stage.branch in (None, branch.name):
                if stage.is_fitted and any(earlier.is_fitted for earlier in branch.stages):
                    branch.inputs, branch.stages = [[branch.as_task(training)]], []
                branch.stages.append(stage)
    return [branch.as_task(training) for branch in branches]


def _comparisons(plan: Plan) -> int:
    """How many pairs of images a matcher has to score."""
    count = 0
    for block in plan.blocks:
        references, probes = plan.members.sizes[block.references], plan.members.sizes[block.probes]
        count += int(references.sum() * probes.sum() if block.crossed else references @ probes)
    return count


def _matching(plan: Plan, matcher: Stage, enrolled: Sequence[Task]) -> Iterator[Scoring]:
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
        return _task(
            score_tasks.compare, needs, matcher.name, matcher, places, local.reshape(-1, 2)
        )

    def pooling(sets: Array) -> Task:
        positions, owners = members.paired(sets)
        pairs, parts = members.rows[positions], list(tiles(members.rows[positions]))
        order = np.concatenate(parts)
        given = owners[order], shares[positions[order]].prod(axis=1)
        needs = [comparing(pairs[part]) for part in parts]
        return _task(score_tasks.pool_scores, needs, matcher.name, *given)

    shares, pools = members.shares(np.ones(len(members.rows), bool)), not members.are_the_rows
    first_rows = members.rows[np.cumsum(members.sizes) - members.sizes]
    sets = np.concatenate([block.pairs() for block in plan.blocks])
    for tile in tiles(first_rows[sets]):
        piece = Piece(Block.listing(sets[tile]), tile, np.zeros(1, int))
        yield Scoring(pooling(sets[tile]) if pools else comparing(sets[tile]), piece)
