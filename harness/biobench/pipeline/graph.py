"""The tasks from faces to scores. Systems share whichever of them have the same key."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from biobench.components.systems import Stage, System
from biobench.core.datasets import Block
from biobench.core.digests import digest
from biobench.pipeline import (
    face_tasks,
    feature_tasks,
    fitting,
    questions,
    score_tasks,
    summary_tasks,
)
from biobench.pipeline.guests import Guests
from biobench.pipeline.preparing import continued, labels_task
from biobench.pipeline.probes import Ask, Question, probe_task
from biobench.pipeline.tasks import Arrays, Scoring, Task, keyed_task, task
from biobench.pipeline.tiles import matching
from biobench.protocols.pieces import pieces, shares, whole
from biobench.protocols.plan import Plan
from biobench.protocols.table import MAX_TRIALS
from biobench.protocols.training import Training

MOST_TRIALS = 1 << 21  # in one task of a classifier
_MERGED_AT_ONCE = 24
_PROBED_BATCHES = 2  # in which a few faces are found

# For each extractor or matcher by name, the tasks that it starts from: prepared faces, a batch
# each, or the rows of a table of embeddings.
Sources = Mapping[str, Sequence[Task]]


@dataclass
class _Branch:
    """Features on their way: where they were last stored, and the stages to apply from there.

    One task takes a fitted stage with the unfitted ones around it, so only its output is stored.
    """

    name: str
    inputs: list[Sequence[Task]]  # for each extractor
    stages: list[Stage] = field(default_factory=list)


class Graph:
    """Of a matcher alone, or of extractors with the stages up to their classifier."""

    def __init__(self, plan: Plan, system: System, sources: Sources) -> None:
        self._plan, self.system, self._sources = plan, system, sources
        self._probes: dict[str, Task | None] = {}
        self._unfitted: dict[str, list[Task]] = {}  # by the stage's name, a task for each batch

    def scorings(
        self, blocks: Sequence[Block], chosen: Sequence[int], training: Training | None
    ) -> list[Scoring]:
        """Of the chosen blocks, after fitting on `training` whatever has to be fitted."""
        training = training if self.system.is_fitted else None
        first = self.system.stages[0]
        if first.kind == "extractor":
            return list(self._classifying(blocks, chosen, training))
        if training:
            return list(self._fitted_matching(first, blocks, chosen, training))
        return list(matching(self._plan, first, self.per_batch(first), whole(blocks, chosen)))

    def per_batch(self, stage: Stage) -> list[Task]:
        """The vectors or templates of an extractor or matcher that is not fitted."""
        if stage.name not in self._unfitted:
            batches = self._sources[stage.name]
            probe = self._probe(questions.of_faces, batches[:_PROBED_BATCHES], stage, None)
            function: Callable[..., Arrays] = face_tasks.enrol
            if stage.kind == "extractor":
                function = face_tasks.extract
            self._unfitted[stage.name] = [
                keyed_task(function, [batch], stage.name, stage, probe=probe) for batch in batches
            ]
        return self._unfitted[stage.name]

    def sketches(self, block: Block, training: Training | None) -> list[Task]:
        """Of a block of a summarised plan, for a system with a classifier."""
        training, classifier = training if self.system.is_fitted else None, self.system.stages[-1]
        views, probe = self._for_the_classifier(training)
        needs, searches = [self._labels, *views], self._plan.record.has_ranks
        given = classifier.name, classifier, training
        return [
            keyed_task(summary_tasks.summarise, needs, *given, share, searches, probe=probe)
            for share in shares(block, MOST_TRIALS)
        ]

    def merged(self, sketches: list[Task]) -> list[Task]:
        """As few sketches as the calling process can merge itself."""
        while len(sketches) > _MERGED_AT_ONCE:
            starts = range(0, len(sketches), _MERGED_AT_ONCE)
            parts = (sketches[start : start + _MERGED_AT_ONCE] for start in starts)
            owner = sketches[0].owner
            sketches = [keyed_task(summary_tasks.merge, [self._labels, *p], owner) for p in parts]
        return sketches

    @cached_property
    def _labels(self) -> Task:
        return labels_task(self._plan.labels)

    def _classifying(
        self, blocks: Sequence[Block], chosen: Sequence[int], training: Training | None
    ) -> Iterator[Scoring]:
        classifier, (views, probe) = self.system.stages[-1], self._for_the_classifier(training)
        for piece in pieces(blocks, chosen, MOST_TRIALS):
            given = classifier.name, classifier, training, piece.block
            yield Scoring(keyed_task(score_tasks.classify, views, *given, probe=probe), piece)

    def _for_the_classifier(self, training: Training | None) -> tuple[list[Task], Task | None]:
        """The features of the sets, and the classifier's probe."""
        members, extractors = self._plan.members, self.system.of("extractor")
        sections, between = self._plan.images.sections, self.system.of("step", "learner")
        are_plain = not any(
            each.is_fitted or each.is_guest or each.is_multiview for each in between
        )
        if are_plain and all(stage.is_table for stage in extractors):
            views = []
            for stage in extractors:
                own = [each for each in between if each.branch in (None, stage.name)]
                views.append(continued(self._sources[stage.name][0], own, members, sections))
        else:
            on_images = training.on_images(members) if training else None
            branches = [_Branch(s.name, [self._extracted(s, on_images)]) for s in extractors]
            views = self._transformed(branches, on_images)
            if not members.are_the_rows:
                views = [
                    keyed_task(feature_tasks.pool, [v], v.owner, members, sections) for v in views
                ]
        return views, self._probe(questions.of_classifier, views, self.system.stages[-1], training)

    def _fitted_matching(
        self, matcher: Stage, blocks: Sequence[Block], chosen: Sequence[int], training: Training
    ) -> Iterator[Scoring]:
        plan = self._plan
        learned = self._learned(matcher, training.on_images(plan.members))
        needs = [learned, *self._sources[matcher.name]]
        for piece in pieces(blocks, chosen, MAX_TRIALS):
            given = (
                matcher.name,
                matcher,
                training,
                plan.members,
                piece.block,
                plan.record.has_folds,
            )
            comparing = keyed_task(
                score_tasks.enrol_and_compare, needs, *given, probe=learned.probe
            )
            yield Scoring(comparing, piece)

    def _extracted(self, extractor: Stage, training: Training | None) -> Sequence[Task]:
        """A task for each batch or, where it is fitted, one for all."""
        if extractor.is_table:
            return self._sources[extractor.name]
        if not (training and extractor.is_fitted):
            return self.per_batch(extractor)
        learned = self._learned(extractor, training)
        needs, given = [learned, *self._sources[extractor.name]], (extractor, training)
        return [keyed_task(face_tasks.extract, needs, extractor.name, *given, probe=learned.probe)]

    def _learned(self, stage: Stage, training: Training) -> Task:
        """It has only the training faces, so that other probes need no other fit."""
        batches = self._plan.images.batches
        owners = np.searchsorted([batch.rows.stop for batch in batches], training.rows, "right")
        numbers = np.unique(owners).tolist()
        rows = np.concatenate([batches[number].rows for number in numbers])
        own = replace(training, rows=np.searchsorted(rows, training.rows))
        needs = [self._sources[stage.name][number] for number in numbers]
        probe = self._probe(questions.of_faces, needs, stage, own)
        given = stage.name, stage, own, len(needs)
        return keyed_task(fitting.learn, needs + ([probe] if probe else []), *given, probe=probe)

    def _transformed(self, branches: list[_Branch], training: Training | None) -> list[Task]:
        """The features that reach the classifier: an entry per extractor, or one for several."""
        for stage in self.system.of("step", "learner"):
            if stage.is_multiview:
                branches = [_Branch(stage.name, [[self._stored(b, training)] for b in branches])]
            for branch in branches:
                if stage.branch in (None, branch.name):
                    if stage.is_fitted and any(earlier.is_fitted for earlier in branch.stages):
                        branch.inputs, branch.stages = [[self._stored(branch, training)]], []
                    branch.stages.append(stage)
        return [self._stored(branch, training) for branch in branches]

    def _stored(self, branch: _Branch, training: Training | None) -> Task:
        stages, needs = branch.stages, [need for own in branch.inputs for need in own]
        counts = [len(own) for own in branch.inputs]
        training = training if any(stage.is_fitted for stage in stages) else None
        owner = ", ".join(stage.name for stage in stages if not stage.branch) or branch.name
        what = counts, [(stage.key, stage.steps) for stage in stages]
        question = Question(questions.of_chain, (counts, stages), training)
        probe = self._once(question, needs, Guests.among(stages), owner, (branch.name, what))
        sections = self._plan.images.sections
        given, key = (counts, stages, training, sections), (what, training, sections)
        return task(
            feature_tasks.transform, needs, *given, owner=owner, depends_on=key, probe=probe
        )

    def _probe(
        self,
        ask: Callable[..., Ask],
        needs: Sequence[Task],
        stage: Stage,
        training: Training | None,
    ) -> Task | None:
        is_of_scores = stage.kind in ("matcher", "classifier")
        training = training if stage.is_fitted else None
        question = Question(ask, (stage,), training, is_of_scores, ask is questions.of_faces)
        return self._once(question, needs, Guests.among([stage]), stage.name, stage.key)

    def _once(
        self, question: Question, needs: Sequence[Task], guests: Guests, owner: str, what: object
    ) -> Task | None:
        """The first split's probe serves for all of them."""
        if (key := digest(what)) not in self._probes:
            self._probes[key] = probe_task(
                question, needs, guests, owner, (what, question.training)
            )
        return self._probes[key]
