"""The tasks that score one system. Systems share whichever of them have the same key."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from biobench.components.systems import Stage, System
from biobench.core.digests import digest
from biobench.core.errors import InputError
from biobench.pipeline import face_tasks, feature_tasks, questions, score_tasks
from biobench.pipeline.guests import Guests
from biobench.pipeline.probes import Ask, Question, probe_task
from biobench.pipeline.tasks import Scoring, Task, keyed_task, task
from biobench.pipeline.tiles import comparisons, matching
from biobench.protocols.pieces import pieces
from biobench.protocols.plan import Plan
from biobench.protocols.table import MAX_TRIALS
from biobench.protocols.training import Training

MOST_TRIALS = 1 << 21  # in one task of a classifier
_PROBED_BATCHES = 2  # in which a few faces are found

# For each extractor or matcher by name, the tasks that it starts from: prepared faces, a batch
# each, or the rows of a table of embeddings.
Sources = Mapping[str, Sequence[Task]]


def fit_to(plan: Plan, system: System) -> System:
    """The system as it can run on this plan, with the stages that would do nothing left out."""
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
    if not plan.splits:
        return system.untrained(f"{plan.protocol.name} {plan.untrainable}")
    needs_a_threshold = plan.record.has_folds or system.stages[-1].is_fitted
    return system if needs_a_threshold else system.without("crossfit")


def scoring_tasks(plan: Plan, system: System, sources: Sources) -> list[Scoring]:
    graph = _Graph(plan, system, sources)
    if matchers := system.of("matcher"):
        (matcher,) = matchers
        if matcher.is_fitted:
            return list(graph.fitted_matching(matcher))
        return list(matching(plan, matcher, graph.enrolled(matcher)))
    return list(graph.classifying())


def templates(plan: Plan, system: System, sources: Sources) -> list[Task]:
    """Of its matcher, for each batch."""
    return _Graph(plan, system, sources).enrolled(system.stages[0])


@dataclass
class _Branch:
    """Features on their way: where they were last stored, and the stages to apply from there.

    One task takes a fitted stage with the unfitted ones around it, so only its output is stored.
    """

    name: str
    inputs: list[Sequence[Task]]  # for each extractor
    stages: list[Stage] = field(default_factory=list)


class _Graph:
    def __init__(self, plan: Plan, system: System, sources: Sources) -> None:
        self._plan, self._system, self._sources = plan, system, sources
        self._probes: dict[str, Task | None] = {}

    def classifying(self) -> Iterator[Scoring]:
        plan, system = self._plan, self._system
        classifier = system.stages[-1]
        unfitted = {
            s.name: self._extracted(s, None) for s in system.of("extractor") if not s.is_fitted
        }
        # With nothing to fit, splits differ only in their thresholds, which the scores give.
        everything = [(None, range(len(plan.blocks)))]
        for training, blocks in plan.splits if system.is_fitted else everything:
            on_images = training.on_images(plan.members) if training else None
            branches = [
                _Branch(stage.name, [unfitted.get(stage.name) or self._extracted(stage, on_images)])
                for stage in system.of("extractor")
            ]
            views = self._transformed(branches, on_images)
            if not plan.members.are_the_rows:
                views = [keyed_task(feature_tasks.pool, [v], v.owner, plan.members) for v in views]
            probe = self._probe(questions.of_classifier, views, classifier, training)
            for piece in pieces(plan.blocks, blocks, MOST_TRIALS):
                given = classifier.name, classifier, training, piece.block
                yield Scoring(keyed_task(score_tasks.classify, views, *given, probe=probe), piece)

    def fitted_matching(self, matcher: Stage) -> Iterator[Scoring]:
        plan, batches = self._plan, self._sources[matcher.name]
        for training, blocks in plan.splits:
            on_images = training.on_images(plan.members)
            probe = self._probe(questions.of_matcher, batches, matcher, on_images)
            for piece in pieces(plan.blocks, blocks, MAX_TRIALS):
                given = matcher.name, matcher, training, plan.members, piece.block
                yield Scoring(
                    keyed_task(score_tasks.fit_and_compare, batches, *given, probe=probe), piece
                )

    def enrolled(self, matcher: Stage) -> list[Task]:
        batches = self._sources[matcher.name]
        probe = self._probe(questions.of_matcher, batches[:_PROBED_BATCHES], matcher, None)
        return [
            keyed_task(face_tasks.enrol, [b], matcher.name, matcher, probe=probe) for b in batches
        ]

    def _extracted(self, extractor: Stage, training: Training | None) -> Sequence[Task]:
        """A task for each batch or, where it is fitted, one for all."""
        batches = self._sources[extractor.name]
        if extractor.is_table:
            return batches
        probed = batches if training else batches[:_PROBED_BATCHES]
        probe = self._probe(questions.of_extractor, probed, extractor, training)
        return [
            keyed_task(face_tasks.extract, needs, extractor.name, extractor, training, probe=probe)
            for needs in ([batches] if training else [[batch] for batch in batches])
        ]

    def _transformed(self, branches: list[_Branch], training: Training | None) -> list[Task]:
        """The features that reach the classifier: an entry per extractor, or one for several."""
        for stage in self._system.of("step", "learner"):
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
        given, key = (counts, stages, training), (what, training)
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
        question = Question(ask, (stage,), training if stage.is_fitted else None, is_of_scores)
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
