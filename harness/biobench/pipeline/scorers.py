"""The tasks that score a whole system: those of its parts, and any that combine their scores."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from biobench.components.systems import Stage, System
from biobench.core.contracts import Array
from biobench.core.datasets import Block
from biobench.core.errors import InputError
from biobench.pipeline import combining, questions
from biobench.pipeline.graph import Graph, Sources
from biobench.pipeline.guests import Guests
from biobench.pipeline.probes import Ask, Question, probe_task
from biobench.pipeline.tasks import Scoring, Task, keyed_task
from biobench.pipeline.tiles import comparisons
from biobench.protocols.pieces import whole
from biobench.protocols.plan import Plan
from biobench.protocols.table import MAX_TRIALS
from biobench.protocols.training import Training

_CALIBRATING_PAIRS = 2000  # of each kind, at most


def fit_to(plan: Plan, system: System) -> System:
    """The system as it can run on this plan, with the stages that would do nothing left out."""
    if plan.degraded and any(stage.is_table for stage in system.stages):
        raise InputError(
            f"the embeddings in '{system.name}' were computed on clean images, and cannot be "
            "degraded; run the network itself"
        )
    if plan.protocol.faces.masks and any(stage.is_table for stage in system.stages):
        raise InputError(
            f"{plan.protocol.name} masks its probes, but the embeddings in '{system.name}' were "
            "computed without that; run the network itself, or score the images that "
            "`biobench export --format trials` writes"
        )
    if system.of("matcher") and comparisons(plan) > MAX_TRIALS:
        raise InputError(
            f"'{system.name}' would have to compare {comparisons(plan):,} pairs of images on "
            f"{plan.protocol.name}, and the limit is {MAX_TRIALS:,}"
        )
    if not streams(system) and plan.trial_count > MAX_TRIALS:
        raise InputError(
            f"'{system.name}' normalises or fuses scores, and so holds all of them. That works for "
            f"{MAX_TRIALS:,} trials, and {plan.protocol.name} has {plan.trial_count:,}"
        )
    if not plan.trains:
        return system.untrained(f"{plan.protocol.name} {plan.untrainable}")
    needs_a_threshold = plan.record.has_folds or system.stages[-1].is_fitted
    return system if needs_a_threshold else system.without("crossfit")


def streams(system: System) -> bool:
    """Whether its tasks can summarise their scores, so that no process gets all of them."""
    return system.stages[-1].kind == "classifier"


class Scorer:
    """It serves the plan's degraded ones too, as they have the same images."""

    def __init__(self, plan: Plan, system: System, sources: Sources) -> None:
        self.system, self._plan = system, plan
        self._parts = [Graph(plan, part, sources) for part in system.parts]
        self._normalisers, self._fusers = system.of("normaliser"), system.of("fuser")

    def of_all(self, blocks: Sequence[Block]) -> list[Scoring]:
        """Of a plan's blocks, each after fitting on its own split."""
        # With nothing to fit, splits differ only in their thresholds, which the scores give.
        if not self.system.is_fitted:
            return self.scorings(blocks, range(len(blocks)), None)
        splits = self._plan.splits
        return [s for split in splits for s in self.scorings(blocks, split.scored, split.training)]

    def sketches(self, blocks: Sequence[Block], training: Training | None) -> list[Task]:
        """Of the blocks of one gallery, if the system `streams`."""
        (graph,) = self._parts
        return graph.merged([task for block in blocks for task in graph.sketches(block, training)])

    def scorings(
        self, blocks: Sequence[Block], chosen: Sequence[int], training: Training | None
    ) -> list[Scoring]:
        if not (self._normalisers or self._fusers):
            return self._parts[0].scorings(blocks, chosen, training)
        assert training is not None
        needs = [self._column(part, blocks, chosen, training) for part in self._parts]
        if self._fusers or self._plan.record.has_folds:
            sample = training.sample(_CALIBRATING_PAIRS)
            halves = [sample.keeping(sample.parts % 2 == n) for n in np.unique(sample.parts % 2)]
            needs += [self._of_training(part, halves, training) for part in self._parts]
            fuser = next(iter(self._fusers), None)
            probe = _probe(questions.of_fuser, fuser, len(self._parts)) if fuser else None
            given = (
                self.system.stages[-1].name,
                fuser,
                np.concatenate([own.genuine for own in halves]),
            )
            needs = [keyed_task(combining.calibrate, needs, *given, probe=probe)]
        return [Scoring(needs[0], whole(blocks, chosen))]

    def _of_training(self, part: Graph, halves: Sequence[Training], training: Training) -> Task:
        """A part that may learn its pairs by heart scores each half after a fit on the other."""
        kinds = ["extractor", "matcher", *["classifier"] * bool(self._fusers)]
        remembers = any(stage.is_fitted and stage.kind in kinds for stage in part.system.stages)
        if len(halves) < 2 or not remembers:
            return self._column(part, [own.block for own in halves], range(len(halves)), training)
        columns = [
            self._column(part, [own.block], [0], training.keeping(training.parts % 2 != number))
            for number, own in enumerate(halves)
        ]
        order = np.arange(sum(len(own.pairs) for own in halves))
        return keyed_task(combining.collect, columns, columns[0].owner, order)

    def _column(
        self, part: Graph, blocks: Sequence[Block], chosen: Sequence[int], training: Training
    ) -> Task:
        """One part's scores in the table's order, normalised if the system asks for that."""
        scores = _collected(part, blocks, chosen, training)
        for stage in self._normalisers:
            references, probes = (
                np.unique(side, return_inverse=True)
                for side in whole(blocks, chosen).block.pairs().T
            )
            # A probe meets the training subjects' references, and a reference meets their probes.
            size = int(stage.build().cohort)
            enrolled, probing = (np.unique(side)[:size] for side in training.block.pairs().T)
            crossings = Block(enrolled, probes[0], True), Block(references[0], probing, True)
            needs = [scores, *(_collected(part, [block], [0], training) for block in crossings)]
            people = [_subjects(training, s) for b in crossings for s in (b.probes, b.references)]
            given = stage.name, stage, people, probes[1], references[1]
            probe = _probe(questions.of_normaliser, stage)
            scores = keyed_task(combining.normalise, needs, *given, probe=probe)
        return scores


def _collected(
    part: Graph, blocks: Sequence[Block], chosen: Sequence[int], training: Training
) -> Task:
    scorings = part.scorings(blocks, chosen, training)
    order = np.argsort(np.concatenate([scoring.piece.trials for scoring in scorings]))
    needs = [scoring.task for scoring in scorings]
    return keyed_task(combining.collect, needs, needs[0].owner, order)


def _subjects(training: Training, sets: Array) -> Array:
    """The opaque index of each set's subject, or −1 if it does not train."""
    return pd.Series(training.subjects, training.rows).reindex(sets, fill_value=-1).to_numpy()


def _probe(ask: Callable[..., Ask], stage: Stage, *arguments: object) -> Task | None:
    question, key = Question(ask, (stage, *arguments)), (stage.key, arguments)
    return probe_task(question, [], Guests.among([stage]), stage.name, key)
